"""What a line counts as when the report does not list it."""

import pytest

from covledger.api import FileCoverage, Function, SourceView

SIGNS = {"covered": "+", "uncovered": "!", "branch_gap": "~", "non_executable": ".", "unmeasured": "?"}


def check(path, annotated, **more):
    """Each line is a count or a space, the expected sign, a bar, and the text."""
    rows = annotated.strip("\n").split("\n")
    lines = {n: int(row[0]) for n, row in enumerate(rows, 1) if row[0] != " "}
    view = SourceView(path, "\n".join(row[3:] for row in rows).encode(), FileCoverage(path, lines, **more))

    assert [f"{row[0]}{SIGNS[view.state(n)]}{row[2:]}" for n, row in enumerate(rows, 1)] == rows


def test_python_lines_count_for_their_statement():
    check(
        "a.py",
        '''
1+|def f(a,
 +|      b):
 .|    """Doc
 .|    string."""
1~|    if (a and
 ~|        b):
0!|        raise E(
 .|            # why
 !|            """text
 !|# not a comment
 !|            """,
 !|        )
 .|    else:
1+|        x = 1 + \\
 +|            2
 .|    debug()  # pragma: no cover
''',
        branch_counts={5: (1, 2)},
    )


def test_without_an_extent_a_continuation_is_unmeasured():
    check(
        "a.c",
        """
 .|#include <stdio.h>
 .|/* a comment,
 .|   continued ( */
 .|struct point {
 .|    int x,
 .|        y;
 .|};
1+|int f(int a) {
 .|    int unused;
1+|    if (a &&
 ?|        g("a ) string")) {
0!|        return a
 ?|            + 1;
 .|    } else {
1+|        int v[] = {
 ?|            h(),
 .|        };
 .|    }
 .|}
""",
    )


def test_a_known_extent_attributes_its_lines_but_not_a_functions_body():
    check(
        "a.mjs",
        """
 .|import {
 .|  a,
 .|} from "a"
1+|const f = () => {
0!|  call(a,
 .|    // why
 !|    `text
 !|    more`)
 .|  ignored()
1+|  return list
 +|    .map(g)
 .|}
""",
        statements=[(4, 12), (5, 8), (10, 11)],
    )


def test_a_statement_that_never_ran_is_not_vouched_for_by_its_first_line():
    regions = {(1, 0, 2, 5): 1, (1, 7, 2, 5): 0}

    check("a.js", "1~|if (x) return f(\n !|  a);", statements=[(1, 2)], regions=regions, partial=[1])


def test_in_a_language_that_cannot_be_read_an_unlisted_line_is_unmeasured():
    check("a.unheard", "1+|one\n .|\n ?|two")


@pytest.mark.parametrize(
    ("path", "text", "starts", "expected"),
    [
        ("a.py", "def f():\n    def g():\n        a\n    b\n\nc\n", {"f": 1, "g": 2}, "fggf.-"),
        ("a.c", "int f(void)\n{\n  a;\nout:\n  b;\n}\nint c;\n", {"f": 1}, "ffffff-"),
        ("a.js", "const f = () => 1;\nb();\n", {"f": 1}, "f-"),
        (
            "A.java",
            "class A {\n  void f() {\n    if (a) {\n      b();\n    }\n    c();\n  }\n  int d = 1;\n}\n",
            {"f": 3},
            "--fffff--",
        ),
    ],
)
def test_a_function_with_no_stated_end_does_not_swallow_what_follows(path, text, starts, expected):
    view = SourceView(
        path, text.encode(), FileCoverage(path, functions=[Function(name, line, 1) for name, line in starts.items()])
    )

    assert "".join(view.function_at(n) or "-" if line else "." for n, line in enumerate(view.lines, 1)) == expected
