"""A language's node types, by the part that they play. A type that its grammar lacks is ignored."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

from attrs import field, frozen
from tree_sitter import Node


def table(**parts: str) -> dict[str, str]:
    """From each part's node types, between spaces."""
    return {node: part for part, nodes in parts.items() for node in nodes.split()}


def children(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def following(node: Node) -> Node | None:
    found = node.next_named_sibling
    while found and found.is_extra:
        found = found.next_named_sibling
    return found


class Arm(NamedTuple):
    patterns: list[Node]
    """Empty for the default."""
    guard: Node | None
    body: list[Node]
    is_closed: bool = False
    """It never falls through, though other arms of its language do."""


def arm_by_fields(arm: Node) -> Arm:
    named = [each for name in ("value", "type", "communication") for each in arm.children_by_field_name(name)]
    return Arm(named, None, [each for each in children(arm) if each not in named])


def name_by_fields(node: Node) -> Node | None:
    """Its own, or that of what it is assigned to."""
    if name := node.child_by_field_name("name"):
        return name
    parent = node.parent
    if parent and node in (parent.child_by_field_name("value"), parent.child_by_field_name("right")):
        return next(filter(None, map(parent.child_by_field_name, ("name", "key", "left", "property"))), None)
    return None


def _words(given: str | frozenset[str]) -> frozenset[str]:
    return frozenset(given.split()) if isinstance(given, str) else given


@frozen(kw_only=True, eq=False)
class Syntax:
    parts: Mapping[str, str]
    """What is looked for in the whole tree: the decisions `branch`, `ternary`, `assertion`, `switch`, `catch` and
    `assignment`; the scopes `function`, `holder` and `attribute`; `comment`; and `fork`, any other source of branches.
    """
    effects: Mapping[str, str]
    """Statements: `returns`, `raises`, `jump`, `assignment`, `call`, `nothing`, or `through` if its body counts."""
    blocks: frozenset[str] = field(converter=_words)
    arms: frozenset[str] = field(converter=_words)
    wrappers: frozenset[str] = field(converter=_words)
    """Brackets around a condition."""
    endings: frozenset[str] = field(converter=_words)
    """Nothing after one of these runs."""
    eager: frozenset[str] = field(converter=_words)
    """A part of a statement that is inside these alone is evaluated whenever the statement is."""
    chained: str = ""
    """The `branch` whose alternative is its next sibling."""
    fall_through: str = ""
    """The statement that goes on to the next arm."""
    falls_through: bool = False

    arm: Callable[[Node], Arm] = arm_by_fields
    name: Callable[[Node], Node | None] = name_by_fields
    """Of a `function` or a `holder`."""
    attributed: Callable[[Node], Node | None] = following
    """The item that an `attribute` applies to."""
    assertion: str = ""
    """A query for assertions that are calls or macros."""
    comparisons: tuple[str, ...] = ()
    """How the names end of those that compare two arguments."""
    aborts: bytes = b"(?!)"
    """Matches at the start of a call that raises."""
    tests: bytes = b"(?!)"
    """Matches at the start of a scope or an attribute that is test code."""
    inert: bytes = b"(?!)"
    """Matches a whole condition that is for a tool, and decides nothing while the program runs."""
    family: str = ""
    """Languages whose functions may call one another share it."""
    has_implicit_this: bool = False

    counting: Literal["operands", "arcs", "istanbul"] = "operands"
    """What its reports count: two for each of the `operands`, a line's `arcs`, or `istanbul`'s arms."""
    counts_blocks: bool = False
    """Their regions do not overlap, and a line's count is that of whatever region touches it."""
    waiver: bytes | None = None
    """Matches in a decision's head if reports call all its branches taken."""

    def unwrapped(self, node: Node) -> Node:
        while node.type in self.wrappers and (inner := children(node)):
            node = inner[-1]
        return node

    def statements(self, nodes: Iterable[Node]) -> list[Node]:
        """With plain blocks opened."""
        found, pending = [], list(nodes)[::-1]
        while pending:
            if (node := pending.pop()).type in self.blocks:
                pending += children(node)[::-1]
            else:
                found.append(node)
        return found
