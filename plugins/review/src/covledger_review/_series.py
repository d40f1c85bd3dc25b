"""Operations that follow a project, a file or a line through the snapshots."""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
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
    Metrics,
    Operation,
    Route,
    Snapshot,
    SnapshotSummary,
    Styled,
    invalid_argument,
    percent,
    quote,
    some,
    timestamp,
)
from covledger_baselines_api import Worktree

from ._deltas import scope_problem
from ._history import Point, measured_points, point
from ._subject import brief
from ._worktrees import WorktreeId, find_worktree

Suite = Annotated[str | None, Arg("Default: the newest snapshot's suite.")]
Branch = Annotated[str | None, Arg("Only this branch's snapshots.")]


def _snapshots(context: Context, suite: str | None, branch: str | None, worktree: str | None = None) -> list[Snapshot]:
    if worktree:
        found = find_worktree(context, worktree).snapshots(context, suite, branch)
    else:
        found = context.project.snapshots.all(context.checkout, suite=suite, branch=branch)
    return [each for each in found if each.suite == found[0].suite and each.comparable]


@frozen
class TrendRequest:
    suite: Suite = None
    branch: Branch = None
    file_path: Annotated[str | None, Arg("Follow this file, not the project.")] = None
    worktree_id: Annotated[str | None, Arg("A registered worktree's id or name, in place of this checkout.")] = None
    limit: Annotated[int, Arg("How many snapshots.", 1, 5000)] = 100
    cursor: Cursor = None
    max_words: MaxWords = 5000


def _trend(context: Context, request: TrendRequest) -> Answer[tuple[Point, ...]]:
    path = request.file_path and context.source_path(request.file_path)
    snapshots = _snapshots(context, request.suite, request.branch, request.worktree_id)
    found = measured_points(context, snapshots, path)[: request.limit]
    points = Listing("snapshots", [point(*each) for each in found], 200)
    query = request.suite, request.branch, path, request.worktree_id
    budget = Budget(request.max_words, cursor=request.cursor, query=query)
    return context.fit(lambda window: tuple(window(points)), budget, [points], suite=request.suite, always_page=True)


def _describe_points(points: Sequence[Point]) -> list[Line]:
    return [f"{p.id}  {p.created_at}  lines {percent(p.metrics.line_rate)}" for p in points] or ["Not measured."]


@frozen
class ProgressRequest:
    worktree_id: WorktreeId
    suite: Annotated[str, Arg("The suite to follow.")]
    file_path: Annotated[str | None, Arg("Follow this file, not the project.")] = None
    cursor: Cursor = None
    max_words: MaxWords = 5000


@frozen
class Progress:
    warnings: Sequence[str]
    points: Sequence[Point]
    suite: str
    file_path: str | None
    baseline_file: Metrics | None
    """`file_path` in the baseline, whose own figures are the project's."""
    baseline: SnapshotSummary | None
    worktree: Worktree


def _progress(context: Context, request: ProgressRequest) -> Answer[Progress]:
    worktree, suite = find_worktree(context, request.worktree_id, request.suite), request.suite
    base, path = worktree.baseline, request.file_path and context.source_path(request.file_path)
    found = measured_points(context, worktree.snapshots(context, suite), path)
    points = Listing("snapshots", [point(*each) for each in found], 200)
    file = context.project.snapshots.files(base).get(path) if base and path else None
    warnings = [] if base else [f"{worktree.no_baseline(suite)} {worktree.how_to_measure_base(suite)}"]
    start = (file and Metrics.from_totals(file.totals)), brief(base)
    return context.fit(
        lambda window: Progress(warnings, window(points), suite, path, *start, worktree.shown),
        Budget(request.max_words, cursor=request.cursor, query=(request.worktree_id, suite, path)),
        [points],
        suite=suite,
    )


def _describe_progress(progress: Progress) -> Iterator[Line]:
    yield from (Styled("warn", warning) for warning in progress.warnings)
    yield from _describe_points(progress.points)
    if base := progress.baseline:
        metrics = progress.baseline_file if progress.file_path else base.metrics
        yield f"Baseline {base.id}: {f'lines {percent(metrics.line_rate)}' if metrics else 'it lacks the file'}."


@frozen
class LineRequest:
    file_path: Annotated[str, Arg("A file, from the repository's top.")]
    line_number: Annotated[int, Arg("A line of the text that the newest snapshot measured.", 1)]
    snapshot_id: Annotated[str | None, Arg("Start from this snapshot and its text, not the newest.")] = None
    suite: Annotated[str | None, Arg("Default: the newest suite that measures the file.")] = None
    branch: Branch = None
    limit: Annotated[int, Arg("How many snapshots.", 1, 200)] = 20
    cursor: Cursor = None
    max_words: MaxWords = 5000


@frozen
class LinePoint:
    snapshot_id: str
    created_at: str
    commit_sha: str | None
    line_number: int
    hits: int | None
    """`None` where the line was not measured, or its count is unreliable."""
    covered: bool | None


