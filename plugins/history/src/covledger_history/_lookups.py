"""history_search and history_get_evidence, and the records that are resources of their own."""

from collections import Counter
from collections.abc import Sequence

from attrs import evolve, frozen

from covledger.api import plural, quote
from covledger_evidence_api import EvidenceError, Found, Query

from ._catalogue import Item
from ._events import Event
from ._inputs import EvidenceInput, Filter, SearchInput
from ._past import opening
from ._reader import Reader


@frozen
class Results:
    items: Sequence[Item]


@frozen
class Hydrated:
    items: Sequence[Event]
    missing: Sequence[str]


def search(reader: Reader, query: Query, request: SearchInput) -> Found:
    found = reader.catalogue.search(request.query, request.history_filter or Filter())
    reader.past.report(query)
    items = [each.item() for each in query.page(found)]
    for item in items:
        if item.kind == "release" and item.revision in reader.past.snapshots:
            query.link("release", item.label)
        query.link({"entity": "entity-lineage", "annotation": "annotation"}.get(item.kind, "causal-thread"), item.id)
    counts = Counter(each.kind for each in found)
    kinds = ", ".join(plural(n, kind, "entities" if kind == "entity" else None) for kind, n in sorted(counts.items()))
    shown = opening(
        quote(each.summary if each.kind in ("event", "annotation", "entity") else each.label, 90) for each in items
    )
    return Found(Results(items), f"Found {kinds}{shown}" if items else "Nothing in the history matches.")


def get_evidence(reader: Reader, query: Query, request: EvidenceInput) -> Found:
    found, items = reader.events.find(request.ids, reader.events.annotations()), []
    files = reader.index.graph.files(reader.past.head) if any(each.sources for each in found.values()) else {}
    for event in query.page(list(found.values())):
        is_available = all(source.path in files for source in event.sources)
        items.append(evolve(event, sources=event.sources[: query.most(len(event.sources))], available=is_available))
        query.link("annotation" if event.event_kind == "user_annotation" else "evidence", event.id)
        query.link("causal-thread", event.id)
        reader.past.link(query, event.revision_sha)
    if missing := [id for id in dict.fromkeys(request.ids) if id not in found]:
        query.gap("unknown_ids", "Some ids name no event of this index. An entity's id is for history_lineage.")
    shown = opening(quote(each.summary, 120) for each in items)
    summary = f"{plural(len(items), 'event')}, {len(missing)} missing{shown}"
    return Found(Hydrated(items, missing), summary)


def read_evidence(reader: Reader, query: Query, id: str) -> Found:
    result = get_evidence(reader, query, EvidenceInput(ids=(id,))).data
    if not isinstance(result, Hydrated) or not result.items:
        raise EvidenceError("not_found", "That id names no event of this index. history_search finds events.")
    return Found(result.items[0], result.items[0].summary)


def read_annotation(reader: Reader, query: Query, id: str) -> Found:
    for note in reader.index.annotations():
        if note.id == id:
            query.link("causal-thread", id)
            return Found(note, f"{note.author} ({note.decision}): {note.body[:300]}")
    raise EvidenceError("not_found", "There is no such annotation. history_search finds them.")
