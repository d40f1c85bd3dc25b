"""The indexed head's graph, whole and in memory."""

from ._records import STRUCTURAL, Link, is_core, shown
from ._snapshots import Graph, Item


class Head:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.items = graph, graph.items
        self.outgoing: dict[int, list[Link]] = {}
        self.incoming: dict[int, list[Link]] = {}
        self.degrees: dict[int, int] = {}
        """As the outline counts them."""
        files = graph.load(graph.entries)
        self.core = {path for path in files if is_core(path)}
        for path, file in files.items():
            for link in file.linked.links:
                self.outgoing.setdefault(link.source, []).append(link)
                self.incoming.setdefault(link.target, []).append(link)
                counts = path in self.core and link.home in self.core and link.kind not in STRUCTURAL
                if counts and link.kind != "imports" and link.trust != "ambiguous":
                    for end in (link.target,) if link.source == file.linked.ids[0] else (link.source, link.target):
                        self.degrees[end] = self.degrees.get(end, 0) + 1
        self.ranked = sorted(self.items.values(), key=self._rank)
        self.references = [each for each in self.ranked if not each.path]
        self.searched = [(each.name.lower(), each) for each in self.ranked]
        self.ids = {shown(id): item for id, item in self.items.items()}

    def _rank(self, item: Item) -> tuple[bool, bool, int, str, int]:
        return not item.path, item.path not in self.core, -self.degrees.get(item.id, 0), item.path, item.id

    def find(self, name: str) -> Item:
        return self.ids.get(name.lower()) or self.graph.find(name, self.references)

    def links(self, id: int, direction: str) -> list[Link]:
        outgoing = self.outgoing.get(id, []) if direction != "incoming" else []
        incoming = self.incoming.get(id, []) if direction != "outgoing" else []
        return outgoing + [link for link in incoming if link.source != id or direction == "incoming"]
