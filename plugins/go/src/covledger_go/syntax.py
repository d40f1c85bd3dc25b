"""What the nodes of Go are to an assessment."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from covledger.api import NodeKind

_KINDS: dict[str, NodeKind] = {
    "block": "block",
    "statement_list": "block",
    "expression_case": "statement",
    "type_case": "statement",
    "communication_case": "statement",
    "function_declaration": "function",
    "method_declaration": "function",
    "func_literal": "function",
    "interpreted_string_literal": "text",
    "raw_string_literal": "text",
    "parenthesized_expression": "wrapper",
    "package_clause": "inert",
    "import_declaration": "inert",
    "type_declaration": "inert",
    "empty_statement": "inert",
}


def classify(node: Node, parent: Node) -> NodeKind | None:
    match node.type:
        case "var_declaration" if parent.type == "source_file":
            # Go counts only the function literals in it.
            return "container"
        case "const_declaration" if parent.type == "source_file":
            return "inert"
        case "var_declaration" if b"=" not in (node.text or b""):
            return "inert"
        case "function_declaration" if not node.child_by_field_name("body"):
            return "inert"
        case "if_statement":
            return "statement"
        case kind:
            return _KINDS.get(kind)
