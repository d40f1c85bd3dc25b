"""Reading an ordinary section with a few calls into C. Anything unusual is declined, and read line by line."""

import re

import msgspec

from covledger.api import Function, Report, decode

from ._section import Section

_HEADER = re.compile(rb"\n*(?:TN:(.*)\n)?SF:(.*\S.*)\n")
_LINES = re.compile(rb"(?:DA:[0-9]++,[0-9]++\n)++")
_BRANCH = re.compile(r"\nBRDA:([0-9]{1,18}),([0-9]+,.*),([0-9]{1,99}|-)(?=\n)")
_FUNCTION = re.compile(r"\nFN:([0-9]{1,18}),(?:([0-9]{1,18}),)?(.*\S)(?=\n)")
_CALLED = re.compile(r"\nFNDA:([0-9]{1,99}),(.*\S)(?=\n)")
_TOTAL = re.compile(rb"\n(L[FH]|BR[FH]|FN[FH]):([0-9]{1,18})(?=\n)")
_decode_numbers = msgspec.json.Decoder(list[int]).decode


def read_bulk(piece: bytes, report: Report) -> tuple[bytes | None, Section | None] | None:
    """The section's TN, and the section unless nobody wants it. `None` if it has to be read line by line."""
    header = _HEADER.match(piece)
    if not header or not piece.endswith(b"\nend_of_record\n"):
        return None
    path, body = decode(header[2]).strip(), piece[header.end() - 1 : -len(b"end_of_record\n")]
    if not report.wanted(path):
        return None if any(mark in body for mark in (b"SF:", b"KF:", b"TN:")) else (header[1], None)
    section = Section(path, report)
    if block := _LINES.match(body, body.find(b"\nDA:") + 1):
        try:
            numbers = _decode_numbers(b"[" + block[0][3:-1].replace(b"\nDA:", b",") + b"]")
        except msgspec.DecodeError:
            return None
        section.lines = dict(zip(numbers[::2], numbers[1::2], strict=True))
        if len(section.lines) * 2 != len(numbers):
            return None
        body = body[: block.start()] + body[block.end() :]
    try:
        text = body.decode()
    except UnicodeDecodeError:
        return None
    totals = _TOTAL.findall(body)
    section.stated = {name: int(number) for name, number in totals}
    section.branches = {
        (int(line), key): 0 if taken == "-" else int(taken) for line, key, taken in _BRANCH.findall(text)
    }
    functions, called = _FUNCTION.findall(text), {name: int(hits) for hits, name in _CALLED.findall(text)}
    # Every line must be accounted for, so a repeated branch or name also ends up in the careful reader.
    if len(totals) + len(section.branches) + len(functions) + len(called) != text.count("\n") - 1:
        return None
    if len(functions) != len(called):
        return None
    try:
        section.functions = [
            Function(name, int(line), called.pop(name), int(end) if end else None) for line, end, name in functions
        ]
    except KeyError:
        return None
    return header[1], section
