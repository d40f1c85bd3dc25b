"""What the comments of c8, Istanbul, Vitest and Node keep out of a source's coverage."""

import re

from attrs import Factory, define
from tree_sitter import Node

from covledger.api import Source

_PRAGMA = re.compile(
    rb"/[/*]\s*(istanbul|c8|v8|node:coverage) "
    rb"(?:ignore (next|if|else|file|start|stop)\b(?: (\d{1,6}))?|(disable|enable))"
)


@define
class Ignored:
    whole: bool = False
    lines: set[int] = Factory(set)
    """Rows, from 0, on which nothing that begins there counts."""
    starts: set[int] = Factory(set)
    """The bytes at which a node begins that does not count, with all that it holds."""
    arms: dict[int, str] = Factory(dict)
    """The byte at which an `if` begins -> `if` or `else`."""

    def skips(self, node: Node) -> bool:
        return node.start_byte in self.starts

    def hides(self, node: Node) -> bool:
        return node.start_point[0] in self.lines or self.skips(node)


def find_ignored(source: Source, root: Node) -> Ignored:
    text, ignored, since = source.text.encode(errors="replace"), Ignored(), None
    for found in _PRAGMA.finditer(text):
        comment = root.descendant_for_byte_range(found.start(), found.end())
        if comment is None or comment.type != "comment":
            continue
        tool, kind, (row, column) = found[1].decode(), (found[2] or found[4]).decode(), comment.start_point
        following = comment.end_byte + len(text[comment.end_byte :]) - len(text[comment.end_byte :].lstrip())
        if kind == "file":
            ignored.whole = True
        elif kind in ("if", "else"):
            ignored.arms[following] = kind
        elif kind in ("start", "disable"):
            since = row if since is None else since
        elif kind in ("stop", "enable"):
            ignored.lines.update(range(row if since is None else since, row + 1))
            since = None
        elif tool == "istanbul" or (tool == "v8" and not found[3]):
            ignored.starts.add(following)
        else:
            is_alone = not re.search(rb"\w", text[comment.start_byte - column : comment.start_byte])
            count = min(int(found[3] or 1), len(source.lines)) if is_alone else 0
            ignored.lines.update(range(row, comment.end_point[0] + count + 1))
    if since is not None:
        ignored.lines.update(range(since, len(source.lines)))
    return ignored
