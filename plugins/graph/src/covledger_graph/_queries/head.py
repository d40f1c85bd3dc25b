"""The indexed head's graph, whole and in memory."""

from collections import Counter

from covledger_evidence_api import Query

from .._records import Link, shown, ties
from .snapshots import Graph, Item


class Head:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.items = graph, graph.items
        self.outgoing: dict[int, list[Link]] = {}
        self.incoming: dict[int, list[Link]] = {}
        self.degrees: Counter[int] = Counter()
        self.across: Counter[int] = Counter()
        """The part of each degree that leads to another community."""
        files, is_core = graph.load(graph.entries), graph.conventions.is_core
        self.core = {path for path in files if is_core(path)}
        for path, file in files.items():
            for link in file.linked.links:
                self.outgoing.setdefault(link.source, []).append(link)
                self.incoming.setdefault(link.target, []).append(link)
            for link, *ends in ties(path, file.linked, is_core):
                for end in filter(None, ends):
                    self.degrees[end] += 1
                    if graph.labels[path] != graph.labels[link.home]:
                        self.across[end] += 1
        self.ranked = sorted(self.items.values(), key=self._rank)
        self.names = [each.name.lower() for each in self.ranked]
        self.ids = {shown(id): item for id, item in self.items.items()}
        self._references = [each for each in self.ranked if not each.path]
        self._places = {item.id: place for place, item in enumerate(self.ranked)}

    def _rank(self, item: Item) -> tuple[bool, bool, int, str, int]:
        return not item.path, item.path not in self.core, -self.degrees.get(item.id, 0), item.path, item.id

    def interest(self, link: Link, id: int) -> tuple[bool, bool, int, int]:
        """Orders a node's edges: sure before doubtful, then by the rank of the other end."""
        other = link.target if link.source == id else link.source
        return not link.home, link.trust == "ambiguous", self._places[other], link.source

    def find(self, name: str, query: Query) -> Item:
        item = self.ids.get(name.lower()) or self.graph.find(name, self._references)
        if item.path and self.graph.entries[item.path].status == "error":
            query.gap("parse_error", f"{item.path} did not parse in full, so some of its edges may be missing.")
        return item

    def links(self, id: int, direction: str) -> list[Link]:
        outgoing = self.outgoing.get(id, []) if direction != "incoming" else []
        incoming = self.incoming.get(id, []) if direction != "outgoing" else []
        return outgoing + [link for link in incoming if link.source != id or direction == "incoming"]
