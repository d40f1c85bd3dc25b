"""How rules are written in Python."""

from tree_sitter import Node

from covledger_rules_api.syntax import Arm, Syntax, children, table


def _arm(arm: Node) -> Arm:
    guard = arm.child_by_field_name("guard")
    patterns = [each for each in arm.children if each.type in ("case_pattern", ",")]
    while len(patterns) == 1 and len(held := children(patterns[0])) == 1:
        grouped = patterns[0].type == "tuple_pattern" and all(each.type != "," for each in patterns[0].children)
        if not grouped and (patterns[0].type, held[0].type) != ("case_pattern", "tuple_pattern"):
            break
        patterns = held
    return Arm(patterns, next(iter(children(guard)), None) if guard else None, children(arm)[-1:])


SYNTAX = Syntax(
    parts=table(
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
    effects=table(
        returns="return_statement yield",
        raises="raise_statement",
        jump="break_statement continue_statement",
        assignment="assignment augmented_assignment",
        call="call await",
        through="for_statement while_statement with_statement try_statement",
        nothing="pass_statement decorated_definition global_statement nonlocal_statement string ellipsis",
    ),
    blocks="block else_clause module",
    arms="case_clause",
    wrappers="parenthesized_expression",
    endings="break_statement continue_statement raise_statement return_statement",
    eager="argument_list assignment attribute augmented_assignment await binary_operator call dictionary "
    "expression_list interpolation keyword_argument list pair parenthesized_expression string "
    "subscript tuple",
    chained="elif_clause",
    arm=_arm,
    waiver=rb"(?i)#\s*pragma[:\s]?\s*no\s*branch|\bif (?:True|False|[01]|(?:\w+\.)?TYPE_CHECKING):",
    inert=rb"""(?:not )?(?:\w+\.)?(?:TYPE_CHECKING|MYPY)|__name__ ?[=!]= ?["']__main__["']""",
    counting="arcs",
    tests=rb"class \w+\([\w.]*TestCase\)|def test_\w*\(\)",
)
