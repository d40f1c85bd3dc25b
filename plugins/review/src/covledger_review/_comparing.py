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
    CovledgerError,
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
    quote,
    some,
)
from covledger.api.services import ClaimStatus
from covledger_baselines_api import Worktree
from covledger_composite_api import Composites

from . import _change_text
from ._deltas import Deltas, FileDelta, Region, compare
from ._subject import brief
from ._worktrees import WorktreeId, find_worktree


@frozen
class ChangesRequest:
    snapshot_id: Annotated[str | None, Arg("The newer snapshot.")] = None
    baseline_snapshot_id: Annotated[str | None, Arg("The older snapshot.")] = None
    file_path: Annotated[str | None, Arg("Only this file.")] = None
    only_regressions: Annotated[bool, Arg("Only lines that are no longer covered.")] = False
    cursor: Cursor = None
    max_words: MaxWords = 5000


@frozen
class CompareRequest(ChangesRequest):
    composite_snapshot_id: Annotated[str | None, Arg("The newer composite, in place of snapshot_id.")] = None
    baseline_composite_snapshot_id: Annotated[str | None, Arg("The older composite.")] = None


@frozen
class WorktreeRequest:
    worktree_id: WorktreeId
    snapshot_id: Annotated[str | None, Arg("One of the worktree's snapshots. Default: its newest.")] = None
    suite: Annotated[str | None, Arg("Default: that snapshot's suite.")] = None
    cursor: Cursor = None
    max_words: MaxWords = 5000


@frozen
class Comparison:
    warnings: Sequence[str]
    regions: Sequence[Region]
    files: Sequence[FileDelta]
    overall: MetricDeltas | None
    current: SnapshotSummary | None
    baseline: SnapshotSummary | None
    worktree: Worktree | None = None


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
    store = context.project.snapshots
    return store.get(request.baseline_snapshot_id), store.get(request.snapshot_id)


def _selected(context: Context, request: ChangesRequest) -> tuple[Deltas, list[str], Budget]:
    deltas = compare(context, *_sides(context, request))
    path = request.file_path and context.source_path(request.file_path)
    regions = [r for r in deltas.regions if path in (None, r.file_path)]
    regions = [r for r in regions if r.status == "regressed" or not request.only_regressions]
    warnings = [f"{deltas.scope_problem} Nothing is compared."] if deltas.scope_problem else []
    if deltas.unmapped:
        warnings.append(f"The lines of {some(deltas.unmapped)} are not compared: one side's text is unknown.")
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
    path = request.file_path and context.source_path(request.file_path)
    found = context.project.service(Composites).compare(context, old, new, path, request.only_regressions)

    def build(window: Window) -> CompositeComparison:
        page, sides = found.show(window), found.sides or (None, None)
        return CompositeComparison(found.status, (*found.reasons, *found.notes), page.data, *sides, page.text)

    budget = Budget(request.max_words, cursor=request.cursor, query=(old, new, path, request.only_regressions))
    return context.fit(build, budget, found.listings)


def _compare(context: Context, request: CompareRequest) -> Answer[Any]:
    if request.composite_snapshot_id or request.baseline_composite_snapshot_id:
        return _compare_composites(context, request)
    return _compare_snapshots(context, request)


def _compare_worktree(context: Context, request: WorktreeRequest) -> Answer[Comparison]:
    worktree = find_worktree(context, request.worktree_id)
    if request.snapshot_id:
        current = context.project.snapshots.get(request.snapshot_id)
        if current.checkout_path != worktree.path or request.suite not in (None, current.suite):
            cause = f"Snapshot {current.id} is of the suite {current.suite} in {current.checkout_path}."
            raise invalid_argument(cause, f"Give one that fits the request and was taken in {worktree.path}.")
    elif taken := worktree.snapshots(context, request.suite):
        # Importing the base's report there must not hide the worktree's own work.
        current = next((each for each in taken if each.dirty or each.commit_sha != worktree.base_sha), taken[0])
    else:
        suite = f" of the suite {quote(request.suite)}" if request.suite else ""
        cause = f"The worktree {worktree.name} has no complete snapshot{suite}."
        raise CovledgerError("snapshot-not-found", cause, "Run its tests with coverage, and import the report.", 404)
    worktree = find_worktree(context, request.worktree_id, current.suite)
    if worktree.baseline is None:
        cause, remedy = worktree.no_baseline(current.suite), worktree.how_to_measure_base(current.suite)
        raise CovledgerError("snapshot-not-found", cause, remedy, 404)
    asked = ChangesRequest(current.id, worktree.baseline.id, cursor=request.cursor, max_words=request.max_words)
    return _compare_snapshots(context, asked, worktree.shown)


def _compare_snapshots(
    context: Context, request: ChangesRequest, worktree: Worktree | None = None
) -> Answer[Comparison]:
    deltas, warnings, budget = _selected(context, request)
    old, new = _sides(context, request)
    regions, files = Listing("regions", deltas.regions, 200), Listing("files", deltas.files, 100)
    sides = brief(new), brief(old)
    return context.fit(
        lambda window: Comparison(warnings, window(regions), window(files), deltas.overall, *sides, worktree),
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
        command=Command("snapshots compare", _FLAGS),
    ),
    Operation(
        name="worktree_compare",
        summary="Compare a registered worktree's snapshot with that of its fixed base.",
        input=WorktreeRequest,
        output=Comparison,
        effect="read",
        handler=_compare_worktree,
        render=_describe,
        routes=(Route("GET", "/api/worktrees/{worktree_id}/compare"),),
        command=Command(
            "worktrees compare",
            (
                Flag("WORKTREE", "worktree_id"),
                Flag("--snapshot", "snapshot_id", metavar="ID"),
                Flag("--suite", "suite"),
                Flag("--cursor", "cursor"),
            ),
        ),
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
        command=Command("snapshots changed-lines", _FLAGS),
    ),
)
