"""How the expressions of JavaScript and TypeScript are broken."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from covledger_mutation_api import arid
from covledger_mutation_api.breaker import Spelling, text_of
from covledger_verify_api import parts_of

FUNCTIONS = frozenset(
    {"arrow_function", "function_expression", "generator_function", "method_definition"}
    | {"function_declaration", "generator_function_declaration"}
)
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression", "parenthesized_expression")
_TEXTS = ("string", "template_string")
_CLOSED = (*FUNCTIONS, *_TEXTS, "class", "regex", "type_arguments", "computed_property_name")
_NO_VALUES = (*FUNCTIONS, "class", "spread_element", "null", "undefined", "this", "jsx_element")
# Tools read their arguments from the text.
_STATIC = re.compile(r"require(?:\.resolve)?|import|import\.meta\.\w+|Symbol(?:\.for)?|URL|(?:jest|vi)\.\w+")
_STYLES = ("className", "style", "key", "data-testid")


def bare(node: Node) -> Node:
    """Without brackets and casts."""
    while node.type in _CASTS and parts_of(node):
        node = parts_of(node)[0]
    return node


def callee_of(node: Node) -> str:
    """Empty if it is no call."""
    called = bare(parts_of(node)[0]) if node.type == "await_expression" else bare(node)
    return text_of(called.child_by_field_name("function") or called.child_by_field_name("constructor"))


def is_static(node: Node) -> bool:
    """Whether it is an import, or a part of one."""
    while node.type == "member_expression" and (holder := node.child_by_field_name("object")):
        node = bare(holder)
    return bool(_STATIC.fullmatch(callee := callee_of(node))) and callee != "URL"


def is_text(node: Node) -> bool:
    """Or one that is being put together."""
    if node.type in ("binary_expression", "parenthesized_expression", "ternary_expression"):
        return any(map(is_text, parts_of(node)))
    return node.type in _TEXTS


def is_arid_value(name: str, value: Node) -> bool:
    return arid.is_tuning(name, text_of(value)) or (arid.is_wording(name) and is_text(value))


def _operator_of(node: Node) -> Node | None:
    return node.child_by_field_name("operator") if node.type == "binary_expression" else None


def _condition_of(node: Node) -> Node | None:
    return node.child_by_field_name("condition") if node.type == "ternary_expression" else None


def _inner(node: Node) -> Iterator[tuple[Node, bool]]:
    callee = callee_of(node) if node.type in ("call_expression", "new_expression") else ""
    if node.type in _CLOSED or arid.makes_message(callee) or arid.is_tuning(callee) or _STATIC.fullmatch(callee):
        return
    parts = parts_of(node)
    if node.type in _CASTS:
        yield parts[0], False
    elif node.type == "type_assertion":
        yield parts[-1], False
    elif node.type == "pair":
        if not is_arid_value(text_of(parts[0]), parts[-1]):
            yield parts[-1], parts[-1].type not in _NO_VALUES
    elif node.type in ("assignment_expression", "augmented_assignment_expression"):
        yield parts[-1], False
    elif node.type != "jsx_attribute" or text_of(parts[0]) not in _STYLES:
        has_items = node.type in ("array", "arguments", "jsx_expression")
        yield from ((each, has_items and each.type not in _NO_VALUES) for each in parts)


SPELLING = Spelling(
    wrong={
        "bool": "!@",
        "number": "@ + 1",
        "text": '"XX"',
        "list": "@.slice(1)",
        "empty": '["XX"]',
        "none": "({})",
        "other": "({})",
    },
    far={"number": ("1", "@ * 100 + 100"), "list": ("@.slice(0, -1)",)},
    blank={
        "bool": ("true", "false"),
        "text": ('""',),
        "list": ("[]",),
        "empty": ("undefined",),
        "none": ("undefined",),
        "other": ("undefined",),
    },
    negation="!@",
    booleans=("true", "false"),
    swaps={
        "&&": ("logic", "||"),
        "||": ("logic", "&&"),
        "===": ("comparison", "!=="),
        "!==": ("comparison", "==="),
    },
    literals={
        "number": "number",
        "true": "bool",
        "false": "bool",
        "string": "text",
        "template_string": "text",
        "array": "list",
        "object": "other",
        "null": "none",
        "undefined": "none",
    },
    atoms=frozenset(
        {"identifier", "member_expression", "call_expression", "subscript_expression", "number", "array"}
        | {"parenthesized_expression", "this"}
    ),
    is_composite=lambda node: bare(node).type in ("object", "array", "new_expression"),
    opaque=frozenset({*FUNCTIONS, "spread_element", "shorthand_property_identifier"}),
    operator_of=_operator_of,
    condition_of=_condition_of,
    inner=_inner,
)
