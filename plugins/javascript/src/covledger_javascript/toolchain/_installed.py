"""What is in node_modules, told by contents alone, so that the same install is the same anywhere and at any time."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from attrs import frozen

from covledger.api.services import Site

from ._packages import find_package, manifest, section, up_to

# What pnpm and Yarn record of an install. pnpm's `.modules.yaml` has times and paths.
_RECEIPTS = (".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml")
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")
_LOCAL = re.compile(r"(?:file|link|portal):(.*)|(\.{0,2}/.*)|workspace:.*|\*")


@frozen
class Installed:
    versions: dict[str, str]
    """Of the packages that the project can import."""
    digest: str


def survey(site: Site, folder: Path) -> Installed:
    versions: dict[str, str] = {}
    facts: list[object] = []
    for at in (folder, *folder.parents):
        if found := dict(_versions(at / "node_modules")):
            versions = {name: version for name, version in found.items() if "/node_modules/" not in name} | versions
            origins = {path: each.get("integrity") or each.get("resolved") for path, each in _npm_receipt(at).items()}
            facts += [found, origins, [_file_digest(at / "node_modules" / name) for name in _RECEIPTS]]
    # These change while their versions do not.
    altered = [*find_copies(site, folder).values(), *_patched(site.root, folder)]
    facts += map(_tree_digest, altered)
    return Installed(versions, hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest())


def find_copies(site: Site, folder: Path) -> dict[Path, Path]:
    """Source folder -> copy, for the checkout's own packages that were copied into node_modules and not linked."""
    root = site.root.resolve()
    manifests = (PurePosixPath(path) for path in site.files() if path.endswith("package.json"))
    homes = sorted(root / path.parent for path in manifests if "node_modules" not in path.parts)
    named = {str(manifest(home).get("name")): home for home in homes}
    wanted = [
        (home, name, spec) for home in homes for key in _DEPENDENCIES for name, spec in section(home, key).items()
    ]
    for at in up_to(site.root, folder):
        # `npm install --no-save` leaves no other sign of where a package came from.
        for path, each in _npm_receipt(at).items():
            wanted.append((at, path.rpartition("node_modules/")[2], str(each.get("resolved"))))
    copies = {}
    for home, name, spec in wanted:
        if local := _LOCAL.fullmatch(spec):
            path = local[1] or local[2]
            given = Path(os.path.normpath(home.resolve() / path)) if path else None
            source = given if given in homes else named.get(name)
            if source and (found := find_package(name, home)) and "node_modules" in found.folder.parts:
                copies[source] = found.folder
    return copies


def _versions(modules: Path, prefix: str = "") -> Iterator[tuple[str, str]]:
    try:
        entries = [entry for entry in os.scandir(modules) if not entry.name.startswith(".")]
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith("@"):
            yield from _versions(Path(entry), f"{prefix}{entry.name}/")
            continue
        try:
            status = os.stat(f"{entry.path}/package.json")  # noqa: PTH116 (there are thousands)
        except OSError:
            continue
        yield prefix + entry.name, _version(entry.path, (status.st_ino, status.st_ctime_ns, status.st_size))
        if not entry.is_symlink():
            yield from _versions(Path(entry.path, "node_modules"), f"{prefix}{entry.name}/node_modules/")


@lru_cache(maxsize=1 << 15)
def _version(folder: str, _stamp: tuple[int, ...]) -> str:
    return str(manifest(Path(folder)).get("version", ""))


def _npm_receipt(folder: Path) -> dict[str, dict[str, Any]]:
    try:
        packages = json.loads((folder / "node_modules" / ".package-lock.json").read_bytes())["packages"]
        return {path: dict(each) for path, each in packages.items()}
    except (OSError, ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return {}


def _patched(root: Path, folder: Path) -> Iterator[Path]:
    """The packages that patch-package alters after an install. Its files are named like `@scope+name+1.0.0.patch`."""
    for at in up_to(root, folder):
        for patch in sorted(at.glob("patches/*.patch")):
            if found := find_package("/".join(patch.name.split("+")[: 2 if patch.name[0] == "@" else 1]), at):
                yield found.folder


def _tree_digest(folder: Path) -> dict[str, str | None]:
    digests = {}
    for at, folders, files in os.walk(folder):
        folders[:] = set(folders) - {"node_modules"}
        for file in (Path(at, name) for name in files):
            digests[str(file.relative_to(folder))] = _file_digest(file)
    return digests


def _file_digest(file: Path) -> str | None:
    try:
        status = file.stat()
        return _digest(file, (status.st_ino, status.st_ctime_ns, status.st_size))
    except OSError:
        return None


@lru_cache(maxsize=1 << 15)
def _digest(file: Path, _stamp: tuple[int, ...]) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
