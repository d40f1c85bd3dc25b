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
    "closure_expression": "function",
    "empty_statement": "inert",
}
_FOR_TESTS = re.compile(
    rb"#\[(?:cfg\((?:all\(\s*|any\((?=test, ?doctest\)))?test\b|(?:\w+::)*(?:test|rstest|test_case|bench)\b)"
)
_HEAD = 20
"""How many of a file's first items may be its own attributes."""
_CONDITIONAL = re.compile(rb"#\[cfg\(")


def classify(node: Node, parent: Node) -> NodeKind | None:
    if node.type.endswith(("_item", "macro_invocation")) and _has_attribute(node, _FOR_TESTS):
        return "inert"
    if parent.type == "source_file" and any(
        each.type == "inner_attribute_item" and each.text == b"#![cfg(test)]" for each in parent.children[:_HEAD]
    ):
        return "inert"
    if parent.type == "let_declaration" and node == parent.child_by_field_name("type"):
        return "inert"
    if parent.type == "block" and node.type not in _KINDS and _has_attribute(node, _CONDITIONAL):
        return "conditional"
    if parent.type == "block" and node.type in ("const_item", "static_item"):
        return "statement"
    if node.type == "block" and parent.type in ("match_arm", "closure_expression") and _is_one_expression(node):
        return "wrapper"
    if node.type == "if_expression" and parent.type == "else_clause":
        return "statement"
    return _KINDS.get(node.type)


def _is_one_expression(block: Node) -> bool:
    """rustfmt puts braces around a long one."""
    return block.named_child_count == 1 and not block.named_children[0].type.endswith(("_statement", "_declaration"))


def _has_attribute(item: Node, pattern: re.Pattern[bytes]) -> bool:
    before = item.prev_named_sibling
    while before and (before.type == "attribute_item" or before.is_extra):
        if pattern.match(before.text or b""):
            return True
        before = before.prev_named_sibling
    return False
