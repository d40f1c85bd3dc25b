"""A blob's text: its places, and its pieces made fit to store."""

import re
from collections.abc import Callable, Iterable

from tree_sitter import Node

from covledger.api import decode

from .._model import Fact, Point, Role, Span

MARKER = "[redacted]"
_JUDGED_BYTES, _LABEL, _EXCERPT = 6000, 300, 600
_SPACING = re.compile(r"""(?<!\\)("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|([(\[])\s++|\s++(?=[)\]])|(\s)\s*+""")
_VALUE = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*+)\1|\w{8,}""")
_LINE_END = re.compile(rb"[ \t;,]*+(?:\r?\n|\Z)")


class Source:
    def __init__(self, text: bytes, comments: Iterable[Node], redact: Callable[[str], str], *, script: bool) -> None:
        self.text, self.redact, self._script = text, redact, script
        self._start = 3 if text.startswith(b"\xef\xbb\xbf") else 0
        bare = bytearray(text)
        for start, end in (comment.byte_range for comment in comments):
            bare[start:end] = (
                re.sub(rb"[^\n]", b" ", text[start:end]) if text.count(b"\n", start, end) else b" " * (end - start)
            )
        self.bare = bytes(bare)
        """The text with its comments blanked."""

    def span(self, first: Node, last: Node | None = None) -> Span:
        last = last or first
        (row, column), (end_row, end_column) = first.start_point, last.end_point
        start, end = first.start_byte, last.end_byte
        column, end_column = column if row else start - self._start, end_column if end_row else end - self._start
        return Span(start, end, row + 1, column + 1, end_row + 1, end_column + 1)

    def code(self, start: int, end: int) -> str:
        text = decode(self._cut(self.bare, start, end))
        return _SPACING.sub(_tightened, text).strip() if "\n" in text or "  " in text else text

    def _cut(self, text: bytes, start: int, end: int) -> bytes:
        piece = text[start : min(end, start + _JUDGED_BYTES)]
        return piece.decode(errors="ignore").encode() if end - start > _JUDGED_BYTES else piece

    def fact(self, role: Role, kind: str, span: Span, *, around: str = "") -> Fact:
        """`around` is code that holds it, as in `password = ...`. The label is whole until `shorten` cuts it."""
        code = self.code(span.start_byte, span.end_byte)
        raw = decode(self._cut(self.text, span.start_byte, span.end_byte))
        label = self._shown(code, around or code)
        excerpt = label if raw == code else self._shown(raw, around or code)
        return Fact(role, kind, label, span, None if excerpt == label else excerpt)

    def _shown(self, text: str, around: str) -> str:
        """Without the values that are secret where they stand."""
        if (kept := self.redact(around)) != around:
            gone = {each[2] or each[0] for each in _VALUE.finditer(around) if each[0] not in kept}
            # One that is partly redacted by itself keeps the rest.
            for value in (each for each in gone if self.redact(each) == each):
                text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", MARKER, text)
        return self.redact(text)

    def point(self, node: Node, *, last_row: int | None = None, block: Node | None = None) -> Point:
        """Of a statement. One that is known to be alone up to `last_row` may have more after it."""
        span = self.span(node)
        before = self.text[max(span.start_byte - span.column + 1, span.start_byte - 2000) : span.start_byte]
        # V8 counts a line as missed only if the missed range covers all of it.
        ends = span.end_line > span.line or _LINE_END.match(self.text if self._script else self.bare, span.end_byte)
        alone = not before.strip() and bool(ends) and not (self._script and block == node)
        column = len(decode(before).encode("utf-16-le")) // 2 if self._script and span.column < 2000 else span.column
        braced = block and not self._script and self.text.startswith(b"{", block.start_byte)
        opening = self.span(block) if block and braced else None
        end_line = span.end_line if last_row is None else last_row + 1
        return Point(
            span.line, column, min(end_line, span.line + 50), alone, (opening.line, opening.column) if opening else None
        )


def _tightened(found: re.Match[str]) -> str:
    kept, space = found[1] or found[2], found[3]
    return kept or (" " if space else "")


def shorten(fact: Fact) -> Fact:
    if len(fact.label) > _LABEL or len(fact.excerpt or "") > _EXCERPT:
        fact.excerpt = _clip(fact.excerpt or fact.label, _EXCERPT)
        fact.label = _clip(fact.label, _LABEL)
    return fact


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
