"""How rules are written in C and C++."""

from attrs import evolve
from tree_sitter import Node

from covledger_rules_api.syntax import Syntax, children, name_by_fields, table


def _name(node: Node) -> Node | None:
    if node.type != "function_definition":
        return name_by_fields(node)
    while True:
        if deeper := node.child_by_field_name("declarator"):
            node = deeper
        elif node.type == "reference_declarator" and (inner := children(node)):
            node = inner[0]
        else:
            return node


CPP = Syntax(
    parts=table(
        branch="if_statement",
        ternary="conditional_expression",
        switch="switch_statement",
        catch="catch_clause",
        assignment="assignment_expression init_declarator",
        function="function_definition lambda_expression",
        holder="class_specifier struct_specifier",
        fork="for_statement for_range_loop while_statement do_statement",
        comment="comment",
    ),
    effects=table(
        returns="return_statement co_return_statement",
        raises="throw_statement",
        jump="break_statement continue_statement goto_statement",
        assignment="assignment_expression update_expression declaration",
        call="call_expression",
        through="for_statement for_range_loop while_statement do_statement try_statement",
    ),
    blocks="compound_statement else_clause",
    arms="case_statement",
    wrappers="condition_clause parenthesized_expression",
    endings="break_statement co_return_statement continue_statement return_statement throw_statement",
    eager="argument_list assignment_expression attribute call_expression init_declarator new_expression "
    "parenthesized_expression",
    name=_name,
    aborts=rb"(?:panic|bail|unreachable)\(",
    family="c",
    has_implicit_this=True,
    assertion='(call_expression function: (identifier) @_name (#eq? @_name "assert")) @assertion',
    falls_through=True,
    tests=rb"(?:TEST|TEST_F|TEST_P|TEST_CASE|BOOST_AUTO_TEST_CASE)\s*\(",
)
C = evolve(CPP, parts={node: part for node, part in CPP.parts.items() if part != "holder"}, has_implicit_this=False)
