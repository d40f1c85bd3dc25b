"""What Cargo.toml and Cargo's configuration say."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from covledger.api import decode
from covledger.api.services import Detection, Site

Table = Mapping[str, Any]


def read_toml(file: Path) -> Table:
    """Empty for one that is broken, of which Cargo will say more."""
    try:
        return tomllib.loads(decode(file.read_bytes()).removeprefix("\ufeff"))
    except (OSError, ValueError):
        return {}


def value_at(table: object, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, Mapping) else None
    return table


def detect(site: Site) -> Detection | None:
    if not (file := site.folder / "Cargo.toml").is_file():
        return None
    manifest = read_toml(file)
    if value_at(manifest, "package", "metadata", "cargo-fuzz"):
        return None
    members = sorted(os.path.relpath(each, site.folder) for each in _default_members(site.folder, manifest))
    return Detection(2, ("it has Cargo.toml",), tuple(members))


def _default_members(top: Path, manifest: Table) -> set[Path]:
    """Those that `cargo test` tests here. The other members of the workspace become suites of their own."""

    def matching(key: str) -> set[Path]:
        patterns = (os.path.normpath(each) for each in _texts(value_at(manifest, "workspace", key)))
        return {each for pattern in patterns if pattern[0] not in "./" for each in top.glob(pattern)}

    if value_at(manifest, "workspace", "default-members") is not None or "package" in manifest:
        return matching("default-members")
    found, left, excluded = set[Path](), list(matching("members")), matching("exclude")
    while left:
        if (folder := left.pop()) not in found and folder.is_relative_to(top) and folder not in excluded:
            found.add(folder)
            # A dependency by path is a member too.
            for name, about in _dependencies(read_toml(folder / "Cargo.toml")):
                is_shared = value_at(about, "workspace")
                path = value_at(value_at(manifest, "workspace", "dependencies", name) if is_shared else about, "path")
                if isinstance(path, str):
                    left.append(Path(os.path.normpath((top if is_shared else folder) / path)))
    return found


def _dependencies(table: object) -> Iterator[tuple[str, object]]:
    for key, inner in table.items() if isinstance(table, Mapping) else ():
        if key.endswith("dependencies") and isinstance(inner, Mapping):
            yield from inner.items()
        else:
            yield from _dependencies(inner)


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def has_harness(manifest: Table, kind: str, name: str) -> bool:
    if kind in ("test", "bin", "example", "bench"):
        return not any(each.get("name") == name and each.get("harness") is False for each in manifest.get(kind, ()))
    return value_at(manifest, "lib", "harness") is not False


def configuration_files(site: Site) -> list[Path]:
    """Those that Cargo looks for, the nearest first."""
    home = site.environment.get("CARGO_HOME") or f"{site.environment.get('HOME', '')}/.cargo"
    folders = [*(each / ".cargo" for each in (site.folder, *site.folder.parents)), Path(home)]
    return [folder / name for folder in dict.fromkeys(folders) for name in ("config", "config.toml")]


def variable_for(*keys: str) -> str:
    return "_".join(["CARGO", *keys]).upper().replace("-", "_").replace(".", "_")


def setting(site: Site, *keys: str) -> list[str]:
    """As words. A relative path in a file is from the folder that holds its `.cargo`."""
    if given := site.environment.get(variable_for(*keys)):
        return given.split()
    for file in configuration_files(site):
        value = value_at(read_toml(file), *keys)
        if words := value.split() if isinstance(value, str) else _texts(value):
            return [str(file.parents[1] / words[0]) if "/" in words[0] else words[0], *words[1:]]
    return []
