"""history_get_state."""

from collections.abc import Sequence

from attrs import field, frozen

from covledger.api import INLINE, plural, some, to_json
from covledger_evidence_api import Found, Query

from ._git import PathChange, changed_paths
from ._inputs import StateInput, When
from ._past import moment
from ._reader import Reader
from ._stored import event_id

_MOST_PATHS, _RENAME_LIMIT = 500, 40


@frozen
class Snapshot:
    graph: object = field(metadata=INLINE)
    path_changes: Sequence[PathChange]
    """Against the first parent."""


@frozen
class State:
    requested: When
    resolved_revision: str
    committed_at: str
    state: Snapshot


def bounded_paths(query: Query, paths: Sequence[PathChange]) -> Sequence[PathChange]:
    if len(paths) > (most := query.most(_MOST_PATHS)):
        query.truncated = True
        query.gap("paths_cut", f"Only the first {most} of {len(paths)} changed paths are listed.")
    return paths[:most]


def get_state(reader: Reader, query: Query, request: StateInput) -> Found:
    past = reader.past
    commit = past.commit(sha := past.snapshot(request.reference))
    graph, paths = reader.index.graph.state(query, sha), []
    if commit.parents or past.is_root(sha):
        paths = changed_paths(reader.index, next(iter(commit.parents), None), sha, rename_limit=_RENAME_LIMIT)
    else:
        past.report(query)
    past.link(query, sha)
    query.link("causal-thread", event_id("commit", sha))
    state = State(request.reference, sha, moment(commit.time), Snapshot(graph, bounded_paths(query, paths)))
    counts = to_json(graph)
    sizes = ", ".join(plural(counts[key], noun) for key, noun in (("indexed_files", "file"), ("node_count", "node")))
    changed = f"The commit changed {some(each.path for each in paths)}." if paths else ""
    return Found(state, f"{past.name(sha)} of {state.committed_at[:10]} ({commit.subject}): {sizes}. {changed}")
