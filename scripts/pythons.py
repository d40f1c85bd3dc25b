"""Small environments of other Python, pytest and Django versions, for the runners' tests. Each is made once."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

FOLDER = (Path(__file__).resolve().parents[1] / ".venv" / "matrix").resolve()
_PLUGINS = ("pytest-xdist", "pytest-rerunfailures")
# Name -> the Python versions that will do, and what to install. pytest-subtests became part of pytest 9.
MATRIX = {
    "pytest7": (("3.9",), ("pytest==7.0.*", "pytest-cov<5", "pytest-subtests<0.12", *_PLUGINS)),
    "pytest8": (("3.12", "3.10"), ("pytest==8.*", "pytest-cov", "pytest-subtests", *_PLUGINS)),
    "pytest9": (("3.13",), ("pytest==9.*", "pytest-cov", *_PLUGINS)),
    "django4": (("3.9",), ("django==4.2.*", "coverage", "psycopg[binary]")),
    "django5": (("3.12", "3.11"), ("django==5.2.*", "coverage")),
    "pytest-django": (("3.12", "3.11"), ("django==5.2.*", "coverage", "pytest-django", "pytest-xdist")),
    # Unpinned, so that CI meets each release. From Python 3.14 on, workers are no longer forked.
    "newest": (("3.14",), ("pytest", "pytest-cov", *_PLUGINS, "django")),
}


def prepare() -> None:
    """Make those that are missing. One that cannot be made is left out, and its tests skip, or under CI fail."""
    for name, (versions, requirements) in MATRIX.items():
        folder, wanted = FOLDER / name, "\n".join([str(FOLDER), *versions, *requirements])
        stamp = folder / "installed"
        if stamp.exists() and stamp.read_text() == wanted and (folder / "bin" / "python").exists():
            continue
        shutil.rmtree(folder, ignore_errors=True)
        print(f"Making {folder} ...", file=sys.stderr)
        python = next(_interpreters(versions), None)
        if python and _make(folder, python, requirements):
            stamp.write_text(wanted)
        else:
            shutil.rmtree(folder, ignore_errors=True)
            print(f"Could not make it with Python {' or '.join(versions)}.", file=sys.stderr)


def _interpreters(versions: tuple[str, ...]) -> Iterator[str]:
    for version in versions:
        asks = f"import sys; print('%d.%d' % sys.version_info[:2] == '{version}' or '')"
        # A pyenv shim is on PATH even when it starts nothing.
        yield from (each for each in _candidates(version) if each and _output(each, "-c", asks))
    own = FOLDER / f"python{versions[0]}"
    if not (own / "bin" / "python").exists():
        channel = ("--override-channels", "--channel=conda-forge")
        _output("micromamba", "create", "--yes", "--quiet", f"--prefix={own}", *channel, f"python={versions[0]}")
    if (own / "bin" / "python").exists():
        yield str(own / "bin" / "python")


def _candidates(version: str) -> Iterator[str | None]:
    yield shutil.which(f"python{version}")
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from map(str, sorted(pyenv.glob(f"versions/{version}.*/bin/python")))
    yield _output("uv", "python", "find", "--no-project", "--no-python-downloads", version)


def _make(folder: Path, python: str, requirements: tuple[str, ...]) -> bool:
    target = str(folder / "bin" / "python")
    if shutil.which("uv"):
        install = ["uv", "pip", "install", "--compile-bytecode", "--no-config", "--python", target]
    else:
        install = [sys.executable, "-m", "pip", "--python", target, "install"]
    steps = ([python, "-m", "venv", "--without-pip", str(folder)], [*install, "--quiet", *requirements])
    return all(subprocess.call(step) == 0 for step in steps)


def _output(*argv: str) -> str:
    try:
        done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.strip()


if __name__ == "__main__":
    prepare()
