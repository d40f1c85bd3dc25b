"""Operations that compare two stored snapshots."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from attrs import field, frozen

from covledger.api import (
    INLINE,
    TEXT_ONLY,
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
    MetricDeltas,
    Operation,
    Route,
    Snapshot,
    SnapshotSummary,
    Styled,
    Window,
    invalid_argument,
    mixed_selectors,
    relative_path,
    some,
)
from covledger.api.services import ClaimStatus, Composites

from . import _change_text
from ._deltas import Deltas, FileDelta, Region, compare
from ._subject import brief


@frozen
class ChangesRequest:
    snapshot_id: Annotated[str | None, Arg("The newer snapshot.")] = None
    baseline_snapshot_id: Annotated[str | None, Arg("The older snapshot.")] = None
    file_path: Annotated[str | None, Arg("Only this file.")] = None
    only_regressions: Annotated[bool, Arg("Only lines that are no longer covered.")] = False
    cursor: Cursor = None
    max_words: MaxWords = 600


@frozen
class CompareRequest(ChangesRequest):
    composite_snapshot_id: Annotated[str | None, Arg("The newer composite, in place of snapshot_id.")] = None
    baseline_composite_snapshot_id: Annotated[str | None, Arg("The older composite.")] = None


@frozen
class Comparison:
    warnings: Sequence[str]
    regions: Sequence[Region]
    files: Sequence[FileDelta]
    overall: MetricDeltas | None
    current: SnapshotSummary | None
    baseline: SnapshotSummary | None


@frozen
class CompositeComparison:
    claim_status: ClaimStatus
    warnings: Sequence[str]
    findings: object = field(metadata=INLINE)
    current: object
    baseline: object
    text: Sequence[Line] = field(metadata=TEXT_ONLY)


@frozen
class ChangedLine:
    file_path: str
    line_number: int
    status: str


@frozen
class LineChanges:
    lines: Sequence[ChangedLine]
    warnings: Sequence[str]


def _sides(context: Context, request: ChangesRequest) -> tuple[Snapshot, Snapshot]:
    if not (request.baseline_snapshot_id and request.snapshot_id):
        raise invalid_argument("snapshot_id and baseline_snapshot_id are required.", "Give both.")
    return context.project.snapshots.get(request.baseline_snapshot_id), context.project.snapshots.get(
        request.snapshot_id
    )


def _selected(context: Context, request: ChangesRequest) -> tuple[Deltas, list[str], Budget]:
    deltas = compare(context, *_sides(context, request))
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


def _compare_composites(context: Context, request: CompareRequest) -> Answer[CompositeComparison]:
    old, new = request.baseline_composite_snapshot_id, request.composite_snapshot_id
    if request.snapshot_id or request.baseline_snapshot_id:
        ordinary = "snapshot_id" if request.snapshot_id else "baseline_snapshot_id"
        raise mixed_selectors(ordinary, "composite_snapshot_id" if new else "baseline_composite_snapshot_id")
    if not (old and new):
        raise invalid_argument("Only one composite is named.", "Give composite_snapshot_id and its baseline.")
    path = request.file_path and relative_path(request.file_path, "file_path")
    found = context.project.service(Composites).compare(context, old, new, path, request.only_regressions)

    def build(window: Window) -> CompositeComparison:
        page, sides = found.show(window), found.sides or (None, None)
        return CompositeComparison(found.status, (*found.reasons, *found.notes), page.data, *sides, page.text)

    budget = Budget(request.max_words, cursor=request.cursor, query=(old, new, path, request.only_regressions))
    return context.fit(build, budget, found.listings)


def _compare(context: Context, request: CompareRequest) -> Answer[Any]:
    if request.composite_snapshot_id or request.baseline_composite_snapshot_id:
        return _compare_composites(context, request)
    deltas, warnings, budget = _selected(context, request)
    old, new = _sides(context, request)
    regions, files = Listing("regions", deltas.regions, 200), Listing("files", deltas.files, 100)
    sides = brief(new), brief(old)
    return context.fit(
        lambda window: Comparison(warnings, window(regions), window(files), deltas.overall, *sides),
        budget,
        [regions, files],
        suite=new.suite,
    )


def _describe(comparison: Comparison | CompositeComparison) -> Iterator[Line]:
    yield from (Styled("warn", warning) for warning in comparison.warnings)
    if isinstance(comparison, CompositeComparison):
        yield from comparison.text
        return
    yield from _change_text.deltas(comparison.overall, comparison.regions)
    for file in comparison.files:
        sides = (
            (file.baseline_covered_lines, file.baseline_total_lines),
            (file.current_covered_lines, file.current_total_lines),
        )
        was, now = ("absent" if total is None else f"{covered}/{total}" for covered, total in sides)
        yield f"  {file.file_path}: lines {was} to {now}"


def _changed_lines(context: Context, request: ChangesRequest) -> Answer[LineChanges]:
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
        output=Comparison | CompositeComparison,
        effect="read",
        handler=_compare,
        render=_describe,
        routes=(Route("GET", "/api/compare"), Route("POST", "/api/compare")),
        command=Command("snapshots compare", _FLAGS, {"max_words": 5000}),
    ),
    Operation(
        name="snapshot_changed_lines",
        summary="List the lines whose coverage differs between two snapshots.",
        input=ChangesRequest,
        output=LineChanges,
        effect="read",
        handler=_changed_lines,
        render=lambda found: [*found.warnings, *(f"{n.file_path}:{n.line_number} {n.status}" for n in found.lines)],
        routes=(Route("GET", "/api/changed-lines"),),
        command=Command("snapshots changed-lines", _FLAGS, {"max_words": 5000}),
    ),
)
