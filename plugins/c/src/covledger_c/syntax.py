"""What the nodes of C and C++ are to an assessment."""

from __future__ import annotations

import re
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
_SCOPES = (
    "translation_unit",
    "declaration_list",
    "field_declaration_list",
    "preproc_if",
    "preproc_ifdef",
    "preproc_else",
)
_BODY = re.compile(rb"\)[\w\s]*(?:(?:->|:)[^;{]*)?\{")
_CLASS_NAME = re.compile(rb"[A-Z]\w*[a-z]\w*")


def classify(node: Node, parent: Node) -> NodeKind | None:
    match node.type:
        case "function_definition":
            # A macro before a class's name makes the class look like one.
            return "function" if _BODY.search(node.text or b"") else "inert"
        case "declaration":
            return _declaration(node, parent)
        case kind if _KINDS.get(kind) == "container" and kind.startswith("preproc_") and _is_local(parent):
            return "conditional" if any(each.type.endswith("_statement") for each in node.children) else "container"
        case kind if kind in _KINDS:
            return _KINDS[kind]
        case _ if parent.type in _SCOPES and not _is_local(parent) and not _BODY.search(node.text or b""):
            # Outside functions the rest is types, and macros that the grammar cannot read.
            return "inert"
        case kind if kind.endswith("_specifier") and parent.type == "translation_unit":
            return "container"
        case kind:
            return "statement" if kind.endswith("_statement") else None


def _is_local(holder: Node | None) -> bool:
    while holder and holder.type.startswith("preproc_"):
        holder = holder.parent
    return holder is not None and holder.type.endswith("_statement")


def _declaration(node: Node, parent: Node) -> NodeKind | None:
    """Only a local variable has code: one with a value, a size or a constructor."""
    if parent.type in ("for_statement", "condition_clause", "init_statement"):
        return None
    parts, kind = {each.type for each in node.children}, node.child_by_field_name("type")
    is_of_a_class = kind is not None and (
        kind.type in ("qualified_identifier", "template_type") or _CLASS_NAME.fullmatch(kind.text or b"")
    )
    has_code = parts & {"init_declarator", "array_declarator"} or (is_of_a_class and "pointer_declarator" not in parts)
    return "statement" if has_code and _is_local(parent) else "container"
