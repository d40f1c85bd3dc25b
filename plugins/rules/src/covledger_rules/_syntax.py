"""Each language's node types, by the part that they play. A type that a grammar lacks is ignored."""

from collections.abc import Mapping

from attrs import evolve, frozen


def _table(**parts: str) -> dict[str, str]:
    return {node: part for part, nodes in parts.items() for node in nodes.split()}


@frozen
class Syntax:
    parts: Mapping[str, str]
    """Node type -> what is looked for in the whole tree."""
    assertion: str = ""
    """A query for assertions that are calls or macros."""
    falls_through: bool = False
    counting: str = "operands"
    """What its reports count: two for each of the `operands`, a line's `arcs`, or `istanbul`'s arms."""
    tests: bytes = b"(?!)"
    """Matches at the start of a scope or an attribute that is test code."""


_JAVASCRIPT = Syntax(
    _table(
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
    assertion='(call_expression function: (identifier) @_name (#any-of? @_name "assert" "invariant")) @assertion',
    falls_through=True,
    counting="istanbul",
)
_C = Syntax(
    _table(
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
    assertion='(call_expression function: (identifier) @_name (#eq? @_name "assert")) @assertion',
    falls_through=True,
    tests=rb"(?:TEST|TEST_F|TEST_P|TEST_CASE|BOOST_AUTO_TEST_CASE)\s*\(",
)
SYNTAX: Mapping[str, Syntax] = {
    "python": Syntax(
        _table(
            branch="if_statement elif_clause",
            ternary="conditional_expression",
            assertion="assert_statement",
            switch="match_statement",
            catch="except_clause except_group_clause",
            assignment="assignment augmented_assignment",
            function="function_definition",
            holder="class_definition",
            fork="lambda for_in_clause",
            comment="comment line_continuation",
        ),
        counting="arcs",
        tests=rb"class \w+\([\w.]*TestCase\)|def test_\w*\(\)",
    ),
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "tsx": _JAVASCRIPT,
    "go": Syntax(
        _table(
            branch="if_statement",
            switch="expression_switch_statement type_switch_statement select_statement",
            assignment="assignment_statement short_var_declaration var_spec",
            function="function_declaration method_declaration func_literal",
            comment="comment",
        ),
        tests=rb"func \w+\(\w+ \*testing\.[TBF]\)",
    ),
    "rust": Syntax(
        _table(
            branch="if_expression",
            switch="match_expression",
            assignment="assignment_expression compound_assignment_expr let_declaration",
            function="function_item closure_expression",
            holder="impl_item trait_item",
            attribute="attribute_item inner_attribute_item",
            fork="while_expression for_expression",
            comment="line_comment block_comment",
        ),
        assertion='(macro_invocation macro: (identifier) @_name (#any-of? @_name "assert" "debug_assert" "ensure" '
        '"assert_eq" "assert_ne" "debug_assert_eq" "debug_assert_ne")) @assertion',
        tests=rb"#!?\[\s*(?:cfg\(\s*(?:all\((?:[^()]*,)?\s*)?test\b|(?:\w+::)*(?:test|bench|rstest)\s*[\](])",
    ),
    "java": Syntax(
        _table(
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
        falls_through=True,
        tests=rb"(?:@\w+(?:\([^()]*\))?\s+){0,5}@(?:Parameterized|Repeated)?Test\b",
    ),
    "c": evolve(_C, parts={node: part for node, part in _C.parts.items() if part != "holder"}),
    "cpp": _C,
}

# The grammars agree on these names, or do not share them.
BLOCKS = frozenset(
    _table(
        blocks="block statement_block compound_statement statement_list else_clause module program source_file "
        "constructor_body"
    )
)
ARMS = frozenset(
    _table(
        arms="case_clause switch_case switch_default case_statement expression_case type_case communication_case "
        "default_case match_arm switch_block_statement_group switch_rule"
    )
)
WRAPPERS = frozenset(("parenthesized_expression", "condition_clause"))
EFFECTS: Mapping[str, str] = _table(
    returns="return_statement return_expression co_return_statement yield_statement yield yield_expression",
    raises="raise_statement throw_statement",
    jump="break_statement continue_statement goto_statement break_expression continue_expression fallthrough_statement",
    assignment="assignment augmented_assignment assignment_expression augmented_assignment_expression "
    "assignment_statement short_var_declaration compound_assignment_expr update_expression inc_statement dec_statement "
    "lexical_declaration variable_declaration local_variable_declaration declaration let_declaration var_declaration",
    call="call call_expression method_invocation macro_invocation await await_expression try_expression go_statement "
    "defer_statement",
    # What these hold is guarded by the same condition.
    through="for_statement for_in_statement enhanced_for_statement for_range_loop while_statement do_statement "
    "with_statement try_statement try_with_resources_statement synchronized_statement for_expression "
    "while_expression loop_expression",
    nothing="pass_statement empty_statement decorated_definition global_statement nonlocal_statement string ellipsis",
)
ENDINGS = frozenset(
    _table(
        endings="return_statement return_expression co_return_statement yield_statement raise_statement "
        "throw_statement break_statement continue_statement break_expression continue_expression"
    )
)
# A part of a statement that is inside one of these alone is evaluated whenever the statement is.
EAGER = frozenset(
    _table(
        eager="parenthesized_expression assignment augmented_assignment assignment_expression variable_declarator "
        "augmented_assignment_expression init_declarator argument_list arguments call call_expression keyword_argument "
        "method_invocation binary_operator pair dictionary object list array tuple expression_list interpolation "
        "string template_string template_substitution subscript attribute await new_expression "
        "object_creation_expression"
    )
)
