"""Folding runs of plain `<line>` elements into one, since a call into Python for each takes most of a parse."""

import re

import msgspec

ATTRIBUTE = "_run"

_LINE = rb'<line number="[1-9][0-9]{0,17}+" hits="(?:0|[1-9][0-9]{0,17}+)"(?: branch="[Ff]alse")?+ ?+/>'
_RUN = re.compile(rb"%b(?:[ \t\r\n]*+%b)++" % (_LINE, _LINE))
_OPEN, _CLOSE = f'<line {ATTRIBUTE}="'.encode(), b'"/>'
_decode_numbers = msgspec.json.Decoder(list[int]).decode
_BLANK = bytes(byte if byte in b"0123456789\r\n" else ord(" ") for byte in range(256))


def fold(chunk: bytes) -> bytes:
    """Each run becomes one element whose attribute holds the numbers, every one of them in its old place."""
    return _RUN.sub(lambda run: _OPEN + run[0][len(_OPEN) : -len(_CLOSE)].translate(_BLANK) + _CLOSE, chunk)


def unfold(attribute: str) -> list[int]:
    """Line, hits, line, hits and so on."""
    return _decode_numbers(f"[{','.join(attribute.split())}]")
