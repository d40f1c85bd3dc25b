"""Tells from a failed run's errors that the runner could not start, for a cause outside the project's code."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from covledger.api import CovledgerError
from covledger.api.services import Site
from covledger_javascript_api import NodeTool

from ._packages import find_package, install_command, manifest, requires, section, up_to

# As Node, Jest and Vite word it.
_UNRESOLVED = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to resolve (?:import|entry for package)) ['"]([^'"\0\n]{1,500})['"]"""
)
_BAD_OPTION = re.compile(r"(?m)^\S*node: (?:bad option: (\S+)|(\S+) is not allowed in NODE_OPTIONS)")


def may_be_obstacle(line: str) -> bool:
    return bool(_UNRESOLVED.search(line) or _BAD_OPTION.search(line))


def find_obstacle(site: Site, folder: Path, errors: Iterable[str]) -> CovledgerError | None:
    text = "\n".join(errors)
    if found := _BAD_OPTION.search(text):
        cause = f"The `node` that is first on PATH does not know {found[1] or found[2]}, which the tests are run with."
        return CovledgerError("runner-unavailable", cause, "Put the Node that the project uses first on PATH.")
    obstacles = (_unresolved(site, folder, wanted) for wanted in dict.fromkeys(_UNRESOLVED.findall(text)))
    return next(filter(None, obstacles), None)


def untried(tool: NodeTool, version: str, errors: Iterable[str]) -> CovledgerError | None:
    """For a run in which nothing passed. A new major version may have changed what the driver relies on."""
    major = re.match(r"\d{1,4}", version)
    if tool.newest is None or major is None or int(major[0]) <= tool.newest:
        return None
    first = next(iter(errors), "it gave no result").partition("\n")[0][:300]
    cause = f"covledger knows {tool.package} up to version {tool.newest}, and could not run {version}: {first}"
    remedy = "Upgrade covledger, or register the project's test command with `covledger commands register`."
    return CovledgerError("runner-unavailable", cause, remedy)


def _unresolved(site: Site, folder: Path, wanted: str) -> CovledgerError | None:
    root = site.root.resolve()
    if wanted.startswith((".", "/")):
        start = Path(wanted).resolve() if wanted.startswith("/") else folder.resolve()
        home = next((at for at in up_to(root, start) if manifest(at)), None)
        return _unbuilt(root, home, Path(wanted).parts) if home else None
    name = "/".join(wanted.split("/")[: 2 if wanted.startswith("@") else 1])
    if package := find_package(name, folder):
        return _unbuilt(root, package.folder)
    folders = up_to(site.root, folder)
    # A workspace's member need have no version.
    if link := next((at for each in folders if (at := each / "node_modules" / name).exists()), None):
        return _unbuilt(root, link.resolve())
    if not any(requires(at, name) for at in folders):
        return None
    cause = f"The tests need {name}, which package.json requires and which is not installed."
    return CovledgerError("runner-unavailable", cause, f"Run `{install_command(site.root, folder, name)}` in {folder}.")


def _unbuilt(root: Path, home: Path, parts: tuple[str, ...] | None = None) -> CovledgerError | None:
    """A package of the checkout whose entry points lie in a folder that its build has not made yet."""
    if not home.is_relative_to(root) or "node_modules" in home.relative_to(root).parts:
        return None
    entries = json.dumps([manifest(home).get(key) for key in ("main", "module", "exports", "bin")])
    tops = sorted(set(re.findall(r'"(?:\./)?(\w[\w-]*)/[^"]*"(?!:)', entries)))
    absent = [top for top in tops if not (home / top).exists() and (parts is None or top in parts)]
    if not absent or "build" not in section(home, "scripts"):
        return None
    manager = install_command(root, home, "").partition(" ")[0]
    cause = f"The tests import {home / absent[0]}, which has not been built."
    return CovledgerError("runner-unavailable", cause, f"Run `{manager} run build` in {home}.")
