"""Operations that compare two stored snapshots."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from attrs import frozen

from covledger.api import (
    Answer,
    Arg,
    Budget,
    Command,
    Context,
    Cursor,
    Flag,
    Line,
    Listing,
    MaxWords,
    Operation,
    Route,
    SnapshotSummary,
    Styled,
    relative_path,
    some,
)

from . import _change_text
from ._deltas import Deltas, FileDelta, Overall, Region, compare
from ._subject import brief


@frozen
class CompareRequest:
    snapshot_id: Annotated[str, Arg("The newer snapshot.")]
    baseline_snapshot_id: Annotated[str, Arg("The older snapshot.")]
    file_path: Annotated[str | None, Arg("Only this file.")] = None
    only_regressions: Annotated[bool, Arg("Only lines that are no longer covered.")] = False
    cursor: Cursor = None
    max_words: MaxWords = 600


@frozen
class Comparison:
    warnings: Sequence[str]
    regions: Sequence[Region]
    files: Sequence[FileDelta]
    overall: Overall | None
    current: SnapshotSummary | None
    baseline: SnapshotSummary | None


@frozen
class ChangedLine:
    file_path: str
    line_number: int
    status: str


@frozen
class LineChanges:
    lines: Sequence[ChangedLine]
    warnings: Sequence[str]


def _selected(context: Context, request: CompareRequest) -> tuple[Deltas, list[str], Budget]:
    store = context.project.snapshots
    deltas = compare(context, store.get(request.baseline_snapshot_id), store.get(request.snapshot_id))
    path = request.file_path and relative_path(request.file_path, "file_path")
    regions = [r for r in deltas.regions if path in (None, r.file_path)]
    regions = [r for r in regions if r.status == "regressed" or not request.only_regressions]
    warnings = [f"{deltas.scope_problem} Nothing is compared."] if deltas.scope_problem else []
    warnings += [f"The lines of {some(deltas.unmapped)} are not compared: one side's text is unknown."] * bool(
        deltas.unmapped
    )
    query = request.snapshot_id, request.baseline_snapshot_id, path, request.only_regressions
    files = tuple(file for file in deltas.files if path in (None, file.file_path))
    return (
        Deltas(deltas.overall, files, tuple(regions)),
        warnings,
        Budget(request.max_words, cursor=request.cursor, query=query),
    )


def _compare(context: Context, request: CompareRequest) -> Answer[Comparison]:
    deltas, warnings, budget = _selected(context, request)
    new, old = (context.project.snapshots.get(id) for id in (request.snapshot_id, request.baseline_snapshot_id))
    regions, files = Listing("regions", deltas.regions, 200), Listing("files", deltas.files, 100)
    sides = brief(new), brief(old)
    return context.fit(
        lambda window: Comparison(warnings, window(regions), window(files), deltas.overall, *sides),
        budget,
        [regions, files],
        suite=new.suite,
    )


def _describe(comparison: Comparison) -> Iterator[Line]:
    yield from (Styled("warn", warning) for warning in comparison.warnings)
    yield from _change_text.deltas(comparison.overall, comparison.regions)
    for file in comparison.files:
        sides = (
            (file.baseline_covered_lines, file.baseline_total_lines),
            (file.current_covered_lines, file.current_total_lines),
        )
        was, now = ("absent" if total is None else f"{covered}/{total}" for covered, total in sides)
        yield f"  {file.file_path}: lines {was} to {now}"


def _changed_lines(context: Context, request: CompareRequest) -> Answer[LineChanges]:
    deltas, warnings, budget = _selected(context, request)
    lines = Listing(
        "lines", [(r.file_path, n, r.status) for r in deltas.regions for n in range(r.start, r.end + 1)], 1000
    )
    return context.fit(
        lambda window: LineChanges([ChangedLine(*each) for each in window(lines)], warnings), budget, [lines]
    )


_FLAGS = (
    Flag("OLDER", "baseline_snapshot_id"),
    Flag("NEWER", "snapshot_id"),
    Flag("--file", "file_path", metavar="PATH"),
    Flag("--only-regressions", "only_regressions"),
    Flag("--cursor", "cursor"),
)

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="snapshot_compare",
        summary="Compare two snapshots, with lines mapped through the diff of their sources.",
        input=CompareRequest,
        output=Comparison,
        effect="read",
        handler=_compare,
        render=_describe,
        routes=(Route("GET", "/api/compare"), Route("POST", "/api/compare")),
        command=Command("snapshots compare", _FLAGS, {"max_words": 5000}),
    ),
    Operation(
        name="snapshot_changed_lines",
        summary="List the lines whose coverage differs between two snapshots.",
        input=CompareRequest,
        output=LineChanges,
        effect="read",
        handler=_changed_lines,
        render=lambda found: [*found.warnings, *(f"{n.file_path}:{n.line_number} {n.status}" for n in found.lines)],
        routes=(Route("GET", "/api/changed-lines"),),
        command=Command("snapshots changed-lines", _FLAGS, {"max_words": 5000}),
    ),
)
