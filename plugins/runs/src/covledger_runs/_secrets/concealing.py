"""Putting `***` in a secret's place, or a mark from which the same caller gets the secret back."""

import bisect
import re
from collections.abc import Callable
from functools import cached_property

from covledger.api import Environment, secret_parts

from .finding import Finder, spellings, start_of_beginning

_HIDDEN = b"***"
# The variable's name, and for less than its value a range of its spellings.
_MARK = re.compile(rb"\*\*\*([^\s*:]+)(?::(\d{1,9})-(\d{1,9}))?\*\*\*")
_LONGEST_HELD_WORD = 1 << 12


class Concealer:
    def __init__(self, environment: Environment) -> None:
        self._environment, self._secrets = environment, frozenset(environment.secrets)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self._secrets)

    @cached_property
    def _spellings(self) -> dict[bytes, bytes]:
        """By variable, all that can be found of it. Its value comes first, and a zero byte ends each."""
        return {
            _encode(name): b"".join(form + b"\0" for part in (value, *secret_parts(value)) for form in spellings(part))
            for name, value in sorted(self._environment.variables.items())
            if value in self._secrets and _MARK.fullmatch(_HIDDEN + _encode(name) + _HIDDEN)
        }

    def finds_any(self, data: bytes) -> bool:
        return bool(self._finder.spans(data))

    def blank(self, data: bytes) -> bytes:
        return self._replaced(data, lambda _: _HIDDEN)

    def text(self, text: str) -> str:
        return _decode(self.blank(_encode(text))) if self._secrets else text

    def settled(self, chunk: bytes) -> int:
        """How much of a stream's chunk can be concealed without knowing what follows."""
        if not self._secrets:
            return len(chunk)
        cut = min(start_of_beginning(chunk, len(chunk), whole, 1) for whole in self._finder.wholes)
        earliest = max(cut - _LONGEST_HELD_WORD, 0)
        cut = max(earliest, *(chunk.rfind(space, earliest, cut) + 1 for space in (b" ", b"\n")))
        # Neither of those may fall inside a secret.
        reach = max(cut - max(map(len, self._finder.wholes)), 0)
        inside = (reach + start for start, end in self._finder.spans(chunk[reach:]) if start < cut - reach < end)
        return next(inside, cut)

    def marked(self, text: str) -> str:
        """Concealed so that `reveal` undoes it."""
        return _decode(self._replaced(_encode(text), self._mark)) if self._secrets else text

    def id(self, id: str) -> str:
        """The path stays, and so does a name in Python, which no value can be a part of."""
        name, separator, rest = id.partition("[" if ".py::" in id else "::")
        return name + separator + self.marked(rest) if rest else id

    def reveal(self, text: str) -> str:
        def value(mark: re.Match[bytes]) -> bytes:
            if (known := self._spellings.get(mark[1])) is None:
                return mark[0]
            return (known[int(mark[2]) : int(mark[3])] if mark[2] else known).partition(b"\0")[0]

        return _decode(_MARK.sub(value, _encode(text))) if "***" in text else text

    def _replaced(self, data: bytes, replacement: Callable[[bytes], bytes]) -> bytes:
        parts, done = [], 0
        for start, end in self._finder.spans(data) if self._secrets else ():
            parts += [data[done:start], replacement(data[start:end])]
            done = end
        return b"".join([*parts, data[done:]])

    def _mark(self, found: bytes) -> bytes:
        marks = b""
        # Two secrets may stand side by side.
        while found:
            size = self._longest_known(found)
            if not size:
                return marks + _HIDDEN
            marks += _HIDDEN + self._address(found[:size]) + _HIDDEN
            found = found[size:]
        return marks

    def _longest_known(self, found: bytes) -> int:
        def is_unknown(size: int) -> bool:
            return not any(found[:size] in known for known in self._spellings.values())

        return bisect.bisect_left(range(1, len(found) + 1), True, key=is_unknown)

    def _address(self, piece: bytes) -> bytes:
        for name, known in self._spellings.items():
            if known.startswith(piece + b"\0"):
                return name
        name, start = next((name, known.find(piece)) for name, known in self._spellings.items() if piece in known)
        return b"%s:%d-%d" % (name, start, start + len(piece))


def _encode(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def _decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
