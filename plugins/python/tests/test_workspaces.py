"""Repositories of several Python projects."""

import sys
import venv
from pathlib import Path

import pytest
from attrs import evolve

from covledger_testrun_api import Suites

TEST = "def test_a(): pass\n"
PROJECT = '[project]\nname = "a"\n'
CONFIGURED = PROJECT + "[tool.pytest.ini_options]\n"
MEMBERS = {"a/pyproject.toml": CONFIGURED, "a/test_a.py": TEST, "b/pyproject.toml": PROJECT, "b/test_b.py": TEST}
PACKAGES = {
    f"{each}/{name}": text
    for each in "bc"
    for name, text in {"setup.py": "setup()", "tests/__init__.py": "", "tests/test_a.py": TEST}.items()
}


@pytest.mark.parametrize(
    ("files", "folders"),
    [
        (MEMBERS | {"pyproject.toml": '[dependency-groups]\ndev = ["pytest"]\n'}, ["a/", "b/"]),
        (MEMBERS | {"pytest.ini": "[pytest]\ntestpaths = a b\n"}, [""]),
        (MEMBERS | {"pytest.ini": "[pytest]\ntestpaths = t\n", "t/test_t.py": TEST}, ["", "a/", "b/"]),
        (MEMBERS | {"pytest.ini": ""}, ["", "a/"]),
        (MEMBERS | {"pytest.ini": "[pytest]\ntestpaths = *\naddopts = --ignore=b\n"}, ["", "b/"]),
        (MEMBERS | {"conftest.py": "", "setup.py": ""}, ["", "a/"]),
        (PACKAGES | {"pytest.ini": ""}, ["b/", "c/"]),
        (PACKAGES | {"pytest.ini": "[pytest]\naddopts = --import-mode=importlib\n"}, [""]),
        ({"setup.py": "", "test_t.py": TEST, "a/pyproject.toml": "[tool.ruff]\n", "a/test_a.py": TEST}, [""]),
    ],
)
def test_a_member_is_a_suite_unless_the_configuration_above_runs_it(make_host, repo, files, folders):
    repo.commit(files)
    context = make_host(repo).context()

    assert [each.folder for each in context.service(Suites).find(context, files)] == folders


def test_each_test_runs_once_and_counts_for_the_sources_of_other_members(make_host, repo, tmp_path):
    def member(name):
        return f'{CONFIGURED}addopts = "--disable-plugin-autoload"\n[tool.coverage.run]\nsource = ["{name}"]\n'

    core = "def rate():\n    return 10\n\n\ndef tax():\n    return 2\n\n\ndef unused():\n    return 0\n"
    repo.commit(
        {
            "pyproject.toml": member("app"),
            "test_top.py": "import util\ndef test_top(): assert util.one() == 1\n",
            "libs/util/pyproject.toml": PROJECT,
            "libs/util/util.py": "def one():\n    return 1\n",
            "libs/core/pyproject.toml": member("core"),
            "libs/core/core/__init__.py": core,
            "libs/core/test_a.py": "import core\ndef test_tax(): assert core.tax() == 2\n",
            "libs/api/pyproject.toml": member("api"),
            "libs/api/test_a.py": "import core\ndef test_rate(): assert core.rate() == 10\n",
        }
    )
    (packages := tmp_path / f"env/lib/python3.{sys.version_info.minor}/site-packages").mkdir(parents=True)
    folders = Path(pytest.__file__).parents[1], repo.path / "libs/core", repo.path / "libs/util"
    (packages / "editable.pth").write_text("".join(f"{each}\n" for each in folders))
    venv.create(tmp_path / "env", symlinks=True)
    host = make_host(repo)
    host.environment = evolve(
        host.environment, basics={**host.environment.basics, "VIRTUAL_ENV": str(tmp_path / "env")}
    )
    first = host.call("verify_change", base="HEAD")
    assert (first["verdict"], first["selection"]["total"]) == ("tested", 3)

    repo.write("libs/core/core/__init__.py", core.replace("10", "5 + 5").replace("return 0", "return 1"))
    repo.write("libs/util/util.py", "def one():\n    return 2 - 1\n")
    answer = host.call("verify_change", base="HEAD", quick=True)

    assert [(gap["path"], gap["function"]) for gap in answer["gaps"]] == [("libs/core/core/__init__.py", "unused")]
    assert (answer["changed_lines"], answer["reasons"], answer["lost"]) == (3, [], [])
