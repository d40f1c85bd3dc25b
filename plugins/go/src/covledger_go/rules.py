"""How rules are written in Go."""

from covledger_rules_api.syntax import Syntax, table

SYNTAX = Syntax(
    parts=table(
        branch="if_statement",
        switch="expression_switch_statement type_switch_statement select_statement",
        assignment="assignment_statement short_var_declaration var_spec",
        function="function_declaration method_declaration func_literal",
        comment="comment",
    ),
    effects=table(
        returns="return_statement",
        jump="break_statement continue_statement goto_statement fallthrough_statement",
        assignment="assignment_statement short_var_declaration inc_statement dec_statement var_declaration",
        call="call_expression go_statement defer_statement",
        through="for_statement",
        nothing="empty_statement",
    ),
    blocks="block source_file statement_list",
    arms="communication_case default_case expression_case type_case",
    wrappers="parenthesized_expression",
    endings="break_statement continue_statement return_statement",
    eager="argument_list call_expression expression_list parenthesized_expression",
    fall_through="fallthrough_statement",
    aborts=rb"panic\(",
    counts_blocks=True,
    tests=rb"func \w+\(\w+ \*testing\.[TBF]\)",
)
