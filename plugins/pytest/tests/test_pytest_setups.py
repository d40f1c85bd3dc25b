"""Detection, the choice of interpreter, and bytecode."""

import compileall
import os
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest
from attrs import evolve

from covledger.api import CovledgerError

PASSING = {"test_a.py": "def test_a(): pass\n"}
CASE = "import unittest\nclass TestMixin:\n    pass\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"


def make_venv(folder):
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python"


def site_packages(python):
    return next(python.parents[1].glob("lib/*/site-packages"))


def test_detection_gives_its_evidence(project):
    cases = [
        ({"pyproject.toml": "[tool.pytest.ini_options]\n"}, ["pyproject.toml has [tool.pytest.ini_options]"]),
        ({"setup.cfg": "[tool:pytest]\n", "test_a.py": CASE}, ["setup.cfg has [tool:pytest]"]),
        ({"requirements/dev.txt": "pytest-cov>=4\n"}, ["requirements/dev.txt names pytest"]),
        ({"tests/conftest.py": ""}, ["tests/conftest.py exists"]),
        ({"a/b_test.py": "class TestB:\n    def test_b(self): pass\n"}, ["a/b_test.py has pytest-style tests"]),
        ({"test_a.py": CASE, "Makefile": "clean:\n\trm -r .pytest_cache  # pytest\n"}, []),
        ({"env/pyvenv.cfg": "", "env/test_a.py": "def test_a(): pass\n"}, []),
    ]
    host = project({f"{n}/{name}": text for n, (files, _) in enumerate(cases) for name, text in files.items()})

    found = [host.call("detect_runner", path=str(n))["evidence"] for n in range(len(cases))]

    assert found == [evidence for _, evidence in cases]


@pytest.mark.parametrize(
    ("name", "text", "outcome"),
    [
        ("tox.ini", "[testenv]\ncommands =\n  coverage run -m pytest -W error \\\n    {posargs:tests}\n", "failed"),
        ("tox.ini", "[testenv]\ncommands =\n  strict: pytest -W error\n  pytest\n", "passed"),
        ("tox.toml", "[env_run_base]\ncommands = [['pytest', '-W', 'error']]\n", "failed"),
        ("pyproject.toml", '[tool.hatch.envs.default.scripts]\ntest = "pytest -Werror {args}"\n', "failed"),
        ("hatch.toml", '[envs.hatch-test]\nextra-args = ["-W", "error"]\n', "failed"),
    ],
)
def test_a_task_runners_flags_make_the_run_as_strict(project, name, text, outcome):
    warns = "import warnings\ndef test_a(): warnings.warn('old')\n"
    host = project({"pytest.ini": "[pytest]\n", "test_a.py": warns, name: text})

    assert host.call("run_tests", python=sys.executable)["outcome"] == outcome


def test_interpreters_are_chosen_in_order(project, repo, tmp_path):
    host = project({"app/pytest.ini": "", "uv.lock": ""})

    def chosen(**arguments):
        return host.call("detect_runner", path="app", **arguments)["interpreter"]

    assert chosen() == f"{sys.executable} (covledger's own)"
    active = make_venv(tmp_path / "active")
    variables = {"VIRTUAL_ENV": str(tmp_path / "active"), "PATH": f"{active.parent}:{os.environ['PATH']}"}
    host.environment = evolve(host.environment, basics={**host.environment.basics, **variables})
    assert chosen() == f"{active} (activated environment, VIRTUAL_ENV)"
    repo.write("app/.env", "NAME=value\n")
    top = make_venv(repo.path / ".venv")
    assert chosen() == f"{top} (project venv)"
    near = make_venv(repo.path / "app/env")
    assert chosen() == f"{near} (project venv)"
    assert chosen(python="uv") == f"{top} (uv's project environment)"
    assert chosen(python="../.venv/bin/python") == f"{top} (python argument)"
    assert chosen(python="python") == f"{active} (python argument)"


def test_python_must_name_an_interpreter(project):
    host = project(PASSING)

    for python in ("/bin/sh", "python-c print(1)", "no/such/python3", "python0.1"):
        with pytest.raises(CovledgerError, match="invalid-argument"):
            host.call("run_tests", python=python)


def test_an_environment_that_cannot_run_pytest_is_an_error_with_the_fix(project, repo):
    host = project(PASSING)

    def refusal(**arguments):
        with pytest.raises(CovledgerError, match="runner-unavailable") as raised:
            host.call("run_tests", **arguments)
        return str(raised.value)

    assert "Run `uv sync`" in refusal(python="uv")
    assert not (repo.path / ".venv").exists()
    python = make_venv(repo.path / ".venv")
    assert f"not installed for {python} (project venv). Run `uv pip install --python {python} pytest`" in refusal()

    (site_packages(python) / "ours.pth").write_text(str(Path(pytest.__file__).parents[1]))
    assert host.call("detect_runner")["versions"]["pytest"] == pytest.__version__

    python.unlink()
    python.symlink_to(repo.path / "uninstalled")
    assert f"{python} (project venv) does not exist" in refusal()


