"""Regions as answers list them. A list may hold a million, so only a page's are ever made."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

from attrs import frozen

from covledger.api import CovledgerError, Line, quote, relative_path, span

from ._names import REMEDIATION, STATES, State, state_of
from ._records import Source
from ._shapes import Region
from ._store import Store

T = TypeVar("T")


class Rows(Sequence[T]):
    """Groups of known sizes, each with a function that makes a slice of its items."""

    def __init__(self, groups: Sequence[tuple[int, Callable[[slice], Sequence[T]]]]) -> None:
        self._groups = [group for group in groups if group[0]]
        self._starts = [0, *accumulate(size for size, _ in self._groups)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, int):
            at = range(len(self))[which]
            return self[at : at + 1][0]
        (start, stop, _), items = which.indices(len(self)), list[T]()
        while start < stop:
            at = bisect_right(self._starts, start) - 1
            items += self._groups[at][1](slice(start - self._starts[at], stop - self._starts[at]))
            start = self._starts[at + 1]
        return items


@frozen
class RegionRow:
    file_path: str
    start_line: int
    start_column: int
    end_line: int
    end_column: int
    state: State
    hits: int | None
    logical_source_id: str
    component_id: str
    remediation: str | None = None
    discriminator: str | None = None
    category: str | None = None
    baseline_state: State | None = None
    baseline_hits: int | None = None

    @classmethod
    def of(cls, source: Source, region: Region, value: int) -> "RegionRow":
        state, hits = state_of(value), value if value >= 0 else None
        return cls(
            source.path,
            *region[:4],
            state,
            hits,
            source.id,
            source.component,
            REMEDIATION.get(state),
            region[4] or None,
        )

    def place(self) -> str:
        name = f" ({self.discriminator})" if self.discriminator else ""
        if self.start_column or self.end_column:
            return f"{self.start_line}:{self.start_column}-{self.end_line}:{self.end_column}{name}"
        return span(self.start_line, self.end_line) + name

    def line(self) -> Line:
        return f"  {self.file_path}:{self.place()}  {(self.category or self.state).replace('_', ' ')}"


def with_path(sources: Sequence[Source], path: str | None) -> Sequence[Source]:
    """Those that a file stands for, as the inventory's path or as an alias."""
    if path is None:
        return sources
    path = relative_path(path, "file_path")
    if found := [each for each in sources if path == each.path or any(path == seen for _, seen in each.seen_in)]:
        return found
    cause = f"The composite's inventory has no production regions in {quote(path, 200)}."
    raise CovledgerError("file-not-found", cause, "Give a path from the repository's top.", 404)


def region_rows(store: Store, sources: Sequence[Source], states: Sequence[State]) -> Rows[RegionRow]:
    """State by state, and within one in the order of the sources."""

    def make(source: Source, state: State, part: slice) -> list[RegionRow]:
        regions, values = store.regions(source), store.values(source)
        chosen = [at for at, value in enumerate(values) if state_of(value) == state][part]
        return [RegionRow.of(source, regions[at], values[at]) for at in chosen]

    return Rows([(s.counts[STATES.index(state)], partial(make, s, state)) for state in states for s in sources])


GAPS_FIRST = (*STATES[1:], STATES[0])
