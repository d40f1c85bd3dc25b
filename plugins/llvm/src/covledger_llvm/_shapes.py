"""The parts of an export that are read. Each `Raw` is decoded apart, so that a fault in it spoils nothing else."""

from typing import TypeVar

from msgspec import Raw, Struct

from covledger.api import UNRELIABLE, decode_json

T = TypeVar("T")

ABSENT = Raw(b"null")
EMPTY = Raw(b"[]")

CODE_REGION, EXPANSION_REGION = 0, 1

CLAMPED = 2**63 - 1
"""llvm-cov caps counts here for JSON. Only a subtraction of racing counters that went below zero gets so high."""


class Export(Struct):
    files: list[Raw]
    functions: Raw = ABSENT
    totals: Raw = ABSENT


class Document(Struct):
    data: list[Export]


class File(Struct):
    filename: str
    segments: Raw = ABSENT
    branches: Raw = ABSENT
    expansions: Raw = ABSENT
    summary: Raw = ABSENT
    mcdc_records: Raw = ABSENT


class Segment(Struct, array_like=True, gc=False):
    """A point where the count changes. The oldest exports write the flags as 0 and 1, and lack the last."""

    line: int
    column: int
    count: int
    has_count: bool | int
    is_entry: bool | int
    is_gap: bool | int = False


class Region(Struct, array_like=True, gc=False):
    line: int
    column: int
    end_line: int
    end_column: int
    count: int
    file_id: int
    """An index into the function's `filenames`. Each use of a macro has its own."""
    expanded_file_id: int
    kind: int


class Branch(Struct, array_like=True, gc=False):
    line: int
    column: int
    end_line: int
    end_column: int
    true_count: int
    false_count: int
    file_id: int = 0


class Instantiation(Struct, gc=False):
    """A function as it was compiled. A generic one has one of these for each set of types."""

    count: Raw
    filenames: list[str]
    regions: Raw
    branches: Raw = EMPTY
    name: str | None = None


class Expansion(Struct):
    source_region: Region
    branches: list[Branch] = []


class Tally(Struct):
    count: int
    covered: int


class Summary(Struct):
    lines: Tally | None = None
    functions: Tally | None = None
    branches: Tally | None = None


def unclamped(count: int) -> int:
    return UNRELIABLE if count == CLAMPED else count


def load_list(raw: Raw, shape: type[T]) -> tuple[list[T], list[bytes]]:
    """A list's readable items, and the text of the others, or of the whole if it is no list."""
    try:
        return decode_json(raw, list[shape]), []  # type: ignore[valid-type]
    except ValueError:
        readable, odd = [], []
    for item in decode_json(raw, list[Raw]) if memoryview(raw)[0] == ord("[") else [raw]:
        try:
            readable.append(decode_json(item, shape))
        except ValueError:
            odd.append(b"".join(bytes(item).split()))
    return readable, odd
