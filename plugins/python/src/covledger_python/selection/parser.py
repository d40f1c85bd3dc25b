"""Python's own syntax tree, also of Python that is newer than this interpreter."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

# Its tree takes some 200 bytes for each byte, and only generated code is longer.
_LARGEST = 400_000


@lru_cache(8)
def parse(text: bytes) -> ast.Module | None:
    """`None` if it is no Python, or too large. Each statement keeps its lines, and the names that it uses."""
    if len(text) > _LARGEST or re.search(b"\r(?!\n)", text):
        return None
    return _parse(text) or _parse(_in_older_words(text))


def _parse(text: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def compiles(tree: ast.Module) -> bool:
    """The parser lets some syntax errors through, such as a repeated keyword argument."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(tree, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _in_older_words(text: bytes) -> bytes:
    import tree_sitter
    import tree_sitter_python

    root = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language())).parse(text).root_node
    parts, done = [], 0
    for node, words in _replacements(root):
        parts += [text[done : node.start_byte], words]
        done = node.end_byte
    return b"".join([*parts, text[done:]])


def _replacements(root: "Node") -> Iterator[tuple["Node", bytes]]:
    left = [root]
    while left:
        node = left.pop()
        if (words := _replacement(node)) is None:
            left += reversed(node.children)
        else:
            yield node, words


def _replacement(node: "Node") -> bytes | None:
    text, holder = node.text or b"", node.parent.type if node.type in ("type_parameter", ",") and node.parent else ""
    breaks = text.count(b"\n")
    if holder in ("function_definition", "class_definition") and node.type == "type_parameter":
        return b"\\\n" * breaks
    if holder == "except_clause":
        return b" or "
    if node.type == "type_alias_statement":
        names = re.findall(rb"[A-Za-z_]\w*", text)[1:]
        return b"%b = (%b%b)" % (names[0], b", ".join(b"'%b'" % name for name in names[1:]), b"\n" * breaks)
    if node.type in ("string", "concatenated_string") and re.search(rb"(?i)(?:^|\s)r?[ft]r?['\"]", text):
        # Newer formats may nest quotes and span lines. What matters is the code inside them.
        inner = [b" ".join(each.split()) for each in _interpolated(node)]
        return b"(%b%b)" % (b"".join(b"(%b)," % each for each in inner if _parse(b"(%b)" % each)), b"\n" * breaks)
    return None


def _interpolated(string: "Node") -> Iterator[bytes]:
    left = [string]
    while left:
        node = left.pop()
        left += node.children
        if node.type == "interpolation" and (expression := node.child_by_field_name("expression")):
            yield expression.text or b""
