"""The comparison of two texts of a Python file, checked against what really runs."""

import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from covledger_python.selection.edits import compare

SIMPLE = st.sampled_from(
    ["y += 1", "y *= 2", "return y", "y = len('ab')", "len = None", "pass", "raise KeyError", "# note\ny -= x"]
)
HEADS = st.sampled_from(["if x:", "if x > 1:", "if y % 2:", "for y in range(x):"])


def indented(statements):
    return "".join(f"    {line}\n" for statement in statements for line in statement.splitlines())


def compound(inner):
    block = st.lists(inner, min_size=1, max_size=2).map(indented)
    return st.one_of(
        st.tuples(HEADS, block).map("\n".join),
        st.tuples(HEADS, block, block).map(lambda parts: "{}\n{}else:\n{}".format(*parts)),
        st.tuples(block, block).map(lambda parts: "try:\n{}except KeyError:\n{}".format(*parts)),
    )


STATEMENT = st.recursive(SIMPLE, compound, max_leaves=5)


def call(text, x):
    """What f(x) gives, and the lines that it runs."""
    scope, lines = {}, set()
    exec(compile(text, "<edited>", "exec"), scope)

    def trace(frame, event, _):
        lines.update([frame.f_lineno] if event == "line" and frame.f_code.co_filename == "<edited>" else ())
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        return scope["f"](x), lines
    except Exception as error:
        return type(error), lines
    finally:
        sys.settrace(before)


@settings(max_examples=400, derandomize=True, database=None, deadline=None)
@given(st.lists(STATEMENT, min_size=1, max_size=4), st.data())
def test_a_call_that_is_not_selected_runs_the_mapped_lines_to_the_same_result(body, data):
    old = "def f(x):\n    y = 1\n" + indented(body)
    lines = old.splitlines(keepends=True)
    at = data.draw(st.integers(2, len(lines)))
    margin = " " * data.draw(st.sampled_from([4, 8, 12]))
    added = [f"{margin}{line}\n" for line in data.draw(st.one_of(st.just(""), STATEMENT)).splitlines()]
    new = "".join([*lines[:at], *added, *lines[at + data.draw(st.integers(0, 2)) :]])

    edit = compare("a.py", old.encode(), new.encode(), holds_tests=False)

    for x in () if edit.reaches_users else range(4):
        result, ran = call(old, x)
        if ran.isdisjoint(edit.lines):
            assert call(new, x) == (result, {edit.mapping[line] for line in ran})


NEWER = """\
type Pair[T] = tuple[T, T]


def first[
    T,
](pair: Pair[T], names) -> T:
    try:
        print(f"{names["a"]} {
            pair
        }", t"{pair}")
    except KeyError, IndexError:
        pass
    return pair[0]
"""


def test_python_that_is_newer_than_ours_is_compared_by_statement():
    edit = compare("a.py", NEWER.encode(), NEWER.replace("pair[0]", "pair[1]").encode(), holds_tests=False)

    assert (edit.reaches_users, edit.lines, edit.on_import) == (False, {13}, False)
