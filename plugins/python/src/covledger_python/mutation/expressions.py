"""How Python's expressions are broken."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from covledger_mutation_api import arid
from covledger_mutation_api.breaker import Spelling, text_of
from covledger_verify_api import parts_of

_TEXTS = ("string", "concatenated_string")
_COLLECTIONS = ("list", "tuple", "set", "expression_list", "argument_list")
_DISPLAYS = ("list", "tuple", "set", "expression_list", "dictionary")
_CLASS = re.compile(r"(?:^|\.)_?[A-Z][a-z]\w*$")
_SPLATS = ("list_splat", "dictionary_splat", "parenthesized_list_splat")
_NO_VALUES = (*_SPLATS, "keyword_argument", "pair", "lambda", "none", "ellipsis", "slice", "named_expression")
_CLOSED = (*_TEXTS, "lambda_parameters", "type")
# Their arguments are types, or tell the type checker something.
_ABOUT_TYPES = re.compile(r"(?:^|\.)(?:isinstance|issubclass|TypeVar|ParamSpec|TypeVarTuple|NewType|super)$")


def callee_of(node: Node) -> str:
    """Empty if it is no call."""
    called = parts_of(node)[0] if node.type == "await" else node
    return text_of(called.child_by_field_name("function")) if called.type == "call" else ""


def is_text(node: Node) -> bool:
    """Or one that is being put together."""
    if node.type in ("binary_operator", "parenthesized_expression", "conditional_expression"):
        return any(map(is_text, parts_of(node)))
    if node.type == "call" and (called := node.child_by_field_name("function")):
        return arid.makes_message(text_of(called)) or is_text(called.child_by_field_name("object") or called)
    return node.type in _TEXTS


def is_arid_value(name: str, value: Node) -> bool:
    return arid.is_tuning(name, text_of(value)) or (arid.is_wording(name) and is_text(value))


def _operator_of(node: Node) -> Node | None:
    if node.type == "comparison_operator":
        signs = node.children_by_field_name("operators")
        return signs[0] if signs else None
    return node.child_by_field_name("operator") if node.type in ("binary_operator", "boolean_operator") else None


def _condition_of(node: Node) -> Node | None:
    parts = parts_of(node)
    return parts[1] if node.type == "conditional_expression" else parts[0] if node.type == "if_clause" else None


def _inner(node: Node) -> Iterator[tuple[Node, bool]]:
    callee = callee_of(node) if node.type == "call" else ""
    if node.type in _CLOSED or arid.makes_message(callee) or _ABOUT_TYPES.search(callee) or arid.is_tuning(callee):
        return
    if node.type in ("keyword_argument", "pair"):
        name, value = parts_of(node)[0], node.child_by_field_name("value")
        if value and not is_arid_value(text_of(name), value):
            yield value, value.type not in _NO_VALUES
    elif node.type == "for_in_clause":
        yield from ((each, False) for each in node.children_by_field_name("right") if each.is_named)
    else:
        yield from ((each, node.type in _COLLECTIONS and each.type not in _NO_VALUES) for each in parts_of(node))


SPELLING = Spelling(
    wrong={
        "bool": "not @",
        "number": "@ + 1",
        "text": '"XX"',
        "bytes": 'b"XX"',
        "list": "@[1:]",
        "mapping": "{}",
        "set": "set()",
        "empty": '["XX"]',
        "none": "object()",
        "other": "object()",
    },
    far={"number": ("@ * 0 + 1", "@ * 100 + 100"), "list": ("@[:-1]",)},
    blank={
        "bool": ("True", "False"),
        "text": ('""',),
        "list": ("[]",),
        "empty": ("None",),
        "none": ("None",),
        "other": ("None",),
    },
    negation="not @",
    booleans=("True", "False"),
    swaps={
        "and": ("logic", "or"),
        "or": ("logic", "and"),
        "//": ("arithmetic", "*"),
        "is": ("comparison", "is not"),
        "is not": ("comparison", "is"),
        "in": ("comparison", "not in"),
        "not in": ("comparison", "in"),
    },
    literals={
        "integer": "number",
        "float": "number",
        "true": "bool",
        "false": "bool",
        "string": "text",
        "concatenated_string": "text",
        "none": "none",
        "list": "list",
        "dictionary": "mapping",
    },
    atoms=frozenset(
        {"identifier", "attribute", "call", "subscript", "integer", "float", "string", "list", "tuple"}
        | {"list_comprehension", "parenthesized_expression"}
    ),
    is_composite=lambda node: node.type in _DISPLAYS or bool(_CLASS.search(callee_of(node))),
    opaque=frozenset({*_SPLATS, "generator_expression"}),
    operator_of=_operator_of,
    condition_of=_condition_of,
    inner=_inner,
)
