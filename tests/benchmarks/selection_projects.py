"""The real projects of the selection benchmark, each with what adapts it and the edits that suit it."""

import json
import re
import shutil

from selection_checkout import TIMEOUT, Project, Python, execute


class Click(Python):
    name, repository, commit = "click", "pallets/click", "2c8cd3ac958a7eb316d67f2d316c27086c4c0369"
    sources, tests, count = "src", "tests", 45
    kinds = (*Project.kinds, "state")
    leaks = (
        "import click as shared; shared.UsageError.exit_code = 3",
        "import click as shared; shared.Argument.param_type_name = 'parameter'",
        "import click.formatting as shared; shared.FORCED_WIDTH = 30",
    )
    slow = ("test_stream_lifecycle.py", "test_termui.py", "test_utils/test_echo_via_pager.py")
    note = f"a quick part of the suite, without the stress and pager tests' files ({', '.join(slow)})"

    def adapt(self):
        ignored = " ".join(f"--ignore=tests/{name}" for name in self.slow)
        self.replace("pyproject.toml", "-m 'not stress'\"\n", f'{ignored}"\n')


class TinyDB(Python):
    name, repository, commit = "tinydb", "msiemens/tinydb", "2283a2b556d5ef361b61bae8ed89c0ce0730d7c8"
    sources, tests, count, hanging, needs = "tinydb", "tests", 201, 1, (*Python.needs, "pyyaml")
    kinds = (*Project.kinds, "state")
    leaks = (
        "import tinydb as shared; shared.TinyDB.default_table_name = 'other'",
        "import tinydb.table as shared; shared.Table.default_query_cache_capacity = 1",
        "import tinydb.middlewares as shared; shared.CachingMiddleware.WRITE_CACHE_SIZE = 1",
    )
    note = "the whole suite, without the --cov options in pytest.ini, which testmon cannot run under"

    def adapt(self):
        self.write("pytest.ini", "[pytest]\ntestpaths = tests\n")


class Ufo(Project):
    name, repository, commit = "ufo", "unjs/ufo", "11308c0bb5cb4a4bc3bfcbdc5c03177b097423e6"
    sources, tests, count = "src", "test", 48
    note = "the test script is a plain `vitest run`, without the lint step and --typecheck, installed by npm"

    def vitest(self, *arguments):
        return [self.path / "node_modules/.bin/vitest", *arguments]

    def adapt(self):
        package = json.loads(self.read("package.json"))
        del package["packageManager"]
        package["scripts"] = {"test": "vitest run"}
        package["devDependencies"] = {"@vitest/coverage-v8": "4.1.12", "typescript": "5.9.3", "vitest": "4.1.12"}
        self.write("package.json", json.dumps(package, indent=2) + "\n")
        (self.path / "pnpm-lock.yaml").unlink()

    def install(self):
        self.must("npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--legacy-peer-deps")

    def bare(self, timeout=TIMEOUT):
        return execute(self.vitest("run"), self.path, timeout=timeout)

    def executed(self):
        reports = self.folder / "coverage"
        self.must(
            *self.vitest("run", "--coverage", "--coverage.reporter=lcov", f"--coverage.reportsDirectory={reports}")
        )
        found = {}
        for section in (reports / "lcov.info").read_text().split("end_of_record")[:-1]:
            found[re.search("SF:(.*)", section)[1]] = set(map(int, re.findall(r"(?m)^DA:(\d+),[1-9]", section)))
        return found


