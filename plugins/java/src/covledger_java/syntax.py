"""What the nodes of Java are to an assessment."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from covledger.api import NodeKind

_KINDS: dict[str, NodeKind] = {
    "block": "block",
    "constructor_body": "block",
    "class_body": "block",
    "interface_body": "block",
    "enum_body_declarations": "block",
    "switch_block_statement_group": "block",
    "catch_clause": "statement",
    "switch_rule": "statement",
    "enum_constant": "statement",
    "constructor_declaration": "function",
    "compact_constructor_declaration": "function",
    "lambda_expression": "function",
    "class_declaration": "container",
    "interface_declaration": "container",
    "enum_declaration": "container",
    "record_declaration": "container",
    "static_initializer": "container",
    "string_literal": "text",
    "parenthesized_expression": "wrapper",
    "package_declaration": "inert",
    "import_declaration": "inert",
    "module_declaration": "inert",
    "annotation_type_declaration": "inert",
    "marker_annotation": "inert",
    "annotation": "inert",
}
# A call, a new object or array, or a lambda.
_RUNS = re.compile(rb"[\w>]\(|\bnew\b|\{|->|::")


def classify(node: Node, parent: Node) -> NodeKind | None:
    match node.type:
        case "modifiers":
            is_of_a_local = parent.type in ("local_variable_declaration", "formal_parameter")
            return "inert" if is_of_a_local or all(each.is_named for each in node.children) else None
        case "method_declaration":
            return "function" if node.child_by_field_name("body") else "inert"
        case "field_declaration" | "constant_declaration" | "local_variable_declaration":
            return None if _is_computed(node) else "inert"
        case kind if kind in _KINDS:
            return _KINDS[kind]
        case _ if parent.type == "lambda_expression" and node == parent.child_by_field_name("body"):
            return "statement"
        case kind:
            return "statement" if kind.endswith("_statement") else None


def _is_computed(declaration: Node) -> bool:
    """Not if it has no value, or is a constant that the compiler puts in its users' code."""
    values = [each.child_by_field_name("value") for each in declaration.children_by_field_name("declarator")]
    modifiers = {each.type for each in declaration.children[0].children}
    if {"static", "final"} <= modifiers or declaration.type == "constant_declaration":
        return any(each and each.type != "string_literal" and _RUNS.search(each.text or b"") for each in values)
    return any(values)
