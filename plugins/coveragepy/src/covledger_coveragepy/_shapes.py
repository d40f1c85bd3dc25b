"""The parts of a report that are read. Each `Raw` is decoded apart, so that a fault in it spoils nothing else."""

from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from covledger.api import parse_count

T = TypeVar("T")

ABSENT = Raw(b"null")
UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)


class Name:
    """A key that equals no other. A plain dict would keep only the last of two entries for one file."""

    def __init__(self, text: str) -> None:
        self.text = text


class Document(Struct):
    files: dict[Name, Raw]
    totals: Raw = ABSENT


class File(Struct):
    executed_lines: Raw
    missing_lines: Raw
    excluded_lines: Raw = ABSENT
    executed_branches: Raw = ABSENT
    missing_branches: Raw = ABSENT
    functions: Raw = ABSENT
    contexts: Raw = ABSENT
    summary: Raw = ABSENT


class Region(Struct, gc=False):
    """The lines of a function's body, less those of functions nested in it."""

    executed_lines: list[int]
    missing_lines: list[int]
    excluded_lines: list[int] | None = None
    start_line: int | None = None


class Summary(Struct):
    num_statements: int | None = None
    covered_lines: int | None = None
    missing_lines: int | None = None
    num_branches: int | None = None
    covered_branches: int | None = None
    missing_branches: int | None = None


def _whole_or_text(number: str) -> int | str:
    try:
        return parse_count(number)
    except ValueError:
        return number


_decode_exactly = msgspec.json.Decoder(float_hook=_whole_or_text).decode


def load(raw: Raw, shape: type[T]) -> T:
    """Decode a part, taking `3.0` for 3. Raises one of `UNREADABLE`."""
    try:
        return msgspec.json.decode(raw, type=shape)
    except msgspec.ValidationError:
        return msgspec.convert(_decode_exactly(raw), shape, str_keys=True)
