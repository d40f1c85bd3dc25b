"""What the nodes of Python are to an assessment."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from covledger.api import NodeKind

_KINDS: dict[str, NodeKind] = {
    "block": "block",
    "elif_clause": "statement",
    "except_clause": "statement",
    "import_statement": "import",
    "import_from_statement": "import",
    "future_import_statement": "inert",
    "type_alias_statement": "inert",
    "global_statement": "import",
    "nonlocal_statement": "import",
    "string": "text",
    "tuple": "tuple",
    "tuple_pattern": "tuple",
    "expression_list": "tuple",
    "pattern_list": "tuple",
    "parenthesized_expression": "wrapper",
    "default_parameter": "wrapper",
    "typed_default_parameter": "wrapper",
    "typed_parameter": "wrapper",
}
_ANNOTATED = ("function_definition", "typed_parameter", "typed_default_parameter")
_IDLE = ("string", "concatenated_string", "ellipsis")
_DECLARING = re.compile(rb"@(?:\w+\.)*(?:overload|abstractmethod)\b")


def classify(node: Node, parent: Node) -> NodeKind | None:
    match node.type:
        case "expression_statement":
            return "inert" if _does_nothing(node) else None
        case "function_definition" if parent.type != "decorated_definition":
            return "function"
        case "decorated_definition" if (function := node.children[-1]).type == "function_definition":
            return "inert" if _is_declaration(node, function) else "function"
        case "if_statement" if _is_for_types(node):
            return "container" if node.child_by_field_name("alternative") else "inert"
        case "block" if parent.type == "if_statement" and _is_for_types(parent):
            return "inert"
        case "type" | "type_parameter" if parent.type in _ANNOTATED:
            return "inert"
        case "type" if parent.type == "assignment" and not _is_of_a_class(parent.parent):
            return "inert"
        case kind:
            return _KINDS.get(kind)


def _does_nothing(statement: Node) -> bool:
    """A docstring, `...`, or the type of a local name."""
    only = statement.children[0]
    if only.type == "assignment" and not only.child_by_field_name("right"):
        return not _is_of_a_class(statement)
    return only.type in _IDLE and statement.child_count == 1 and not (only.text or b"").lower().startswith(b"f")


def _is_of_a_class(statement: Node | None) -> bool:
    """There a library may act on an annotation."""
    holder = statement and statement.parent and statement.parent.parent
    return holder is not None and holder.type == "class_definition"


def _is_declaration(decorated: Node, function: Node) -> bool:
    """An overload, or an abstract method with no code of its own."""
    if not any(_DECLARING.match(each.text or b"") for each in decorated.children[:-1]):
        return False
    body = function.child_by_field_name("body")
    statements = (each for each in (body.named_children if body else ()) if not each.is_extra)
    return all(
        each.type in ("pass_statement", "raise_statement") or classify(each, function) == "inert" for each in statements
    )


def _is_for_types(statement: Node) -> bool:
    condition = statement.child_by_field_name("condition")
    return condition is not None and bool(re.fullmatch(rb"(?:\w+\.)?TYPE_CHECKING", condition.text or b""))