def test_only_a_project_venv_changes_path_and_its_sitecustomize_still_runs(project, repo):
    source = "import os, sys\ndef test_a(): raise Exception(os.environ['PATH'], getattr(sys, 'customized', None))\n"
    git = str(Path(shutil.which("git")).parent)
    host = project({"test_a.py": source}, PATH=git)

    plain = host.call("run_tests")["failures"][0]["message"]
    python = make_venv(repo.path / "venv")
    (site_packages(python) / "ours.pth").write_text(str(Path(pytest.__file__).parents[1]))
    repo.write("site/sitecustomize.py", "import sys\nsys.customized = True\n")
    host.environment = evolve(host.environment, admitted={"PYTHONPATH": str(repo.path / "site")})
    activated = host.call("run_tests")["failures"][0]["message"]

    assert plain == f"Exception: {(git, None)}"
    assert activated == f"Exception: {(f'{python.parent}:{git}', True)}"


def test_an_edit_that_keeps_size_and_time_never_runs_stale_bytecode(project, repo, scratch_home):
    host = project({"shop.py": "rate = 1\n", "test_a.py": "import shop\ndef test_a(): assert shop.rate == 1\n"})
    compileall.compile_dir(repo.path, quiet=1)

    def edit(name, old, new):
        file = repo.path / name
        before = file.stat()
        file.write_text(file.read_text().replace(old, new))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        return host.call("run_tests")["outcome"]

    # The first meets the project's own __pycache__, and the others our cache.
    assert edit("shop.py", "1", "2") == "failed"
    # Only what was compiled well after its source changed is kept.
    time.sleep(max(0, (repo.path / "shop.py").stat().st_ctime + 2.1 - time.time()))
    assert edit("test_a.py", "1", "2") == "passed"
    cached = {file: file.stat().st_mtime_ns for file in scratch_home.rglob("shop.*.pyc")}
    assert edit("test_a.py", "2", "3") == "failed"
    assert len(cached) == 1
    assert cached == {file: file.stat().st_mtime_ns for file in cached}
    assert edit("shop.py", "2", "3") == "passed"


def test_the_projects_settled_bytecode_is_reused_until_its_source_changes(project, repo, scratch_home):
    host = project({"shop.py": "rate = 1\n", "test_a.py": "import shop\ndef test_a(): assert shop.rate == 1\n"})
    own = [sys.executable, "-E", "-m", "pytest", "--disable-plugin-autoload"]
    subprocess.run(own, cwd=repo.path, check=True, capture_output=True)
    for file in repo.path.rglob("*.pyc"):
        os.utime(file, (time.time() + 3,) * 2)

    assert host.call("run_tests")["outcome"] == "passed"
    assert [*scratch_home.rglob("shop.*.pyc"), *scratch_home.rglob("test_a.*.pyc")] == []
    repo.write("shop.py", "rate = 22\n")
    assert host.call("run_tests")["outcome"] == "failed"


def test_installed_bytecode_is_reused_and_hypothesis_keeps_its_files_elsewhere(project, matrix, scratch_home, litter):
    source = """
        from hypothesis import given, strategies
        @given(strategies.integers())
        def test_a(n): assert n < 5
    """
    host = project({"test_h.py": source, **PASSING})

    assert host.call("run_tests", selector="test_a.py", python=matrix("pytest9"))["outcome"] == "passed"
    assert list(scratch_home.rglob("_pytest/*.pyc")) == []
    assert host.call("run_tests")["summary"]["failed"] == 1
    assert litter() == ""


def test_the_environment_of_the_projects_tool_is_found_with_its_variables(project, repo, tmp_path):
    test = {"test_a.py": "import os, sys\ndef test_a(): raise Exception(sys.prefix, os.environ.get('MODE'))\n"}
    hatch = '[project]\nname = "shop"\n[tool.hatch.envs.default.env-vars]\nMODE = "{root}/a"\n'
    hatch += f'[tool.hatch.envs.test]\npath = "{tmp_path}/hatch"\n'
    tools = {
        "hatch": ({"pyproject.toml": hatch}, f"{repo.path}/hatch/a"),
        "pipenv": ({"Pipfile": "", ".venv": f"{tmp_path}/pipenv", ".env": "A=b\nexport MODE='${A} c' # d\n"}, "b c"),
        "pdm": ({"pyproject.toml": "", ".pdm-python": f"{tmp_path}/pdm/bin/python"}, None),
        "conda": ({"pyproject.toml": "", "environment.yml": f"prefix: {tmp_path}/conda\ndependencies: []\n"}, None),
    }
    host = project({f"{tool}/{name}": text for tool, (own, _) in tools.items() for name, text in (own | test).items()})

    for tool, (_, mode) in tools.items():
        (site_packages(make_venv(tmp_path / tool)) / "ours.pth").write_text(str(Path(pytest.__file__).parents[1]))
        [failure] = host.call("run_tests", path=tool)["failures"]
        assert failure["message"].replace(f"{repo.path}/", "") == f"Exception: {(str(tmp_path / tool), mode)}".replace(
            f"{repo.path}/", ""
        )
