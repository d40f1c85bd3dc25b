"""How rules are written in Rust."""

from tree_sitter import Node

from covledger_rules_api.syntax import Arm, Syntax, children, following, name_by_fields, table


def _arm(arm: Node) -> Arm:
    parts = children(arm)
    return Arm(parts[0].children[:1], parts[0].child_by_field_name("condition"), parts[-1:])


def _name(node: Node) -> Node | None:
    return node.child_by_field_name("type") if node.type == "impl_item" else name_by_fields(node)


def _attributed(attribute: Node) -> Node | None:
    item = attribute.parent if attribute.type == "inner_attribute_item" else following(attribute)
    while item and item.type == "attribute_item":
        item = following(item)
    return item


SYNTAX = Syntax(
    parts=table(
        branch="if_expression",
        switch="match_expression",
        assignment="assignment_expression compound_assignment_expr let_declaration",
        function="function_item closure_expression",
        holder="impl_item trait_item",
        attribute="attribute_item inner_attribute_item",
        fork="while_expression for_expression",
        comment="line_comment block_comment",
    ),
    effects=table(
        returns="return_expression yield_expression",
        jump="break_expression continue_expression",
        assignment="assignment_expression compound_assignment_expr let_declaration",
        call="call_expression macro_invocation await_expression try_expression",
        through="for_expression while_expression loop_expression",
        nothing="empty_statement",
    ),
    blocks="block else_clause source_file",
    arms="match_arm",
    wrappers="parenthesized_expression",
    endings="break_expression continue_expression return_expression",
    eager="arguments assignment_expression attribute call_expression parenthesized_expression",
    arm=_arm,
    name=_name,
    attributed=_attributed,
    comparisons=("_eq", "_ne"),
    aborts=rb"(?:panic|bail|unreachable)!?\(",
    assertion='(macro_invocation macro: (identifier) @_name (#any-of? @_name "assert" "debug_assert" "ensure" '
    '"assert_eq" "assert_ne" "debug_assert_eq" "debug_assert_ne")) @assertion',
    tests=rb"#!?\[\s*(?:cfg\(\s*(?:all\((?:[^()]*,)?\s*)?test\b|(?:\w+::)*(?:test|bench|rstest)\s*[\](])",
)
