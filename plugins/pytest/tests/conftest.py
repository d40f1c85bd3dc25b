from pathlib import Path
from textwrap import dedent

import pytest
from attrs import evolve

from covledger.testing import need, wait_until


@pytest.fixture
def project(make_host, repo, tmp_path):
    """`project(files, **variables)` commits the files, and gives a host whose caller has a bare environment."""

    def make(files, **variables):
        repo.commit({name: dedent(text).lstrip("\n") for name, text in files.items()})
        host = make_host(repo)
        basics = {"PATH": host.environment.basics["PATH"], "HOME": str(tmp_path.parent), "TMPDIR": str(tmp_path)}
        # The plugins in covledger's own environment take seconds to load.
        host.environment = evolve(
            host.environment, basics={**basics, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
        )
        return host

    return make


@pytest.fixture
def matrix():
    """`matrix(name)` is the interpreter of one of the environments that scripts/pythons.py makes."""

    def find(name):
        python = Path(__file__).parents[3] / ".venv" / "matrix" / name / "bin" / "python"
        need(python.exists(), f"the environment {name}, which scripts/pythons.py makes")
        return str(python)

    return find


@pytest.fixture
def litter(repo):
    """What has appeared in the project since its last commit, ignored or not."""
    return lambda: repo.git("status", "--porcelain", "--ignored")


@pytest.fixture
def stop_when(make_host, repo):
    """`stop_when(host, *files)` cancels a run once its tests have made these files, and gives its answer."""

    def stop(host, *files):
        impatient = make_host(repo, COVLEDGER_RUN_WAIT_SECONDS="1")
        impatient.environment = host.environment
        run = {"run_id": impatient.call("run_tests")["run_id"]}
        wait_until(lambda: all((repo.path / name).exists() for name in files), 60)
        impatient.call("cancel_run", **run)
        return impatient.call("run_tests", **run)

    return stop
