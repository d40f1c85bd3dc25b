"""Install the built wheel and the example plugins into a clean environment, and use them there."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from environment import BIN, EXTRA_PLUGINS, PINNED, ROOT, activated, install

EXAMPLES = sorted(each.parent for each in ROOT.glob("examples/plugins/*/pyproject.toml"))


def build(project: Path, into: Path) -> None:
    argv = [BIN / "python", "-m", "hatchling", "build", "-t", "wheel", "-d", into]
    if (done := subprocess.run(argv, cwd=project, capture_output=True, text=True)).returncode:
        sys.exit(done.stderr)


def main(scratch: Path) -> int:
    wheels, python = scratch / "dist", scratch / "venv" / "bin" / "python"
    # The builds would race to make it.
    wheels.mkdir()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: build(each, wheels), [ROOT, *EXAMPLES]))
    subprocess.run([BIN / "python", "-m", "venv", "--without-pip", scratch / "venv"], check=True)
    pip = [BIN / "python" if (BIN / "pip").exists() else sys.executable, "-m", "pip", "--python", python]
    # Most of what is installed is never imported, so it is not compiled.
    options = ["--quiet", "--no-compile", "--constraint", PINNED]
    subprocess.run([*pip, "install", *options, "pip", "pytest", "pytest-timeout", *wheels.iterdir()], check=True)
    # Built and not installed: a test follows covledger's own advice on how to install them.
    for each in EXTRA_PLUGINS:
        build(each, wheels)
    env = activated(python.parent)

    def test(folder: Path) -> int:
        argv = [python, "-P", "-m", "pytest", "-q", "--timeout=300", f"--confcutdir={folder}", folder]
        done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
        print(f"{folder.relative_to(ROOT)}\n{done.stdout}{done.stderr}", flush=True)
        return done.returncode

    with ThreadPoolExecutor() as pool:
        statuses = list(pool.map(test, EXAMPLES))
    # Last, since these install more.
    return int(any([*statuses, test(ROOT / "tests" / "installed")]))


if __name__ == "__main__":
    install(development=True)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
