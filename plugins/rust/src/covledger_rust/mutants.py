"""Which of Rust's statements are worth breaking, and how. The compiler drops the mutants that are of the wrong type."""

import re
from collections.abc import Iterator

from attrs import evolve
from tree_sitter import Node

from covledger.api import Source
from covledger_mutation_api import Breakable, arid
from covledger_mutation_api.breaker import Breaker, Spelling, own_lines, text_of
from covledger_verify_api import parts_of

from .syntax import classify

_BLOCKS = frozenset(["block", "match_block"])
_BRANCHING = ("block", "unsafe_block", "if_expression", "else_clause", "match_expression", "match_block", "match_arm")
_CLOSED = ("block", "closure_expression", "macro_invocation", "match_block", "array_expression", "index_expression")
_NO_VALUES = ("closure_expression", "unit_expression", "loop_expression", "while_expression", "for_expression")
_EFFECTS = ("call_expression", "try_expression", "await_expression")
_JUMPS = ("return_expression", "break_expression", "continue_expression")
_ASSIGNMENTS = ("assignment_expression", "compound_assignment_expr")
# The default would be the same, or as good.
_BLANK = re.compile(r"None|\"\"|vec!\[\]|.*::(?:new|default)\(\)|.*::with_capacity\(.*", re.DOTALL)
_NEVER_RETURNS = re.compile(r"(?:panic|unreachable|todo|unimplemented|bail)!")


def _callee_of(node: Node) -> str:
    called = node.child_by_field_name("function") if node.type == "call_expression" else None
    return text_of(called).replace("::", ".")


def _inner(node: Node) -> Iterator[tuple[Node, bool]]:
    if node.type == "field_initializer":
        value = node.child_by_field_name("value")
        yield from [(value, True)] if value and not arid.is_tuning(text_of(parts_of(node)[0])) else []
    elif node.type not in _CLOSED and not (node.type == "let_condition" or arid.is_tuning(_callee_of(node))):
        yield from ((each, node.type == "tuple_expression") for each in parts_of(node) if "type" not in each.type)


_SPELLING = Spelling(
    wrong={"number": "@ + 1", "bool": "!@", "text": '"XX".into()', "other": "Default::default()"},
    far={"number": ("@ + 1.0", "1", "@ * 100 + 100")},
    blank={},
    negation="!@",
    booleans=("true", "false"),
    swaps={"&&": ("logic", "||"), "||": ("logic", "&&")},
    literals={
        "integer_literal": "number",
        "float_literal": "number",
        "boolean_literal": "bool",
        "string_literal": "text",
    },
    atoms=frozenset({"identifier", "field_expression", "call_expression", "integer_literal", "float_literal"}),
    operator_of=lambda node: node.child_by_field_name("operator") if node.type == "binary_expression" else None,
    condition_of=lambda node: None,
    inner=_inner,
)


def find_breakable(source: Source) -> Iterator[Breakable]:
    root = source.tree()
    found = () if root.has_error else _within(root, None)
    for each in found:
        # No control says which kind a value has.
        yield evolve(each, mutants=tuple(dict.fromkeys(evolve(mutant, kind=None) for mutant in each.mutants)))


def _within(top: Node, outer: str | None) -> Iterator[Breakable]:
    left = [(each, outer) for each in reversed(parts_of(top))]
    while left:
        node, function = left.pop()
        if node.type in ("const_item", "static_item") or (node.parent and classify(node, node.parent) == "inert"):
            continue
        if node.type == "function_item":
            function = text_of(node.child_by_field_name("name"))
            if function in ("fmt", "drop", "hash", "size_hint") or re.match(r"[^{]*\bconst\s[^(]*fn\b", text_of(node)):
                continue
        if function:
            yield from _of(node, function)
        left += ((each, function) for each in reversed(parts_of(node)))


def _of(node: Node, function: str) -> Iterator[Breakable]:
    parts = parts_of(node)
    match node.type:
        case "function_item" if node.child_by_field_name("return_type"):
            yield from _value(parts[-1], function, is_returned=True)
        case "closure_expression" | "return_expression" if parts:
            yield from _value(parts[-1], function, is_returned=True)
        case "let_declaration" if value := node.child_by_field_name("value"):
            target = text_of(node.child_by_field_name("pattern"))
            if not (target.startswith("_") or arid.is_tuning(target) or arid.is_wording(target)):
                yield from _value(value, function, is_returned=False)
        case kind if kind in _ASSIGNMENTS and not arid.is_tuning(text_of(parts[0])):
            yield from _value(parts[-1], function, is_returned=False)
        case "if_expression" | "while_expression" if condition := node.child_by_field_name("condition"):
            yield from _head(node, condition, function)
        case "expression_statement" if parts[0].type in _EFFECTS:
            callee = _callee_of(parts[0] if parts[0].type == "call_expression" else parts_of(parts[0])[0])
            if not (arid.is_reporting(callee) or arid.is_tuning(callee) or callee.endswith((".reserve", "drop"))):
                breaker = Breaker(_SPELLING)
                breaker.remove(node, f"if false {{ {text_of(node)} }}", is_statement=True)
                yield from breaker.breakable(own_lines(node, _BLOCKS), function, is_minor=arid.is_tidying(callee))


def _head(node: Node, condition: Node, function: str) -> Iterator[Breakable]:
    body = text_of(node.child_by_field_name("consequence") or node.child_by_field_name("body"))
    only_reports = re.fullmatch(r"\{\s*(?:\w+::)?(?:e?println|trace|debug|info|warn|error)!\([^;]*;?\s*\}", body)
    if condition.type.startswith("let_") or arid.is_tuning(text_of(condition)) or "cfg!" in text_of(condition):
        return
    if not only_reports or node.child_by_field_name("alternative"):
        breaker = Breaker(_SPELLING)
        breaker.condition(condition, may_be_true=node.type == "if_expression")
        yield from breaker.breakable(own_lines(condition, _BLOCKS), function)


def _value(node: Node, function: str, *, is_returned: bool) -> Iterator[Breakable]:
    """Each branch's last expression counts as a statement."""
    parts = parts_of(node)
    if node.type in _BRANCHING:
        last = {"if_expression": parts[1:], "match_block": parts}.get(node.type, parts[-1:])
        for each in last:
            inner = parts_of(each)[0] if each.type == "expression_statement" and text_of(each).endswith("}") else each
            yield from _value(inner, function, is_returned=is_returned)
    elif _callee_of(node) in ("Ok", "Some", "Box.new") and (arguments := parts_of(parts[-1])):
        yield from _value(arguments[0], function, is_returned=is_returned)
    elif not _has_no_value(node):
        breaker = Breaker(_SPELLING)
        if node.type == "struct_expression":
            breaker.inside(node)
        else:
            breaker.value(node, is_returned=is_returned)
        is_minor = node.type == "struct_expression" or bool(_BLANK.fullmatch(text_of(node)))
        yield from breaker.breakable(own_lines(node, _BLOCKS), function, is_minor=is_minor)


def _has_no_value(node: Node) -> bool:
    is_statement = node.type.endswith(("_statement", "_declaration", "_item")) or node.type in (*_ASSIGNMENTS, *_JUMPS)
    return is_statement or node.type in _NO_VALUES or bool(_NEVER_RETURNS.match(text_of(node)))
