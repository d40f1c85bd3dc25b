"""Whether a local variable of Python matters to anything but a log or a message."""

from tree_sitter import Node

from covledger_mutation_api import arid
from covledger_mutation_api.breaker import text_of
from covledger_verify_api import parts_of

from .expressions import callee_of, is_arid_value, is_text


def only_feeds_reports(name: str, statement: Node) -> bool:
    function = statement.parent
    while function and function.type != "function_definition":
        function = function.parent
    return bool(function and name.isidentifier() and arid.only_feeds_reports(name, function, _use_of))


def _use_of(read: Node) -> bool | str:
    node, is_in_text = read, False
    while (parent := node.parent) and parent.type != "block":
        is_in_text = is_in_text or is_text(parent)
        if parent.type == "if_statement":
            return not _only_logs(parent)
        node = parent
    if node.type == "raise_statement":
        return not is_in_text
    first = parts_of(node)[0] if node.type == "expression_statement" else node
    if first.type in ("assignment", "augmented_assignment") and (value := first.child_by_field_name("right")):
        target = text_of(first.child_by_field_name("left"))
        if first.child_by_field_name("left") == read:
            return target
        return False if is_arid_value(target, value) else target if target.isidentifier() else True
    return not (node.type == "expression_statement" and arid.is_logging(callee_of(first)))


def _only_logs(node: Node) -> bool:
    if node.type == "expression_statement":
        return arid.is_logging(callee_of(parts_of(node)[0]))
    if node.type in ("if_statement", "elif_clause", "else_clause", "block"):
        return all(_only_logs(each) for each in parts_of(node) if each != node.child_by_field_name("condition"))
    return False
