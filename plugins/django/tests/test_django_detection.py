from hypothesis import given, settings
from hypothesis import strategies as st

from covledger_django._commands import declared

MANAGE = "from django.core.management import execute_from_command_line\n"
CASE = "from django.test import TestCase\nclass T(TestCase):\n    def test_a(self): pass\n"
FUNCTION = "def test_a():\n    assert True\n"
SITE = {"manage.py": MANAGE, "shop/tests.py": CASE}
APP = {"setup.py": "setup()", "tests/test_a.py": CASE}
MAKEFILE = """
PYTHON ?= python3
MANAGE = $(PYTHON) manage.py
test-slow:
\t$(MANAGE) test --tag slow
test: lint
\t@$(MANAGE) test shop $(ARGS) --parallel $(shell nproc) \\
\t    --exclude-tag slow > log
"""
TOX = """
[testenv]
commands =
    py3: django-admin test --settings=tests.settings {posargs}
    lint: ruff check
"""
TOX_TABLE = """
[tool.tox.env_run_base]
commands = [
  ["python", "-m", "django", "test", "--settings", "s", { replace = "posargs", default = [], extend = true }],
]
"""
WORKFLOW = "env:\n  DJANGO_SETTINGS_MODULE: tests.settings\nsteps:\n  - run: python -m django test -v2\n"
# The files -> the runner, and for Django the command after the interpreter.
PROJECTS = [
    (SITE, "manage.py test"),
    (SITE | {"requirements.txt": "pytest\n", "pytest.ini": "[pytest]\n"}, "manage.py test"),
    (SITE | {"requirements.txt": "pytest-django\n"}, "manage.py test"),
    (SITE | {"requirements.txt": "pytest-django\n", "shop/test_a.py": FUNCTION}, "pytest"),
    (SITE | {"setup.cfg": "[tool:pytest]\nDJANGO_SETTINGS_MODULE = s\n"}, "pytest"),
    (SITE | {"pyproject.toml": '[tool.pytest.ini_options]\nDJANGO_SETTINGS_MODULE = "shop.settings"\n'}, "pytest"),
    (SITE | {"conftest.py": "import django\ndjango.setup()\n"}, "pytest"),
    ({"manage.py": MANAGE, "setup.py": "", "test_a.py": FUNCTION}, "pytest"),
    ({"manage.py": "import flask\n", "test_a.py": "import unittest\n"}, "unittest"),
    ({"pyproject.toml": "", "src/manage.py": MANAGE, "src/shop/tests.py": CASE}, "src/manage.py test"),
    ({"pytest.ini": "[pytest]\naddopts = --ds=s\n", "src/manage.py": MANAGE, "src/shop/tests.py": CASE}, "pytest"),
    (SITE | {"Makefile": MAKEFILE}, "manage.py test shop --exclude-tag slow"),
    (SITE | {"Makefile": "test:\n\tdocker compose run web ./manage.py test --settings=inside\n"}, "manage.py test"),
    (SITE | {"pyproject.toml": "[tool.pdm.scripts]\ntest = \"./manage.py test -k 'a'\"\n"}, "manage.py test -k a"),
    (APP | {"tox.ini": TOX, "example/manage.py": MANAGE}, "-m django test --settings=tests.settings"),
    (APP | {"pyproject.toml": TOX_TABLE}, "-m django test --settings s"),
    (APP | {".github/workflows/ci.yml": WORKFLOW}, "-m django test -v2"),
    (APP | {"runtests.py": "from django.test.utils import get_runner\n"}, "runtests.py"),
]


def test_the_command_is_the_projects_own_and_pytest_keeps_what_is_set_up_for_it(project):
    host = project({f"{n}/{name}": text for n, (files, _) in enumerate(PROJECTS) for name, text in files.items()})

    found = [host.call("detect_runner", path=str(n)) for n in range(len(PROJECTS))]

    commands = [each["command"].partition(" ")[2] if each["runner"] == "django" else each["runner"] for each in found]
    assert commands == [command for _, command in PROJECTS]


def test_tests_that_django_passes_over_prevent_tested_and_flags_are_checked(project, shop):
    host = project(shop | {"shop/tests.py": CASE, "shop/test_plain.py": FUNCTION, "requirements.txt": "pytest\n"})

    answer = host.call("verify_change", base="HEAD")
    refused = host.call("run_tests", extra_args=["--settings", "os"])

    assert "pytest shop/test_plain.py" in str([answer["reasons"], answer["notes"]])
    assert "no module of the project" in refused["problems"][0]


WORDS = (
    "test: tests \n \n\t = $(A) A { } {posargs} [ ] ' \" && cd manage.py test django --settings=s [testenv] commands"
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*WORDS.split(" "), " ", "\ntest:\n\tmanage.py test "])).map("".join))
def test_no_text_breaks_the_reading_of_commands(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("project")
    for name in ("Makefile", "tox.ini", "pyproject.toml", "manage.py"):
        (folder / name).write_text(text)

    assert all(each.arguments[0] == "test" and "$" not in "".join(each.arguments) for each in declared(folder))
