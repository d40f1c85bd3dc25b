"""Reading each kind of decision into one shape, whatever its language."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import Factory, define
from tree_sitter import Node

from ._model import Fact, Form, Point, Probe
from ._source import Source, children, statements, unwrapped
from ._syntax import ARMS, BLOCKS, EAGER, EFFECTS, ENDINGS, Syntax

_MOST_WITNESSES, _MOST_CLIMBED = 12, 40
_WAIVED = re.compile(rb"(?i)#\s*pragma[:\s]?\s*no\s*branch|\bif (?:True|False|[01]|(?:\w+\.)?TYPE_CHECKING):")
_ARITHMETIC = frozenset(("+", "-", "*", "/", "//", "%", "**"))
_NOT_NUMBERS = re.compile(r"""["'`]|(?:^|[-+*=] ?)[\[{]|^\S+ ?[-+]= ?1;?$""")


class Side(NamedTuple):
    """Bytes that a decision guards."""

    start: int
    end: int
    held: bool
    """They run when its condition holds, or else when it fails."""


@define
class Decision:
    form: Form
    node: Node
    facts: list[Fact]
    probe: Probe
    then: Sequence[Node] = ()
    otherwise: Sequence[Node] = ()
    """Statements, whose effects are still to be read."""
    sides: list[Side] = Factory(list)


def inner(node: Node) -> Node:
    """A statement's expression."""
    return found[0] if node.type == "expression_statement" and len(found := children(node)) == 1 else node


def following(node: Node) -> Node | None:
    found = node.next_named_sibling
    while found and found.is_extra:
        found = found.next_named_sibling
    return found


def statement_of(node: Node) -> tuple[Node, bool, bool]:
    """The largest piece of one statement around a node, whether it is all of it, and if it always evaluates it."""
    eager = True
    for _ in range(_MOST_CLIMBED):
        parent = node.parent
        if parent is None or parent.type in BLOCKS or parent.type in ARMS:
            return node, EFFECTS.get(inner(node).type) in ("returns", "raises", "assignment", "call"), eager
        simple = parent.type == "expression_statement" or EFFECTS.get(parent.type, "through") != "through"
        if not simple and parent.type.endswith(("_statement", "_definition", "_declaration", "_body", "elif_clause")):
            return node, node.type == "expression_statement" or node.type in ENDINGS, eager
        node, eager = parent, eager and (simple or parent.type in EAGER)
    return node, False, False


def _ends(body: Sequence[Node]) -> bool:
    return bool(body) and inner(body[-1]).type in ENDINGS


def _sides(then: Sequence[Node], otherwise: Sequence[Node] = ()) -> list[Side]:
    bodies = (then, True), (otherwise, False)
    return [Side(body[0].start_byte, body[-1].end_byte, held) for body, held in bodies if body]


