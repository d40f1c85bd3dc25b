"""Finds installed packages as Node would, and words the command that installs a missing one."""

import json
from pathlib import Path
from typing import Any

from covledger_javascript_api import Package

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_ADD = {"npm": "install --save-dev", "pnpm": "add --save-dev", "yarn": "add --dev", "bun": "add --dev"}


def manifest(folder: Path) -> dict[str, Any]:
    try:
        found = json.loads((folder / "package.json").read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def section(folder: Path, name: str) -> dict[str, str]:
    found = manifest(folder).get(name)
    return {key: value for key, value in found.items() if isinstance(value, str)} if isinstance(found, dict) else {}


def requires(folder: Path, name: str) -> bool:
    return any(name in section(folder, key) for key in ("dependencies", "devDependencies"))


def find_package(name: str, start: Path) -> Package | None:
    for folder in (start, *start.parents):
        home = folder / "node_modules" / name
        if version := manifest(home).get("version"):
            return Package(home.resolve(), str(version))
    return None


def up_to(root: Path, folder: Path) -> list[Path]:
    return [folder, *(parent for parent in folder.parents if parent.is_relative_to(root))]


def manager_of(root: Path, folder: Path) -> str:
    return next(filter(None, map(_manager, up_to(root, folder))), "npm")


def install_command(root: Path, folder: Path, name: str, version: str | None = None) -> str:
    folders = up_to(root, folder)
    manager = manager_of(root, folder)
    if any(requires(at, name) for at in folders):
        return f"{manager} install"
    # pnpm refuses to add to the top of a workspace unless told to.
    top = " --workspace-root" if manager == "pnpm" and (folder / "pnpm-workspace.yaml").exists() else ""
    return f"{manager} {_ADD[manager]}{top} {name}" + (f"@{version}" if version else "")


def _manager(folder: Path) -> str | None:
    locked = next((manager for lock, manager in _LOCKS.items() if (folder / lock).exists()), None)
    declared = str(manifest(folder).get("packageManager")).partition("@")[0]
    return locked or (declared if declared in _ADD else None)
