"""history_compare."""

from collections import Counter
from collections.abc import Mapping, Sequence

from attrs import field, frozen

from covledger.api import plural
from covledger_evidence_api import DETAIL, Found, Query

from ._differences import Difference
from ._events import change_kind, commit_kinds
from ._git import PathChange
from ._inputs import CompareInput
from ._reader import Reader
from ._states import bounded_paths

_MOST_ENTRIES, _MOST_FURTHER = 100, 100


@frozen
class Changed:
    id: str
    """One that was removed is for history_lineage."""
    change: str
    kind: str
    qualified_name: str
    line: int
    formerly: str | None = None


@frozen
class Comparison:
    before_revision: str
    after_revision: str
    structural: Mapping[str, int]
    changelog: Sequence[str]
    """The entries that were added."""
    changes: Sequence[Changed]
    further: Mapping[str, Sequence[str]]
    """By the kind of change, names from later pages."""
    changed_paths: Sequence[PathChange] = field(metadata=DETAIL)
    event_kind_counts: Mapping[str, int] = field(metadata=DETAIL)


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


def _changed(each: Difference) -> Changed:
    return Changed(
        each.place.id, each.change, each.place.kind, each.place.qualified_name, each.place.start_line, each.formerly
    )


def compare(reader: Reader, query: Query, request: CompareInput) -> Found:
    past = reader.past
    before, after = past.snapshot(request.before), past.snapshot(request.after)
    query.gap("sequence_is_not_cause", "That one change followed another does not show a cause.")
    past.report(query)
    found, events = reader.differences(before, after), _events_between(reader, query, before, after)
    if found.has_unread:
        query.gap("parse_error", "A changed file did not parse in full, so its nodes may only seem to come or go.")
    past.link(query, before)
    past.link(query, after)
    entries = query.beside_page(found.entries, for_each=0.75)[:_MOST_ENTRIES]
    if 0 < len(entries) < len(found.entries):
        query.truncated = True
        query.gap("changelog_cut", f"{len(entries)} of {len(found.entries)} entries are on this page.")
    further: dict[str, list[str]] = {}
    for each in query.after_page(found.differences)[: query.most(_MOST_FURTHER, for_each=5)]:
        if each.is_core:
            further.setdefault(each.change, []).append(each.place.qualified_name.partition("::")[2] or each.place.path)
    counts = Counter[str](each.change for each in found.differences)
    comparison = Comparison(
        before,
        after,
        {**counts, "added_edges": found.edges[0], "removed_edges": found.edges[1], "paths": len(found.paths)},
        [reader.changelogs.show(entry) for entry in entries],
        [_changed(each) for each in query.page(found.differences)],
        further,
        () if query.is_brief else bounded_paths(query, found.paths),
        dict(sorted(events.items())),
    )
    core = plural(sum(each.is_core for each in found.differences), "definition")
    sizes = f"{plural(events['commit'], 'commit')} and {plural(len(found.paths), 'changed path')}"
    return Found(comparison, f"{past.name(before)} to {past.name(after)}: {sizes}. Outside tests, {core} differ.")
