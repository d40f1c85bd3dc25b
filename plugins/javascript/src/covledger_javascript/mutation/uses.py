"""Whether a local variable of JavaScript matters to anything but a log or a message."""

from tree_sitter import Node

from covledger_mutation_api import arid
from covledger_mutation_api.breaker import text_of
from covledger_verify_api import parts_of

from .expressions import FUNCTIONS, callee_of, is_arid_value, is_text

_GIVING = ("variable_declarator", "assignment_expression", "augmented_assignment_expression", "update_expression")


def only_feeds_reports(name: str, statement: Node) -> bool:
    """Of the outermost function, since an inner one may be given that one's variables."""
    function, node = None, statement.parent
    while node:
        function, node = node if node.type in FUNCTIONS else function, node.parent
    if function is None or not name.isidentifier():
        return False
    is_local = any(f"{word} {name}" in text_of(function) for word in ("const", "let", "var"))
    return is_local and arid.only_feeds_reports(name, function, _use_of)


def _use_of(read: Node) -> bool | str:
    node, is_in_text = read, False
    while (parent := node.parent) and not node.type.endswith("_statement") and node.type not in FUNCTIONS:
        is_in_text = is_in_text or is_text(parent)
        if parent.type in _GIVING:
            target, value = text_of(parts_of(parent)[0]), parts_of(parent)[-1]
            if parent.type != "variable_declarator" and (parent.parent or parent).type != "expression_statement":
                return True
            if parts_of(parent)[0] == read:
                return target
            return False if is_arid_value(target, value) else target if target.isidentifier() else True
        node = parent
    return not (is_in_text if node.type == "throw_statement" else _only_logs(node))


def _only_logs(node: Node) -> bool:
    if node.type == "expression_statement":
        return arid.is_logging(callee_of(parts_of(node)[0]))
    if node.type in ("if_statement", "else_clause", "statement_block"):
        return all(_only_logs(each) for each in parts_of(node) if each != node.child_by_field_name("condition"))
    return False