class Reader:
    def __init__(self, source: Source, syntax: Syntax) -> None:
        self._source, self._syntax = source, syntax

    def _first(self, block: Node | None) -> Point | None:
        if block and block.type == "else_clause":
            block = next(iter(children(block)), None)
        return self._opening(statements([block]) if block else [], block)

    def _opening(self, body: Sequence[Node], block: Node | None) -> Point | None:
        """The count on a declaration's line is that of the code inside it."""
        first = next((each for each in body if self._syntax.parts.get(each.type) not in ("function", "holder")), None)
        return self._source.point(first, block=block) if first else None

    def _head(self, node: Node, last: Node) -> Probe:
        first_row, last_row = node.start_point[0], last.end_point[0]
        probe = Probe(self._source.point(node, last_row=last_row), head=(first_row + 1, last_row + 1))
        if self._syntax.counting == "arcs":
            end = self._source.text.find(b"\n", last.end_byte, last.end_byte + 500)
            probe.waived = bool(_WAIVED.search(self._source.text, node.start_byte, max(end, last.end_byte)))
        return probe

    def _guards(self, probe: Probe, body: Sequence[Node]) -> None:
        if body and body[0].start_point[0] >= probe.head[1]:
            probe.body = body[0].start_point[0] + 1, body[-1].end_point[0] + 1

    def branch(self, node: Node) -> Iterator[Decision]:
        written, block = node.child_by_field_name("condition"), node.child_by_field_name("consequence")
        if not written or not block:
            return
        then, probe = statements([block]), self._head(node, written)
        probe.then = self._first(block)
        self._guards(probe, then)
        whole = (node.parent or node) if node.type == "elif_clause" else node
        other, witnesses = _alternative(node), list[Point | None]()
        otherwise = statements([other]) if other else []
        link = otherwise[0] if len(otherwise) == 1 else None
        witnesses.append(first := self._first(other) if other else None)
        while link and self._syntax.parts.get(link.type) == "branch" and len(witnesses) < _MOST_WITNESSES:
            rest = _alternative(link)
            witnesses += self._first(link.child_by_field_name("consequence")), self._first(rest)
            link = next(iter(statements([rest])), None) if rest else None
        if not other:
            outer = whole.parent if whole.parent and whole.parent.type == "expression_statement" else whole
            after = following(outer) if outer.parent and outer.parent.type in BLOCKS else None
            # A label is reached by other ways, and a declaration may be hoisted.
            if after and (
                after.type in self._syntax.parts or after.type in EFFECTS or after.type == "expression_statement"
            ):
                first = (
                    None if self._syntax.parts.get(after.type) in ("function", "holder") else self._source.point(after)
                )
                witnesses.append(first if _ends(then) and whole == node else None)
        probe.otherwise, probe.exits = tuple(filter(None, witnesses)), (first,) if first else ()
        sides = _sides(then) + ([Side(other.start_byte, whole.end_byte, False)] if other else [])
        condition = self._source.fact("when", "predicate", self._source.span(unwrapped(written)))
        yield Decision("if", node, [condition], probe, then, otherwise, sides)

    def ternary(self, node: Node) -> Iterator[Decision]:
        source = self._source
        parts = [node.child_by_field_name(name) for name in ("consequence", "condition", "alternative")]
        # Python's grammar names none of the three.
        then, written, otherwise = parts if parts[1] else [*children(node), None, None, None][:3]
        if not then or not written or not otherwise:
            return
        around, is_statement, eager = statement_of(node)
        hidden = source.holds_secret(*around.byte_range)
        lead = source.code(max(around.start_byte, node.start_byte - 80), node.start_byte)
        facts = [source.fact("when", "predicate", source.span(unwrapped(written)), hidden=hidden)]
        kind = "assigned_value" if re.search(r"[^=!<>]= ?\(? ?$", lead) else "value"
        facts.append(source.fact("then", kind, source.span(then), lead=lead, hidden=hidden))
        facts.append(source.fact("otherwise", kind, source.span(otherwise), lead=lead, hidden=hidden))
        probe = self._head(node, written)
        probe.at, probe.certain = source.point(around) if is_statement else None, eager
        if self._syntax.counting == "operands":
            one, two = source.span(then), source.span(otherwise)
            probe.then = Point(one.line, one.column, 0, False)
            probe.otherwise = probe.exits = (Point(two.line, two.column, 0, False),)
        yield Decision("ternary", node, facts, probe, sides=_sides([then], [otherwise]))

    def assertion(self, node: Node) -> Iterator[Decision]:
        source, around, is_statement, eager = self._source, node, True, True
        if node.type == "assert_statement":
            parts = [unwrapped(part) for part in children(node)]
            spans = [source.span(part) for part in parts]
        else:
            around, is_statement, eager = statement_of(node)
            is_statement |= inner(around) == node
            groups: list[list[Node]] = [[]]
            for token in children(node)[-1].children[1:-1]:
                if token.type == ",":
                    groups.append([])
                elif not token.is_extra:
                    groups[-1].append(token)
            spans = [source.span(group[0], group[-1]) for group in groups if group]
            if source.code(*children(node)[0].byte_range).endswith(("_eq", "_ne")):
                spans = [source.span(node)]
        hidden = source.holds_secret(*around.byte_range)
        facts = [source.fact("when", "predicate", span, hidden=hidden) for span in spans[:1]]
        facts += [source.fact("otherwise", "failure", span, hidden=hidden) for span in spans[1:2]]
        if facts:
            yield Decision("assert", node, facts, Probe(source.point(around) if is_statement else None, eager))

    def catch(self, node: Node) -> Iterator[Decision]:
        *caught, block = children(node) or [node]
        if block.type in BLOCKS:
            span = self._source.span(caught[0], caught[-1]) if caught else self._source.span(node.children[0])
            body, fact = statements([block]), self._source.fact("when", "catch", span)
            yield Decision("catch", node, [fact], Probe(self._first(block)), body, sides=_sides(body))

    def switch(self, node: Node) -> Iterator[Decision]:
        source, syntax = self._source, self._syntax
        subjects = [each for name in ("subject", "value", "condition") for each in node.children_by_field_name(name)]
        subject = (
            [source.fact("subject", "decision", source.span(unwrapped(subjects[0]), unwrapped(subjects[-1])))]
            if subjects
            else []
        )
        lead = f"{subject[0].label} == " if subject else ""
        arms: list[Decision] = []
        labels: list[Fact] = []
        is_default, falls = False, False
        nodes = [arm for arm in children(node.child_by_field_name("body") or node) if arm.type in ARMS]
        for arm in nodes:
            patterns, guard, rest = _arm_parts(arm)
            span = source.span(patterns[0], patterns[-1]) if patterns else source.span(arm.children[0])
            labels.append(label := source.fact("when", "predicate", span, lead=lead))
            is_default |= not guard and (not patterns or (label.label == "_" and not syntax.falls_through))
            stacks = syntax.falls_through and arm.type != "switch_rule"
            if stacks and not rest and arm != nodes[-1]:
                continue
            guards = [source.fact("guard", "predicate", source.span(unwrapped(guard)))] if guard else []
            body, python = statements(rest), syntax.counting == "arcs"
            probe = (
                self._head(arm, guard or (patterns or [arm.children[0]])[-1])
                if python
                else Probe(source.point(node, last_row=node.start_point[0]))
            )
            probe.then = self._opening(body, rest[0] if rest and rest[0].type in BLOCKS else None)
            probe.entered = not falls
            self._guards(probe, body)
            falls = not _ends(body) if stacks else bool(body) and body[-1].type == "fallthrough_statement"
            form: Form = "default" if is_default else "arm"
            arms.append(Decision(form, arm, [*subject, *labels[:20], *guards], probe, body, sides=_sides(body)))
            labels, is_default = [], False
        complete = len(arms) <= _MOST_WITNESSES and any(each.form == "default" for each in arms)
        for index, each in enumerate(arms):
            # Python tries its patterns in turn, so an earlier arm's running says nothing of this one.
            nearby = arms[index + 1 : index + _MOST_WITNESSES] if syntax.counting == "arcs" else arms[:_MOST_WITNESSES]
            others = [other.probe for other in nearby if other is not each]
            each.probe.otherwise = tuple(other.then for other in others if other.then and other.entered)
            if complete and all(other.then for other in others):
                each.probe.exits = tuple(other.then for other in others if other.then)
            if each.form == "default":
                each.probe = Probe(each.probe.then)
        yield from arms

    def assignment(self, node: Node) -> Iterator[Decision]:
        if node.type == "let_declaration" and (block := node.child_by_field_name("alternative")):
            # Rust's `let ... else`.
            pattern, value = node.child_by_field_name("pattern"), node.child_by_field_name("value")
            if pattern and value:
                probe, body = Probe(self._source.point(node, last_row=value.end_point[0])), statements([block])
                probe.otherwise = probe.exits = (first,) if (first := self._first(block)) else ()
                probe.then = self._source.point(after) if (after := following(node)) else None
                fact = self._source.fact("when", "predicate", self._source.span(node.children[0], value))
                yield Decision("if", node, [fact], probe, (), body, _sides((), body))
        elif self.calculates(node):
            yield from self.unguarded("calculation", node)

    def calculates(self, node: Node) -> bool:
        value = node.child_by_field_name("right") or node.child_by_field_name("value")
        if value and value.type == "expression_list" and value.named_child_count == 1:
            value = value.named_children[0]
        if value is None:
            return False
        own, operator = node.child_by_field_name("operator"), unwrapped(value).child_by_field_name("operator")
        binary = operator and operator.type in _ARITHMETIC and unwrapped(value).type.startswith("binary")
        if not binary and not (own and own.type[:-1] in _ARITHMETIC):
            return False
        # Joined text and lists, and counters, are no calculations. A quoted key is no text.
        return not _NOT_NUMBERS.search(re.sub(r"""\[["']\w+["']\]""", "", self._source.code(*node.byte_range)))

    def unguarded(self, form: Form, node: Node) -> Iterator[Decision]:
        around, is_statement, eager = statement_of(node)
        if is_statement or (form == "calculation" and around.parent and around.parent.type.endswith("_declaration")):
            fact = self._source.fact("then", form, self._source.span(around))
            yield Decision(form, around, [fact], Probe(self._source.point(around) if is_statement else None, eager))


