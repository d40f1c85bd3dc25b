"""The `GraphReader`."""

import functools
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec.msgpack import decode

from covledger_evidence_api import CodeFile, Entity, EvidenceError, Index, Measured, NodeView, Query, Recorded, Shelf

from .._conventions import Conventions
from .._extraction.parsers import Parsers, Task
from .._index.trees import policy
from .._records import (
    CATALOGUE,
    HUBS,
    Catalogue,
    Entry,
    Extract,
    Link,
    Linked,
    Snapshot,
    analysis_key,
    extract_key,
    grams_key,
    shown,
)
from .coverage import Body, body_of
from .head import Head
from .observed import observed_links
from .snapshots import Graph, Item, Records, community_id, entity_of, items_of
from .views import Analysis, Community, Hub, Projection, State

T = TypeVar("T")
_BATCH, _OVERVIEW_EDGES = 100, 60
# No worker can be killed for a text that is parsed during a call.
_LARGEST_PARSED = 1 << 19


def _file(path: str, entry: Entry) -> CodeFile:
    return CodeFile(path, entry.blob, entry.status, entry.language)


class Reader:
    def __init__(self, index: Index, shelf: Shelf) -> None:
        self.index, self._shelf, self._records = index, shelf, Records(shelf)
        self.conventions = Conventions(index.context)
        self._graphs = functools.lru_cache(6)(lambda id: Graph(self._records, id, self.conventions))
        self._head: Head | None = None
        self._observed: tuple[Recorded, Head] | None = None
        self._lock = threading.Lock()

    @functools.cached_property
    def snapshots(self) -> dict[str, str]:
        return (self._shelf.get(CATALOGUE, Catalogue) or Catalogue()).snapshots

    @property
    def head(self) -> Head:
        with self._lock:
            self._head = self._head or Head(self.graph(self.index.plan.head))
            if not self._observed or self._observed[0] is not self.index.recorded:
                self._observed = self.index.recorded, self._head.with_links(observed_links(self.index, self._head))
            return self._observed[1]

    def warm(self) -> None:
        _ = self.head

    def _id(self, commit: str) -> str:
        if commit not in self.snapshots:
            remedy = "Choose a release or a recent commit, or index with a larger --commits."
            raise EvidenceError("unavailable", f"Commit {commit[:12]} has no snapshot. {remedy}")
        return self.snapshots[commit]

    def graph(self, commit: str) -> Graph:
        return self._head.graph if self._head and commit == self.index.plan.head else self._graphs(self._id(commit))

    def files(self, commit: str) -> Mapping[str, CodeFile]:
        return {path: _file(path, entry) for path, entry in self.graph(commit).entries.items()}

    def _differing(self, old: str, new: str) -> list[tuple[str, Entry | None, Entry | None]]:
        keys = [set(self._records.one(self._id(each), Snapshot).buckets) for each in (old, new)]
        buckets = self._records.many(keys[0] ^ keys[1], dict[str, Entry])
        before, after = ({p: e for key in side & buckets.keys() for p, e in buckets[key].items()} for side in keys)
        return [(p, before.get(p), after.get(p)) for p in sorted({*before, *after}) if before.get(p) != after.get(p)]

    def changes(self, old: str, new: str) -> Sequence[tuple[CodeFile | None, CodeFile | None]]:
        sides = self._differing(old, new)
        pairs = [(_file(path, a) if a else None, _file(path, b) if b else None) for path, a, b in sides]
        return [(before, after) for before, after in pairs if before != after]

    def _each(self, key_of: Callable[[str, str], str], files: Sequence[CodeFile], kind: type[T]) -> Iterator[T | None]:
        for start in range(0, len(files), _BATCH):
            keys = [f.language and key_of(f.path, f.blob) for f in files[start : start + _BATCH]]
            found = self._shelf.many(filter(None, keys), kind)
            yield from (found.get(key or "") for key in keys)

    def entities(self, files: Sequence[CodeFile]) -> Iterator[Sequence[Entity]]:
        both = self._each(extract_key, files, Extract), self._each(grams_key, files, list[bytes])
        for file, extract, grams in zip(files, *both, strict=True):
            if extract is None or grams is None:
                yield ()
                continue
            yield list(map(entity_of, items_of(file.path, extract, self.conventions), grams))

    def parse(self, path: str, text: bytes) -> Sequence[Entity]:
        if policy(path, self._parsers.reads) or len(text) > _LARGEST_PARSED:
            return ()
        parsed = self._parsers.one(Task(path, "", text))
        extract, grams = decode(parsed.extract, type=Extract), decode(parsed.grams, type=list[bytes])
        return list(map(entity_of, items_of(path, extract, self.conventions), grams))

    @functools.cached_property
    def _parsers(self) -> Parsers:
        return Parsers(self.conventions, self.index.redact)

    def is_core(self, path: str) -> bool:
        return self.conventions.is_core(path)

    def analyses(self, name: str, files: Sequence[CodeFile], kind: type[T]) -> Iterator[T | None]:
        return self._each(functools.partial(analysis_key, name), files, kind)

    def find(self, commit: str, name: str) -> Entity:
        item = (graph := self.graph(commit)).find(name)
        if item.definition is None:
            raise EvidenceError("not_found", "That node is a reference to code outside the repository.")
        grams = self._records.one(grams_key(item.path, graph.entries[item.path].blob), list[bytes])
        return entity_of(item, grams[graph.load([item.path])[item.path].linked.ids.index(item.id)])

    def view(self, commit: str, entity: Entity) -> NodeView:
        graph, id = self.graph(commit), int(entity.id[5:], 16)
        linked = graph.load([entity.path])[entity.path].linked
        incoming = Counter(link.kind for _, link in graph.links_to(id))
        outgoing = Counter(link.kind for link in linked.links if link.source == id)
        tests = [p for p, link in graph.links_to(linked.ids[0], self.conventions.is_test) if link.kind == "tests"]
        return NodeView(dict(sorted(incoming.items())), dict(sorted(outgoing.items())), tests)

    def _body(self, file: CodeFile, function: Entity, measured: Measured) -> Body:
        return body_of(function, self.conventions.of(file.language or "").semantics, measured)

    def body_lines(self, file: CodeFile, function: Entity, measured: Measured) -> Mapping[int, bool]:
        return self._body(file, function, measured).lines

    def tests_of(self, file: CodeFile, function: Entity, measured: Measured) -> Collection[str]:
        return self._body(file, function, measured).tests(measured)

    def state(self, query: Query, commit: str) -> State:
        graph = self.graph(commit)
        snapshot, outline = graph.snapshot, graph.snapshot.outline
        graph.load(path for _, path, _ in outline.hubs + outline.bridges[:20])
        items = [graph.items[id] for id, _, _ in outline.hubs]
        if len(items) < HUBS:  # A small project has few uses, and is shown whole.
            paths = [path for path, entry in graph.entries.items() if entry.linked]
            paths.sort(key=lambda path: not self.conventions.is_core(path))
            rest = [graph.items[id] for file in graph.load(paths[:HUBS]).values() for id in file.linked.ids]
            items = list(dict.fromkeys(items + rest))[:HUBS]
        for code, sentence in graph.gaps:
            query.gap(code, sentence)
        communities = [
            Community(
                community_id(c.label), c.label, c.member_count, [*map(shown, c.hubs)], [*map(shown, c.bridges)], c.score
            )
            for c in outline.clusters
        ]
        for each in communities[:5] if commit == self.index.plan.head else ():
            query.link("community", each.id)
        hubs, bridges = (
            [Hub(shown(id), graph.items[id].name, graph.items[id].line, degree) for id, _, degree in ranked[:20]]
            for ranked in (outline.hubs, outline.bridges)
        )
        analysis = Analysis(communities, outline.cluster_count, hubs, bridges)
        items = items[: query.most(HUBS)]
        links = among(query, graph, items, query.most(_OVERVIEW_EDGES, for_each=0.5))
        projection = Projection([graph.node(each) for each in items], [graph.edge(each) for each in links])
        counts = snapshot.statuses.get("indexed", 0), snapshot.node_count, snapshot.edge_count
        return State(graph.id, projection, analysis, *counts)

    def _linked(self, entries: Mapping[str, Entry | None]) -> dict[str, Linked]:
        keys = {path: entry.linked for path, entry in entries.items() if entry and entry.linked}
        linked = self._records.many(keys.values(), Linked)
        return {path: linked[key] for path, key in keys.items()}

    def edge_changes(self, before: str, after: str) -> tuple[int, int]:
        differing = self._differing(before, after)
        sides = {path: old for path, old, _ in differing}, {path: new for path, _, new in differing}
        old, new = (
            {(link.source, link.target, link.kind) for file in self._linked(side).values() for link in file.links}
            for side in sides
        )
        return len(new - old), len(old - new)


def among(
    query: Query, graph: Graph, items: Sequence[Item], most: int, wanted: Callable[[Link], bool] = bool
) -> list[Link]:
    """The surest edges between them."""
    ids, files = {each.id for each in items}, graph.load(each.path for each in items if each.path)
    found = [link for file in files.values() for link in file.linked.links if link.source in ids and link.target in ids]
    found = list(filter(wanted, found))
    if len(found) > most:
        query.truncated = True
        query.gap(
            "edges_cut", f"Of {len(found)} edges among these nodes, {most} are shown. graph_get_neighbors has all."
        )
    return sorted(found, key=lambda link: (link.trust == "ambiguous", link.kind, link.id))[:most]
