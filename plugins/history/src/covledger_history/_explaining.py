"""history_explain."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from attrs import field, frozen

from covledger.api import plural, some
from covledger_evidence_api import DETAIL, Entity, EvidenceError, Found, NodeView, Query, Story

from ._changes import Seen
from ._events import Source, commit_kinds, release_id, run_event_id, snapshot_event_id
from ._inputs import ExplainInput
from ._lineage import origin
from ._origins import Origin
from ._past import moment
from ._reader import Reader
from ._stored import event_id, place, weakest
from ._verification import executions

_MOST_CONTRADICTIONS = 20


@frozen
class Facet:
    name: str
    status: Literal["evidenced", "qualified_lead", "unknown"]
    summary: str
    trust: str | None = "extracted"
    sources: Sequence[Source] = field(default=(), metadata=DETAIL)
    event_ids: Sequence[str] = ()


@frozen
class Explanation:
    as_of_revision: str
    entity_id: str
    facets: Sequence[Facet]
    contradictions: Sequence[str]
    trust_summary: Mapping[str, int] = field(metadata=DETAIL)
    introduced: Story | None = None


def _unknown(name: str, summary: str, event_ids: Sequence[str] = ()) -> Facet:
    return Facet(name, "unknown", summary, "extracted" if event_ids else None, (), event_ids)


def _why(reader: Reader, last: Seen | None, first: str) -> Facet:
    past = reader.past
    if last is None and not past.is_root(first):
        return _unknown("why", f"It has not changed since the first snapshot, {past.name(first)}.")
    commit = past.commit(last.step.new if last else first)
    summary = f'Its last change came with {commit.sha[:8]}: "{commit.subject}".'
    ids = [event_id(kind, commit.sha) for kind in commit_kinds(commit)]
    if last is None or (last.step.exact and len(commit.parents) == 1):
        return Facet("why", "qualified_lead", summary, "inferred", (), ids)
    if not last.step.exact:
        summary, ids = f"It last changed {last.step.when}; in which commit is not known.", [last.change.id]
    editing = past.editing(last.step.old, last.step.new, {last.place.path})
    if not editing and not last.step.exact:
        return _unknown("why", summary, ids)
    editing.sort(key=lambda each: last.place.label not in each.subject)
    shown = some(f'{each.sha[:8]} "{each.subject}"' for each in editing)
    summary += f" {plural(len(editing), 'commit')} there edited its file: {shown}." if editing else ""
    ids += [event_id("commit", each.sha) for each in editing[:3]]
    return Facet("why", "qualified_lead", summary, "ambiguous" if editing[1:] else "inferred", (), ids)


def _when(reader: Reader, entity: Entity, earlier: Sequence[Seen], found: Origin | None, first: str) -> Facet:
    past, born = reader.past, origin(earlier)

    def day(sha: str) -> str:
        return moment(past.commit(sha).time)[:10]

    def dated(seen: Seen) -> str:
        return f"{seen.step.when}, {'on' if seen.step.exact else 'by'} {day(seen.step.new)}"

    if found:
        summary, was, id = (
            f"It appeared in {found.sha[:8]}, on {day(found.sha)}",
            found.place,
            event_id("commit", found.sha),
        )
    elif born:
        summary, was, id = f"It seems to have appeared {dated(born)}", born.place, born.change.id
    else:
        summary = f"It was there in the first snapshot, {past.name(first)} of {day(first)}"
        was, id = place(entity), event_id("commit", first)
    summary += f" as {was.qualified_name}." if was.qualified_name != entity.qualified_name else "."
    if later := [each for each in earlier if each is not born]:
        count = plural(len({each.step for each in later}), "later snapshot")
        summary += f" It changed at {count}, last {dated(later[-1])}."
    else:
        summary += " No later snapshot shows a change."
    trust = found.trust if found else weakest(each.change.trust for each in earlier)
    is_sure = trust != "ambiguous" and bool(found or not born)
    ids = [id, *(each.change.id for each in later[-1:])]
    return Facet("when", "evidenced" if is_sure else "qualified_lead", summary, trust, (), ids)


def _how(view: NodeView, source: Source) -> Facet:
    sides = {"Outgoing": view.outgoing_kinds, "Incoming": view.incoming_kinds}
    parts = [
        f"{side} edges: {', '.join(f'{count} {kind}' for kind, count in sorted(kinds.items()))}."
        for side, kinds in sides.items()
        if kinds
    ]
    if not parts:
        return _unknown("how", "It has no edges in the graph.")
    read = {*view.outgoing_kinds, *view.incoming_kinds} <= {"defines", "exports", "records_decision"}
    return Facet("how", "evidenced", " ".join(parts), "extracted" if read else "inferred", [source])


def _verification(reader: Reader, query: Query, sha: str, entity: Entity, view: NodeView) -> Facet:
    file = reader.index.graph.files(sha)[entity.path]
    evidence = reader.index.recorded.coverage([(file.path, file.blob)])[file.path]
    if evidence.gap:
        query.gap(*evidence.gap)
    found = executions(reader.index, file, entity, evidence.measured)
    cited = sorted([each for each in found if each.ran] or found, key=lambda each: not each.passed)[:3]
    snapshots = [each.measured.snapshot for each in cited]
    named = [id for each in snapshots for id in (run_event_id(each.run_id or ""), snapshot_event_id(each))]
    ids, summary = [id for id in named if id in reader.events.recorded], " ".join(each.sentence for each in cited)
    if cited and cited[0].ran:
        status: Literal["evidenced", "qualified_lead"] = "evidenced" if cited[0].passed else "qualified_lead"
        summary = cited[0].sentence if query.is_brief else summary
        return Facet("verification", status, summary, "extracted", [Source.of(place(entity))], ids)
    if cited:
        return _unknown("verification", summary, ids)
    why = "No recorded run measured this text."
    if evidence.measured:
        why = "Its file was measured, but it has no measured line that runs only when it is called."
    if not view.test_files:
        return _unknown("verification", why)
    summary = f"{why} By name alone, {some(view.test_files)} may test its file."
    return Facet("verification", "qualified_lead", summary, "inferred", [Source(each) for each in view.test_files[:5]])


def _outcome(reader: Reader, sha: str, last: Seen | None, first: str) -> Facet:
    past, changed = reader.past, last.step.new if last else first
    parts, ids = [], []
    if (tag := past.first_release(changed)) and past.ancestry.reaches(sha, tag.commit):
        parts.append(f"The release {tag.name} of {tag.tagged_at[:10]} includes its last change.")
        ids.append(release_id(tag))
    for revert, undone in reader.events.undone.items() if last and last.step.exact else ():
        if revert == changed or (changed in undone and past.ancestry.reaches(sha, revert)):
            parts.append(f"Its last change {'is' if revert == changed else 'is named by'} a revert, {revert[:8]}.")
            ids.append(event_id("revert", revert))
    if not parts:
        return _unknown(
            "outcome", f"No release up to {past.name(sha)} is known to include its last change, and no revert names it."
        )
    return Facet("outcome", "evidenced", " ".join(parts), "extracted", (), ids)


def _find(reader: Reader, sha: str, name: str) -> Entity:
    try:
        return reader.index.graph.find(sha, name)
    except EvidenceError as error:
        if error.code != "not_found":
            raise
        hint = "history_lineage finds what existed at another time; a reference to outside code has no history."
        raise EvidenceError("not_found", f"{reader.past.name(sha)} has no such entity. {hint}") from None


def explain(reader: Reader, query: Query, request: ExplainInput) -> Found:
    past, changes = reader.past, reader.changes
    entity = _find(reader, sha := past.snapshot(request.reference), request.entity)
    line = {each: at for at, each in enumerate(changes.chain(sha))}
    followed, first = changes.follow(entity.id, line, line[sha]), next(iter(line))
    last = followed.earlier[-1] if followed.earlier else None
    view, source = reader.index.graph.view(sha, entity), Source.of(place(entity))
    what = f"{entity.kind.capitalize()} {entity.qualified_name}, lines {entity.start_line}-{entity.end_line}."
    found = reader.origins.of(query, sha, place(entity))
    facets = [
        Facet("what", "evidenced", what, "extracted", [source]),
        why := _why(reader, last, first),
        when := _when(reader, entity, followed.earlier, found, first),
        _how(view, source),
        verification := _verification(reader, query, sha, entity, view),
        _outcome(reader, sha, last, first),
    ]
    past.report(query)
    if followed.cut:
        query.gap("lineage_cut", "Only its newest changes are followed, so it may be older and have changed more.")
    for facet in facets:
        if facet.status == "unknown":
            query.gap(f"{facet.name}_unknown", "See that facet." if query.is_brief else facet.summary)
    cited = dict.fromkeys(id for facet in facets for id in facet.event_ids)
    names = {entity.id, *(each.place.id for each in followed.earlier)}
    names |= {each.change.old.id for each in followed.earlier if each.change.old}
    about = {*cited, *(each.change.id for each in followed.earlier)}
    commits = {each.revision_sha for each in reader.events.find(why.event_ids, {}).values()} - {None}
    notes = [
        each
        for each in reader.events.annotations().values()
        if each.entity_id in names
        or about.intersection(each.references)
        or (not each.entity_id and each.revision_sha in commits)
    ]
    runs = [reader.events.recorded[id] for id in verification.event_ids]
    contradictions = [text for each in (*runs, *reversed(notes)) for text in each.contradictions]
    if len(contradictions) > (most := query.most(_MOST_CONTRADICTIONS)):
        query.gap("contradictions_cut", f"Only {most} of {len(contradictions)} are listed.")
    query.link("entity-lineage", entity.id)
    past.link(query, sha)
    for id in cited:
        query.link("evidence", id)
    for note in notes:
        query.link("annotation", note.id)
    trusts = dict(sorted(Counter(facet.trust or "unknown" for facet in facets).items()))
    disputed = f" {plural(len(contradictions), 'contradiction')}." if contradictions else ""
    story = reader.story(found.sha, (entity.label, found.place.label)) if found else None
    return Found(
        Explanation(sha, entity.id, facets, contradictions[:most], trusts, story), f"{what} {when.summary}{disputed}"
    )
