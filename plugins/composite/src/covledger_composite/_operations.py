"""The declarations of the operations that read composites."""

from collections.abc import Sequence
from typing import Annotated, Any

from attrs import field, frozen

from covledger.api import (
    INLINE,
    TEXT_ONLY,
    Answer,
    Arg,
    Command,
    Context,
    Cursor,
    Flag,
    Line,
    MaxWords,
    Operation,
    Route,
)

from ._names import State


@frozen
class ListRequest:
    suite: Annotated[str | None, Arg("Only this command's composites.")] = None
    branch: Annotated[str | None, Arg("Only this branch's composites.")] = None
    cursor: Cursor = None
    max_words: MaxWords = 600


@frozen
class ShowRequest:
    composite_snapshot_id: Annotated[str, Arg("A composite's id.")]
    cursor: Cursor = None
    max_words: MaxWords = 600


@frozen
class InsightsRequest(ShowRequest):
    file_path: Annotated[str | None, Arg("Only this file, from the repository's top.")] = None


@frozen
class RegionsRequest(InsightsRequest):
    state: Annotated[State | None, Arg("Only regions in this state.")] = None
    component_id: Annotated[str | None, Arg("Only this component's regions.")] = None


@frozen
class CompareRequest:
    baseline_composite_snapshot_id: Annotated[str, Arg("The older composite.")]
    composite_snapshot_id: Annotated[str, Arg("The newer composite.")]
    file_path: Annotated[str | None, Arg("Only this file, from the repository's top.")] = None
    only_regressions: Annotated[bool, Arg("Only regions that are no longer covered.")] = False
    cursor: Cursor = None
    max_words: MaxWords = 600


@frozen
class Shown:
    """A record, with its text."""

    data: object = field(metadata=INLINE)
    text: Sequence[Line] = field(metadata=TEXT_ONLY)


def _handle(context: Context, request: ListRequest | ShowRequest | CompareRequest) -> Answer[Any]:
    from . import _reading

    if isinstance(request, CompareRequest):
        return _reading.compare(context, request)
    if isinstance(request, RegionsRequest):
        return _reading.regions(context, request)
    if isinstance(request, InsightsRequest):
        return _reading.insights(context, request)
    return _reading.show(context, request) if isinstance(request, ShowRequest) else _reading.listed(context, request)


_ID, _CURSOR = Flag("ID", "composite_snapshot_id"), Flag("--cursor", "cursor")
_FILE, _ROOMY = Flag("--file", "file_path", metavar="PATH"), {"max_words": 5000}
_ROUTE = "/api/composite-snapshots/{composite_snapshot_id}"

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="composite_list",
        summary="List the project's composites, newest first.",
        input=ListRequest,
        output=tuple[Shown, ...],
        effect="read",
        handler=_handle,
        render=lambda found: (
            [line for each in found for line in each.text]
            or ["There is no composite. `covledger inventory build --help` says how to start."]
        ),
        routes=(Route("GET", "/api/composite-snapshots"),),
        command=Command("composites list", defaults={"max_words": 2000}, default=True),
    ),
    Operation(
        name="composite_show",
        summary="Show a composite's figures, what keeps it incomplete, its inventory and its evidence.",
        input=ShowRequest,
        output=Shown,
        effect="read",
        handler=_handle,
        render=lambda shown: shown.text,
        resource="coverage://composite/{composite_snapshot_id}/summary",
        routes=(Route("GET", _ROUTE),),
        command=Command("composites show", (_ID, _CURSOR), _ROOMY),
    ),
    Operation(
        name="composite_regions",
        summary="List a composite's regions with their states, gaps first.",
        input=RegionsRequest,
        output=Shown,
        effect="read",
        handler=_handle,
        render=lambda shown: shown.text,
        routes=(Route("GET", f"{_ROUTE}/regions"),),
        command=Command(
            "composites regions",
            (_ID, _FILE, Flag("--state", "state"), Flag("--component", "component_id", metavar="NAME"), _CURSOR),
            _ROOMY,
        ),
    ),
    Operation(
        name="composite_insights",
        summary="Rank a composite's files by the regions that are not covered, with what each needs.",
        input=InsightsRequest,
        output=Shown,
        effect="read",
        handler=_handle,
        render=lambda shown: shown.text,
        routes=(Route("GET", f"{_ROUTE}/insights"),),
        command=Command("composites insights", (_ID, _FILE, _CURSOR), _ROOMY),
    ),
    Operation(
        name="composite_compare",
        summary="Compare two composites of one inventory, region by region.",
        input=CompareRequest,
        output=Shown,
        effect="read",
        handler=_handle,
        render=lambda shown: shown.text,
        routes=(Route("GET", "/api/composite-snapshots/{composite_snapshot_id}/compare"),),
        command=Command(
            "composites compare",
            (
                Flag("OLDER", "baseline_composite_snapshot_id"),
                Flag("NEWER", "composite_snapshot_id"),
                _FILE,
                Flag("--only-regressions", "only_regressions"),
                _CURSOR,
            ),
            _ROOMY,
        ),
    ),
)
