"""The tests and definitions of a Go file."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from covledger.api import Source
from covledger_verify_api import OFF, Definition, Listing, Reader, Written, lines_of, parts_of, text_of, words

_TEST = re.compile(r"(?!TestMain$)(?:Test|Fuzz)(?![a-z])")
_SKIP = re.compile(r"\b\w+\.Skip(?:f|Now)?\(")
_COMMON = frozenset(["t", "if", "err", "nil", "got", "want", "Error", "Errorf", "Fatal", "Fatalf"])
# Such a file is built only with a tag, or for one platform.
_CONSTRAINT = re.compile(r"^//(?:go:build| \+build) ", re.MULTILINE)
_PLATFORM = re.compile(r"_(?:windows|darwin|linux|\w+bsd|solaris|plan9|js|wasm|amd64|arm64|arm|386)_test\.go$")


class GoReader(Reader):
    def read(self, source: Source) -> Listing | None:
        root = source.tree()
        if root.has_error:
            return None
        is_due = not (_CONSTRAINT.search(source.text) or _PLATFORM.search(source.path))
        functions = [each for each in parts_of(root) if each.type == "function_declaration"]
        tests = [_written(each, is_due=is_due) for each in functions if self.collects(source.path)]
        # A test needs no import to use its own package.
        return Listing(tuple(tests), tuple(_definitions(root)), {".": ""})

    def collects(self, path: str) -> bool:
        return path.endswith("_test.go")


def _written(function: Node, *, is_due: bool) -> Written:
    name, statements = text_of(function.child_by_field_name("name")), _statements(function.child_by_field_name("body"))
    said, marks = [], set()
    for statement in statements:
        text = text_of(statement)
        if _SKIP.match(text):
            marks.add(OFF)
        elif _may_skip(statement):
            # Only the condition is kept, since a reworded reason is no new skip.
            marks.add(" ".join(["skip", *words(text_of(statement.child_by_field_name("condition")))]))
        else:
            said.append(text)
    collected = bool(_TEST.match(name))
    return Written(
        names=(name,),
        line=lines_of(function)[0],
        extent=lines_of(function),
        words=words("\n".join(said), _COMMON),
        marks=frozenset(marks),
        collected=collected,
        is_due=is_due and collected,
    )


def _statements(block: Node | None) -> list[Node]:
    parts = parts_of(block)
    return parts_of(parts[0]) if parts and parts[0].type == "statement_list" else parts


def _may_skip(node: Node) -> bool:
    """A skip in a function literal is that of a subtest."""
    if node.type == "func_literal" or not _SKIP.search(text := text_of(node)):
        return False
    return (node.type == "call_expression" and bool(_SKIP.match(text))) or any(map(_may_skip, parts_of(node)))


def _definitions(holder: Node) -> Iterator[Definition]:
    for node in parts_of(holder):
        if node.type in ("type_declaration", "const_declaration", "var_declaration", "var_spec_list"):
            yield from _definitions(node)
        elif name := node.child_by_field_name("name"):
            receiver = parts_of(node.child_by_field_name("receiver"))
            owner = words(text_of(receiver[0].child_by_field_name("type")))[0] if receiver else None
            yield Definition(text_of(name), owner, lines_of(node)[0], lines_of(node)[-1])
