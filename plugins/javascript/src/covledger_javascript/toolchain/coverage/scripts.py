"""Reads what recording.cjs wrote: the scripts that ran, where their text comes from, and V8's counts in them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from attrs import Factory, frozen

from .probes import Outline, Probe

Functions = tuple[tuple[str, tuple[int, ...]], ...]
"""Each one's name, and `start, end, count` of itself and then of each of its blocks."""


@frozen
class Ran:
    script: str
    functions: Functions


@frozen
class Note:
    unit: str | None
    loaded: str | None = None
    read: str | None = None
    """A source that was read as text."""
    ran: tuple[Ran, ...] | None = None
    """It accounts for all that was loaded before."""
    lost: tuple[str, ...] = ()


@frozen
class Script:
    file: str
    starts: tuple[int, ...] | None = None
    """The offset of each line, if it is the file's own text."""
    places: dict[str, tuple[int, ...]] = Factory(dict)
    """Otherwise: source -> `line, column, offset, whether the token is the source's own`, over and over."""
    stale: tuple[str, ...] = ()
    """The sources that have changed since it was built."""
    lost: tuple[str, ...] = ()
    """Those that something rewrote without leaving a map."""

    @property
    def sources(self) -> Sequence[str]:
        return list(self.places) if self.starts is None else [self.file]

    def offsets(self, source: str, outline: Outline) -> list[Sequence[int]]:
        """For each probe, where the script has its beginning. A compiler may copy code, or drop it."""
        if (starts := self.starts) is not None:
            spans = (probe.span for probe in outline.probes)
            return [[starts[line - 1] + column] if line <= len(starts) else [] for line, column, _, _ in spans]
        by_place: dict[tuple[int, int], tuple[list[int], list[int]]] = {}
        for line, column, offset, is_own in zip(*[iter(self.places[source])] * 4, strict=True):
            by_place.setdefault((line, column), ([], []))[is_own].append(offset)
        places = sorted(by_place)

        def first_in(probe: Probe) -> Sequence[int]:
            at = bisect_left(places, probe.span[:2])
            if at == len(places) or places[at] >= probe.span[2:]:
                return ()
            others, own = by_place[places[at]]
            return own or others

        return list(map(first_in, outline.probes))


def read_notes(log: Path) -> Iterator[Note]:
    # A last line with no end is one whose writer was killed.
    for line in log.read_bytes().split(b"\n")[:-1]:
        try:
            yield msgspec.json.decode(line, type=Note)
        except ValueError:
            continue


def read_script(folder: Path, name: str) -> Script | None:
    try:
        return msgspec.json.decode((folder / f"{name}.json").read_bytes(), type=Script)
    except (OSError, ValueError):
        return None


def count(outline: Outline, offsets: Sequence[Sequence[int]], functions: Functions) -> list[int]:
    """How often each of the outline's counters ran."""
    # V8 gives a class's two kinds of initializer the same stretch of text.
    ranges = {False: _Ranges(functions, "<static_initializer>")}
    if any(probe.is_static for probe in outline.probes):
        ranges[True] = _Ranges(functions, "<instance_members_initializer>")
    counts: list[int] = []
    for probe, own in zip(outline.probes, offsets, strict=True):
        standing_in = 0 if probe.fallback is None else counts[probe.fallback]
        counts.append(max(map(ranges[probe.is_static].at, own), default=standing_in))
    return [max(counts[each.probe] - (0 if each.less is None else counts[each.less]), 0) for each in outline.counters()]


class _Ranges:
    """The count of the innermost range at each offset."""

    def __init__(self, functions: Functions, without: str) -> None:
        ranges = []
        for number, (name, numbers) in enumerate(functions):
            own, *blocks = zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True)
            # A function's first character stands for what makes the function. The script's own has nothing around it.
            shift = 0 if (number, name, own[0]) == (0, "", 0) else 1
            ranges += [] if name == without else [(own[0] + shift, own[1], own[2]), *blocks]
        self._starts, self._counts = [0], [0]
        around: list[tuple[int, int]] = []
        for start, end, ran in [*sorted(ranges, key=lambda each: (each[0], -each[1])), (1 << 62, 1 << 63, 0)]:
            while around and around[-1][0] <= start:
                self._add(around.pop()[0], around[-1][1] if around else 0)
            if start < end:
                around.append((end, ran))
                self._add(start, ran)

    def _add(self, start: int, ran: int) -> None:
        self._starts.append(max(start, self._starts[-1]))
        self._counts.append(ran)

    def at(self, offset: int) -> int:
        return self._counts[bisect_right(self._starts, offset) - 1]
