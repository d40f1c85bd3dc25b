"""What can be covered in a source, as Istanbul would count it, and the stretch of text to ask V8 about for each."""

import re
from collections.abc import Iterator

from attrs import Factory, define, frozen
from tree_sitter import Node

from covledger.api import Source

from .pragmas import Ignored, find_ignored

Span = tuple[int, int, int, int]
"""Line, column, last line and column. Columns count UTF-16 units from 0."""

_STATEMENT = re.compile(
    r"(?:expression|break|continue|debugger|return|throw|try|if|for|for_in|while|do|switch|with|labeled)_statement"
)
_FUNCTION = re.compile(r"(?:generator_)?function(?:_declaration|_expression)?|arrow_function|method_definition")
_FIELDS = ("field_definition", "public_field_definition")
_TYPES = ("ambient_declaration", "interface_declaration", "type_alias_declaration", "type_annotation")
_LOGICAL = ("&&", "||", "??")


@frozen
class Probe:
    span: Span
    is_static: bool
    """It is in a class's static field or block."""
    fallback: int | None = None
    """The probe whose count stands for it where a compiler has left nothing of it, as of an inlined constant."""


@frozen
class Counter:
    probe: int
    less: int | None = None
    """For the `else` that an `if` does not have."""


@frozen
class Branch:
    kind: str
    span: Span
    arms: tuple[tuple[Span, Counter], ...]


@frozen
class Function:
    name: str
    head: Span
    body: Span
    counter: Counter


@define
class Outline:
    probes: list[Probe] = Factory(list)
    statements: list[tuple[Span, Counter]] = Factory(list)
    branches: list[Branch] = Factory(list)
    functions: list[Function] = Factory(list)

    def counters(self) -> list[Counter]:
        """In the order of a shape's indices."""
        arms = (counter for branch in self.branches for _, counter in branch.arms)
        return [*(counter for _, counter in self.statements), *arms, *(each.counter for each in self.functions)]


def outline(source: Source) -> Outline:
    root = source.tree()
    return _Outliner(source, find_ignored(source, root)).read(root)


def _parts(node: Node | None) -> list[Node]:
    return [each for each in node.named_children if not each.is_extra] if node else []


def _bare(node: Node) -> Node:
    while node.type == "parenthesized_expression" and (inner := _parts(node)):
        node = inner[-1]
    return node


def _is_logical(node: Node) -> bool:
    operator = node.child_by_field_name("operator") if node.type == "binary_expression" else None
    return operator is not None and operator.type in _LOGICAL


class _Outliner:
    def __init__(self, source: Source, ignored: Ignored) -> None:
        self._lines, self._ignored, self._found = source.text.split("\n"), ignored, Outline()
        self._is_static = False

    def read(self, root: Node) -> Outline:
        # Not by recursion, since a chain of calls or of `else if` nests deeply.
        left = [(each, root, False) for each in reversed(_parts(root))]
        while left and not self._ignored.whole:
            node, parent, self._is_static = left.pop()
            if node.type not in _TYPES and not self._ignored.skips(node):
                inner = [each for each in self._visit(node, parent) if each.named_child_count or each.child_count]
                left += ((each, node, self._is_static) for each in reversed(inner))
        return self._found

    def _visit(self, node: Node, parent: Node) -> list[Node]:
        """Returns the nodes to look into."""
        kind, field = node.type, node.child_by_field_name
        if _STATEMENT.fullmatch(kind) and not _is_inert(node):
            self._add_statement(node, self._probe(node, parent if parent.type == "program" else None))
        elif kind == "variable_declarator" and (value := field("value")):
            holder = parent.parent
            holder = holder.parent if holder and holder.type == "export_statement" else holder
            self._add_statement(value, self._probe(parent, holder))
        elif kind in (*_FIELDS, "class_static_block"):
            self._is_static = any(each.type == "static" for each in node.children)
            if value := field("value"):
                self._add_statement(value, self._probe(value))
        elif _FUNCTION.fullmatch(kind) and (body := field("body")):
            self._add_function(node, parent, body)
        if kind == "if_statement":
            return self._add_if(node)
        if kind == "ternary_expression":
            self._add_branch("cond-expr", node, list(filter(None, [field("consequence"), field("alternative")])))
        elif kind == "switch_statement":
            self._add_branch("switch", node, _parts(field("body")))
        elif _is_logical(node):
            leaves = list(_leaves(node))
            self._add_branch("binary-expr", node, leaves)
            return leaves
        return _parts(node)

    def _add_statement(self, node: Node, counter: Counter) -> None:
        if not self._ignored.hides(node):
            self._found.statements.append((self._span(node), counter))

    def _add_function(self, node: Node, parent: Node, body: Node) -> None:
        counter, own = self._probe(body), node.child_by_field_name("name")
        named = own or parent.child_by_field_name("name") or parent.child_by_field_name("key")
        if not self._ignored.hides(node):
            name = (named.text or b"").decode() if named else "(anonymous)"
            self._found.functions.append(Function(name, self._span(own or node), self._span(body), counter))
        if body.type != "statement_block":
            self._add_statement(_bare(body), counter)

    def _add_if(self, node: Node) -> list[Node]:
        condition, then = node.child_by_field_name("condition"), node.child_by_field_name("consequence")
        if condition is None or then is None:
            return _parts(node)
        otherwise = next(iter(_parts(node.child_by_field_name("alternative"))), None)
        span, taken, left_out = self._span(node), self._probe(then), self._ignored.arms.get(node.start_byte)
        arms, inner = [], [condition]
        if left_out != "if":
            inner.append(then)
            if not self._ignored.hides(next(iter(_parts(then)), then) if then.type == "statement_block" else then):
                arms.append((span, taken))
        if left_out != "else" and otherwise is None:
            arms.append((span, Counter(self._probe(node).probe, less=taken.probe)))
        elif left_out != "else" and otherwise:
            inner.append(otherwise)
            if not self._ignored.hides(otherwise):
                arms.append((self._span(otherwise), self._probe(otherwise)))
        if arms and not self._ignored.hides(node):
            self._found.branches.append(Branch("if", span, tuple(arms)))
        return inner

    def _add_branch(self, kind: str, node: Node, arms: list[Node]) -> None:
        shown = [_bare(arm) for arm in arms if not self._ignored.hides(arm)]
        if shown and not self._ignored.hides(node):
            counted = tuple((self._span(arm), self._probe(arm)) for arm in shown)
            self._found.branches.append(Branch(kind, self._span(node), counted))

    def _probe(self, node: Node, fallback: Node | None = None) -> Counter:
        standing_in = self._probe(fallback).probe if fallback else None
        self._found.probes.append(Probe(self._span(node), self._is_static, standing_in))
        return Counter(len(self._found.probes) - 1)

    def _span(self, node: Node) -> Span:
        (first, start), (last, end) = node.start_point, node.end_point
        return first + 1, self._column(first, start), last + 1, self._column(last, end)

    def _column(self, row: int, octets: int) -> int:
        line = self._lines[row]
        if line.isascii():
            return octets
        return len(line.encode(errors="replace")[:octets].decode(errors="ignore").encode("utf-16-le")) // 2


def _is_inert(statement: Node) -> bool:
    """A directive such as 'use strict', or a namespace."""
    return statement.type == "expression_statement" and statement.children[0].type in ("string", "internal_module")


def _leaves(node: Node) -> Iterator[Node]:
    left = [node]
    while left:
        if _is_logical(each := _bare(left.pop())):
            left += filter(None, [each.child_by_field_name("right"), each.child_by_field_name("left")])
        else:
            yield each
