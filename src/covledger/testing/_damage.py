"""Damaged copies of a report, for checking that a parser answers or refuses but never crashes."""

import random
import re

_JUNK = (
    *(b"", b"null", b"-1", b"0", b"1.5", b"1e99", b"1e999", b"9" * 30, b"9" * 5000, b"true"),
    *(b'"x"', b'""', b"[]", b"{}", b"[[]]", b'"\xff"', b"\xff", b"\0", b"\n", b",", b":", b" "),
)
# A string, a number, a word, a flat array or object, an XML tag, a separator; and, apart, a whole line.
_TOKEN = re.compile(rb'"[^"]*"|-?\d+|\b[A-Za-z_]+|\[[^][{}]*\]|\{[^{}]*\}|<[^<>]*>|[,:; \n]')
_LINE = re.compile(rb"(?m)^.*\n")
_MOST, _LOOKED_AT = 1500, 1 << 14


def damaged(whole: bytes) -> list[bytes]:
    """`whole` with a part in turn replaced by junk, doubled, or cut off. The same ones each time."""
    tokens = {found.span() for at in range(min(len(whole), _LOOKED_AT)) if (found := _TOKEN.match(whole, at))}
    spots = sorted(tokens | {found.span() for found in _LINE.finditer(whole, 0, _LOOKED_AT)})
    edits = [(start, junk, end) for start, end in spots for junk in (*_JUNK, whole[start:end] * 2)]
    edits += [(start, b"", len(whole)) for start, _ in spots]
    # A large sample gets fewer, so that it takes no longer.
    count = min(len(edits), _MOST, max(50, _MOST * 4096 // (len(whole) + 1)))
    return [whole[:start] + junk + whole[end:] for start, junk, end in random.Random(0).sample(edits, count)]
