"""From one syntax tree to its rules, in one query and one sweep."""

import bisect
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from attrs import frozen
from tree_sitter import Language, Node, Query, QueryCursor, Tree

from covledger_rules_api.syntax import Syntax

from .._model import Fact, FileRules, Role, Rule
from .decisions import Decision, Reader, Side, inner
from .source import MARKER, Source, shorten
from .traits import conditions_of, digest, traits_of

MOST_RULES, _MOST_EFFECTS = 5000, 8
# Queries slow down with depth. The graph reports a file as not read whole before it gets this deep.
_DEEPEST = 1000
_DECISIONS = ("branch", "ternary", "assertion", "switch", "catch", "assignment")
_GENERATED = re.compile(
    rb"(?m)^[#/* ]{1,6}(?:Code generated .* DO NOT EDIT|@generated\b)|\A[#/* ]{1,6}Generated (?:by|from) "
)
_TRANSACTION = re.compile(rb"\.([cC]ommit|[rR]ollback|[sS]avepoint|[bB]egin_?[tT](?:ransaction|x))\(")
_QUERIES: dict[tuple[str, Syntax], Query] = {}


@frozen
class _Scope:
    start: int
    end: int
    owner: str = ""
    holder: str = ""
    receiver: str = ""
    is_test: bool = False


def _query(name: str, syntax: Syntax, language: Language) -> Query:
    if (name, syntax) not in _QUERIES:
        patterns = [f"({node}) @{part}" for node, part in syntax.parts.items() if language.id_for_node_kind(node, True)]
        operators = [each for each in ("&&", "||", "??") if language.id_for_node_kind(each, False)]
        patterns += [f'"{each}" @operator' for each in operators]
        _QUERIES[name, syntax] = Query(language, "\n".join([*patterns, syntax.assertion]))
    return _QUERIES[name, syntax]


def extract(
    syntaxes: Mapping[str, Syntax], redact: Callable[[str], str], language: str, text: bytes, tree: Tree
) -> FileRules:
    if language not in syntaxes or _GENERATED.search(text, 0, 2000):
        return FileRules([], "")
    cursor = QueryCursor(_query(language, syntaxes[language], tree.language))
    cursor.set_max_start_depth(_DEEPEST)
    found = defaultdict(list, cursor.captures(tree.root_node))
    return _Sweep(syntaxes[language], text, tree, found, redact).run()


