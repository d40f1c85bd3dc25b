"""Which files a traced run measures."""

import os
import sys

import pytest

from covledger.api import Environment

TEST = "from app.sub import id_gen\ndef test_it():\n    assert id_gen.f()\n"


@pytest.mark.parametrize(
    ("settings", "is_measured"),
    [
        ("[run]\ninclude = ./app/*", True),
        ("[report]\ninclude = app/**/*.py", True),
        ("[run]\nsource = app\nomit = app/*_gen.py", True),
        ("[run]\nsource = app\ninclude = tests/*", True),
        ("[run]\nsource_pkgs = app.sub", True),
        ("[run]\nsource_pkgs = app.other", False),
        ("[run]\nomit = app/**/*_gen.py", False),
    ],
)
def test_patterns_mean_what_they_do_to_coverage_py(make_host, repo, settings, is_measured):
    files = {"app/__init__.py": "", "app/sub/__init__.py": "", "app/sub/id_gen.py": "def f():\n    return 1\n"}
    repo.commit({**files, "test_a.py": TEST, "pytest.ini": "[pytest]\n", ".coveragerc": settings})
    repo.write("app/sub/id_gen.py", "def f():\n    return 2\n")
    host = make_host(repo)
    variables = {"PATH": os.environ["PATH"], "VIRTUAL_ENV": sys.prefix, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    host.environment = Environment.here(host.context().settings, variables, typed=True)

    assert ("No runner measures" not in str(host.call("verify_change"))) == is_measured
