"""A repository's own analysis options. A repository is untrusted, so nothing here grants or widens anything."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from attrs import frozen

from ._cache import Cache
from ._errors import CovledgerError
from ._text import some

_REVIEW_FROM, _BLOCK_FROM = 35, 65


@frozen
class Options:
    exclude: tuple[str, ...] = ()
    path_map: tuple[tuple[str, str], ...] = ()
    default_branch: str | None = None
    warnings: tuple[str, ...] = ()
    review_from: float = _REVIEW_FROM
    block_from: float = _BLOCK_FROM
    """Thresholds of the risk score."""
    not_run: tuple[tuple[str, str], ...] = ()
    """(a folder, a pattern or a step of the test command, why `verify` may do without running it)"""

    @staticmethod
    def read(file: Path) -> "Options":
        """From a file that a person named."""
        try:
            return _parse(file.name, file.read_bytes())
        except OSError as error:
            cause = f"{file} cannot be read: {error.strerror}."
            raise CovledgerError("invalid-options", cause, "Name a TOML file that exists.") from None

    def excluder(self) -> Callable[[str], bool]:
        """A test for paths that `exclude` names."""
        if not self.exclude:
            return lambda path: False
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines(self.exclude).match_file


_parsed: Cache[Options] = Cache(32)


def load_options(root: Path) -> Options:
    """From `.covledger.toml`, else `[tool.covledger]` in `pyproject.toml`."""
    own, shared = root / ".covledger.toml", root / "pyproject.toml"
    file = own if own.is_file() else shared
    if not file.is_file() or not file.resolve().is_relative_to(root):
        return Options()
    data = file.read_bytes()
    # A broken pyproject.toml that says nothing to us is not our error.
    if file is shared and b"covledger" not in data:
        return Options()
    return _parsed.get((file.name, data), lambda: _parse(file.name, data))


def _parse(name: str, data: bytes) -> Options:
    import tomllib

    def refuse(problem: str) -> CovledgerError:
        return CovledgerError("invalid-options", f"{name}: {problem}.", "Correct the file.")

    try:
        table: Any = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise refuse(str(error)) from None
    for key in ("tool", "covledger") if name == "pyproject.toml" else ():
        table = table.get(key, {})
        if not isinstance(table, dict):
            raise refuse(f"{key} must be a table")
    exclude, path_map = table.pop("exclude", []), table.pop("path_map", {})
    branch = table.pop("default_branch", None)
    if not isinstance(exclude, list) or not all(isinstance(pattern, str) for pattern in exclude):
        raise refuse('exclude must be a list of patterns, such as ["generated/"]')
    if not isinstance(path_map, dict) or not all(isinstance(folder, str) for folder in path_map.values()):
        raise refuse('path_map must map report prefixes to folders, such as { "/app" = "services/api" }')
    if branch is not None and not isinstance(branch, str):
        raise refuse('default_branch must be a name, such as "trunk"')
    not_run = table.pop("not_run", {})
    if not isinstance(not_run, dict) or not all(isinstance(why, str) and why.strip() for why in not_run.values()):
        raise refuse('not_run must give a reason for each entry, such as { "api/" = "its own CI job runs go test" }')
    if (thresholds := _thresholds(table.pop("thresholds", {}))) is None:
        usual = f"{{ review = {_REVIEW_FROM}, block = {_BLOCK_FROM} }}"
        raise refuse(f"thresholds must be such as {usual}, above 0 and in that order")
    known = "exclude, path_map, default_branch, thresholds and not_run"
    ignored = f"{name} sets {some(table)}, which is ignored: only {known} apply there."
    warnings = (ignored,) if table else ()
    options = Options(tuple(exclude), tuple(path_map.items()), branch, warnings, *thresholds, tuple(not_run.items()))
    try:
        options.excluder()
    except ValueError as error:
        raise refuse(str(error)) from None
    return options


def _thresholds(table: object) -> tuple[float, float] | None:
    """`None` if the table is not valid."""
    if not isinstance(table, dict) or table.keys() - {"review", "block"}:
        return None
    review, block = table.get("review", _REVIEW_FROM), table.get("block", _BLOCK_FROM)
    are_numbers = isinstance(review, int | float) and isinstance(block, int | float)
    return (review, block) if are_numbers and 0 < review <= block <= 100 else None
