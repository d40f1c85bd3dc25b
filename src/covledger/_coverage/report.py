"""What a parser is given: the report's bytes, the repository's files, and ways to warn and to refuse."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import IO

from attrs import Factory, define

from .._errors import CovledgerError
from .._git.sources import SourceTree
from .._text import decode, quote

_NUMBER = re.compile(r"[+-]?[0-9]{1,100}(\.[0-9]{0,100})?([eE][+-]?[0-9]{1,2})?")


def parse_count(value: object) -> int:
    """A whole number exactly, also when written as `3.0` or `1.5e+20`. Raises ValueError for anything else."""
    if type(value) is int:
        return value
    text = decode(value) if isinstance(value, bytes) else str(value)
    if text.isascii() and text.isdigit() and len(text) <= 100:
        return int(text)
    if _NUMBER.fullmatch(text := text.strip()) and (number := Decimal(text)) == int(number):
        return int(number)
    raise ValueError(f"{quote(value)} is not a whole number")


class Warnings:
    """Each kind of warning once, with a count and its first example."""

    _MOST = 30

    def __init__(self) -> None:
        self._seen: dict[str, tuple[int, str]] = {}

    def add(self, message: str, example: str, count: int = 1) -> None:
        if message not in self._seen and len(self._seen) >= self._MOST:
            message, example = "There are further kinds of warning", message
        known, first = self._seen.get(message, (0, example))
        self._seen[message] = known + count, first

    def absorb(self, other: "Warnings") -> None:
        """Add those of another reader of the same report. What both saw counts once."""
        for message, (count, example) in other._seen.items():
            if self._seen.get(message) != (count, example):
                self.add(message, example, count)

    def messages(self) -> list[str]:
        return [
            f"{message} ({example[:300]})." if count == 1 else f"{message} ({count} cases, such as {example[:300]})."
            for message, (count, example) in self._seen.items()
        ]


@define
class Report:
    name: str
    stream: IO[bytes]
    """Decompressed, within the size limit, and with no byte-order mark."""
    sources: SourceTree
    size: int = 0
    """In bytes, decompressed."""
    folder: str | None = None
    """The repository folder that holds the report, or `None` if it lies outside."""
    transcoded: bool = False
    """The file was UTF-16 and `stream` is UTF-8, whatever its XML declaration says."""
    wanted: Callable[[str], bool] = lambda path: True
    """Whether the caller asked about a reported path. A parser may skip the others."""
    _warnings: Warnings = Factory(Warnings)
    lenient: bool = False
    """The caller wants what can be read, so a parser may warn of a broken record and go on."""

    def warn(self, message: str, path: str | None = None, line: int | None = None, *, count: int = 1) -> None:
        """Note a problem that leaves the data usable. `message` is its kind, with no full stop; repeats add up."""
        where = self.name if path is None else f"{path}{'' if line is None else f':{line}'} in {self.name}"
        self._warnings.add(message, where, count)

    def malformed(self, problem: str, place: str) -> CovledgerError:
        """The error to raise for broken content. `place` is such as "line 12"."""
        remedy = "Generate the report again, and check that it was written and copied whole."
        return CovledgerError("report-malformed", f"{self.name}, {place}: {problem}.", remedy)

    def unusable(self, what_it_is: str, remedy: str) -> CovledgerError:
        """The error to raise for a well-formed file that does not say which lines ran."""
        return CovledgerError("report-unusable", f"{self.name} is {what_it_is}.", remedy)
