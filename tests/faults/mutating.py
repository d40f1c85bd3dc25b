"""Seeded changes to a real sample: slips of a disk or an editor, values of the wrong kind, and length."""

import re

LONGEST = 200_000
_JUNK = (
    *b"null true -1 0 1.5 1e99 1e999 NaN -0 0x10 1_0 10000001 18446744073709551615 [] {} [[]] [null]".split(),
    *(b"9" * 30, b"9" * 5000, b'""', b'"x"', b'"\\ud800"', b'"\\u0000"', b'"../../x"', b'"/"', b'{"x": 1}', b'["x"]'),
    *(b"", b" ", b"\0", b"\r", b"\n", b"\xff", b"\xef\xbb\xbf", "²".encode(), "٣".encode(), "\u2028".encode()),
    *(b'"', b"'", b"\\", b"`", b"${", b"/*", b"<!--", b"&#0;", b"&x;", b"<![CDATA[", b"**", b"[z-a]", b"::", b"%s"),
)
_TOKEN = re.compile(rb'"[^"\n]{0,200}"|-?\d+|\w+|\[[^][{}]{0,200}\]|\{[^{}]{0,200}\}')
_NESTS = ((b"[", b"]"), (b'{"a":', b"}"), (b"<a>", b"</a>"), (b"(", b")"), (b"-", b""), (b"a.", b""), (b"{", b"}"))


def _span(rng, data):
    """Most often a whole token, since most other changes are refused at once."""
    start = rng.randrange(len(data) + 1)
    if rng.random() < 0.7 and (token := _TOKEN.search(data, start, start + 500)):
        return token.span()
    return start, start + rng.choice((0, 1, 1, 2, 3, 8, 40))


def _replace(rng, data):
    start, end = _span(rng, data)
    return data[:start] + rng.choice(_JUNK) + data[end:]


def _borrow(rng, data):
    start, end = _span(rng, data)
    return data[:start] + data[slice(*_span(rng, data))] + data[end:]


def _scramble(rng, data):
    start = rng.randrange(len(data) + 1)
    return data[:start] + rng.randbytes(1) + data[start + 1 :]


def _cut(rng, data):
    return data[: rng.randrange(len(data) + 1)]


def _move_a_line(rng, data):
    lines = data.split(b"\n")
    line = lines[at := rng.randrange(len(lines))]
    del lines[at : at + rng.randrange(2)]
    lines[(at := rng.randrange(len(lines) + 1)) : at] = [line] * rng.randrange(2)
    return b"\n".join(lines)


def _nest(rng, data):
    (start, end), (opener, closer), depth = _span(rng, data), rng.choice(_NESTS), rng.choice((150, 900, 5000))
    return data[:start] + opener * depth + data[start:end] + closer * depth + data[end:]


def _stretch(rng, data):
    """Long enough for quadratic work to show. What follows may go, so that a pattern fails only at the end."""
    start, end = _span(rng, data)
    piece = rng.choice((data[start:end], data[start:end], rng.choice(_JUNK))) or b" "
    return data[:start] + piece * (100_000 // len(piece)) + rng.choice((data[end:], data[end:], b""))


_CHANGES = {_replace: 8, _borrow: 5, _scramble: 1, _cut: 1, _move_a_line: 3, _nest: 1, _stretch: 1}


def mutate(rng, data):
    for change in rng.choices(list(_CHANGES), list(_CHANGES.values()), k=rng.choice((1, 1, 1, 2, 3))):
        data = change(rng, data)
    return data[:LONGEST]
