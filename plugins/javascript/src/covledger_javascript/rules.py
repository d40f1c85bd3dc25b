"""How rules are written in JavaScript and TypeScript."""

from covledger_rules_api.syntax import Syntax, table

SYNTAX = Syntax(
    parts=table(
        branch="if_statement",
        ternary="ternary_expression",
        switch="switch_statement",
        catch="catch_clause",
        assignment="assignment_expression augmented_assignment_expression variable_declarator",
        function="function_declaration generator_function_declaration method_definition function_expression "
        "arrow_function generator_function",
        holder="class_declaration abstract_class_declaration class",
        fork="assignment_pattern object_assignment_pattern",
        comment="comment",
    ),
    effects=table(
        returns="return_statement yield_expression",
        raises="throw_statement",
        jump="break_statement continue_statement",
        assignment="assignment_expression augmented_assignment_expression update_expression lexical_declaration "
        "variable_declaration declaration",
        call="call_expression await_expression",
        through="for_statement for_in_statement while_statement do_statement with_statement try_statement",
        nothing="empty_statement string",
    ),
    blocks="else_clause module program statement_block",
    arms="switch_case switch_default",
    wrappers="parenthesized_expression",
    endings="break_statement continue_statement return_statement throw_statement",
    eager="arguments array assignment_expression augmented_assignment_expression call_expression "
    "new_expression object pair parenthesized_expression string template_string template_substitution "
    "variable_declarator",
    family="javascript",
    assertion='(call_expression function: (identifier) @_name (#any-of? @_name "assert" "invariant")) @assertion',
    falls_through=True,
    inert=rb"require\.main ?===? ?module|import\.meta\.(?:vitest|main|hot)",
    counting="istanbul",
)
