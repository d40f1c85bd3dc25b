"""Edits that look like comments or types alone, and that a test can tell."""

import pytest

from covledger_javascript.restating import line_moves


@pytest.mark.parametrize(
    ("old", "new", "moves"),
    [
        ("a();\nb();\n", "/** @param x */\na();\n// b\nb();\n", {1: 2, 2: 4}),
        ("let a: A = b;\n", "import type { B } from 'b';\nlet a: B = b as B;\n", {1: 2}),
        ("/** @jest-environment jsdom */\na();\n", "/* MIT */\n/** @jest-environment jsdom */\na();\n", None),
        ("/** @openapi /users */\na();\n", "/** @openapi /user */\na();\n", None),
        ("interface A {}\nexport default A;\n", "interface B {}\nexport default A;\n", None),
        ("import type { A } from 'a';\nexport default A;\n", "export default A;\n", None),
        ("f((a, b) => a);\n", "f((a /* first */, b) => a);\n", None),
        ("enum A { B }\n", "enum A { C, B }\n", None),
        ("class A { @tag\n b: B; }\n@tag\nclass C {}\n", "class A { @tag\n b: C; }\n@tag\nclass C {}\n", None),
        ("function f() {\n  return /* a */ 1;\n}\n", "function f() {\n  return /*\n*/ 1;\n}\n", None),
    ],
)
def test_only_what_cannot_run_is_moved(make_host, repo, old, new, moves):
    read = make_host(repo).context().languages.read

    sides = read("a.ts", old.encode()), read("a.ts", new.encode())

    assert line_moves(*sides, without_types=True, prints_functions=False) == moves
