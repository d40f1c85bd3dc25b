"""What a line counts as when the report does not list it."""

from functools import partial

import pytest

from covledger.api import FileCoverage, Function, SourceView

SIGNS = {"covered": "+", "uncovered": "!", "branch_gap": "~", "non_executable": ".", "unmeasured": "?"}


@pytest.fixture
def languages(make_host, repo):
    return make_host(repo, []).registry.languages


@pytest.fixture
def check(languages):
    return partial(compare, languages)


def compare(languages, path, annotated, **more):
    """Each line is a count or a space, the expected sign, a bar, and the text."""
    rows = annotated.strip("\n").split("\n")
    lines = {n: int(row[0]) for n, row in enumerate(rows, 1) if row[0] != " "}
    view = SourceView(
        languages.read(path, "\n".join(row[3:] for row in rows).encode()), FileCoverage(path, lines, **more)
    )

    assert [f"{row[0]}{SIGNS[view.state(n)]}{row[2:]}" for n, row in enumerate(rows, 1)] == rows


def test_python_lines_count_for_their_statement(check):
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
 .|        )
 .|    else:
1+|        x = 1 + \\
 +|            2
 .|    debug()  # pragma: no cover
''',
        branch_counts={5: (1, 2)},
    )


def test_without_a_grammar_brackets_and_operators_give_the_extent(check):
    check(
        "a.cs",
        """
 .|using System;
 .|/* a comment,
 .|   continued ( */
 .|struct point {
 .|    int x,
 .|        y;
 .|};
1+|int f(int a) {
 .|    int unused;
1+|    if (a &&
 +|        g("a ) string")) {
0!|        return a
 !|            + 1;
 .|    } else {
1+|        int v[] = {
 +|            h(),
 .|        };
 .|    }
 .|}
""",
    )


def test_a_known_extent_attributes_its_lines_but_not_a_functions_body(check):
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


def test_a_statement_that_never_ran_is_not_vouched_for_by_its_first_line(check):
    regions = {(1, 0, 2, 5): 1, (1, 7, 2, 5): 0}

    check("a.js", "1~|if (x) return f(\n !|  a);", statements=[(1, 2)], regions=regions, partial=[1])


def test_in_a_language_that_cannot_be_read_an_unlisted_line_is_unmeasured(check):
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
def test_a_function_with_no_stated_end_does_not_swallow_what_follows(languages, path, text, starts, expected):
    view = SourceView(
        languages.read(path, text.encode()),
        FileCoverage(path, functions=[Function(name, line, 1) for name, line in starts.items()]),
    )

    assert "".join(view.function_at(n) or "-" if line else "." for n, line in enumerate(view.lines, 1)) == expected


def test_a_lambda_or_an_implicit_constructor_names_only_its_own_line(languages):
    text = b"class A {\n  int f() {\n    g(x -> 1);\n    return 2;\n  }\n}\n"
    functions = [Function("<init>", 1, 1), Function("lambda$f$0", 3, 1), Function("f", 3, 1)]
    view = SourceView(languages.read("A.java", text), FileCoverage("A.java", functions=functions))

    assert [view.function_at(line) for line in (1, 3, 4, 6)] == ["<init>", "lambda$f$0", "f", None]


def test_a_short_function_that_never_ran_makes_its_line_partial(check):
    functions = [Function("never", 1, 0), Function("long", 2, 0)]

    check("a.js", "1~|const never = (x) => x.boom()\n1+|const long = () => {\n0!|  f()\n .|}", functions=functions)


def test_a_function_that_was_never_compiled_is_unmeasured(check):
    source = """
 ?|static inline int f(int a) {
 ?|    return a;
 .|}
1+|int g(void) {
 .|    for (;;) {
1+|        h();
 .|    }
 .|}
"""

    check("a.c", source, functions=[Function("g", 4, 1)])


def test_tests_are_told_by_convention_and_not_by_a_word(languages):
    tests = "tests/a.py test_a.py a/conftest.py a_test.go a.spec.ts a.test.js"
    tests += " __tests__/a.js spec/a_spec.rb ATest.java App.Tests/A.cs"
    sources = "latest.py openapi_spec.py ab_test_router.py src/spec/parser.py testing.py Contest.java contest/a.py"

    assert [path for path in (*tests.split(), *sources.split()) if languages.roles.is_test(path)] == tests.split()


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        ("test", "src/__mocks__/a.js jest.setup.js src/setupTests.ts a/mock_store.go a/testdata/b.json src/a/tests.rs"),
        ("tool", "noxfile.py vite.config.ts build.rs .github/workflows/ci.yml examples/a.py requirements.txt go.mod"),
        ("tool", "_examples/a.go"),
        ("prose", "README.md LICENSE docs/a.rst"),
        ("template", "app/templates/mail.html report.sql"),
        ("data", "prices.json src/types.d.ts"),
        ("source", "src/ab-test/a.js src/app.config.ts src/build.rs shop/docs/views.py src/test_mode.go"),
    ],
)
def test_each_file_has_one_role(languages, role, paths):
    assert {path: languages.roles.of(path) for path in paths.split()} == dict.fromkeys(paths.split(), role)


def test_a_source_is_decoded_as_its_language_says(languages):
    text = "# coding: cp1251\nname = 'Жук'\n"

    assert languages.read("a.py", text.encode("cp1251")).text == text
