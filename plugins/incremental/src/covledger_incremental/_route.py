"""The incremental task under a flat route of its own."""

from typing import Annotated

from attrs import frozen

from covledger.api import (
    Answer,
    Arg,
    Command,
    Context,
    Cursor,
    Flag,
    Forwarded,
    MaxWords,
    Operation,
    Route,
)
from covledger_review_api import COVERAGE_REVIEW


@frozen
class IncrementalRequest:
    snapshot_id: Annotated[tuple[str, ...], Arg("The snapshot to add. May be repeated.", 0, 100, lone=True)] = ()
    baseline_snapshot_id: Annotated[str | None, Arg("The fixed base.")] = None
    composite_snapshot_id: Annotated[str | None, Arg("A composite, in place of snapshot_id.")] = None
    baseline_composite_snapshot_id: Annotated[str | None, Arg("The fixed composite base.")] = None
    max_files: Annotated[int, Arg("Files on a page.", 1, 50)] = 3
    max_regions: Annotated[int, Arg("Ranges on a page.", 1, 100)] = 5
    max_test_ids: Annotated[int, Arg("Test names on a page.", 1, 1000)] = 10
    cursor: Cursor = None
    max_words: MaxWords = 600


def _incremental(context: Context, request: IncrementalRequest) -> Answer[Forwarded]:
    asked = {
        "task": "incremental",
        "measurement": {
            "snapshot_ids": list(request.snapshot_id),
            "composite_snapshot_id": request.composite_snapshot_id,
        },
        "baseline": {
            "kind": "explicit",
            "snapshot_id": request.baseline_snapshot_id,
            "composite_snapshot_id": request.baseline_composite_snapshot_id,
        },
        "limits": {
            "max_files": request.max_files,
            "max_regions": request.max_regions,
            "max_test_ids": request.max_test_ids,
            "max_words": request.max_words,
            "max_bytes": 2_000_000,
        },
        "cursor": request.cursor,
    }
    return context.forward(COVERAGE_REVIEW.name, asked)


OPERATION = Operation(
    name="incremental_review",
    summary="Say what stored snapshots add to a fixed base, and what they cover together.",
    input=IncrementalRequest,
    output=Forwarded,
    effect="read",
    handler=_incremental,
    render=Forwarded.lines,
    needs=(COVERAGE_REVIEW,),
    routes=(Route("GET", "/api/incremental"),),
    command=Command(
        "snapshots incremental",
        (Flag("BASE", "baseline_snapshot_id"), Flag("ID", "snapshot_id"), Flag("--cursor", "cursor")),
        {"max_words": 5000, "max_files": 50, "max_regions": 100},
    ),
)
