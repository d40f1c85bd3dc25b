"""The parts of a report that are read. Each `Raw` is decoded apart, so that a fault in it spoils nothing else."""

from typing import TypeVar

from msgspec import Raw, Struct, field

from covledger.api import MAX_LINE, decode_json

T = TypeVar("T")

ABSENT = Raw(b"null")


class File(Struct, rename="camel"):
    """Three maps from an id to a place, and for each a map from the id to its count."""

    path: str | None = None
    statement_map: Raw = ABSENT
    statement_counts: Raw = field(default=ABSENT, name="s")
    fn_map: Raw = ABSENT
    function_counts: Raw = field(default=ABSENT, name="f")
    branch_map: Raw = ABSENT
    branch_counts: Raw = field(default=ABSENT, name="b")
    data: Raw = ABSENT
    """Some releases of Jest wrap the whole record in this."""
    lines: Raw = ABSENT
    """Totals, which a summary has in place of the maps."""


class Point(Struct, frozen=True, gc=False):
    line: int | None = None
    column: int | None = None


class Span(Struct, frozen=True, gc=False):
    start: Point = Point()
    end: Point = Point()
    skip: bool | None = None
    """Istanbul 0.x keeps what an `istanbul ignore` comment covers, and marks it."""

    def position(self) -> tuple[int, int, int, int] | None:
        """(first line, column, last line, column), with 0 for a column that a source map left null or -1."""
        first, column, last, end_column = self.start.line, self.start.column, self.end.line, self.end.column
        if first is None:
            return None
        return (
            first,
            column if column and column > 0 else 0,
            last if last and first < last <= MAX_LINE else first,
            end_column if end_column and end_column > 0 else 0,
        )


class FunctionPlace(Struct, gc=False):
    name: str | None = None
    decl: Span | None = None
    loc: Span | None = None
    line: int | None = None
    skip: bool | None = None


class BranchPlace(Struct, gc=False):
    type: str | None = None
    loc: Span | None = None
    locations: list[Span | None] = []
    line: int | None = None


def load_map(raw: Raw, shape: type[T]) -> tuple[dict[str, T], dict[str, bytes]]:
    """A map's readable members, and the text of the others. Raises ValueError if it is no map."""
    try:
        return decode_json(raw, dict[str, shape]), {}  # type: ignore[valid-type]
    except ValueError:
        readable, odd = {}, {}
    for key, member in decode_json(raw, dict[str, Raw]).items():
        try:
            readable[key] = decode_json(member, shape)
        except ValueError:
            odd[key] = bytes(member)
    return readable, odd
