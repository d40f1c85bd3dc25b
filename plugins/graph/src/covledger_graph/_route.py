"""The imports between a snapshot's files."""

from collections.abc import Sequence
from typing import Annotated

from attrs import frozen

from covledger.api import Answer, Arg, Cache, Command, Context, Flag, Operation, Route

_found: Cache[Sequence[tuple[str, str]]] = Cache(4)


@frozen
class DependenciesRequest:
    snapshot_id: Annotated[str, Arg("A snapshot's id.")]
    start: Annotated[int, Arg("The edges to skip: next_start of the previous page.", 0)] = 0
    limit: Annotated[int, Arg("Edges on a page.", 1, 100_000)] = 2000


@frozen
class Import:
    source: str
    target: str


@frozen
class Dependencies:
    edges: Sequence[Import]
    edge_count: int
    next_start: int | None


def _dependencies(context: Context, request: DependenciesRequest) -> Answer[Dependencies]:
    from ._dependencies import dependencies

    snapshot = context.project.snapshots.get(request.snapshot_id)
    revision, end = context.project.snapshots.revision(snapshot), request.start + request.limit
    if revision.commit:
        context.checkout.commit(revision.commit)
    edges = _found.get((context.checkout.key, revision), lambda: dependencies(context, revision))
    page = [Import(*edge) for edge in edges[request.start : end]]
    return Answer(Dependencies(page, len(edges), end if end < len(edges) else None), snapshot.suite)


OPERATION = Operation(
    name="snapshot_dependencies",
    summary="List which files import which, in the sources that a snapshot measured. These are not calls.",
    input=DependenciesRequest,
    output=Dependencies,
    effect="read",
    handler=_dependencies,
    render=lambda found: [f"{each.source} -> {each.target}" for each in found.edges] or ["No file imports another."],
    routes=(Route("GET", "/api/snapshots/{snapshot_id}/dependencies"),),
    command=Command("snapshots dependencies", (Flag("ID", "snapshot_id"),), {"limit": 100_000}),
)
