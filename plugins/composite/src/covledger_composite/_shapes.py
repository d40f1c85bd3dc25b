"""What both file formats share: the marker, paths, hashes, and the spellings of a region's place."""

import hashlib
import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from covledger.api import MAX_LINE, CovledgerError, quote, relative_path

Region = tuple[int, int, int, int, str]
"""First line, column, last line, column, discriminator. Without columns, both are 0."""

Name = Annotated[str, Meta(min_length=1, max_length=4096)]
_Line = Annotated[int, Meta(ge=1, le=MAX_LINE)]
_Column = Annotated[int, Meta(ge=0, le=2**31)]
_HASH = re.compile(r"(?:sha256:)?([0-9a-fA-F]{64})")


class Marked(Struct, kw_only=True):
    format: object = None
    schema: object = None
    schema_version: object = None

    def require(self, marker: str) -> None:
        said = [each for each in (self.format, self.schema, self.schema_version) if isinstance(each, str)]
        if said and marker not in said:
            raise ValueError(f"it says that it is {quote(said[0])}, not {marker}")


class _Point(Struct, gc=False):
    line: _Line
    column: _Column | None = None
    col: _Column | None = None


class Place(Struct, kw_only=True, gc=False):
    start_line: _Line | None = None
    line_start: _Line | None = None
    line: _Line | None = None
    start: _Line | _Point | None = None
    end_line: _Line | None = None
    line_end: _Line | None = None
    end: _Line | _Point | None = None
    start_column: _Column | None = None
    start_col: _Column | None = None
    column: _Column | None = None
    end_column: _Column | None = None
    end_col: _Column | None = None
    span: "Place | list[_Column | str] | None" = None
    discriminator: str | int | None = None


Spelled = _Line | list[_Column | str] | Place


def region_of(given: int | Sequence[int | str] | Place) -> Region:
    """Raises ValueError."""
    if isinstance(given, int):
        return given, 0, given, 0, ""
    if isinstance(given, Place):
        region = _place(given)
    else:
        match given:
            case [int(first), int(column), int(last), int(end)]:
                region = first, column, last, end, ""
            case [int(first), int(column), int(last), int(end), str(name)]:
                region = first, column, last, end, name
            case [int(first), int(last)]:
                region = first, 0, last, 0, ""
            case _:
                raise ValueError(f"{quote(given)} is not [line, column, line, column] or [line, line]")
    if not 0 < region[0] <= region[2] <= MAX_LINE:
        raise ValueError(f"a region runs from line {region[0]} to line {region[2]}")
    return region


def _place(place: Place) -> Region:
    name = "" if place.discriminator is None else str(place.discriminator)
    if place.span is not None:
        inner = region_of(place.span)
        return *inner[:4], name or inner[4]
    (first, column), (last, end) = _point(place.start), _point(place.end)
    if not (first := place.start_line or place.line_start or place.line or first):
        raise ValueError("a region has no start_line")
    column = place.start_column or place.start_col or place.column or column
    return (
        first,
        column,
        place.end_line or place.line_end or last or first,
        place.end_column or place.end_col or end,
        name,
    )


def _point(point: int | _Point | None) -> tuple[int, int]:
    return (point.line, point.column or point.col or 0) if isinstance(point, _Point) else (point or 0, 0)


def hash_of(given: str) -> str:
    if not (match := _HASH.fullmatch(given)):
        raise ValueError(f"source_hash {quote(given)} is not a SHA-256 in hexadecimal")
    return match[1].lower()


def path_of(given: str) -> str:
    try:
        return relative_path(given, "path")
    except CovledgerError:
        raise ValueError(f"the path {quote(given)} is not one from the repository's top") from None


def hashes_of(text: bytes | None) -> tuple[str, ...]:
    """Of the text as it is, then with the other line endings, which a checkout may have changed."""
    if text is None:
        return ()
    unix = text.replace(b"\r\n", b"\n")
    return tuple(hashlib.sha256(each).hexdigest() for each in dict.fromkeys((text, unix, unix.replace(b"\n", b"\r\n"))))
