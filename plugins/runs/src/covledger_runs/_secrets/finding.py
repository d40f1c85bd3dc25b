"""Finding secrets in output, whole, escaped, or as a runner has shortened them."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from covledger.api import secret_parts

Span = tuple[int, int]
PIECE = 8
"""A shorter piece of a secret counts only beside an ellipsis."""
_LONG_PIECE, _SHORTEST_END, _LONGEST_INDEXED = 20, 3, 1 << 14
# Those of pytest and reprlib, of Vitest, of unittest, and our own.
_ELLIPSIS = re.compile(rb"\.\.\.\.*\n?|\xe2\x80\xa6|\[\d+ chars\]")
_WORDS = re.compile(rb"(?:[\W_]|[A-Z]?[a-z]++(?![A-Z])|[A-Z]++(?![a-z]))*+\d{,4}")
_PLAIN = re.compile(rb"[A-Za-z]+|\d+")
_QUOTES = (b"'", b'"', b"`")


def spellings(secret: str) -> list[bytes]:
    """As it is, and as a repr, JSON, a test's id and a URL have it."""
    escaped = repr(secret)[1:-1], json.dumps(secret)[1:-1], secret.encode("unicode_escape").decode()
    forms = secret, *escaped, quote(os.fsencode(secret), safe=""), unquote(secret)
    return list(dict.fromkeys(map(os.fsencode, forms)))


class Finder:
    def __init__(self, secrets: Iterable[str]) -> None:
        secrets = list(secrets)
        parts = [form for secret in secrets for part in secret_parts(secret) for form in spellings(part)]
        self.wholes = list(dict.fromkeys([*(form for secret in secrets for form in spellings(secret)), *parts]))
        indexed = [part[:_LONGEST_INDEXED] + part[_LONGEST_INDEXED:][-_LONGEST_INDEXED:] for part in parts]
        self._pieces = {part[at : at + PIECE] for part in indexed for at in range(len(part) - PIECE + 1)}
        quads = {part[at : at + 4] for part in indexed if len(part) >= PIECE for at in range(len(part) - 3)}
        self._numbers = dict(zip(memoryview(b"".join(quads)).cast("I"), quads, strict=True))
        ends = (end for whole in self.wholes for end in (whole[:_LONGEST_INDEXED], whole[-_LONGEST_INDEXED:]))
        self._triples = {end[at : at + _SHORTEST_END] for end in ends for at in range(len(end) - _SHORTEST_END + 1)}

    def spans(self, data: bytes) -> list[Span]:
        """In order, and not overlapping."""
        return _merged([*self._whole(data), *self._in_pieces(data), *self._at_ellipses(data)])

    def _whole(self, data: bytes) -> Iterator[Span]:
        for whole in self.wholes:
            for start in _places(data, whole):
                end = start + len(whole)
                # A short one may be a part of an ordinary word by chance.
                is_distinct = len(whole) >= PIECE and not _PLAIN.fullmatch(whole)
                if is_distinct or not (
                    _ends_in_a_word(data[max(start - 2, 0) : start]) or _is_word(data[end : end + 1])
                ):
                    yield start, end

    def _in_pieces(self, data: bytes) -> Iterator[Span]:
        """Every piece covers four aligned bytes, which as numbers are quick to look for all at once."""
        aligned = memoryview(data)[: len(data) // 4 * 4].cast("I")
        found = [
            (start, start + PIECE)
            for number in self._numbers.keys() & aligned
            for place in _places(data, self._numbers[number])
            if place % 4 == 0
            for start in range(max(place - 4, 0), place + 1)
            if data[start : start + PIECE] in self._pieces
        ]
        for start, end in _merged(found):
            # A secret may be made of words, which other text has too.
            if end - start >= _LONG_PIECE or not _WORDS.fullmatch(data, start, end):
                yield start, end

    def _at_ellipses(self, data: bytes) -> Iterator[Span]:
        for ellipsis in _ELLIPSIS.finditer(data):
            left, right = ellipsis.span()
            if data[left - 1 : left] == b"\n":
                left -= 1
            if self._triples.isdisjoint(
                (data[max(left - _SHORTEST_END, 0) : left], data[right : right + _SHORTEST_END])
            ):
                continue
            for whole in self.wholes:
                start = start_of_beginning(data, left, whole, _SHORTEST_END)
                if start < left and (data.endswith(_QUOTES, 0, start) or not _WORDS.fullmatch(data, start, left)):
                    yield start, left
                end = _end_of_ending(data, right, whole)
                if end > right and (data.startswith(_QUOTES, end) or not _WORDS.fullmatch(data, right, end)):
                    yield right, end


def start_of_beginning(data: bytes, end: int, whole: bytes, shortest: int) -> int:
    """Where the longest beginning of `whole` starts that reaches to `end`. Without one it is `end`."""
    start = max(end - len(whole) + 1, 0)
    while (start := data.find(whole[:shortest], start, end)) >= 0:
        if whole.startswith(memoryview(data)[start:end]):
            return start
        start += 1
    return end


def _end_of_ending(data: bytes, start: int, whole: bytes) -> int:
    end = start + len(whole)
    while (place := data.rfind(whole[-_SHORTEST_END:], start, end)) >= 0:
        if whole.endswith(memoryview(data)[start : place + _SHORTEST_END]):
            return place + _SHORTEST_END
        end = place + _SHORTEST_END - 1
    return start


def _is_word(character: bytes) -> bool:
    return character.isalnum() or character == b"_"


def _ends_in_a_word(before: bytes) -> bool:
    """The letter of an escape such as \\n is none."""
    return _is_word(before[-1:]) and before[:-1] != b"\\"


def _places(data: bytes, part: bytes) -> Iterator[int]:
    place, step = data.find(part), len(part) if len(part) > PIECE else 1
    while place >= 0:
        yield place
        place = data.find(part, place + step)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
