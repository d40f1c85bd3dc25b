"""Run the tests. Arguments go to pytest."""

import shutil
import subprocess
import sys

import nodes
import pythons
from environment import BIN, DEVELOPMENT, ROOT, activated, install

if __name__ == "__main__":
    install(*DEVELOPMENT)
    node = ROOT / "tests/e2e/node"
    if shutil.which("npm") and not (node / "node_modules/axe-core").exists():
        # Without them some tests skip, or under CI fail.
        subprocess.call(["npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--silent"], cwd=node)
    nodes.prepare()
    pythons.prepare()
    sys.exit(
        subprocess.call([BIN / "pytest", "-n", "auto", "--maxprocesses=4", *sys.argv[1:]], cwd=ROOT, env=activated())
    )
