"""Fingerprints of stretches of a file, in which comments and spacing count for nothing, unless it ends a block."""

import hashlib
import re
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

_TOKEN = re.compile(rb"""[\w\x80-\xff]+|"(?:[^"\\\n]|\\.){0,400}+"|'(?:[^'\\\n]|\\.){0,400}+'|\S""")


class Tokens:
    """A regular expression between the tree's boundaries is several times faster than a walk of its leaves."""

    def __init__(
        self,
        source: bytes,
        cuts: Iterable[int],
        comments: dict[int, int],
        prose: dict[int, int],
        dedents: Sequence[int],
    ) -> None:
        """`prose` is documentation that is code, and so an edit, but says nothing of whether two bodies are alike.

        `dedents` are the ends of the blocks that no token closes.
        """
        self._codes, self._index = array("I"), {0: 0}
        self._bare, self._bare_index = array("I"), {0: 0}
        start = hidden_until = prose_until = 0
        for end in sorted({*cuts, *dedents, *comments, *comments.values(), *prose, *prose.values(), len(source)}):
            hidden_until, prose_until = max(hidden_until, comments.get(start, 0)), max(prose_until, prose.get(start, 0))
            if start >= hidden_until:
                self._codes.extend(codes := array("I", map(zlib.crc32, _TOKEN.findall(source, start, end))))
                self._bare.extend(codes if start >= prose_until else array("I"))
            self._index[end], self._bare_index[end], start = len(self._codes), len(self._bare), end
        self._grams = _grams(self._bare)
        self._dedents = sorted(self._index[each] for each in dedents)

    def digest(self, start: int, end: int) -> int:
        first, last = self._index[start], self._index[end]
        # Blocks that end with the stretch may be those around it.
        inside = self._dedents[bisect_right(self._dedents, first) : bisect_left(self._dedents, last)]
        codes = self._codes[first:last] + array("I", (each - first for each in inside))
        return int.from_bytes(hashlib.blake2b(codes, digest_size=7).digest())

    def grams(self, start: int, end: int, name: str) -> bytes:
        first, last, own = self._bare_index[start], self._bare_index[end], zlib.crc32(name.encode())
        if last - first < 10:
            return b""
        codes = self._bare[first:last]
        found = _grams(array("I", filter(own.__ne__, codes))) if own in codes else self._grams[first : last - 2]
        return array("I", dict.fromkeys(found)).tobytes()


def _grams(codes: "array[int]") -> "array[int]":
    """The hash of a tuple of integers is the same in every process."""
    wide = array("q", map(hash, zip(codes, codes[1:], codes[2:], strict=False)))
    return array("I", wide.tobytes())[::2]
