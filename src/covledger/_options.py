"""A repository's own analysis options. A repository is untrusted, so nothing here grants or widens anything."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar, cast, final

from attrs import field, frozen

from ._cache import Cache
from ._errors import CovledgerError
from ._text import some

T = TypeVar("T")

OWN_FILE, SHARED_FILE = ".covledger.toml", "pyproject.toml"
_HOSTS = ("exclude", "untested", "path_map", "default_branch")


@final
@frozen
class Option(Generic[T]):
    """A key of a repository's options that a plugin reads. It may describe the tests, and never grant anything."""

    name: str
    summary: str
    read: Callable[[object], T]
    """Given the TOML value. It raises ValueError with what the value must be, such as "must be a list"."""
    default: T = field(eq=False)


@frozen
class Options:
    exclude: tuple[str, ...] = ()
    path_map: tuple[tuple[str, str], ...] = ()
    default_branch: str | None = None
    warnings: tuple[str, ...] = ()
    why_excluded: tuple[tuple[str, str], ...] = ()
    """(pattern, reason), where `exclude` gives reasons."""
    untested: tuple[tuple[str, str], ...] = ()
    """(a pattern, or `path::function`; why its gaps are accepted)"""
    others: Mapping[str, object] = field(factory=dict, hash=False)
    """Host only."""

    def of(self, option: Option[T]) -> T:
        return cast(T, self.others.get(option.name, option.default))

    def excluder(self) -> Callable[[str], bool]:
        """A test for paths that `exclude` names."""
        return matcher(self.exclude)


def matcher(patterns: Collection[str]) -> Callable[[str], bool]:
    """A test for paths, by gitignore's rules."""
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def read_reasons(table: object) -> Mapping[str, str]:
    """For an `Option` that accepts things, each with a reason."""
    if not isinstance(table, dict) or not all(isinstance(why, str) and why.strip() for why in table.values()):
        raise ValueError('must give a reason for each entry, such as { "legacy/" = "it is being replaced" }')
    return table


_parsed: Cache[Options] = Cache(32)


def load_options(root: Path, declared: Iterable[Option[Any]]) -> Options:
    files = [root / name for name in (OWN_FILE, SHARED_FILE)]
    usable = (file for file in files if file.is_file() and file.resolve().is_relative_to(root))
    return choose_options({file.name: file.read_bytes() for file in usable}, declared)


def choose_options(texts: Mapping[str, bytes], declared: Iterable[Option[Any]]) -> Options:
    """From our own file, else from our table in the shared one."""
    name = OWN_FILE if OWN_FILE in texts else SHARED_FILE
    # A broken file that says nothing to us is not our error.
    if name == SHARED_FILE and b"covledger" not in texts.get(name, b""):
        return Options()
    known = tuple(declared)
    return _parsed.get((name, texts[name], known), lambda: _parse(name, texts[name], known))


def read_options(file: Path, declared: Iterable[Option[Any]]) -> Options:
    """From a file that a person named."""
    try:
        return _parse(file.name, file.read_bytes(), tuple(declared))
    except OSError as error:
        cause = f"{file} cannot be read: {error.strerror}."
        raise CovledgerError("invalid-options", cause, "Name a TOML file that exists.") from None


def _parse(name: str, data: bytes, declared: Collection[Option[Any]]) -> Options:
    import tomllib

    try:
        table: Any = tomllib.loads(data.decode("utf-8-sig"))
        for key in ("tool", "covledger") if name == SHARED_FILE else ():
            if not isinstance(table := table.get(key, {}), dict):
                raise ValueError(f"{key} must be a table")
        return _options(name, table, declared)
    except (ValueError, RecursionError) as error:
        raise CovledgerError("invalid-options", f"{name}: {error}.", "Correct the file.") from None


def _options(file: str, table: Mapping[str, Any], declared: Collection[Option[Any]]) -> Options:
    def read(key: str, reader: Callable[[object], T]) -> T:
        try:
            return reader(table[key])
        except ValueError as error:
            raise ValueError(f"{key} {error}") from None

    exclude, path_map, branch = table.get("exclude", []), table.get("path_map", {}), table.get("default_branch")
    reasons = read("exclude", read_reasons) if isinstance(exclude, dict) else {}
    if not isinstance(exclude, list | dict) or not all(isinstance(pattern, str) for pattern in exclude):
        raise ValueError('exclude must be a list of patterns, such as ["generated/"]')
    if not isinstance(path_map, dict) or not all(isinstance(folder, str) for folder in path_map.values()):
        raise ValueError('path_map must map report prefixes to folders, such as { "/app" = "services/api" }')
    if branch is not None and not isinstance(branch, str):
        raise ValueError('default_branch must be a name, such as "trunk"')
    untested = read("untested", read_reasons) if "untested" in table else {}
    matcher([*exclude, *untested])
    known = [*_HOSTS, *(each.name for each in declared)]
    unknown = [key for key in table if key not in known]
    ignored = f"{file} sets {some(unknown)}, which is ignored: only {', '.join(known)} apply there."
    return Options(
        exclude=tuple(exclude),
        path_map=tuple(path_map.items()),
        default_branch=branch,
        warnings=(ignored,) if unknown else (),
        why_excluded=tuple(reasons.items()),
        untested=tuple(untested.items()),
        others={each.name: read(each.name, each.read) for each in declared if each.name in table},
    )
