"""The parts of a report that are read. Each `Raw` is decoded apart, so that a fault in it spoils nothing else."""

from msgspec import Raw, Struct

from covledger.api import JsonKey

ABSENT = Raw(b"null")


class Document(Struct):
    files: dict[JsonKey, Raw]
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
