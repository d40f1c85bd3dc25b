"""The checkout's own virtual environment, made on first use. Needs only Python and pip."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / ".venv" / "bin"
DEVELOPMENT = ("-e", "plugins/clover", "-e", "plugins/simplecov", "-e", ".[dev]")


def install(*requirements: str) -> None:
    """Install into `.venv`, unless these were installed from the same pyproject.toml and constraints."""
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before anything has checked)
        sys.exit("covledger needs Python 3.11 or later.")
    constraints, stamp = ROOT / ".ci" / "constraints.txt", BIN.parent / f"installed {requirements[-1]}"
    wanted = "\n".join([str(ROOT), *requirements, (ROOT / "pyproject.toml").read_text(), constraints.read_text()])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv ...", file=sys.stderr)
    if not (BIN / "python").exists() and subprocess.call([sys.executable, "-m", "venv", BIN.parent]):
        # Debian's Python can lack ensurepip.
        subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", BIN.parent])
    own_pip = (BIN / "pip").exists()
    pip = [BIN / "python", "-m", "pip"] if own_pip else [sys.executable, "-m", "pip", "--python", BIN / "python"]
    subprocess.check_call([*pip, "install", "--quiet", "--constraint", constraints, *requirements], cwd=ROOT)
    stamp.write_text(wanted)


def activated(programs: Path = BIN) -> dict[str, str]:
    env = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ.get('PATH', '')}"}
    # The tests start hundreds of commands, and each would compile covledger again.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return env
