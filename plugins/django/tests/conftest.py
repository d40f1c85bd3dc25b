from pathlib import Path
from textwrap import dedent

import pytest
from attrs import evolve

from covledger.testing import need

SHOP = {
    "manage.py": """
        import os, sys
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")
        if __name__ == "__main__":
            from django.core.management import execute_from_command_line
            execute_from_command_line(sys.argv)
    """,
    "shop/__init__.py": "",
    "shop/settings.py": """
        SECRET_KEY = "x"
        INSTALLED_APPS = ["shop"]
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "development.db"}}
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
    """,
    "shop/models.py": """
        from django.db import models

        class Item(models.Model):
            name = models.TextField()

            def label(self):
                return self.name.upper()

        def stock():
            return Item.objects.create(name="pen")
    """,
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_initial.py": """
        from django.db import migrations, models

        class Migration(migrations.Migration):
            fields = [("id", models.AutoField(primary_key=True)), ("name", models.TextField())]
            operations = [migrations.CreateModel("Item", fields)]
    """,
}


@pytest.fixture
def shop():
    """A project without tests, whose development database does not exist."""
    return {name: dedent(text).lstrip("\n") for name, text in SHOP.items()}


@pytest.fixture
def environment():
    """`environment(name)` is one of those that scripts/pythons.py makes."""

    def find(name):
        folder = Path(__file__).parents[3] / ".venv" / "matrix" / name
        need((folder / "bin" / "python").exists(), f"the environment {name}, which scripts/pythons.py makes")
        return str(folder)

    return find


@pytest.fixture
def project(make_host, repo, tmp_path, environment):
    """`project(files, versions)` commits the files, and gives a host whose caller has activated that environment."""

    def make(files, versions="django5"):
        repo.commit({name: dedent(text).lstrip("\n") for name, text in files.items()})
        host = make_host(repo)
        basics = {"PATH": host.environment.basics["PATH"], "HOME": str(tmp_path.parent), "TMPDIR": str(tmp_path)}
        host.environment = evolve(host.environment, basics=basics | {"VIRTUAL_ENV": environment(versions)})
        return host

    return make


@pytest.fixture
def litter(repo):
    """What has appeared in the project since its last commit, ignored or not."""
    return lambda: repo.git("status", "--porcelain", "--ignored")
