"""Damaged copies of a report, for checking that a parser answers or refuses but never crashes."""

import re

_JUNK = [
    b"",
    b"null",
    b"-1",
    b"0",
    b"1.5",
    b"1e99",
    b"1e999",
    b"9" * 30,
    b"9" * 5000,
    b'"x"',
    b"[]",
    b"{}",
    b"[[]]",
    b"true",
    b'"\xff"',
]
_TOKEN = re.compile(rb"\"[^\"]*\"|-?\d+|true|false|\[[^][{}]*\]|\{[^{}]*\}")


def damaged_json(whole: bytes) -> list[bytes]:
    """`whole` with each value in turn replaced by each kind of junk, and cut off before each value."""
    spots = sorted({found.span() for at in range(len(whole)) if (found := _TOKEN.match(whole, at))})
    replaced = [whole[:start] + junk + whole[end:] for start, end in spots for junk in _JUNK]
    return replaced + [whole[:start] for start, _ in spots]
