"""The history as a part of the evidence index: its tools and resources."""

import json
from collections.abc import Iterator, Sequence

from covledger.api import Context, shape_of
from covledger_evidence_api import (
    Draft,
    EvidenceError,
    EvidenceResource,
    EvidenceTool,
    Found,
    Index,
    Indexing,
    PartStatus,
    Query,
    Shelf,
)

from . import _building, _inputs
from ._comparing import compare
from ._contributors import list_contributors
from ._explaining import explain
from ._inputs import Seed, StateInput, TraceInput, When
from ._lineage import lineage
from ._lookups import get_evidence, read_annotation, read_evidence, search
from ._reader import Reader
from ._releases import cycle_scope, list_landmarks, list_releases
from ._states import get_state
from ._tracing import trace

_TOOLS = (
    EvidenceTool(
        "history_list_releases",
        "List release tags, newest first, each with its commit and the number of commits since the release before.",
        _inputs.ReleasesInput,
        list_releases,
    ),
    EvidenceTool(
        "history_list_landmarks",
        "List releases and unusually large commits (candidate inflections), newest first: an outline of the history.",
        _inputs.LandmarksInput,
        list_landmarks,
    ),
    EvidenceTool(
        "history_list_contributors",
        "Who knows this code: the authors of a path or an entity, with their commits and present lines. Or those of a "
        "release cycle, an interval or the whole history.",
        _inputs.ContributorsInput,
        list_contributors,
    ),
    EvidenceTool(
        "history_search",
        "Search commit subjects, SHAs, tags, present and past entity names, events and annotations, newest first. "
        "Pass an entity's id to history_lineage, and source_ids to history_get_evidence or history_trace.",
        _inputs.SearchInput,
        search,
    ),
    EvidenceTool(
        "history_get_state",
        "Show the code graph's overview at a release, commit or date, and the paths that the commit changed.",
        StateInput,
        get_state,
    ),
    EvidenceTool(
        "history_lineage",
        "Follow a function, class or file backwards and forwards through edits, moves, renames, splits, merges, "
        "removal and return, newest first. It also finds what no longer exists.",
        _inputs.LineageInput,
        lineage,
    ),
    EvidenceTool(
        "history_explain",
        "Explain one entity as of a commit: what it is, which commit introduced it and why, when it changed, "
        "how it connects, which recorded runs and tests executed it, and its release. Each facet is "
        "evidenced, only a lead, or unknown.",
        _inputs.ExplainInput,
        explain,
    ),
    EvidenceTool(
        "history_trace",
        "Show the episodes around an event, entity, commit, release or issue number: commits, changelog edits, test "
        "runs, reviews, reverts and releases that name each other, with the stages that have no evidence.",
        TraceInput,
        trace,
    ),
    EvidenceTool(
        "history_compare",
        "What changed between two releases, commits or dates: the changelog's new entries, and each definition that "
        "was removed, renamed, added, changed or moved.",
        _inputs.CompareInput,
        compare,
    ),
    EvidenceTool(
        "history_get_evidence",
        "Fetch the events that other history results cite by id, with their sources.",
        _inputs.EvidenceInput,
        get_evidence,
    ),
)


def _landmarks(reader: Reader, query: Query, id: str) -> Found:
    if id != "v1":
        raise EvidenceError("not_found", "The only landmark catalog is v1.")
    return list_landmarks(reader, query, _inputs.LandmarksInput())


def _contributors(reader: Reader, query: Query, id: str) -> Found:
    try:
        scope = json.loads(id)
    except (ValueError, RecursionError):
        raise EvidenceError("invalid_input", f"The id is a scope as JSON, such as {cycle_scope('v1.0')}.") from None
    return list_contributors(reader, query, shape_of(_inputs.ContributorsInput).parse({"contributor_scope": scope}))


def _listed_releases(reader: Reader) -> Iterator[tuple[str, str]]:
    for tag in reversed(reader.past.tags.values()):
        if tag.commit in reader.past.snapshots:
            yield tag.name, f"Release {tag.name}"


def _listed_cycles(reader: Reader) -> Iterator[tuple[str, str]]:
    for tag in reversed(reader.past.tags.values()):
        if tag.commit in reader.past.outline.cycles:
            yield cycle_scope(tag.name), f"Contributors to {tag.name}"


_RESOURCES = (
    EvidenceResource(
        "release",
        "The state at a release, by its tag.",
        lambda reader, query, id: get_state(reader, query, StateInput(reference=When(kind="release", tag=id))),
        _listed_releases,
    ),
    EvidenceResource(
        "commit",
        "The state at a commit that has a snapshot.",
        lambda reader, query, id: get_state(reader, query, StateInput(reference=When(kind="revision", revision=id))),
    ),
    EvidenceResource(
        "landmark-catalog",
        "The newest releases and unusually large commits.",
        _landmarks,
        lambda _: [("v1", "Landmarks")],
    ),
    EvidenceResource("contributor-summary", "Who took part in a release cycle.", _contributors, _listed_cycles),
    EvidenceResource(
        "episode",
        "The episode that has a key, such as issue:123.",
        lambda reader, query, id: trace(reader, query, TraceInput(selector=Seed(kind="episode_key", key=id))),
    ),
    EvidenceResource(
        "entity-lineage",
        "An entity's lineage at the head, by its id.",
        lambda reader, query, id: lineage(
            reader, query, _inputs.LineageInput(entity=id, reference=When(kind="revision", revision="HEAD"))
        ),
    ),
    EvidenceResource(
        "causal-thread",
        "The episode that holds an event, by the event's id.",
        lambda reader, query, id: trace(reader, query, TraceInput(selector=Seed(kind="event", event_id=id))),
    ),
    EvidenceResource("annotation", "One note that a person added to the history.", read_annotation),
    EvidenceResource("evidence", "One event, by its id.", read_evidence),
)


class History:
    def version(self, context: Context) -> str:
        return "4"

    def tools(self) -> Sequence[EvidenceTool]:
        return _TOOLS

    def resources(self) -> Sequence[EvidenceResource]:
        return _RESOURCES

    def build(self, context: Context, job: Indexing, shelf: Draft) -> PartStatus:
        return _building.build(context, job, shelf)

    def open(self, index: Index, shelf: Shelf) -> Reader:
        return Reader(index, shelf)
