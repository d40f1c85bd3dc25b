"""Which interpreter runs a project's tests. No path is resolved: a virtualenv is known by the link that starts it."""

import os
import re
import shutil
import sys
from pathlib import Path

from attrs import frozen

from covledger.api import invalid_argument, quote
from covledger.api.services import Site

OWN = "covledger's own"
_NAME = re.compile(r"(?:python|pypy)[\d.]*[a-z]{0,2}(?:-\w+)?(?:\.exe)?", re.IGNORECASE)
_VENVS = (".venv", "venv", "env", ".env")


@frozen
class Interpreter:
    path: Path
    reason: str
    venv: Path | None = None
    """The project's own virtualenv, which is activated for the run."""
    repair: str = "Repair it, or name another interpreter with `python`."

    def __str__(self) -> str:
        return f"{self.path} ({self.reason})"


def is_environment(folder: Path) -> bool:
    return os.path.lexists(folder / "pyvenv.cfg") or os.path.lexists(folder / "conda-meta")


def choose(site: Site) -> Interpreter:
    """The first that applies, even if it is broken: another would have other packages, and give other results."""
    if site.python == "uv":
        return _of_uv(site)
    if site.python is not None:
        return _named(site, site.python)
    # A linked worktree seldom has an environment of its own.
    folders = dict.fromkeys([*_upward(site), *(site.main / each.relative_to(site.root) for each in _upward(site))])
    for venv in (folder / name for folder in folders for name in _VENVS):
        dangling = venv.name != ".env" and venv.is_symlink() and not venv.exists()
        if is_environment(venv) or os.path.lexists(_python_in(venv)) or dangling:
            repair = f"Make {venv} again, or name another interpreter with `python`."
            return Interpreter(_python_in(venv), "project venv", venv, repair)
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := site.environment.get(variable):
            return Interpreter(_python_in(site.folder / prefix), f"activated environment, {variable}")
    return Interpreter(Path(sys.executable), OWN)


def _upward(site: Site) -> list[Path]:
    return [site.folder, *(folder for folder in site.folder.parents if folder.is_relative_to(site.root))]


def _python_in(environment: Path) -> Path:
    if os.name != "nt":
        return environment / "bin" / "python"
    return environment / ("python.exe" if (environment / "conda-meta").is_dir() else "Scripts/python.exe")


def _named(site: Site, name: str) -> Interpreter:
    remedy = "Give the path of a python or pypy program, such a name on PATH, or `uv`."
    if "\0" in name or not _NAME.fullmatch(Path(name).name):
        raise invalid_argument(f"python is {quote(name, 200)}, which is not the name of an interpreter.", remedy)
    bare = Path(name).name == name
    found = shutil.which(name if bare else site.folder / name, path=site.environment.get("PATH", ""))
    if not found:
        place = "on PATH" if bare else "an executable file"
        raise invalid_argument(f"python is {quote(name, 200)}, which is not {place}.", remedy)
    path = Path(os.path.normpath(site.folder / found))
    venv = path.parent.parent
    return Interpreter(
        path, "python argument", venv if venv.is_relative_to(site.root) and is_environment(venv) else None
    )


def _of_uv(site: Site) -> Interpreter:
    """What `uv run --frozen python` would start. uv is not asked, since even `--no-sync` makes a missing `.venv`."""
    tops = [folder for mark in ("uv.lock", "pyproject.toml") for folder in _upward(site) if (folder / mark).is_file()]
    venv = (tops[0] if tops else site.folder) / (site.environment.get("UV_PROJECT_ENVIRONMENT") or ".venv")
    return Interpreter(_python_in(venv), "uv's project environment", venv, "Run `uv sync`: covledger installs nothing.")
