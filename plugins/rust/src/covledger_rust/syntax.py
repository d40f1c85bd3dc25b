"""What the nodes of Rust are to an assessment."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from covledger.api import NodeKind

_KINDS: dict[str, NodeKind] = {
    "block": "block",
    "match_block": "block",
    "declaration_list": "block",
    "function_item": "function",
    "impl_item": "container",
    "trait_item": "container",
    "mod_item": "container",
    "const_item": "container",
    "static_item": "container",
    "string_literal": "text",
    "raw_string_literal": "text",
    "parenthesized_expression": "wrapper",
    "shebang": "inert",
    "attribute_item": "inert",
    "inner_attribute_item": "inert",
    "use_declaration": "inert",
    "extern_crate_declaration": "inert",
    "foreign_mod_item": "inert",
    "struct_item": "inert",
    "enum_item": "inert",
    "union_item": "inert",
    "type_item": "inert",
    "associated_type": "inert",
    "function_signature_item": "inert",
    "macro_definition": "inert",
    "empty_statement": "inert",
}
_FOR_TESTS = re.compile(rb"#\[(?:cfg\((?:all\(\s*)?test\b|(?:\w+::)*(?:test|rstest|test_case|bench)\b)")


def classify(node: Node, parent: Node) -> NodeKind | None:
    if node.type.endswith(("_item", "macro_invocation")) and _is_for_tests(node):
        return "inert"
    if node.type == "if_expression" and parent.type == "else_clause":
        return "statement"
    return _KINDS.get(node.type)


def _is_for_tests(item: Node) -> bool:
    before = item.prev_named_sibling
    while before and (before.type == "attribute_item" or before.is_extra):
        if _FOR_TESTS.match(before.text or b""):
            return True
        before = before.prev_named_sibling
    return False