def _alternative(node: Node) -> Node | None:
    return following(node) if node.type == "elif_clause" else node.child_by_field_name("alternative")


def _arm_parts(arm: Node) -> tuple[list[Node], Node | None, list[Node]]:
    """What it matches, its guard, and its body."""
    parts = children(arm)
    if arm.type == "case_clause":
        guard = arm.child_by_field_name("guard")
        patterns = [each for each in arm.children if each.type in ("case_pattern", ",")]
        while len(patterns) == 1 and len(held := children(patterns[0])) == 1:
            grouped = patterns[0].type == "tuple_pattern" and all(each.type != "," for each in patterns[0].children)
            if not grouped and (patterns[0].type, held[0].type) != ("case_pattern", "tuple_pattern"):
                break
            patterns = held
        return patterns, next(iter(children(guard)), None) if guard else None, parts[-1:]
    if arm.type == "match_arm":
        guard = parts[0].child_by_field_name("condition")
        return parts[0].children[:1], guard, parts[-1:]
    if parts and parts[0].type == "switch_label":
        labels = [each for each in parts if each.type == "switch_label"]
        return [value for label in labels for value in children(label)], None, parts[len(labels) :]
    named = [each for name in ("value", "type", "communication") for each in arm.children_by_field_name(name)]
    return named, None, [each for each in parts if each not in named]
