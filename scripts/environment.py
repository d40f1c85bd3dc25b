"""The checkout's own virtual environment, made on first use. Needs only Python and pip."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / ".venv" / "bin"
PINNED = ROOT / ".ci" / "constraints.txt"
EXTRA_PLUGINS = (ROOT / "plugins" / "clover", ROOT / "plugins" / "simplecov", ROOT / "plugins" / "team")


def install(*, development: bool, lowest: bool = False) -> None:
    """Install into `.venv`, unless the same was installed from the same pyproject.toml files and constraints."""
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before anything has checked)
        sys.exit("covledger needs Python 3.11 or later.")
    constraints = _floors() if lowest else PINNED.read_text()
    projects = [ROOT / "pyproject.toml", *sorted(ROOT.glob("plugins/*/pyproject.toml"))]
    wanted = "\n".join([str(ROOT), *(each.read_text() for each in projects), constraints])
    stamp = BIN.parent / ("installed for development" if development else "installed")
    if _has_this_python() and stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv ...", file=sys.stderr)
    if not _has_this_python():
        _make()
    for each in BIN.parent.glob("installed*"):
        each.unlink()
    (BIN.parent / "constraints.txt").write_text(constraints)
    own_pip = (BIN / "pip").exists()
    pip = [BIN / "python", "-m", "pip"] if own_pip else [sys.executable, "-m", "pip", "--python", BIN / "python"]
    pip += ["install", "--quiet", "--constraint", BIN.parent / "constraints.txt"]
    subprocess.check_call([*pip, "--editable", ".[dev]" if development else "."], cwd=ROOT)
    if development:
        # Apart, since an older pip would look in a registry for the covledger that they need.
        subprocess.check_call([*pip, "--no-deps", *(f"--editable={each}" for each in EXTRA_PLUGINS)])
        (BIN.parent / "installed").write_text(wanted)
    stamp.write_text(wanted)


def activated(programs: Path = BIN) -> dict[str, str]:
    env = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ.get('PATH', '')}"}
    # The tests start hundreds of commands, and each would compile covledger again.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return env


def _has_this_python() -> bool:
    return (BIN / "python").exists() and (BIN.parent / "lib" / "python{}.{}".format(*sys.version_info)).is_dir()


def _make() -> None:
    # The runners' environments in `matrix` have Pythons of their own.
    for name in ("bin", "lib"):
        shutil.rmtree(BIN.parent / name, ignore_errors=True)
    if subprocess.call([sys.executable, "-m", "venv", BIN.parent]):
        # Debian's Python can lack ensurepip.
        subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", BIN.parent])


def _floors() -> str:
    """Each dependency that users install, held at the lowest version that pyproject.toml allows."""
    import re
    import tomllib

    root = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needs = {*root["tool"]["hatch"]["metadata"]["hooks"]["custom"]["host-dependencies"]}
    needs.update(root["project"]["optional-dependencies"]["testing"])
    for plugin in ROOT.glob("plugins/*/pyproject.toml"):
        needs.update(tomllib.loads(plugin.read_text())["project"]["dependencies"])
    outside = sorted(each for each in needs if not each.startswith("covledger"))
    return "".join(re.sub(r">=([\w.]+).*", r"==\1\n", each) for each in outside)
