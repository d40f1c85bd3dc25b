"""The history task: how coverage has moved in this checkout and suite."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Literal

from attrs import field, frozen

from covledger.api import (
    INLINE,
    Arg,
    Context,
    Line,
    Listing,
    Metrics,
    Snapshot,
    Totals,
    Window,
    percent,
    plural,
    timestamp,
)
from covledger.api.services import Finding, Section, Subject

from ._claims import measurement_claim
from ._deltas import Rates, scope_problem


@frozen
class HistoryOptions:
    detail_snapshots: Annotated[int, Arg("Snapshots shown one by one.", 1, 5)] = 2
    summary_window: Annotated[int, Arg("Snapshots in the trend.", 2, 50)] = 2


@frozen
class Point:
    id: str
    created_at: str
    branch: str | None
    commit_sha: str | None
    suite: str
    metrics: Metrics | Rates = field(metadata=INLINE)


@frozen
class Trend:
    first: float
    last: float
    min: float
    max: float
    trend: Literal["improving", "regressing", "unchanged", "scopes_differ"]


@frozen
class Summary:
    window: int
    available: int
    regression_runs: int
    improvement_runs: int
    unchanged_runs: int
    line_rate: Trend | None
    branch_rate: Trend | None
    function_rate: Trend | None
    region_rate: Trend | None


@frozen
class History:
    status: Literal["measured", "not_measured"]
    detail: Sequence[Point]
    summary: Summary


@frozen
class HistorySection:
    history: History


def measured_points(context: Context, snapshots: Sequence[Snapshot], path: str | None) -> list[tuple[Snapshot, Totals]]:
    """The complete snapshots with their totals, or with one file's."""
    if path is None:
        return [(each, each.totals) for each in snapshots if each.comparable]
    files = context.project.snapshots.file_history(path)
    return [(each, files[each.number].totals) for each in snapshots if each.comparable and each.number in files]


def point(snapshot: Snapshot, totals: Totals, compact: bool = False) -> Point:
    metrics = Rates.of(totals) if compact else Metrics.from_totals(totals)
    return Point(
        snapshot.id, timestamp(snapshot.created_at), snapshot.branch, snapshot.commit_sha, snapshot.suite, metrics
    )


def run(subject: Subject) -> Finding:
    context, request, newest = subject.context, subject.request, subject.snapshot
    claim, selector, points = measurement_claim(subject), request.measurement, []
    options = request.of(HistoryOptions)
    if newest:
        alike = context.project.snapshots.all(suite=newest.suite, branch=selector.branch)
        earlier = [s for s in alike if s.checkout_path == newest.checkout_path and s.number <= newest.number]
        points = measured_points(context, earlier, selector.file_path)
    if claim.measured and not points:
        claim.doubt("not_measured", f"No complete snapshot measured {selector.file_path or 'this suite'}.")
    recent = points[: options.summary_window][::-1]
    steps, broken = [], False
    for (older, was), (newer, now) in pairwise(recent):
        if was != now and (problem := scope_problem(context, older, newer)):
            claim.doubt("limited", problem)
            broken = True
        else:
            steps.append((Rates.of(now).line_rate or 0) - (Rates.of(was).line_rate or 0))
    rates = [Rates.of(totals) for _, totals in recent]
    summary = Summary(
        window=options.summary_window,
        available=len(recent),
        regression_runs=sum(step < 0 for step in steps),
        improvement_runs=sum(step > 0 for step in steps),
        unchanged_runs=steps.count(0),
        line_rate=_trend([each.line_rate for each in rates], broken),
        branch_rate=_trend([each.branch_rate for each in rates], broken),
        function_rate=_trend([each.function_rate for each in rates], broken),
        region_rate=_trend([each.region_rate for each in rates], broken),
    )
    detail = Listing("snapshots", points[: options.detail_snapshots])
    notes = ["The working tree has changed since the newest snapshot."] if subject.stale else []

    def show(window: Window) -> Section:
        shown = [point(*each, compact=request.representation == "compact") for each in window(detail)]
        history = History("measured" if points else "not_measured", shown, summary)
        return Section(HistorySection(history), list(_describe(summary, window(detail))))

    return Finding(claim.status, show, [detail], claim.reasons, notes)


def _trend(values: list[float | None], broken: bool) -> Trend | None:
    if not (known := [value for value in values if value is not None]):
        return None
    first, last = known[0], known[-1]
    if broken:
        return Trend(first, last, min(known), max(known), "scopes_differ")
    return Trend(
        first,
        last,
        min(known),
        max(known),
        "unchanged" if first == last else "improving" if last > first else "regressing",
    )


def _describe(summary: Summary, shown: Sequence[tuple[Snapshot, Totals]]) -> Iterator[Line]:
    if (lines := summary.line_rate) and summary.available > 1:
        over = plural(summary.available, "snapshot")
        trend = lines.trend.replace("_", " ")
        yield f"Line coverage over {over}: {percent(lines.first)} to {percent(lines.last)}, {trend}."
    elif lines:
        yield "There is one snapshot, and so no trend yet."
    for snapshot, totals in shown:
        where = f"{snapshot.branch or '-'} {(snapshot.commit_sha or '-')[:8]}"
        yield f"  {snapshot.id} {snapshot.summary().age}, {where}: {Metrics.from_totals(totals).describe()}"
