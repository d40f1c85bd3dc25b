"""What the nodes of JavaScript and TypeScript are to an assessment."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from covledger.api import NodeKind

_KINDS: dict[str, NodeKind] = {
    "statement_block": "block",
    "class_body": "block",
    "switch_case": "statement",
    "switch_default": "statement",
    "catch_clause": "statement",
    "function_declaration": "function",
    "function_expression": "function",
    "generator_function": "function",
    "generator_function_declaration": "function",
    "arrow_function": "function",
    "method_definition": "function",
    "string": "text",
    "regex": "text",
    "parenthesized_expression": "wrapper",
    "formal_parameters": "wrapper",
    "required_parameter": "wrapper",
    "optional_parameter": "wrapper",
    "as_expression": "cast",
    "satisfies_expression": "cast",
    "non_null_expression": "cast",
    "jsx_text": "markup",
    "internal_module": "container",
    "enum_declaration": "inert",
    "override_modifier": "inert",
    "hash_bang_line": "inert",
    "empty_statement": "inert",
    "interface_declaration": "inert",
    "type_alias_declaration": "inert",
    "ambient_declaration": "inert",
    "function_signature": "inert",
    "method_signature": "inert",
    "abstract_method_signature": "inert",
    "index_signature": "inert",
    "type_annotation": "inert",
    "type_predicate_annotation": "inert",
    "asserts_annotation": "inert",
    "type_arguments": "inert",
    "type_parameters": "inert",
    "implements_clause": "inert",
}
_SPACES = (b"' '", b'" "')
_CASTS = ("as_expression", "satisfies_expression")


def classify(node: Node, parent: Node) -> NodeKind | None:
    match node.type:
        case "import_statement":
            return "inert" if _names_only_types(node) else "import"
        case "export_statement":
            return _export(node)
        case "import_specifier" | "export_specifier" if node.children[0].type == "type":
            return "inert"
        case "public_field_definition" | "field_definition":
            has_code = node.child_by_field_name("value") or node.child_by_field_name("decorator")
            return None if has_code else "inert"
        case "expression_statement" if node.children[0].type == "internal_module":
            return "container"
        case "accessibility_modifier" if not parent.type.endswith("_parameter"):
            return "inert"
        case "property_identifier" if parent.type == "pair":
            return "text"
        case "jsx_expression" if all(each.is_extra or each.text in _SPACES for each in node.named_children):
            return "inert"
        case kind if kind in _KINDS:
            return _KINDS[kind]
        case _ if parent.type in _CASTS and node != parent.children[0]:
            return "inert"
        case _ if parent.type == "arrow_function" and node == parent.child_by_field_name("body"):
            return "statement"
        case "lexical_declaration" | "variable_declaration" if parent.type.startswith("switch_"):
            return "statement"
        case kind:
            return "statement" if kind.endswith("_statement") else None


def _export(node: Node) -> NodeKind | None:
    if declared := node.child_by_field_name("declaration"):
        kind = _KINDS.get(declared.type)
        return kind if kind in ("inert", "container") else None
    if node.child_by_field_name("value") or node.children[1].type == "=":
        return None
    return "inert" if _names_only_types(node) else "import"


def _names_only_types(statement: Node) -> bool:
    if any(each.type == "type" or each.text == b"type" for each in statement.children[1:2]):
        return True
    clause = next((each for each in statement.children if each.type in ("import_clause", "export_clause")), None)
    if clause and clause.type == "import_clause":
        clause = clause.children[0] if clause.children[0].type == "named_imports" else None
    return clause is not None and all(
        each.is_extra or each.children[0].type == "type" for each in clause.named_children
    )
