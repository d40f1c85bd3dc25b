"""The arguments that the graph's tools share."""

from collections.abc import Iterator
from typing import Annotated, Literal

from attrs import frozen

from covledger.api import Arg

from .._records import Link
from .head import Head
from .snapshots import Item

NODE = "A node's id, qualified name (`src/cart.py::Cart::total`), file path, or name (`total`, `Cart.total`)."
Direction = Literal["incoming", "outgoing", "both"]
NodeKind = Literal[
    "file", "module", "class", "interface", "struct", "enum", "union", "type", "object", "function", "method",
    "constructor", "field", "test", "decision", "symbol_reference", "module_reference", "type_reference",
]  # fmt: skip
EdgeKind = Literal[
    "defines",
    "exports",
    "calls",
    "references",
    "imports",
    "inherits",
    "implements",
    "has_type",
    "records_decision",
    "tests",
]
Trust = Literal["extracted", "inferred", "observed", "ambiguous", "legacy"]


@frozen
class Filter:
    node_kinds: Annotated[tuple[NodeKind, ...], Arg("A reference stands for code outside the graph.", 0, 32)] = ()
    edge_kinds: Annotated[tuple[EdgeKind, ...], Arg("Kinds of edge to keep.", 0, 32)] = ()
    trust: Annotated[tuple[Trust, ...], Arg("Of edges. Leave out ambiguous to keep only the sure ones.", 0, 5)] = ()

    def admits_node(self, item: Item) -> bool:
        return not self.node_kinds or item.kind in self.node_kinds

    def admits_link(self, link: Link) -> bool:
        return (not self.edge_kinds or link.kind in self.edge_kinds) and (not self.trust or link.trust in self.trust)

    def steps(self, head: Head, id: int, direction: str) -> Iterator[tuple[Link, Item]]:
        """The admitted edges of a node, each with its other end."""
        for link in head.links(id, direction):
            other = head.items[link.target if link.source == id else link.source]
            if self.admits_link(link) and self.admits_node(other):
                yield link, other


Filtered = Annotated[Filter, Arg("An empty or missing list means all.")]
