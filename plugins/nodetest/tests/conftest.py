import json
import os
import shutil
import textwrap
from pathlib import Path

import pytest

from covledger.testing import need

NODES = Path(__file__).parents[2] / "javascript" / "tests" / "installs"


@pytest.fixture
def project(repo, make_host, monkeypatch):
    """`project(files, script, node)` gives a host for it. Without `node` it is the machine's own."""

    def make(files, script="node --test", node=None):
        if node:
            programs = NODES / node / "node_modules" / ".bin"
            need(programs.exists(), f"Node {node}; run scripts/nodes.py")
            monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        need(shutil.which("node"), "node")
        if "tsx" in script:
            modules = Path(__file__).with_name("installs") / "tsx" / "node_modules"
            need(modules.exists(), "tsx; run scripts/nodes.py")
            repo.link_packages(modules)
        texts = {path: textwrap.dedent(text).lstrip("\n") for path, text in files.items()}
        repo.commit({"package.json": json.dumps({"type": "module", "scripts": {"test": script}}), **texts})
        return make_host(repo)

    return make
