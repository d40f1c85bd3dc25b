"""Operations that follow a project, a file or a line through the snapshots."""

from collections.abc import Iterator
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
    Snapshot,
    percent,
    relative_path,
    timestamp,
)

from ._history import Point, measured_points, point

Suite = Annotated[str | None, Arg("Default: the newest snapshot's suite.")]
Branch = Annotated[str | None, Arg("Only this branch's snapshots.")]


def _snapshots(context: Context, suite: str | None, branch: str | None) -> list[Snapshot]:
    found = context.project.snapshots.all(context.checkout, suite=suite, branch=branch)
    return [each for each in found if each.suite == found[0].suite and each.comparable]


@frozen
class TrendRequest:
    suite: Suite = None
    branch: Branch = None
    file_path: Annotated[str | None, Arg("Follow this file, not the project.")] = None
    limit: Annotated[int, Arg("How many snapshots.", 1, 5000)] = 100
    cursor: Cursor = None
    max_words: MaxWords = 600


def _trend(context: Context, request: TrendRequest) -> Answer[tuple[Point, ...]]:
    path = request.file_path and relative_path(request.file_path, "file_path")
    found = measured_points(context, _snapshots(context, request.suite, request.branch), path)[: request.limit]
    points = Listing("snapshots", [point(*each) for each in found], 200)
    budget = Budget(request.max_words, cursor=request.cursor, query=(request.suite, request.branch, path))
    return context.fit(lambda window: tuple(window(points)), budget, [points], suite=request.suite, always_page=True)


@frozen
class LineRequest:
    file_path: Annotated[str, Arg("A file, from the repository's top.")]
    line_number: Annotated[int, Arg("A line of the text that the newest snapshot measured.", 1)]
    suite: Suite = None
    branch: Branch = None
    limit: Annotated[int, Arg("How many snapshots.", 1, 200)] = 20
    cursor: Cursor = None
    max_words: MaxWords = 600


@frozen
class LinePoint:
    snapshot_id: str
    created_at: str
    commit_sha: str | None
    line_number: int
    hits: int | None
    """`None` where the line was not measured, or its count is unreliable."""
    covered: bool | None


def _follow_line(context: Context, request: LineRequest) -> Iterator[LinePoint]:
    """Backwards through each diff, until the line was written or the text is unknown."""
    store, line = context.project.snapshots, request.line_number
    files = store.file_history(relative_path(request.file_path, "file_path"))
    snapshots = [each for each in _snapshots(context, request.suite, request.branch) if each.number in files]
    snapshots = snapshots[: request.limit]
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
    budget = Budget(request.max_words, cursor=request.cursor, query=(request.file_path, request.line_number))
    return context.fit(lambda window: tuple(window(points)), budget, [points], suite=request.suite, always_page=True)


def _describe_line(points: tuple[LinePoint, ...]) -> list[Line]:
    counts = ("not measured" if each.hits is None else f"hits {each.hits}" for each in points)
    return [f"{p.snapshot_id}  {p.created_at}  line {p.line_number}  {n}" for p, n in zip(points, counts, strict=True)]


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="snapshot_trend",
        summary="List this checkout's totals, or a file's, snapshot by snapshot, newest first.",
        input=TrendRequest,
        output=tuple[Point, ...],
        effect="read",
        handler=_trend,
        render=lambda points: (
            [f"{p.id}  {p.created_at}  lines {percent(p.metrics.line_rate)}" for p in points] or ["Not measured."]
        ),
        routes=(Route("GET", "/api/trend"),),
        command=Command("snapshots trend", defaults={"max_words": 5000}),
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
            {"max_words": 5000},
        ),
    ),
)
