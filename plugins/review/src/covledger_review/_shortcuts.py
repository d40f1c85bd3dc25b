"""Review tasks under flat routes of their own."""

from typing import Annotated, Any

from attrs import frozen

from covledger.api import Answer, Arg, Command, Context, Cursor, Flag, MaxWords, Operation, Route, invalid_argument
from covledger.api.services import (
    BaselineSelector,
    Limits,
    MeasurementSelector,
    ReviewRequest,
)
from covledger_review_api import SourceOptions, SourceRange

from ._review import Review, render, review

SnapshotId = Annotated[str, Arg("A snapshot's id.")]


@frozen
class InsightsRequest:
    snapshot_id: SnapshotId
    baseline_snapshot_id: Annotated[str | None, Arg("Rank the changes since this snapshot first.")] = None
    cursor: Cursor = None
    max_words: MaxWords = 600


def _insights(context: Context, request: InsightsRequest) -> Answer[Review]:
    asked = ReviewRequest(
        "insight",
        MeasurementSelector(request.snapshot_id),
        BaselineSelector(snapshot_id=request.baseline_snapshot_id),
        limits=Limits(max_files=10, max_words=request.max_words, max_bytes=2_000_000),
        cursor=request.cursor,
    )
    return review(context, asked)


@frozen
class SourceRequest:
    file_path: Annotated[str, Arg("A file, from the repository's top.")]
    start: Annotated[int, Arg("First line.", 1)]
    end: Annotated[int, Arg("Last line; at most 200 lines in all.", 1)]
    snapshot_id: Annotated[str | None, Arg("A snapshot's id.")] = None
    composite_snapshot_id: Annotated[str | None, Arg("A composite's id, in its place.")] = None
    cursor: Cursor = None
    max_words: MaxWords = 600


def _source(context: Context, request: SourceRequest) -> Answer[Review]:
    if not (request.snapshot_id or request.composite_snapshot_id):
        raise invalid_argument("snapshot_id is required.", "Give it, or composite_snapshot_id.")
    asked = ReviewRequest(
        "source",
        MeasurementSelector(request.snapshot_id, composite_snapshot_id=request.composite_snapshot_id),
        of_tasks={"source": SourceOptions((SourceRange(request.file_path, request.start, request.end),))},
        limits=Limits(max_source_lines=200, max_words=request.max_words, max_bytes=2_000_000),
        cursor=request.cursor,
    )
    return review(context, asked)


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="snapshot_insights",
        summary="Rank one snapshot's gaps.",
        input=InsightsRequest,
        output=Review,
        effect="read",
        handler=_insights,
        render=render,
        routes=(Route("GET", "/api/snapshots/{snapshot_id}/insights"),),
        command=Command(
            "snapshots insights", (Flag("ID", "snapshot_id"), Flag("--cursor", "cursor")), {"max_words": 5000}
        ),
    ),
    Operation(
        name="source_lines",
        summary="Show lines of a file with one snapshot's coverage.",
        input=SourceRequest,
        output=Review,
        effect="read",
        handler=_source,
        render=render,
        routes=(Route("GET", "/api/source-lines"),),
        command=Command(
            "snapshots source",
            (
                Flag("ID", "snapshot_id"),
                Flag("FILE", "file_path"),
                Flag("START", "start"),
                Flag("END", "end"),
                Flag("--cursor", "cursor"),
            ),
            {"max_words": 5000},
        ),
    ),
)
