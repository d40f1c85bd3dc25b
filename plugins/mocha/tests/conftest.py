import json
import shutil
import textwrap
from pathlib import Path

import pytest

from covledger.testing import need


@pytest.fixture
def install(repo):
    def link(version="12"):
        modules = Path(__file__).with_name("installs") / version / "node_modules"
        need(shutil.which("node") and (modules / "mocha").exists(), "node and mocha; run scripts/nodes.py")
        repo.link_packages(modules)
        (repo.path / "node_modules" / ".bin").symlink_to(modules / ".bin")

    return link


@pytest.fixture
def project(repo, make_host, install):
    """`project(files, script, **package_json)` gives a host for it."""

    def make(files, script="mocha", version="12", **manifest):
        install(version)
        texts = {path: textwrap.dedent(text).lstrip("\n") for path, text in files.items()}
        repo.commit({"package.json": json.dumps({"scripts": {"test": script}, **manifest}), **texts})
        return make_host(repo)

    return make
