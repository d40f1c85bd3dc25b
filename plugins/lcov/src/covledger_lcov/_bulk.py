"""Reading an ordinary section with a few calls into C. Anything unusual is declined, and read line by line."""

import functools
import re

import msgspec

from covledger.api import Function, decode

from ._section import Section

_HEADER = re.compile(rb"\n*+(?:TN:(.*+)\n)?SF:([^\S\n]*+\S.*+)\n")
_LINES = re.compile(rb"(?:\nDA:[0-9]++,[0-9]++)++(?=\n)")
_BRANCHES = re.compile(rb"(?:\nBRDA:[0-9]++,[0-9]++,[0-9]++,(?:[0-9]++|-))++(?=\n)")
_NAMED_BRANCH = re.compile(r"\nBRDA:([0-9]{1,18}),([0-9]+,.*),([0-9]{1,99}|-)(?=\n)")
_FUNCTION = re.compile(r"\nFN:([0-9]{1,18}),(?:([0-9]{1,18}),)?([^\n]++)")
_CALLED = re.compile(r"\nFNDA:([0-9]{1,99}),([^\n]++)")
_TOTAL = re.compile(rb"\n(L[FH]|BR[FH]|FN[FH]):([0-9]{1,18})(?=\n)")
_S, _K, _T = b"SKT"
_decode_numbers = msgspec.json.Decoder(list[int]).decode


@functools.lru_cache(4096)
def _branch_key(block: int, branch: int) -> str:
    return f"{block},{branch}"


def _take_numbers(body: bytes, block: re.Pattern[bytes], prefix: bytes) -> tuple[list[int], bytes]:
    """The numbers of the first run of one kind of record, and the body without that run."""
    if not (found := block.match(body, max(body.find(prefix), 0))):
        return [], body
    start, end = found.span()
    numbers = body[start + len(prefix) : end].replace(prefix, b",").replace(b"-", b"0")
    return _decode_numbers(b"[%b]" % numbers), body[:start] + body[end:]


def read_header(piece: bytes) -> tuple[bytes | None, str, bytes] | None:
    """The TN, the path and the body of a piece that is one whole section."""
    header = _HEADER.match(piece)
    if not header or not piece.endswith(b"\nend_of_record\n"):
        return None
    body = piece[header.end() - 1 : -len(b"end_of_record\n")]
    # Looking for one byte is many times quicker than for three.
    if (_S in body and b"SF:" in body) or (_K in body and b"KF:" in body) or (_T in body and b"TN:" in body):
        return None
    return header[1], decode(header[2]).strip(), body


def read_bulk(body: bytes, section: Section) -> bool:
    """Fill the section. False if it has to be read line by line."""
    try:
        lines, body = _take_numbers(body, _LINES, b"\nDA:")
        pairs = iter(lines)
        section.lines = dict(zip(pairs, pairs))  # noqa: B905 (a keyword doubles the cost of a short zip)
        # Every record must be accounted for, so a repeated line, branch or name also goes to the careful reader.
        unread = len(lines) // 2 - len(section.lines)
        if b"\nBRDA:" in body:
            branches, body = _take_numbers(body, _BRANCHES, b"\nBRDA:")
            fours = iter(branches)
            section.branches = dict(zip(zip(fours, map(_branch_key, fours, fours)), fours))  # noqa: B905
            if b"\nBRDA:" in body:
                named = _NAMED_BRANCH.findall(body.decode())
                section.branches |= {(int(line), key): 0 if taken == "-" else int(taken) for line, key, taken in named}
            unread += len(branches) // 4 - len(section.branches)
        if b"\nFN:" in body:
            text = body.decode()
            called = {name: int(hits) for hits, name in _CALLED.findall(text)}
            section.functions = [
                Function(name, int(line), called.pop(name), int(end) if end else None)
                for line, end, name in _FUNCTION.findall(text)
            ]
    except (ValueError, KeyError, msgspec.DecodeError):
        return False
    totals = _TOTAL.findall(body)
    section.stated = {name: int(number) for name, number in totals}
    return unread + body.count(b"\n") - 1 == len(totals) + 2 * len(section.functions) and b" \n" not in body
