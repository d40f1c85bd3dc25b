"""What coverage needs to know from the text of a Rust file."""

import re
from bisect import bisect
from functools import cache
from pathlib import Path

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

from covledger.api import decode

Point = tuple[int, int]
"""Line and column, from 1."""


class Source:
    def __init__(self, path: Path) -> None:
        self.functions: list[tuple[str, Point, Point]] = []
        """Named as they are written, such as `Cart::total`, so that nothing needs demangling."""
        self.macros: list[tuple[str, range]] = []
        """The names and lines of its `macro_rules!`."""
        self._asides: list[tuple[Point, Point]] = []
        data = path.read_bytes() if path.is_file() else b""
        left = [(Parser(_language()).parse(data).root_node, "")]
        while left:
            node, owner = left.pop()
            if node.type == "function_item":
                self.functions.append((owner + _text(node, "name"), _start(node), _end(node)))
                owner = ""
            elif node.type in ("impl_item", "trait_item"):
                owner = re.sub(r"(?s)<.*", "", _text(node, "type") or _text(node, "name")) + "::"
            elif node.type == "macro_definition":
                self.macros.append((_text(node, "name"), range(_start(node)[0], _end(node)[0] + 1)))
            elif node.type == "try_expression":
                self._asides.append((_start(node.children[-1]), _end(node)))
            if node.type == "macro_invocation":
                self._asides.append((_start(node.children[-1]), _end(node)))
            else:
                left += ((each, owner) for each in node.named_children)
        self._asides.sort()

    def is_aside(self, point: Point) -> bool:
        """Whether it is a `?` or a macro's argument, such as an assertion's message. Their line ran without them."""
        place = bisect(self._asides, point, key=lambda each: each[0])
        return bool(place) and point < self._asides[place - 1][1]


@cache
def _language() -> Language:
    return Language(tree_sitter_rust.language())


def _text(node: Node, field: str) -> str:
    return decode(child.text or b"") if (child := node.child_by_field_name(field)) else ""


def _start(node: Node) -> Point:
    return node.start_point[0] + 1, node.start_point[1] + 1


def _end(node: Node) -> Point:
    return node.end_point[0] + 1, node.end_point[1] + 1
