"""Rates, percentages and line ranges, computed in one place for every surface."""

from collections.abc import Container, Iterable
from typing import Any

from attrs import asdict, frozen

from .model import Totals


def rate(covered: int | None, total: int | None) -> float | None:
    """From 0 to 1 in six places, and exactly 0 or 1 only when that is true. `None` with nothing to measure."""
    if not total or covered is None:
        return None
    if covered in (0, total):
        return covered / total
    return min(max(round(covered / total, 6), 0.000001), 0.999999)


def percent(value: float | None) -> str:
    """A rate as people read it, again with no false 0% or 100%."""
    if value is None:
        return "not measured"
    if value in (0, 1):
        return f"{value:.0%}"
    return f"{min(max(value, 0.001), 0.999):.1%}"


def line_ranges(lines: Iterable[int], bridge: Container[int] = ()) -> list[tuple[int, int]]:
    """Runs of consecutive lines as (first, last). A run continues across lines in `bridge`."""
    ranges: list[tuple[int, int]] = []
    for line in sorted(lines):
        if ranges and all(between in bridge for between in range(ranges[-1][1] + 1, line)):
            ranges[-1] = ranges[-1][0], line
        else:
            ranges.append((line, line))
    return ranges


def span(start: int, end: int) -> str:
    return str(start) if start == end else f"{start}-{end}"


@frozen(slots=False)
class Metrics(Totals):
    """Totals with their rates, as answers show them."""

    line_rate: float | None
    branch_rate: float | None
    function_rate: float | None
    region_rate: float | None

    @classmethod
    def from_totals(cls, totals: Totals) -> "Metrics":
        return cls(
            **asdict(totals),
            line_rate=rate(totals.covered_lines, totals.total_lines),
            branch_rate=rate(totals.covered_branches, totals.total_branches),
            function_rate=rate(totals.covered_functions, totals.total_functions),
            region_rate=rate(totals.covered_regions, totals.total_regions),
        )

    def describe(self) -> str:
        """Such as "lines 8/10 (80.0%), branches 1/2 (50.0%)", leaving out what is not measured."""
        counts = self.counts()
        kinds = zip(("lines", "branches", "functions", "regions"), counts[::2], counts[1::2], strict=True)
        shown = [f"{kind} {hit}/{total} ({percent(rate(hit, total))})" for kind, total, hit in kinds if total]
        return ", ".join(shown) or "no measured lines"


@frozen
class MetricDeltas:
    line_rate_delta: float | None
    covered_lines_delta: int | None
    total_lines_delta: int | None
    branch_rate_delta: float | None
    covered_branches_delta: int | None
    total_branches_delta: int | None
    function_rate_delta: float | None
    covered_functions_delta: int | None
    total_functions_delta: int | None
    region_rate_delta: float | None
    covered_regions_delta: int | None
    total_regions_delta: int | None

    @classmethod
    def between(cls, old: Totals, new: Totals) -> "MetricDeltas":
        before, after, values = old.counts(), new.counts(), list[Any]()
        for at in (0, 2, 4, 6):
            sides = [(rate(side[at + 1], side[at]), side[at + 1], side[at]) for side in (before, after)]
            values += [None if a is None or b is None else round(b - a, 6) for a, b in zip(*sides, strict=True)]
        return cls(*values)
