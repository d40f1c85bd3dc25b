"""Reading each kind of decision into one shape, whatever its language."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import Factory, define
from tree_sitter import Node

from covledger_rules_api.syntax import Syntax, children, following

from .._model import Fact, Form, Point, Probe
from .source import Source

_MOST_WITNESSES, _MOST_CLIMBED = 12, 40
_COMPOUND = "_statement", "_definition", "_declaration", "_body"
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


def _statement_of(node: Node, syntax: Syntax) -> tuple[Node, bool, bool]:
    """The largest piece of one statement around a node, whether it is all of it, and if it always evaluates it."""
    eager, effects = True, syntax.effects
    for _ in range(_MOST_CLIMBED):
        parent = node.parent
        if parent is None or parent.type in syntax.blocks or parent.type in syntax.arms:
            return node, effects.get(inner(node).type) in ("returns", "raises", "assignment", "call"), eager
        simple = parent.type == "expression_statement" or effects.get(parent.type, "through") != "through"
        if not simple and (parent.type.endswith(_COMPOUND) or parent.type == syntax.chained):
            return node, node.type == "expression_statement" or node.type in syntax.endings, eager
        node, eager = parent, eager and (simple or parent.type in syntax.eager)
    return node, False, False


def _sides(then: Sequence[Node], otherwise: Sequence[Node] = ()) -> list[Side]:
    bodies = (then, True), (otherwise, False)
    return [Side(body[0].start_byte, body[-1].end_byte, held) for body, held in bodies if body]


class Reader:
    def __init__(self, source: Source, syntax: Syntax) -> None:
        self._source, self._syntax = source, syntax
        self._statements, self._unwrapped = syntax.statements, syntax.unwrapped

    def _ends(self, body: Sequence[Node]) -> bool:
        return bool(body) and inner(body[-1]).type in self._syntax.endings

    def _is_statement(self, node: Node) -> bool:
        return (
            node.type in self._syntax.parts or node.type in self._syntax.effects or node.type == "expression_statement"
        )

    def _alternative(self, node: Node) -> Node | None:
        return following(node) if node.type == self._syntax.chained else node.child_by_field_name("alternative")

    def _first(self, block: Node | None) -> Point | None:
        if block and block.type == "else_clause":
            block = next(iter(children(block)), None)
        return self._opening(self._statements([block]) if block else [], block)

    def _opening(self, body: Sequence[Node], block: Node | None) -> Point | None:
        """The count on a declaration's line is that of the code inside it."""
        first = next((each for each in body if self._syntax.parts.get(each.type) not in ("function", "holder")), None)
        return self._source.point(first, block=block) if first else None

    def _head(self, node: Node, last: Node) -> Probe:
        first_row, last_row = node.start_point[0], last.end_point[0]
        probe = Probe(self._source.point(node, last_row=last_row), head=(first_row + 1, last_row + 1))
        if waiver := self._syntax.waiver:
            end = self._source.text.find(b"\n", last.end_byte, last.end_byte + 500)
            probe.waived = bool(re.compile(waiver).search(self._source.text, node.start_byte, max(end, last.end_byte)))
        return probe

    def _guards(self, probe: Probe, body: Sequence[Node]) -> None:
        if body and body[0].start_point[0] >= probe.head[1]:
            probe.body = body[0].start_point[0] + 1, body[-1].end_point[0] + 1

    def branch(self, node: Node) -> Iterator[Decision]:
        written, block = node.child_by_field_name("condition"), node.child_by_field_name("consequence")
        if not written or not block or re.fullmatch(self._syntax.inert, self._unwrapped(written).text or b""):
            return
        then, probe = self._statements([block]), self._head(node, written)
        probe.then = self._first(block)
        self._guards(probe, then)
        whole = (node.parent or node) if node.type == self._syntax.chained else node
        other, witnesses = self._alternative(node), list[Point | None]()
        otherwise = self._statements([other]) if other else []
        link = otherwise[0] if len(otherwise) == 1 else None
        witnesses.append(first := self._first(other) if other else None)
        while link and self._syntax.parts.get(link.type) == "branch" and len(witnesses) < _MOST_WITNESSES:
            rest = self._alternative(link)
            witnesses += self._first(link.child_by_field_name("consequence")), self._first(rest)
            link = next(iter(self._statements([rest])), None) if rest else None
        if not other:
            outer = whole.parent if whole.parent and whole.parent.type == "expression_statement" else whole
            after = following(outer) if outer.parent and outer.parent.type in self._syntax.blocks else None
            # A label is reached by other ways, and a declaration may be hoisted.
            if after and self._is_statement(after):
                is_declaration = self._syntax.parts.get(after.type) in ("function", "holder")
                first = None if is_declaration else self._source.point(after)
                witnesses.append(first if self._ends(then) and whole == node else None)
        probe.otherwise, probe.exits = tuple(filter(None, witnesses)), (first,) if first else ()
        sides = _sides(then) + ([Side(other.start_byte, whole.end_byte, False)] if other else [])
        condition = self._source.fact("when", "predicate", self._source.span(self._unwrapped(written)))
        yield Decision("if", node, [condition], probe, then, otherwise, sides)

    def ternary(self, node: Node) -> Iterator[Decision]:
        source = self._source
        parts = [node.child_by_field_name(name) for name in ("consequence", "condition", "alternative")]
        # A grammar that names none of the three has them in this order.
        then, written, otherwise = parts if parts[1] else [*children(node), None, None, None][:3]
        if not then or not written or not otherwise:
            return
        around, is_statement, eager = _statement_of(node, self._syntax)
        whole = source.code(*around.byte_range)
        lead = source.code(max(around.start_byte, node.start_byte - 80), node.start_byte)
        facts = [source.fact("when", "predicate", source.span(self._unwrapped(written)), around=whole)]
        kind = "assigned_value" if re.search(r"[^=!<>]= ?\(? ?$", lead) else "value"
        facts.append(source.fact("then", kind, source.span(then), around=whole))
        facts.append(source.fact("otherwise", kind, source.span(otherwise), around=whole))
        probe = self._head(node, written)
        probe.at, probe.certain = source.point(around) if is_statement else None, eager
        if self._syntax.counting == "operands":
            one, two = source.span(then), source.span(otherwise)
            probe.then = Point(one.line, one.column, 0, False)
            probe.otherwise = probe.exits = (Point(two.line, two.column, 0, False),)
        yield Decision("ternary", node, facts, probe, sides=_sides([then], [otherwise]))

    def assertion(self, node: Node) -> Iterator[Decision]:
        source, around, is_statement, eager = self._source, node, True, True
        if node.type in self._syntax.parts:
            parts = [self._unwrapped(part) for part in children(node)]
            spans = [source.span(part) for part in parts]
        else:
            around, is_statement, eager = _statement_of(node, self._syntax)
            is_statement |= inner(around) == node
            groups: list[list[Node]] = [[]]
            for token in children(node)[-1].children[1:-1]:
                if token.type == ",":
                    groups.append([])
                elif not token.is_extra:
                    groups[-1].append(token)
            spans = [source.span(group[0], group[-1]) for group in groups if group]
            if source.code(*children(node)[0].byte_range).endswith(self._syntax.comparisons):
                spans = [source.span(node)]
        whole = source.code(*around.byte_range)
        facts = [source.fact("when", "predicate", span, around=whole) for span in spans[:1]]
        facts += [source.fact("otherwise", "failure", span, around=whole) for span in spans[1:2]]
        if facts:
            yield Decision("assert", node, facts, Probe(source.point(around) if is_statement else None, eager))

    def catch(self, node: Node) -> Iterator[Decision]:
        *caught, block = children(node) or [node]
        if block.type in self._syntax.blocks:
            span = self._source.span(caught[0], caught[-1]) if caught else self._source.span(node.children[0])
            body, fact = self._statements([block]), self._source.fact("when", "catch", span)
            yield Decision("catch", node, [fact], Probe(self._first(block)), body, sides=_sides(body))

    def switch(self, node: Node) -> Iterator[Decision]:
        source, syntax = self._source, self._syntax
        subjects = [each for name in ("subject", "value", "condition") for each in node.children_by_field_name(name)]
        subject = []
        if subjects:
            span = source.span(self._unwrapped(subjects[0]), self._unwrapped(subjects[-1]))
            subject.append(source.fact("subject", "decision", span))
        lead = f"{subject[0].label} == " if subject else ""
        arms: list[Decision] = []
        labels: list[Fact] = []
        is_default, falls = False, False
        nodes = [arm for arm in children(node.child_by_field_name("body") or node) if arm.type in syntax.arms]
        for arm in nodes:
            patterns, guard, rest, is_closed = syntax.arm(arm)
            span = source.span(patterns[0], patterns[-1]) if patterns else source.span(arm.children[0])
            labels.append(
                label := source.fact(
                    "when", "predicate", span, around=lead + source.code(span.start_byte, span.end_byte)
                )
            )
            is_default |= not guard and (not patterns or (label.label == "_" and not syntax.falls_through))
            stacks = syntax.falls_through and not is_closed
            if stacks and not rest and arm != nodes[-1]:
                continue
            guards = [source.fact("guard", "predicate", source.span(self._unwrapped(guard)))] if guard else []
            body = self._statements(rest)
            if syntax.counting == "arcs":
                probe = self._head(arm, guard or (patterns or [arm.children[0]])[-1])
            else:
                probe = Probe(source.point(node, last_row=node.start_point[0]))
            probe.then = self._opening(body, rest[0] if rest and rest[0].type in self._syntax.blocks else None)
            probe.entered = not falls
            self._guards(probe, body)
            falls = not self._ends(body) if stacks else bool(body) and body[-1].type == syntax.fall_through
            form: Form = "default" if is_default else "arm"
            arms.append(Decision(form, arm, [*subject, *labels[:20], *guards], probe, body, sides=_sides(body)))
            labels, is_default = [], False
        complete = len(arms) <= _MOST_WITNESSES and any(each.form == "default" for each in arms)
        for index, each in enumerate(arms):
            # Arcs show patterns tried in turn, so an earlier arm's running says nothing of this one.
            nearby = arms[index + 1 : index + _MOST_WITNESSES] if syntax.counting == "arcs" else arms[:_MOST_WITNESSES]
            others = [other.probe for other in nearby if other is not each]
            each.probe.otherwise = tuple(other.then for other in others if other.then and other.entered)
            if complete and all(other.then for other in others):
                each.probe.exits = tuple(other.then for other in others if other.then)
            if each.form == "default":
                each.probe = Probe(each.probe.then)
        yield from arms

    def assignment(self, node: Node) -> Iterator[Decision]:
        if block := node.child_by_field_name("alternative"):
            # As in `let ... else`.
            pattern, value = node.child_by_field_name("pattern"), node.child_by_field_name("value")
            if pattern and value:
                probe, body = Probe(self._source.point(node, last_row=value.end_point[0])), self._statements([block])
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
        own, operator = node.child_by_field_name("operator"), self._unwrapped(value).child_by_field_name("operator")
        binary = operator and operator.type in _ARITHMETIC and self._unwrapped(value).type.startswith("binary")
        if not binary and not (own and own.type[:-1] in _ARITHMETIC):
            return False
        # Joined text and lists, and counters, are no calculations. A quoted key is no text.
        return not _NOT_NUMBERS.search(re.sub(r"""\[["']\w+["']\]""", "", self._source.code(*node.byte_range)))

    def unguarded(self, form: Form, node: Node) -> Iterator[Decision]:
        around, is_statement, eager = _statement_of(node, self._syntax)
        if is_statement or (form == "calculation" and around.parent and around.parent.type.endswith("_declaration")):
            fact = self._source.fact("then", form, self._source.span(around))
            yield Decision(form, around, [fact], Probe(self._source.point(around) if is_statement else None, eager))
