"""Folding runs of ordinary `<line>` elements into one, since a call into Python for each takes most of a parse."""

import re
from collections.abc import Callable

import msgspec

ATTRIBUTE = "_run"

_NUMBER = rb"(?:0|[1-9][0-9]{0,17}+)"
_BRANCHES = rb' branch="(?:[Ff]alse"|true" condition-coverage="%b%% \(%b/%b\)")' % (_NUMBER, _NUMBER, _NUMBER)
_LINE = rb'<line number="%b" hits="%b"(?:%b)?+ ?+/>' % (_NUMBER, _NUMBER, _BRANCHES)
_RUN = re.compile(rb"%b(?:[ \t\r\n]*+%b)++" % (_LINE, _LINE))
_OPEN, _CLOSE = f'<line {ATTRIBUTE}="'.encode(), b'"/>'
_CLASS = re.compile(rb'<class (?:[\w-]++="[^"]*+" ){0,20}?filename="([ !#-%\'-~]++)"(?: [\w-]++="[^"]*+"){0,20}>')
_SPACES = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))
_decode_numbers = msgspec.json.Decoder(list[int]).decode
_BLANK = bytes(byte if byte in b"0123456789%\r\n" else ord(" ") for byte in range(256))


def fold(chunk: bytes) -> bytes:
    """Each run becomes one element whose attribute holds the numbers, every one of them in its old place."""
    return _RUN.sub(lambda run: _OPEN + run[0][len(_OPEN) : -len(_CLOSE)].translate(_BLANK) + _CLOSE, chunk)


def skip_unwanted(chunk: bytes, wanted: Callable[[str], bool]) -> bytes:
    """Blank the insides of the whole classes that nobody asks about."""
    parts, kept, at = list[bytes](), 0, 0
    while (opening := _CLASS.search(chunk, at)) and (at := chunk.find(b"</class>", opening.end())) > 0:
        if not wanted(opening[1].decode().strip()) and b"!" not in (inside := chunk[opening.end() : at]):
            parts += chunk[kept : opening.end()], inside.translate(_SPACES)
            kept = at
    return b"".join([*parts, chunk[kept:]])


def unfold(attribute: str) -> tuple[list[int], list[int], dict[int, tuple[int, int]]]:
    """A run's lines and their hits, and (taken, total) by the index of each line that branches."""
    # No number in a run is negative, so -1 can mark where a percentage stood before its fraction.
    numbers = _decode_numbers(f"[{','.join(attribute.split()).replace('%', ',-1')}]")
    fractions, at = {}, 0
    for _ in range(attribute.count("%")):
        at = numbers.index(-1, at) - 1
        if (fraction := (numbers[at + 2], numbers[at + 3])) != (0, 0):
            fractions[at // 2 - 1] = fraction
        del numbers[at : at + 4]
    return numbers[::2], numbers[1::2], fractions
