"""The indexed head's graph, whole and in memory."""

import copy
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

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
        self.files = {path: self.items[file.linked.ids[0]] for path, file in files.items()}
        self._references = [each for each in self.ranked if not each.path]
        self._places = {item.id: place for place, item in enumerate(self.ranked)}
        self.last_walk: dict[tuple[Item, ...], list[Item]] = {}
        """Some nodes and all that depend on them. A brief answer is made several times over."""

    def with_links(self, links: Sequence[Link]) -> "Head":
        """A copy that has them too, each in place of any with the same ends and kind."""
        new, replaced = copy.copy(self), {(link.source, link.target, link.kind) for link in links}
        new.outgoing, new.incoming, new.last_walk = dict(self.outgoing), dict(self.incoming), {}
        for side, ends in (
            (new.outgoing, [each.source for each in links]),
            (new.incoming, [each.target for each in links]),
        ):
            for id in set(ends):
                side[id] = [each for each in side.get(id, ()) if (each.source, each.target, each.kind) not in replaced]
            for id, link in zip(ends, links, strict=True):
                side[id].append(link)
        return new

    @cached_property
    def edges(self) -> dict[str, Link]:
        return {link.id: link for links in self.outgoing.values() for link in links}

    def members(self, item: Item) -> list[Item]:
        return [self.items[link.target] for link in self.outgoing.get(item.id, ()) if link.kind == "defines"]

    def owner(self, item: Item) -> Item | None:
        return next(
            (self.items[link.source] for link in self.incoming.get(item.id, ()) if link.kind == "defines"), None
        )

    def _rank(self, item: Item) -> tuple[bool, bool, int, str, int]:
        return not item.path, item.path not in self.core, -self.degrees.get(item.id, 0), item.path, item.id

    def interest(self, link: Link, id: int) -> tuple[bool, bool, int, int]:
        """Orders a node's edges: sure before doubtful, then by the rank of the other end."""
        other = link.target if link.source == id else link.source
        return not link.home, link.trust == "ambiguous", self._places[other], link.source

    def find(self, name: str, query: Query) -> Item:
        """An edge's id stands for the node that it leads from."""
        if name.startswith("edge:") and name in self.edges:
            return self.items[self.edges[name].source]
        item = self.ids.get(name.lower()) or self.graph.find(name, self._references)
        if item.path and self.graph.entries[item.path].status == "error":
            query.gap("parse_error", f"{item.path} did not parse in full, so some of its edges may be missing.")
        return item

    def links(self, id: int, direction: str) -> list[Link]:
        outgoing = self.outgoing.get(id, []) if direction != "incoming" else []
        incoming = self.incoming.get(id, []) if direction != "outgoing" else []
        return outgoing + [link for link in incoming if link.source != id or direction == "incoming"]
