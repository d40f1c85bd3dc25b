import json
import os
import shutil
from pathlib import Path

import pytest

from covledger.testing import need

HERE = Path(__file__).parent
NODES = HERE.parents[1] / "javascript" / "tests" / "installs"


@pytest.fixture
def install(repo, monkeypatch):
    def link(version="5"):
        modules = HERE / "installs" / version / "node_modules"
        if node := {"5": "22", "latest": "latest"}.get(version):
            programs = NODES / node / "node_modules" / ".bin"
            need(programs.exists(), f"Node {node}; run scripts/nodes.py")
            monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        need(shutil.which("node") and (modules / "vitest").exists(), "node and vitest; run scripts/nodes.py")
        repo.link_packages(modules)

    return link


@pytest.fixture
def project(repo, make_host, install):
    """`project(files, **package_json)` gives a host for it, on the newest version."""

    def make(files, **manifest):
        install()
        repo.commit({"package.json": json.dumps({"devDependencies": {"vitest": "*"}, **manifest}), **files})
        return make_host(repo)

    return make


@pytest.fixture
def mixed(repo, make_host, install):
    """`mixed(version)` gives a host for a project with every kind of result."""

    def make(version="5"):
        install(version)
        repo.commit_folder(HERE / "projects" / "mixed")
        return make_host(repo)

    return make
