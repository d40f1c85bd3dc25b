"""What the nodes of C and C++ are to an assessment."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from covledger.api import NodeKind

_KINDS: dict[str, NodeKind] = {
    "compound_statement": "block",
    "catch_clause": "statement",
    "for_range_loop": "statement",
    "lambda_expression": "function",
    "preproc_if": "container",
    "preproc_ifdef": "container",
    "preproc_else": "container",
    "preproc_elif": "container",
    "preproc_elifdef": "container",
    "linkage_specification": "container",
    "namespace_definition": "container",
    "template_declaration": "container",
    "field_declaration_list": "container",
    "string_literal": "text",
    "raw_string_literal": "text",
    "char_literal": "text",
    "parenthesized_expression": "wrapper",
    "preproc_include": "inert",
    "preproc_def": "inert",
    "preproc_function_def": "inert",
    "preproc_call": "inert",
    "type_definition": "inert",
    "alias_declaration": "inert",
    "using_declaration": "inert",
    "static_assert_declaration": "inert",
    "concept_definition": "inert",
    "namespace_alias_definition": "inert",
}
_TYPES = ("struct_specifier", "union_specifier", "enum_specifier", "class_specifier")


def classify(node: Node, parent: Node) -> NodeKind | None:
    match node.type:
        case "function_definition":
            return "function" if node.child_by_field_name("body") else "inert"
        case "declaration":
            return _declaration(node, parent)
        case kind if kind in _TYPES and parent.type == "translation_unit":
            return "container"
        case kind:
            return _KINDS.get(kind) or ("statement" if kind.endswith("_statement") else None)


def _declaration(node: Node, parent: Node) -> NodeKind | None:
    """Only a variable that a function gives a value has code."""
    if parent.type in ("for_statement", "condition_clause", "init_statement"):
        return None
    holder: Node | None = parent
    while holder and holder.type.startswith("preproc_"):
        holder = holder.parent
    is_local = holder is not None and holder.type.endswith("_statement")
    has_value = any(each.type == "init_declarator" for each in node.children)
    return "statement" if is_local and has_value else "container"
