"""Makes the mutants of one statement from its tree-sitter nodes, by a language's table."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, get_args

from attrs import frozen

from .mutants import Breakable, Kind, Mutant, Operator

if TYPE_CHECKING:
    from tree_sitter import Node

_RANK = {operator: max(rank, 2) for rank, operator in enumerate(get_args(Operator))}
_MOST_INNER = 200
_LINEAR = re.compile(r"@ ?\* ?(\d+) \+ (\d+)")
_SWAPS: dict[str, tuple[Operator, str]] = {
    "<": ("boundary", "<="),
    "<=": ("boundary", "<"),
    ">": ("boundary", ">="),
    ">=": ("boundary", ">"),
    "==": ("comparison", "!="),
    "!=": ("comparison", "=="),
    "+": ("arithmetic", "-"),
    "-": ("arithmetic", "+"),
    "*": ("arithmetic", "/"),
    "/": ("arithmetic", "*"),
    "%": ("arithmetic", "*"),
}


@frozen(kw_only=True)
class Spelling:
    """In a template, `@` stands for the original expression."""

    wrong: Mapping[Kind, str]
    """Another value of the same kind, which passes where a test asks only that there is one."""
    far: Mapping[Kind, tuple[str, ...]]
    """For a value that matters only on one side of a threshold."""
    blank: Mapping[Kind, tuple[str, ...]]
    """Constants, for a value that matters only as true or false, or a call that matters only for its effect."""
    negation: str
    booleans: tuple[str, str]
    swaps: Mapping[str, tuple[Operator, str]]
    """Besides the usual signs of arithmetic and comparison."""
    literals: Mapping[str, Kind]
    """By the type of node."""
    atoms: frozenset[str]
    """The types of node that need no brackets around them."""
    is_composite: Callable[["Node"], bool] = lambda node: False
    """Whether it builds a value from its items or arguments alone."""
    opaque: frozenset[str] = frozenset()
    """The types of node that put something into a value and have no mutant."""
    operator_of: Callable[["Node"], "Node | None"]
    """The sign of a binary expression."""
    condition_of: Callable[["Node"], "Node | None"]
    """That of a conditional expression, or of a filter."""
    inner: Callable[["Node"], Iterator[tuple["Node", bool]]]
    """The parts of an expression that are worth breaking, and whether each is an argument or an item."""


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode() if node else ""


class Breaker:
    def __init__(self, spelling: Spelling) -> None:
        self._spelling, self._mutants = spelling, list[Mutant]()
        self._is_built = self._is_opaque = False

    def value(self, node: "Node", *, is_returned: bool = False, is_call: bool = False) -> None:
        """What the statement assigns or returns."""
        spelling = self._spelling
        for kind in self._kinds(node):
            self._wrong(node, kind, "value")
            blank = spelling.blank.get(kind, ()) if is_call or not is_returned else ()
            if is_call and kind == "number":
                # The far values would still make the call.
                blank = ("1",)
            for template in (*spelling.far.get(kind, ()), *blank):
                self._add(node, self._filled(template, node), "far", kind)
            if kind == "number" and text_of(node).lstrip("0").isdigit():
                self._add(node, "0", "zero", kind)
        self.inside(node)
        computes = any(each.operator == "arithmetic" for each in self._mutants)
        self._is_built = bool(spelling.opaque) and (spelling.is_composite(node) or computes)

    def condition(self, node: "Node", *, may_be_true: bool = True) -> None:
        """That of a loop must not be made true for ever."""
        self._add(node, self._filled(self._spelling.negation, node), "negation")
        for constant in self._spelling.booleans[not may_be_true :]:
            self._add(node, constant, "constant")
        self.inside(node)

    def remove(self, node: "Node", replacement: str, *, is_statement: bool = False) -> None:
        self._mutants.append(Mutant(node.start_byte, node.end_byte, replacement, "removal", None, is_statement))

    def inside(self, top: "Node") -> None:
        """The signs, conditions, literals and arguments of an expression."""
        left, most = [(top, False)], len(self._mutants) + _MOST_INNER
        while left and len(self._mutants) < most:
            node, is_item = left.pop(0)
            self._is_opaque = self._is_opaque or node.type in self._spelling.opaque
            if is_item or (node != top and self._spelling.literals.get(node.type) in ("number", "bool")):
                for kind in self._kinds(node):
                    if kind not in ("other", "none", "empty"):
                        self._wrong(node, kind, "part")
            if sign := self._spelling.operator_of(node):
                self._swap(node, sign)
            if condition := self._spelling.condition_of(node):
                self._add(condition, self._filled(self._spelling.negation, condition), "logic")
            left += self._spelling.inner(node)

    def breakable(
        self, lines: tuple[int, ...], function: str | None, names: tuple[str, ...] = (), *, is_minor: bool = False
    ) -> Iterator[Breakable]:
        """Nothing, if no mutant was made."""
        ranked = sorted(self._mutants, key=lambda each: _RANK[each.operator])
        distinct: dict[tuple[int, int, str, Kind | None], Mutant] = {}
        for each in ranked:
            distinct.setdefault((each.start, each.end, each.replacement, each.kind), each)
        if distinct:
            is_made_of_parts = self._is_built and not self._is_opaque
            yield Breakable(lines, function, tuple(distinct.values()), names, is_minor, is_made_of_parts)

    def _kinds(self, node: "Node") -> list[Kind]:
        if (kind := self._spelling.literals.get(node.type)) is None:
            return list(self._spelling.wrong)
        alike: tuple[Kind, ...] = ("bytes",) if kind == "text" else () if kind in ("number", "bool") else ("empty",)
        return [each for each in (kind, *alike) if each in self._spelling.wrong]

    def _wrong(self, node: "Node", kind: Kind, operator: Operator) -> None:
        text, booleans = text_of(node), self._spelling.booleans
        if text in booleans:
            replacement = booleans[text == booleans[0]]
        elif text.isascii() and text.isdigit() and len(text) < 16:
            replacement = str(int(text) + 1)
        else:
            replacement = self._filled(self._spelling.wrong[kind], node)
            if node.parent and self._spelling.literals.get(node.type) == "number" and self._is_operand(node.parent):
                replacement = f"({replacement})"
        self._add(node, replacement, operator, kind)

    def _is_operand(self, parent: "Node") -> bool:
        return bool(self._spelling.operator_of(parent)) or "unary" in parent.type or "operator" in parent.type

    def _swap(self, node: "Node", sign: "Node") -> None:
        word = " ".join(text_of(sign).split())
        if (swap := self._spelling.swaps.get(word) or _SWAPS.get(word)) is None:
            return
        operator, other = swap
        text = node.text or b""
        before, after = text[: sign.start_byte - node.start_byte], text[sign.end_byte - node.start_byte :]
        if operator == "arithmetic" and after.strip() == b"1" and other in "*/":
            return
        replacement = f"{before.decode()}{other}{after.decode()}"
        if operator == "logic" and node.parent and self._spelling.operator_of(node.parent):
            replacement = f"({replacement})"
        # The same sign joins texts and lists, for which its opposite is only an error.
        kinds: tuple[Kind | None, ...] = ("number", "other") if operator == "arithmetic" else (None,)
        for kind in kinds:
            self._add(node, replacement, operator, kind)

    def _filled(self, template: str, node: "Node") -> str:
        text = text_of(node)
        if text.isascii() and text.isdigit() and (found := _LINEAR.fullmatch(template)):
            return str(int(text) * int(found[1]) + int(found[2]))
        return template.replace("@", text if node.type in self._spelling.atoms else f"({text})")

    def _add(self, node: "Node", replacement: str, operator: Operator, kind: Kind | None = None) -> None:
        if replacement != text_of(node):
            self._mutants.append(Mutant(node.start_byte, node.end_byte, replacement, operator, kind))


def own_lines(node: "Node", blocks: frozenset[str]) -> tuple[int, ...]:
    """Without the lines that lie wholly inside a node of these types."""
    lines, left = set(range(node.start_point[0] + 1, node.end_point[0] + 2)), list(node.children)
    while left:
        each = left.pop()
        if each.type in blocks:
            lines -= set(range(each.start_point[0] + 2, each.end_point[0] + 1))
        elif each.end_point[0] > each.start_point[0] + 1:
            left += each.children
    return tuple(sorted(lines))
