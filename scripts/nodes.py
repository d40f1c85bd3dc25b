"""Install the versions of Node and of its test runners that the plugins are tested with."""

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NODES = ROOT / "plugins/javascript/tests/installs"


def prepare() -> None:
    """Does nothing without npm: the tests then skip, or under CI fail."""
    if (npm := shutil.which("npm")) is None:
        return
    own = os.environ["PATH"]
    # npm passes over the releases that its own Node is too old for.
    newest = f"{NODES / 'latest/node_modules/.bin'}{os.pathsep}{own}"
    # An install mostly waits for the network.
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: _install(npm, each, own), NODES.glob("*/package.json")))
        manifests = ROOT.glob("plugins/*/tests/installs/*/package.json")
        list(pool.map(lambda each: _install(npm, each, newest if each.parent.name == "latest" else own), manifests))


def _install(npm: str, manifest: Path, path: str) -> None:
    is_latest = manifest.parent.name == "latest"
    stamp = manifest.with_name("node_modules") / ".installed"
    wanted = manifest.read_text() + (time.strftime("%F") if is_latest else "")
    if stamp.exists() and stamp.read_text() == wanted:
        return
    quietly = ["--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"]
    argv = [npm, "update" if is_latest else "install", *quietly]
    if subprocess.call(argv, cwd=manifest.parent, env={**os.environ, "PATH": path}) == 0:
        stamp.write_text(wanted)


if __name__ == "__main__":
    prepare()
