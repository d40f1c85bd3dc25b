"""history_get_state and history_compare."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from attrs import field, frozen

from covledger.api import INLINE, plural, some, to_json
from covledger_evidence_api import Found, Query

from ._events import change_kind, commit_kinds
from ._git import PathChange, changed_paths
from ._inputs import CompareInput, StateInput, When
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


@frozen
class Comparison:
    before_revision: str
    after_revision: str
    structural: object
    changed_paths: Sequence[PathChange]
    event_kind_counts: Mapping[str, int]


def _bounded(query: Query, paths: Sequence[PathChange]) -> Sequence[PathChange]:
    if len(paths) > _MOST_PATHS:
        query.truncated = True
        query.gap("paths_cut", f"Only the first {_MOST_PATHS} of {len(paths)} changed paths are listed.")
    return paths[:_MOST_PATHS]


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
    state = State(request.reference, sha, moment(commit.time), Snapshot(graph, _bounded(query, paths)))
    counts = to_json(graph)
    sizes = ", ".join(plural(counts[key], noun) for key, noun in (("indexed_files", "file"), ("node_count", "node")))
    changed = f"The commit changed {some(each.path for each in paths)}." if paths else ""
    return Found(state, f"{past.name(sha)} of {state.committed_at[:10]} ({commit.subject}): {sizes}. {changed}")


def _events_between(reader: Reader, query: Query, before: str, after: str) -> Counter[str]:
    past, counts = reader.past, Counter[str]()
    positions, related = past.ancestry.between(before, after)
    if not related:
        query.gap("not_ancestor", "`before` is no ancestor of `after`. Only events that `after` alone has are counted.")
    commits = {(commit := past.commits[each]).sha: commit for each in positions}
    counts.update(kind for commit in commits.values() for kind in commit_kinds(commit))
    counts.update("release" for tag in past.tags.values() if tag.commit in commits)
    for sha in reader.changes.chain(after)[1:]:
        if sha in commits and ((old := past.outline.steps[sha].old) == before or old in commits):
            counts["structural_delta"] += 1
            counts.update(map(change_kind, reader.changes.by_step[sha]))
    others = *reader.events.recorded.values(), *reader.events.annotations().values()
    counts.update(each.event_kind for each in others if each.revision_sha in commits)
    return counts


def compare(reader: Reader, query: Query, request: CompareInput) -> Found:
    past = reader.past
    before, after = past.snapshot(request.before), past.snapshot(request.after)
    query.gap("sequence_is_not_cause", "That one change came after another does not show that it was caused by it.")
    past.report(query)
    with ThreadPoolExecutor(1) as git:
        listing = git.submit(changed_paths, reader.index, before, after, rename_limit=_RENAME_LIMIT)
        structural = reader.index.graph.compare(query, before, after)
        counts, paths = _events_between(reader, query, before, after), listing.result()
    past.link(query, before)
    past.link(query, after)
    ids = to_json(structural)
    sizes = {word: len(ids[f"{word}_node_ids"]) for word in ("added", "removed", "changed")}
    nodes = ", ".join(f"{count}{'+' * (count >= 500)} {word}" for word, count in sizes.items())
    return Found(
        Comparison(before, after, structural, _bounded(query, paths), dict(sorted(counts.items()))),
        f"{past.name(before)} to {past.name(after)}: {plural(counts['commit'], 'commit')}; nodes {nodes}; "
        f"{plural(len(paths), 'changed path')}{': ' * bool(paths)}{some(each.path for each in paths)}.",
    )
