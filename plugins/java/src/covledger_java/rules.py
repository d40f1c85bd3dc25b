"""How rules are written in Java."""

from tree_sitter import Node

from covledger_rules_api.syntax import Arm, Syntax, children, table


def _arm(arm: Node) -> Arm:
    parts = children(arm)
    labels = [each for each in parts if each.type == "switch_label"]
    patterns = [value for label in labels for value in children(label)]
    return Arm(patterns, None, parts[len(labels) :], is_closed=arm.type == "switch_rule")


SYNTAX = Syntax(
    parts=table(
        branch="if_statement",
        ternary="ternary_expression",
        assertion="assert_statement",
        switch="switch_expression",
        catch="catch_clause",
        assignment="assignment_expression variable_declarator",
        function="method_declaration constructor_declaration compact_constructor_declaration lambda_expression",
        holder="class_declaration interface_declaration enum_declaration record_declaration",
        fork="for_statement enhanced_for_statement while_statement do_statement",
        comment="line_comment block_comment",
    ),
    effects=table(
        returns="return_statement yield_statement",
        raises="throw_statement",
        jump="break_statement continue_statement",
        assignment="assignment_expression update_expression local_variable_declaration declaration",
        call="method_invocation",
        through="for_statement enhanced_for_statement while_statement do_statement try_statement "
        "try_with_resources_statement synchronized_statement",
    ),
    blocks="block constructor_body program",
    arms="switch_block_statement_group switch_rule",
    wrappers="parenthesized_expression",
    endings="break_statement continue_statement return_statement throw_statement yield_statement",
    eager="argument_list assignment_expression method_invocation object_creation_expression "
    "parenthesized_expression variable_declarator",
    arm=_arm,
    has_implicit_this=True,
    falls_through=True,
    tests=rb"(?:@\w+(?:\([^()]*\))?\s+){0,5}@(?:Parameterized|Repeated)?Test\b",
)