def _suite_of(context: Context, request: LineRequest, measuring: Container[int]) -> str | None:
    """Unless one is asked for, the newest that measures the file."""
    every = context.project.snapshots.all(context.checkout, branch=request.branch)
    suites = list(dict.fromkeys(each.suite for each in every if each.number in measuring and each.comparable))
    if suites and request.suite not in (None, *suites):
        cause = f"The suite {quote(request.suite)} does not measure {quote(request.file_path)}."
        raise invalid_argument(cause, f"Leave the suite out, or choose {some(suites)}.")
    return request.suite or next(iter(suites), None)


def _follow_line(context: Context, request: LineRequest) -> Iterator[LinePoint]:
    """Backwards through each diff, until the line was written or the text is unknown."""
    store, line = context.project.snapshots, request.line_number
    files = store.file_history(context.source_path(request.file_path))
    first = store.get(request.snapshot_id) if request.snapshot_id else None
    snapshots = _snapshots(context, first.suite if first else _suite_of(context, request, files), request.branch)
    snapshots = [first, *(each for each in snapshots if each.number < first.number)] if first else snapshots
    snapshots = [each for each in snapshots if each.number in files][: request.limit]
    details = store.coverage([files[each.number] for each in snapshots])
    for index, (snapshot, coverage) in enumerate(zip(snapshots, details, strict=True)):
        if index:
            newer, file = snapshots[index - 1], files[snapshot.number]
            same = files[newer.number].source_id == file.source_id
            change = None if same else store.changes(context.checkout, newer, snapshot).get(file.path)
            mapper = files[newer.number].line_mapper(file.source_id, change)
            if mapper is None or (earlier := mapper(line)) is None:
                return
            line = earlier
        hits = coverage.lines.get(line, -1)
        when = timestamp(snapshot.created_at)
        yield LinePoint(
            snapshot.id, when, snapshot.commit_sha, line, *((hits, hits > 0) if hits >= 0 else (None, None))
        )


def _line_history(context: Context, request: LineRequest) -> Answer[tuple[LinePoint, ...]]:
    points = Listing("snapshots", list(_follow_line(context, request)))
    budget = Budget(
        request.max_words, cursor=request.cursor, query=(request.file_path, request.line_number, request.snapshot_id)
    )
    return context.fit(lambda window: tuple(window(points)), budget, [points], suite=request.suite, always_page=True)


def _describe_line(points: tuple[LinePoint, ...]) -> list[Line]:
    counts = ("not measured" if each.hits is None else f"hits {each.hits}" for each in points)
    return [f"{p.snapshot_id}  {p.created_at}  line {p.line_number}  {n}" for p, n in zip(points, counts, strict=True)]


@frozen
class ScopesRequest:
    snapshot_ids: Annotated[tuple[str, ...], Arg("Snapshots, newest first.", 0, 50)]


def _scope_breaks(context: Context, request: ScopesRequest) -> Answer[tuple[str, ...]]:
    steps = pairwise(map(context.project.snapshots.get, request.snapshot_ids))
    return Answer(tuple(newer.id for newer, older in steps if scope_problem(context, older, newer)))


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="snapshot_scope_breaks",
        summary="Name the snapshots of a series whose totals cannot be compared with those of the one before.",
        input=ScopesRequest,
        output=tuple[str, ...],
        effect="read",
        handler=_scope_breaks,
        render=lambda ids: ids,
        routes=(Route("GET", "/api/trend/breaks"),),
    ),
    Operation(
        name="snapshot_trend",
        summary="List this checkout's totals, or a file's, snapshot by snapshot, newest first.",
        input=TrendRequest,
        output=tuple[Point, ...],
        effect="read",
        handler=_trend,
        render=_describe_points,
        routes=(Route("GET", "/api/trend"),),
        command=Command("snapshots trend"),
    ),
    Operation(
        name="worktree_progress",
        summary="List a registered worktree's totals, or a file's, newest first, beside those of its base.",
        input=ProgressRequest,
        output=Progress,
        effect="read",
        handler=_progress,
        render=_describe_progress,
        routes=(Route("GET", "/api/worktrees/{worktree_id}/progress"),),
        command=Command(
            "worktrees progress",
            (
                Flag("WORKTREE", "worktree_id"),
                Flag("--suite", "suite"),
                Flag("--file", "file_path", metavar="PATH"),
                Flag("--cursor", "cursor"),
            ),
            {"suite": "default"},
        ),
    ),
    Operation(
        name="line_history",
        summary="Follow one line's coverage back through the snapshots, wherever it has moved.",
        input=LineRequest,
        output=tuple[LinePoint, ...],
        effect="read",
        handler=_line_history,
        render=lambda points: _describe_line(points) or ["Not measured."],
        routes=(Route("GET", "/api/line-history"),),
        command=Command(
            "snapshots line",
            (
                Flag("FILE", "file_path"),
                Flag("LINE", "line_number"),
                Flag("--suite", "suite"),
                Flag("--limit", "limit"),
            ),
        ),
    ),
)
