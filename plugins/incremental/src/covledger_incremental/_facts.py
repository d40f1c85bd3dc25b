"""One file's coverage as sets of identities: their union, and moving them to an edited text."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from attrs import Factory, evolve, frozen

from covledger.api import FileCoverage, Function, Totals

K = TypeVar("K")
Counts = Mapping[int, tuple[int, int]]


@frozen
class Facts:
    """Each kind maps identities to hits, and is `None` where it is not measured."""

    lines: Mapping[int, int]
    branches: Mapping[tuple[int, str], int] | None = None
    functions: Mapping[tuple[int, str], int] | None = None
    regions: Mapping[tuple[int, int, int, int], int] | None = None
    counted: Counts = Factory(dict)
    """Line -> (taken, total), for branches that have no identity."""
    overlaps: frozenset[int] = frozenset()
    """Lines where two sides took such branches, and may or may not have taken the same."""
    incomplete: bool = False

    @classmethod
    def of(cls, file: FileCoverage) -> "Facts":
        branches = None if file.branches is None and file.branch_counts is None else file.branches or {}
        functions = None if file.functions is None else {each.identity: each.hits for each in file.functions}
        return cls(file.lines, branches, functions, file.regions, file.branch_counts or {}, incomplete=file.incomplete)

    def arms(self) -> Counts:
        """Line -> (taken, total), of all its branches."""
        return _best(FileCoverage("", branches=dict(self.branches or {})).branches_by_line(), self.counted)

    def totals(self) -> Totals:
        functions = None if self.functions is None else [Function("", 0, hits) for hits in self.functions.values()]
        file = FileCoverage("", dict(self.lines), functions=functions)
        file.regions = None if self.regions is None else dict(self.regions)
        file.branch_counts = None if self.branches is None else dict(self.arms())
        return Totals.of(file)

    def branches_are_exact(self) -> bool:
        arms = self.arms() if self.overlaps else {}
        return all(arms[line][0] == arms[line][1] for line in self.overlaps)

    def union(self, other: "Facts") -> "Facts":
        """By the larger count, not the sum, so that a run which is in both counts once."""
        overlaps: set[int] = set()
        if unnamed := self.counted.keys() | other.counted.keys():
            ours, theirs = self.arms(), other.arms()
            overlaps = {line for line in unnamed if ours.get(line, (0,))[0] and theirs.get(line, (0,))[0]}
        return Facts(
            _larger(self.lines, other.lines) or {},
            _larger(self.branches, other.branches),
            _larger(self.functions, other.functions),
            _larger(self.regions, other.regions),
            _best(self.counted, other.counted),
            self.overlaps | other.overlaps | overlaps,
            self.incomplete or other.incomplete,
        )

    def moved(self, new_line: Callable[[int], int | None], target: "Facts | None") -> "Facts":
        """What is left of it in an edited text. `target` is a measurement of that text, if there is one."""
        branches = {(to, key): hits for (at, key), hits in (self.branches or {}).items() if (to := new_line(at))}
        counted = {to: counts for at, counts in self.counted.items() if (to := new_line(at))}
        # Some formats name a branch by where it leads, so a name means the same only if all of the line's do.
        if target and target.branches and branches:
            renamed = {line for line, _ in branches.keys() ^ target.branches.keys()}
            counted |= {line: counts for line, counts in Facts({}, branches).arms().items() if line in renamed}
            branches = {key: hits for key, hits in branches.items() if key[0] not in renamed}
        functions = {
            (to, name): hits
            for (at, name), hits in (self.functions or {}).items()
            if (to := at and new_line(at)) is not None
        }
        regions = {
            (to, column, to + last - first, end): hits
            for (first, column, last, end), hits in (self.regions or {}).items()
            if (to := new_line(first)) and all(new_line(n) == to + n - first for n in range(first, last + 1))
        }
        return evolve(
            self,
            lines={to: hits for at, hits in self.lines.items() if (to := new_line(at))},
            branches=None if self.branches is None else branches,
            functions=None if self.functions is None else _known(functions, target.functions if target else None),
            regions=None if self.regions is None else _known(regions, target.regions if target else None),
            counted=counted,
        )


def _known(moved: Mapping[K, int], target: Mapping[K, int] | None) -> Mapping[K, int]:
    """An edit can rename what it does not touch, such as `anonymous_3`, and that must not count twice."""
    return {key: hits for key, hits in moved.items() if key in target} if target else moved


def _larger(a: Mapping[Any, int] | None, b: Mapping[Any, int] | None) -> Mapping[Any, int] | None:
    if a is None or b is None:
        return b if a is None else a
    return {**a, **{key: hits for key, hits in b.items() if hits >= a.get(key, hits)}}


def _best(a: Counts, b: Counts) -> Counts:
    both = {line: (max(a[line][0], b[line][0]), max(a[line][1], b[line][1])) for line in a.keys() & b.keys()}
    return {**a, **b, **both}