class _Sweep:
    def __init__(
        self, syntax: Syntax, text: bytes, tree: Tree, found: dict[str, list[Node]], redact: Callable[[str], str]
    ) -> None:
        self._syntax, self._found, self._root = syntax, found, tree.root_node
        self._source = Source(text, found["comment"], redact, script=syntax.counting == "istanbul")
        self._reader = Reader(self._source, syntax)
        self._claimed: set[int] = set()
        """Where the statements that are some rule's effects start."""
        self._operators = sorted(each.start_byte for each in found["operator"])
        self._operator_lines = Counter(each.start_point[0] + 1 for each in found["operator"])
        forks = ("branch", "ternary", "assertion", "switch", "catch", "fork", "function")
        self._fork_lines = Counter(each.start_point[0] + 1 for part in forks for each in found[part])
        self._peers = defaultdict[tuple[str, int], list[int]](list)
        for form, part in (("if", "branch"), ("ternary", "ternary")):
            for node in sorted(found[part], key=lambda each: each.start_byte):
                self._peers[form, node.start_point[0] + 1].append(node.start_byte)

    def run(self) -> FileRules:
        decisions = sorted(self._decisions(), key=lambda each: (each.node.start_byte, -each.node.end_byte))
        marked = [(each, part) for part in ("function", "holder", "attribute") for each in self._found[part]]
        marked.sort(key=lambda each: (each[0].start_byte, -each[0].end_byte), reverse=True)
        scopes, rules = [_Scope(0, len(self._source.text) + 1)], list[Rule]()
        guards: list[tuple[Side, int]] = []  # Each with its rule's index.
        contexts, seen = list[str](), Counter[tuple[str, str]]()
        for decision in decisions:
            start = decision.node.start_byte
            while marked and marked[-1][0].start_byte < start:
                node, part = marked.pop()
                _close(scopes, node.start_byte)
                if scope := self._scope(node, part, scopes[-1]):
                    scopes.append(scope)
            _close(scopes, start)
            scope, unguarded = scopes[-1], decision.form in ("calculation", "transaction")
            if scope.is_test or (unguarded and start in self._claimed):
                continue
            if len(rules) == MOST_RULES:
                break
            guards = [(guard, rule) for guard, rule in guards if guard.end > start][-200:]
            around = ((guard.held, rule) for guard, rule in reversed(guards) if scope.start <= guard.start <= start)
            side, parent = next(around, (True, None))
            context = "" if parent is None else digest(contexts[parent], side)
            facts, caveats = self._facts(decision)
            # Rules that differ only in what was redacted are not copies.
            salt = f"{scope.owner} {seen[scope.owner, MARKER]}" if "redacted" in caveats else ""
            traits = traits_of(decision.form, facts, context, scope.receiver, salt)
            contexts.append(context + conditions_of(facts) if decision.sides else "")
            guards += [(each, len(rules)) for each in decision.sides]
            self._count_branches(decision)
            if parent is not None and not side and decision.form == "if" and rules[parent].form == "if":
                first, own = rules[parent].probe.exits[:1], decision.probe.at
                decision.probe.chained = any(
                    own and (each.line, each.column) == (own.line, own.column) for each in first
                )
            line = next((each.span.line for each in facts if each.role == "when"), facts[0].span.line)
            place = line, scope.owner, scope.holder, seen[scope.owner, traits.digest], parent, side
            rules.append(Rule(decision.form, *place, tuple(map(shorten, facts)), caveats, traits, decision.probe))
            seen[scope.owner, traits.digest] += 1
            seen[scope.owner, MARKER] += bool(salt)
        places = ((rule.traits.digest, rule.facts[0].span.start_byte) for rule in rules)
        return FileRules(rules, digest(len(self._source.text), *places), len(rules) == MOST_RULES)

    def _decisions(self) -> Iterator[Decision]:
        seen = set()
        for part in _DECISIONS:
            nodes = sorted(self._found[part], key=lambda each: each.start_byte)
            for node in nodes if part == "assignment" else nodes[:MOST_RULES]:
                # Around a syntax error a node may lack any of its parts.
                if not node.has_error or part in ("branch", "switch"):
                    for each in getattr(self._reader, part)(node):
                        if each.form != "calculation" or each.node.id not in seen:
                            seen.add(each.node.id)
                            yield each
        for found in _TRANSACTION.finditer(self._source.bare):
            name = self._root.descendant_for_byte_range(*found.span(1))
            if name and name.type.endswith("identifier"):
                yield from (each for each in self._reader.unguarded("transaction", name) if each.node.id not in seen)

    def _facts(self, decision: Decision) -> tuple[list[Fact], tuple[str, ...]]:
        facts, caveats = decision.facts, []
        bodies: tuple[tuple[Role, Sequence[Node]], ...] = ("then", decision.then), ("otherwise", decision.otherwise)
        for role, body in bodies:
            effects = list(self._effects(body))
            if decision.form in ("arm", "default") and effects and effects[-1][0].type == "break_statement":
                effects.pop()
            self._claimed.update(node.start_byte for node, _ in effects)
            facts += [self._source.fact(role, kind, self._source.span(node)) for node, kind in effects[:_MOST_EFFECTS]]
            if len(effects) > _MOST_EFFECTS:
                caveats.append("effects_cut")
        if any(MARKER in fact.label for fact in facts):
            caveats.append("redacted")
        if decision.node.has_error:
            caveats.append("syntax_error")
        return facts, tuple(dict.fromkeys(caveats))

    def _effects(self, body: Sequence[Node]) -> Iterator[tuple[Node, str]]:
        pending = list(body)[::-1]
        while pending:
            node = pending.pop()
            core = inner(node)
            kind = self._syntax.effects.get(core.type, "statement" if core.type.endswith("statement") else "value")
            if kind == "through":
                pending += self._syntax.statements(core.children_by_field_name("body"))[::-1]
            elif kind != "nothing" and self._syntax.parts.get(core.type, "assignment") == "assignment":
                if kind == "call" and _pattern(self._syntax.aborts).match(self._source.bare, node.start_byte):
                    kind = "raises"
                yield node, "calculation" if kind == "assignment" and self._reader.calculates(core) else kind

    def _count_branches(self, decision: Decision) -> None:
        probe, counting, (first, last) = decision.probe, self._syntax.counting, decision.probe.head
        if not first or (counting == "arcs" and decision.form == "ternary"):
            return
        peers, start = self._peers[decision.form, first], decision.node.start_byte
        rank = bisect.bisect_left(peers, start)
        probe.rank = (0, 0) if peers[rank + 1 : rank + 2] == [start] else (rank, len(peers))
        span, lines = decision.facts[0].span, range(first, last + 1)
        own = bisect.bisect(self._operators, span.end_byte) - bisect.bisect_left(self._operators, span.start_byte)
        forks = sum(self._fork_lines[line] for line in lines) + (decision.form == "arm")
        if forks == 1 and sum(self._operator_lines[line] for line in lines) == own:
            probe.branches = {"arcs": 2, "istanbul": 3 + own if own else 2}.get(counting, 2 * own + 2)

    def _scope(self, node: Node, part: str, outer: _Scope) -> _Scope | None:
        start, end = node.byte_range
        is_test = outer.is_test or bool(_pattern(self._syntax.tests).match(self._source.bare, start))
        if part == "attribute":
            item = self._syntax.attributed(node) if is_test else None
            return _Scope(start, item.end_byte, is_test=True) if item else None
        name, holder, receiver = self._name(node), outer.holder, outer.receiver
        if (declared := node.child_by_field_name("receiver")) and (
            words := re.findall(r"\w+", self._source.code(*declared.byte_range).partition("[")[0])
        ):
            name, receiver = f"{words[-1]}::{name}", words[0]
        owner = "::".join(filter(None, (outer.owner, name)))[-200:]
        if part == "holder":
            holder = owner
        elif "::" in name:
            holder = owner.rpartition("::")[0]
        return _Scope(start, end, owner, holder, receiver, is_test)

    def _name(self, node: Node) -> str:
        name = self._syntax.name(node)
        if name is None or name == node:
            return ""
        return self._source.redact(self._source.code(*name.byte_range)).partition("<")[0]


_pattern = functools.cache(re.compile)


def _close(scopes: list[_Scope], position: int) -> None:
    while scopes[-1].end <= position:
        scopes.pop()
