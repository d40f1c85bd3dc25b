"""These tests install packages, so they run only in the clean environment that scripts/installed.py makes."""

import os
import subprocess
from pathlib import Path

import pytest

import covledger


@pytest.fixture
def shell(tmp_path):
    """Runs a script as a user would, and gives its status and all that it printed."""
    if Path(covledger.__file__).is_relative_to(Path(__file__).parents[2]):
        pytest.fail("Run these with `python3 scripts/installed.py`.")
    env = {name: value for name, value in os.environ.items() if name != "CI"} | {"COVLEDGER_PORT": "0"}

    def run(script, folder=tmp_path):
        argv = ["bash", "-e", "-o", "pipefail", "-c", f"exec 2>&1\n{script}"]
        done = subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        return done.returncode, done.stdout

    yield run
    run("covledger daemon stop")
