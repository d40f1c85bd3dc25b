"""Reading a report for a few changed files only, and settling which of its paths stands for each."""

from collections.abc import Collection, Mapping

from attrs import frozen

from .._git.sources import fold
from .._text import some
from .matching import Match, Reported, normalise
from .report import Warnings

_SAMPLE = 3


@frozen
class Focus:
    paths: frozenset[str]
    """The repository files that the caller asks about."""
    whole: bool = False
    """Read the others too."""
    lenient: bool = False
    """Go on with what a malformed report gave, and choose among paths that fit equally. Both are warned of."""


class Filter:
    """A report's `wanted`. The paths that it declines are still evidence about the report's root."""

    def __init__(self, focus: Focus | None) -> None:
        self._names = None if focus is None or focus.whole else set(map(_name, focus.paths))
        self._sample: set[str] = set()
        self.skipped: set[str] = set()

    def __call__(self, path: str) -> bool:
        if self._names is None or path in self._sample or _name(path) in self._names:
            return True
        # The first few say what roots the report states.
        (self._sample if len(self._sample) < _SAMPLE else self.skipped).add(path)
        return path in self._sample


def _name(path: str) -> str:
    return fold(normalise(path) if "%" in path else path).replace("\\", "/").rpartition("/")[2].strip()


def settle(
    focus: Focus, read: Collection[Reported], matches: Mapping[Reported, Match], warnings: Warnings
) -> dict[str, Reported | None]:
    """For the files that the report's own evidence left in doubt: the path that stands for each, if one is chosen."""
    has_root, chosen = any(len(match.paths) == 1 for match in matches.values()), dict[str, Reported | None]()
    named: dict[str, list[Reported]] = {}
    for each in read:
        named.setdefault(_name(each.path), []).append(each)
    for path in sorted(focus.paths):
        namesakes = named.get(_name(path), [])
        fitting = [each for each in namesakes if path in matches[each].paths]
        if any(matches[each].paths == (path,) and not matches[each].support for each in fitting):
            continue
        # A name alone counts only where nothing else in the report says where its root is.
        rivals = fitting or [
            each for each in namesakes if not (has_root or matches[each].paths or matches[each].foreign)
        ]
        most = max((_shared(each.path, path) for each in rivals), default=0)
        best = sorted(
            (each for each in rivals if _shared(each.path, path) == most), key=lambda e: (len(e.path), e.path)
        )
        if not best:
            continue
        chosen[path], others = best[0], matches[best[0]].paths[1:]
        if best[1:] or others:
            what = f"{some(each.path for each in best)} for {some(matches[best[0]].paths or [path], 5)}"
            if focus.lenient:
                warnings.add("A path is ambiguous, so the shortest was taken; path_map settles it", what)
            else:
                chosen[path] = None
                warnings.add("A path is ambiguous, so it is left out; path_map in .covledger.toml settles it", what)
        elif not fitting:
            warnings.add("A path was matched by its end alone", f"{best[0].path} as {path}")
    return chosen


def _shared(reported: str, path: str) -> int:
    pairs = zip(reversed(normalise(reported).split("/")), reversed(path.split("/")), strict=False)
    return next((count for count, (a, b) in enumerate([*pairs, ("", "/")]) if fold(a) != fold(b)), 0)
