"""The members of an npm, pnpm, Yarn or Lerna workspace."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import msgspec
from attrs import frozen
from pathspec import GitIgnoreSpec

from covledger.api.services import Site

from ._packages import manifest, section, up_to


@frozen
class _Declared:
    packages: tuple[str, ...] = ()


def packages_below(site: Site, top: Path) -> list[Path]:
    def find() -> list[Path]:
        return sorted((site.root / path).parent for path in site.files() if path.endswith("/package.json"))

    return [each for each in site.remember("packages", find) if each != top and each.is_relative_to(top)]


def members(site: Site, top: Path) -> list[Path]:
    """In the order of the patterns that name them, as npm has them."""

    def find() -> list[Path]:
        if not (patterns := [_as_manifest(each) for each in _patterns(top)]):
            return []
        below = {f"{each.relative_to(top).as_posix()}/package.json": each for each in packages_below(site, top)}
        wanted = set(GitIgnoreSpec.from_lines(patterns).match_files(below))
        ordered = (path for each in patterns for path in GitIgnoreSpec.from_lines([each]).match_files(below))
        return [below[path] for path in dict.fromkeys(ordered) if path in wanted]

    return site.remember(("members", top), find)


def workspace_of(site: Site, folder: Path) -> Path | None:
    """The top of the nearest workspace at or above it."""
    return next((each for each in up_to(site.root, folder) if members(site, each)), None)


def needs_of(folders: Sequence[Path]) -> dict[Path, list[Path]]:
    """Which of the others each depends on."""
    named = {str(manifest(each).get("name")): each for each in folders}
    return {
        each: [
            named[name] for key in ("dependencies", "devDependencies") for name in section(each, key) if name in named
        ]
        for each in folders
    }


def dependencies_first(folders: Sequence[Path]) -> list[Path]:
    try:
        return list(TopologicalSorter(needs_of(folders)).static_order())
    except CycleError:
        return list(folders)


def _patterns(top: Path) -> Sequence[str]:
    own = manifest(top).get("workspaces", [])
    try:
        for name in "pnpm-workspace.yaml", "lerna.json":
            # JSON is YAML too.
            if (top / name).is_file() and (
                found := msgspec.yaml.decode((top / name).read_bytes(), type=_Declared)
            ).packages:
                return found.packages
        return msgspec.convert(own if isinstance(own, dict) else {"packages": own}, _Declared).packages
    except (OSError, msgspec.MsgspecError):
        return ()


def _as_manifest(pattern: str) -> str:
    sign = "!" if pattern.startswith("!") else ""
    return f"{sign}/{pattern.removeprefix('!').removeprefix('./').strip('/')}/package.json"
