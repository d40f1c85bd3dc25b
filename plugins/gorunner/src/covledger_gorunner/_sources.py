"""What a run needs to know from the text of a Go file."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

import tree_sitter_go
from attrs import frozen
from tree_sitter import Language, Node, Parser

from covledger.api import decode

_TEST = re.compile(r"(?!TestMain$)(?:Test|Fuzz|Example)(?![a-z])")
_OUTPUT = re.compile(rb"(?i)(?://|/\*)\s*(?:unordered )?output:")
_PURE = re.compile(
    rb"(?:errors|regexp|reflect|strings|bytes|strconv|big|math|time|flag|fmt|sync|unicode)\.\w+"
    rb"|make|new|len|append|string|byte|rune|u?int\d*|float\d+|\(\*[\w.]+\)"
)


@frozen
class Function:
    name: str
    """With its receiver's type, as in `Cart.Total`."""
    line: int
    last: int
    is_test: bool
    """In a test file, `go test` would run it."""


class Source:
    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes() if path.is_file() else b""
        self.text = decode(self._data)

    @cached_property
    def _top(self) -> list[Node]:
        return Parser(_language()).parse(self._data).root_node.named_children

    @cached_property
    def functions(self) -> list[Function]:
        return [_function(each) for each in self._top if each.type in ("function_declaration", "method_declaration")]

    @cached_property
    def works_at_start(self) -> bool:
        """Whether it may open files before the tests begin, which Go does not log."""
        if any(each.name in ("init", "TestMain") for each in self.functions):
            return True
        called = (name for each in self._top if each.type == "var_declaration" for name in _called(each))
        return not all(map(_PURE.fullmatch, called))


@cache
def _language() -> Language:
    return Language(tree_sitter_go.language())


def _text(node: Node | None) -> bytes:
    return (node and node.text) or b""


def _function(node: Node) -> Function:
    name = decode(_text(node.child_by_field_name("name")))
    is_test = bool(_TEST.match(name)) and (not name.startswith("Example") or bool(_OUTPUT.search(_text(node))))
    if owner := re.search(r"(\w+)(?:\[.*\])?\s*\)$", decode(_text(node.child_by_field_name("receiver")))):
        name, is_test = f"{owner[1]}.{name}", False
    return Function(name, node.start_point[0] + 1, node.end_point[0] + 1, is_test)


def _called(declaration: Node) -> Iterator[bytes]:
    left = [declaration]
    while left:
        if (node := left.pop()).type == "call_expression":
            yield _text(node.child_by_field_name("function"))
        if node.type != "func_literal":
            left += node.named_children
