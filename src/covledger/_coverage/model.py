"""What a parser yields and a snapshot holds."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Literal

from attrs import Factory, define, frozen

Freshness = Literal["verified", "declared", "assumed", "stale"]
"""Why we believe that a report measured a source's text: checksums or our own run, the caller's word, file times,
or not at all."""

UNRELIABLE = -1
"""The count of something that its tool reported as negative: neither a hit nor a miss, and in no total."""

MAX_LINE = 10_000_000
"""No source is longer. A parser that expands spans into lines must not expand past it."""


@define
class Function:
    name: str
    line: int
    """Its first line, or 0 when the report gives none."""
    hits: int
    end_line: int | None = None
    key: str | None = None
    """What tells it from others on its line, when the name does not (a column, a signature)."""

    @property
    def identity(self) -> tuple[int, str]:
        return self.line, self.name if self.key is None else self.key


@define
class FileCoverage:
    """One file's coverage. `None` means that the report does not measure that kind.

    A parser may yield a path several times; the host adds the records up.
    """

    path: str
    lines: dict[int, int] = Factory(dict)
    """Line -> hits, for executable lines alone."""
    branches: dict[tuple[int, str], int] | None = None
    """(line, what tells the branch from others on that line) -> hits."""
    branch_counts: dict[int, tuple[int, int]] | None = None
    """Line -> (taken, total), for formats that do not identify their branches."""
    functions: list[Function] | None = None
    regions: dict[tuple[int, int, int, int], int] | None = None
    """(first line, column, last line, column) -> hits."""
    statements: Collection[tuple[int, int]] = ()
    """The (first, last) lines of statements that span several and are counted on the first."""
    partial: Collection[int] = ()
    """Lines that ran only in part, although no branch says so."""
    incomplete: bool = False
    """Records may have been lost, so a line that is not listed may still be executable."""

    # The rest is for parsers; a stored file leaves it empty.
    test: str | None = None
    """The named test that produced these counts."""
    test_lines: Mapping[str, Collection[int]] | None = None
    """Test -> the lines that it ran, where `lines` has counted them already."""
    roots: tuple[str, ...] = ()
    """Folders that the report says a relative `path` may be under."""
    candidates: tuple[str, ...] | None = None
    """The repository files that the format's own rules allow, in place of the host's path matching."""
    matches_source: Callable[[bytes], bool | None] | None = None
    """Whether embedded checksums fit a source's bytes; `None` from it means that they cannot tell."""

    def branches_by_line(self) -> dict[int, tuple[int, int]]:
        """Line -> (taken, total), however the format gave its branches."""
        counts = dict(self.branch_counts or {})
        for (line, _), hits in (self.branches or {}).items():
            if hits >= 0:
                taken, total = counts.get(line, (0, 0))
                counts[line] = taken + (hits > 0), total + 1
        return counts


@frozen
class NamedTests:
    """Named tests that ran exactly the same lines, branches and functions of one file."""

    names: tuple[str, ...]
    lines: tuple[int, ...]
    branches: tuple[tuple[int, str], ...]
    functions: tuple[tuple[int, str], ...]


@frozen(slots=False)
class Totals:
    """Counts of the four kinds; `None` where a kind is not measured."""

    total_lines: int
    covered_lines: int
    total_branches: int | None
    covered_branches: int | None
    total_functions: int | None
    covered_functions: int | None
    total_regions: int | None
    covered_regions: int | None

    @classmethod
    def of(cls, file: FileCoverage) -> "Totals":
        branches, taken = _tally(None if file.branches is None else list(file.branches.values()))
        if file.branch_counts is not None:
            branches = (branches or 0) + sum(total for _, total in file.branch_counts.values())
            taken = (taken or 0) + sum(covered for covered, _ in file.branch_counts.values())
        lines, covered = _tally(list(file.lines.values()))
        functions = _tally(None if file.functions is None else [function.hits for function in file.functions])
        regions = _tally(None if file.regions is None else list(file.regions.values()))
        return cls(lines or 0, covered or 0, branches, taken, *functions, *regions)

    @classmethod
    def sum(cls, parts: Iterable["Totals"]) -> "Totals":
        columns = list(zip(*(part.counts() for part in parts), strict=True)) or [()] * 8
        known = [[count for count in column if count is not None] for column in columns]
        return cls(sum(known[0]), sum(known[1]), *(sum(column) if column else None for column in known[2:]))

    def counts(self) -> tuple[int | None, ...]:
        lines = self.total_lines, self.covered_lines, self.total_branches, self.covered_branches
        return *lines, self.total_functions, self.covered_functions, self.total_regions, self.covered_regions


def _tally(counts: list[int] | None) -> tuple[int | None, int | None]:
    if counts is None:
        return None, None
    total = len(counts) - counts.count(UNRELIABLE)
    return total, total - counts.count(0)
