"""A file's branches and functions. An odd one is left out with a warning, and the lines stand.

Ids are numbered afresh by each instrumenter, so every key is made of positions.
"""

from collections import Counter
from typing import TypeVar

from msgspec import Raw

from covledger.api import MAX_LINE, Function, Report, quote

from ._shapes import ABSENT, BranchPlace, File, FunctionPlace, Span, load_map

P = TypeVar("P")
C = TypeVar("C")


def read_branches(report: Report, path: str, file: File) -> dict[tuple[int, str], int] | None:
    """Each arm is on the line of its decision, as in the LCOV that the same tools write."""
    records = _pairs(report, path, "branch", (file.branch_map, BranchPlace), (file.branch_counts, list[int]))
    if records is None:
        return None
    branches, seen = {}, Counter[tuple[int, str]]()
    for key, place, counts in records:
        arms = place.locations or [None] * len(counts)
        position = _position(place.loc, place.line, *arms)
        if position is None or len(arms) != len(counts):
            _leave_out(report, path, "branch", key)
            continue
        line, column, last, end_column = position
        decision = f"{place.type or 'branch'} {column}-{last}:{end_column}"
        for arm, hits in zip(arms, counts, strict=True):
            if not (arm and arm.skip):
                # An implicit else has no place of its own.
                start = (arm and arm.position()) or position
                branches[_distinct(seen, line, f"{decision} {start[0]}:{start[1]}")] = hits
    return branches


def read_functions(report: Report, path: str, file: File) -> list[Function] | None:
    records = _pairs(report, path, "function", (file.fn_map, FunctionPlace), (file.function_counts, int))
    if records is None:
        return None
    functions, seen = [], Counter[tuple[int, str]]()
    for key, place, hits in records:
        position = _position(place.decl, place.loc, place.line)
        if position is None or not 0 < position[0] <= MAX_LINE:
            _leave_out(report, path, "function", key)
        elif not place.skip:
            line, column = _distinct(seen, position[0], str(position[1]))
            body = place.loc and place.loc.position()
            # In Istanbul 0.x, which has no `decl`, `loc` ends where the body starts.
            end = body[2] if body and body[2] >= line and (place.decl or body[2] > body[0]) else None
            functions.append(Function(place.name or "(anonymous)", line, hits, end, column))
    return functions


def _position(*places: Span | int | None) -> tuple[int, int, int, int] | None:
    """The first that is known, of spans and bare line numbers."""
    for place in places:
        if isinstance(place, int):
            return place, 0, place, 0
        if place and (position := place.position()):
            return position
    return None


def _distinct(seen: Counter[tuple[int, str]], line: int, key: str) -> tuple[int, str]:
    """Things that share a position stay apart, in their order: both arms of an `if`, or code with no columns."""
    earlier = seen.get((line, key), 0)
    seen[line, key] = earlier + 1
    return line, f"{key}#{earlier + 1}" if earlier else key


def _pairs(
    report: Report, path: str, kind: str, places: tuple[Raw, type[P]], counts: tuple[Raw, type[C]]
) -> list[tuple[str, P, C]] | None:
    """Each id that has both a place and a count. `None` if the file does not measure the kind."""
    if places[0] == counts[0] == ABSENT:
        return None
    try:
        (placed, odd_places), (counted, odd_counts) = load_map(*places), load_map(*counts)
    except ValueError:
        report.warn(f"An unreadable {kind} map is left out", path)
        return None
    for key in sorted({*odd_places, *odd_counts, *(placed.keys() ^ counted.keys())}):
        _leave_out(report, path, kind, key)
    return [(key, place, counted[key]) for key, place in placed.items() if key in counted]


def _leave_out(report: Report, path: str, kind: str, key: str) -> None:
    report.warn(f"A {kind} with an unreadable place or count is left out", f"{kind} {quote(key)} of {path}")
