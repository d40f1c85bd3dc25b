"""Which interpreter runs a project's tests. No path is resolved: a virtualenv is known by the link that starts it."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve, frozen

from covledger.api import invalid_argument, quote
from covledger.api.services import Site

from ._layout import upward
from ._managers import Manager, find_manager, is_environment

OWN = "covledger's own"
_NAME = re.compile(r"(?:python|pypy)[\d.]*[a-z]{0,2}(?:-\w+)?(?:\.exe)?", re.IGNORECASE)
_VENVS = (".venv", "venv", "env", ".env")


@frozen
class Interpreter:
    path: Path
    reason: str
    venv: Path | None = None
    """The project's own virtualenv, which is activated for the run."""
    repair: str = "Repair it, or name another interpreter with `--python`."
    manager: Manager | None = None
    """The tool whose environment it is. If the tool has made none, this interpreter only stands in."""

    @property
    def variables(self) -> Mapping[str, str]:
        return self.manager.variables if self.manager else {}

    def __str__(self) -> str:
        return f"{self.path} ({self.reason})"


def choose(site: Site) -> Interpreter:
    """The first that applies, even if it is broken: another would have other packages, and give other results."""
    if site.python == "uv":
        return _of_uv(site)
    if site.python is not None:
        return _named(site, site.python)
    manager = find_manager(site)
    managed = _managed(manager) if manager else None
    if managed and manager and manager.is_chosen:
        return managed
    # A linked worktree seldom has an environment of its own.
    folders = dict.fromkeys([*upward(site), *(site.main / each.relative_to(site.root) for each in upward(site))])
    for venv in (folder / name for folder in folders for name in _VENVS):
        dangling = venv.name != ".env" and venv.is_symlink() and not venv.exists()
        if is_environment(venv) or os.path.lexists(_python_in(venv)) or dangling:
            # That of a project further up.
            if managed and manager and venv.parent in manager.folder.parents:
                return managed
            repair = f"Make {venv} again, or name another interpreter with `--python`."
            its_manager = manager if manager and manager.environment == venv else None
            return Interpreter(_python_in(venv), "project venv", venv, repair, its_manager)
    fallback = Interpreter(Path(sys.executable), OWN, manager=manager)
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := site.environment.get(variable):
            folder = site.folder / prefix
            is_its_own = not manager or not (folder / "condabin").is_dir()
            fallback = Interpreter(_python_in(folder), f"activated environment, {variable}", manager=manager)
            # conda activates its base environment in every shell, which is nobody's choice for this project.
            if is_its_own:
                return evolve(fallback, manager=manager if manager and manager.environment == folder else None)
    return managed or fallback


def _managed(manager: Manager) -> Interpreter | None:
    if (folder := manager.environment) is None:
        return None
    repair = f"Remove {folder}, and run `{manager.command}` in {manager.folder}."
    return Interpreter(_python_in(folder), f"{manager.name}'s environment", folder, repair, manager)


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
    tops = [folder for mark in ("uv.lock", "pyproject.toml") for folder in upward(site) if (folder / mark).is_file()]
    venv = (tops[0] if tops else site.folder) / (site.environment.get("UV_PROJECT_ENVIRONMENT") or ".venv")
    return Interpreter(_python_in(venv), "uv's project environment", venv, "Run `uv sync`: covledger installs nothing.")
