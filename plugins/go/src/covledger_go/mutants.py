"""Which of Go's statements are worth breaking, and how. The compiler drops the mutants that are of the wrong type."""

from collections.abc import Iterator

from attrs import evolve
from tree_sitter import Node

from covledger.api import Source
from covledger_mutation_api import Breakable, Mutant, arid
from covledger_mutation_api.breaker import Breaker, Spelling, own_lines, text_of
from covledger_verify_api import parts_of

_BLOCKS = frozenset(["block"])
_HOLDERS = ("block", "statement_list", "expression_case", "default_case", "type_case", "communication_case")
_EFFECTS = ("expression_statement", "inc_statement", "dec_statement", "send_statement", "defer_statement")
_TEXTS = ("interpreted_string_literal", "raw_string_literal")


def _inner(node: Node) -> Iterator[tuple[Node, bool]]:
    callee = _callee_of(node)
    if node.type != "func_literal" and not (arid.makes_message(callee) or arid.is_tuning(callee)):
        yield from ((each, False) for each in parts_of(node))


_SPELLING = Spelling(
    wrong={"number": "@ + 1", "text": '"XX"', "bool": "!@", "other": "nil"},
    far={"number": ("1", "@*100 + 100")},
    blank={},
    negation="!@",
    booleans=("true", "false"),
    swaps={"&&": ("logic", "||"), "||": ("logic", "&&")},
    literals={
        "int_literal": "number",
        "float_literal": "number",
        "true": "bool",
        "false": "bool",
        "nil": "other",
        **dict.fromkeys(_TEXTS, "text"),
    },
    atoms=frozenset({"identifier", "selector_expression", "call_expression", "index_expression", "int_literal"}),
    operator_of=lambda node: node.child_by_field_name("operator") if node.type == "binary_expression" else None,
    condition_of=lambda node: None,
    inner=_inner,
)


def find_breakable(source: Source) -> Iterator[Breakable]:
    root = source.tree()
    for each in () if root.has_error else parts_of(root):
        name = text_of(each.child_by_field_name("name"))
        if (body := each.child_by_field_name("body")) and name != "GoString":
            yield from _within(body, name)


def _within(top: Node, function: str) -> Iterator[Breakable]:
    left = [top]
    while left:
        node = left.pop()
        if node.type in ("if_statement", "for_statement"):
            inner = [found for each in parts_of(node) for found in _within(each, function)]
            # A head is worth no more than what it leads to.
            if inner or any(word in text_of(node) for word in ("return", "continue", "break")):
                yield from _head(node, function)
            yield from inner
            continue
        is_label = node.parent and node.parent.child_by_field_name("communication") == node
        if node.parent and node.parent.type in _HOLDERS and not is_label:
            yield from _simple(node, function)
        left += reversed(parts_of(node))


def _callee_of(node: Node) -> str:
    return text_of(node.child_by_field_name("function")) if node.type == "call_expression" else ""


def _head(node: Node, function: str) -> Iterator[Breakable]:
    condition = node.child_by_field_name("condition")
    if node.type == "for_statement" and (first := parts_of(node)[0]).type not in ("block", "range_clause"):
        condition = first.child_by_field_name("condition") if first.type == "for_clause" else first
    if condition is None or arid.is_tuning(text_of(condition)):
        return
    breaker = Breaker(_SPELLING)
    breaker.condition(condition, may_be_true=node.type == "if_statement")
    lines = tuple(range(node.start_point[0] + 1, condition.end_point[0] + 2))
    for each in breaker.breakable(lines, function):
        # Only what is true or false can be switched within an expression.
        mutants = (mutant for mutant in each.mutants if mutant.operator not in ("arithmetic", "part"))
        yield evolve(each, mutants=tuple(mutants))


def _simple(node: Node, function: str) -> Iterator[Breakable]:
    breaker, parts, is_minor = Breaker(_SPELLING), parts_of(node), False
    target = node.child_by_field_name("left")
    if node.type == "return_statement" and parts:
        for value in parts_of(parts[0]):
            breaker.value(value, is_returned=True)
    elif target and node.type in ("assignment_statement", "short_var_declaration"):
        values = parts_of(node.child_by_field_name("right"))
        is_message = arid.is_wording(text_of(target)) and values[0].type in _TEXTS
        if arid.is_tuning(text_of(target), text_of(values[0])) or is_message or arid.is_tuning(_callee_of(values[0])):
            return
        is_minor = text_of(values[0]) in ("nil", '""') or _callee_of(values[0]) == "make"
        if node.type == "short_var_declaration" or len(values) != len(parts_of(target)):
            yield from _afterwards(node, target, function, is_minor=is_minor)
            return
        for value in values if text_of(target) != "_" else ():
            breaker.value(value)
    elif node.type in _EFFECTS:
        callee = _callee_of(parts[0])
        if arid.is_reporting(callee) or arid.is_tuning(callee):
            return
        # Its variables and imports stay in use.
        breaker.remove(node, f"if false {{ {text_of(node)} }}", is_statement=True)
        is_minor = arid.is_tidying(callee)
    for each in breaker.breakable(own_lines(node, _BLOCKS), function, is_minor=is_minor):
        yield evolve(each, mutants=tuple(dict.fromkeys(_as_statement(node, mutant) for mutant in each.mutants)))


def _as_statement(node: Node, mutant: Mutant) -> Mutant:
    """Go has no conditional expression, so a whole statement is switched."""
    text, start = node.text or b"", node.start_byte
    replacement = text[: mutant.start - start].decode() + mutant.replacement + text[mutant.end - start :].decode()
    return Mutant(start, node.end_byte, replacement, mutant.operator, is_statement=True)


def _afterwards(node: Node, targets: Node, function: str, *, is_minor: bool) -> Iterator[Breakable]:
    """A declaration cannot be put in a branch, so its variable is given a wrong value next."""
    mutants = []
    for name in (each for each in parts_of(targets) if text_of(each) not in ("_", "err")):
        breaker = Breaker(_SPELLING)
        breaker.value(name)
        for mutant in (mutant for each in breaker.breakable((), None) for mutant in each.mutants):
            replacement = f"{text_of(node)}; {text_of(name)} = {mutant.replacement}"
            mutants.append(Mutant(node.start_byte, node.end_byte, replacement, mutant.operator, is_statement=True))
    if mutants:
        yield Breakable(own_lines(node, _BLOCKS), function, tuple(mutants), is_minor=is_minor)
