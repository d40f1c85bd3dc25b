import json
import shutil
from pathlib import Path

import pytest

from covledger.testing import need

HERE = Path(__file__).parent


@pytest.fixture
def install(repo):
    def link(version="30"):
        modules = HERE / "installs" / version / "node_modules"
        need(shutil.which("node") and (modules / "jest").exists(), "node and jest; run scripts/nodes.py")
        repo.link_packages(modules)

    return link


@pytest.fixture
def project(repo, make_host, install):
    """`project(files, **package_json)` gives a host for it, on the newest version."""

    def make(files, **manifest):
        install()
        repo.commit({"package.json": json.dumps({"devDependencies": {"jest": "*"}, **manifest}), **files})
        return make_host(repo)

    return make


@pytest.fixture
def mixed(repo, make_host, install):
    """`mixed(version)` gives a host for a project with every kind of result."""

    def make(version="30"):
        install(version)
        repo.commit_folder(HERE / "projects" / "mixed")
        return make_host(repo)

    return make