class Linkding(Python):
    name, repository, commit = "linkding", "sissbruecker/linkding", "cf0cc32090124cd59ce2a616092edf4a4e00f317"
    sources, tests, count = "bookmarks", "bookmarks/tests", 60
    note = "Django on SQLite: a quick part of the suite, with a cheap password hash and no network"
    needs = ("-r", "requirements.txt", "pytest-django>=4.11,<5", "pytest-socket>=0.7,<1")
    kept = (
        *("auth_proxy_support", "auto_tagging", "bookmark_search_model", "exporter", "feeds", "health_view", "layout"),
        *("linkding_middleware", "login_view", "pagination_tag", "root_view", "tags_service", "toasts_view"),
    )
    kinds = (
        *("template", "migration", "middleware", "operator", "state", "new migration"),
        *("template", "migration", "deletion", "module", "fixture", "constant"),
    )
    areas = (("migration", "bookmarks/migrations/"), ("middleware", "bookmarks/middlewares.py"))
    middleware_list = "siteroot/settings/base.py"
    templates = tuple(
        f"bookmarks/templates/{name}.html"
        for name in ("bookmarks/layout", "bookmarks/nav_menu", "bookmarks/pagination", "registration/login")
    )
    leaks = (
        "import bookmarks.middlewares as shared; shared.standard_profile.enable_favicons = False",
        "import bookmarks.templatetags.pagination as shared; shared.NUM_ADJACENT_PAGES = 3",
        "import django.conf as shared; shared.settings.LOGIN_URL = '/other'",
    )
    operations = (
        'migrations.RemoveField("bookmark", "notes")',
        'migrations.AddIndex("bookmark", models.Index(fields=["url"], name="by_url"))',
        'migrations.AddField("toast", "level", models.IntegerField(default=0))',
        'migrations.AddField("tag", "color", models.TextField(null=True))',
        'migrations.AlterUniqueTogether("toast", {("owner",)})',
        'migrations.RenameField("feedtoken", "created", "made")',
        "migrations.RunPython(migrations.RunPython.noop)",
    )

    def adapt(self):
        for file in (self.path / self.tests).glob("test_*.py"):
            if file.stem.removeprefix("test_") not in self.kept:
                file.unlink()
        shutil.rmtree(self.path / "bookmarks/e2e")
        # It follows a redirect to a page that asks the network for the newest release.
        self.replace(f"{self.tests}/test_toasts_view.py", "def test_acknowledge_toast_should_redirect", "def redirect")
        (self.path / "data").mkdir()
        # Only a server needs these, and two of them need a compiler.
        self.write("requirements.txt", re.sub(r"(?m)^(uwsgi|psycopg2|supervisor).*", "", self.read("requirements.txt")))
        hashers = 'PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]'
        self.replace("siteroot/settings/dev.py", "DEBUG = True", f"DEBUG = False\n{hashers}")
        self.replace("pytest.ini", "[pytest]", "[pytest]\naddopts = --disable-socket")

    def new_migrations(self):
        head = "from django.db import migrations, models\n\n\nclass Migration(migrations.Migration):\n"
        after = '    dependencies = [("bookmarks", "0042_userprofile_custom_css_hash")]\n'
        return [
            (f"bookmarks/migrations/0043_step_{number}.py", f"{head}{after}    operations = [{operation}]\n")
            for number, operation in enumerate(self.operations, 1)
        ]


class Microblog(Python):
    name, repository, commit = "microblog", "miguelgrinberg/microblog-api", "e250d7115b47010ff0e7051d5868485fff4e32fb"
    sources, tests, count = "api", "tests", 48
    note = "Flask with SQLAlchemy on SQLite: the whole suite, with a cheap password hash and no network"
    needs = ("-r", "requirements.txt", "pytest-socket>=0.7,<1")
    # No test renders a template or runs a migration here, so those edits can only show false alarms.
    kinds = (*(*Project.kinds, "middleware", "state", "middleware") * 2, "template", "new migration")
    areas = (("middleware", "api/auth.py"), ("middleware", "api/errors.py"))
    templates = ("api/templates",)
    leaks = (
        "import config as shared; shared.Config.ACCESS_TOKEN_MINUTES = 0",
        "import config as shared; shared.Config.PASSWORD_RESET_URL = 'http://localhost/other'",
        "import config as shared; shared.Config.REFRESH_TOKEN_IN_COOKIE = False",
    )
    operations = (
        "drop_column('users', 'about_me')",
        "drop_table('tokens')",
        "create_index('by_body', 'posts', ['body'])",
    )

    def adapt(self):
        self.replace("api/models.py", "_password_hash(password)", "_password_hash(password, 'pbkdf2:sha256:1')")
        self.write("pytest.ini", "[pytest]\naddopts = --disable-socket\n")

    def new_migrations(self):
        head = "from alembic import op\n\nrevision = 'step'\ndown_revision = '5adf634a5e8b'\n\n\n"
        return [
            (f"migrations/versions/step_{number}.py", f"{head}def upgrade(engine_name):\n    op.{operation}\n")
            for number, operation in enumerate(self.operations, 1)
        ]


# The slowest first, so that two at a time end together.
PROJECTS = {each.name: each for each in (Linkding, Microblog, Click, TinyDB, Ufo)}
