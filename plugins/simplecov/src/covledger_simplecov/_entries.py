"""One file's lines, branches and methods."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Raw, Struct

from covledger.api import FileCoverage, Function, Report, decode_json, parse_count, source_lines

_IGNORED = "ignored"
# Ruby's own text of an array that ends in a position, such as `[:then, 1, 12, 4, 12, 33]`.
_TUPLE = re.compile(r"\[(.*),\s*(\d+),\s*(-?\d+),\s*(\d+),\s*(-?\d+)\]", re.DOTALL)
_ODD = (ValueError, KeyError, TypeError, AttributeError)


class Entry(Struct):
    record: FileCoverage
    length: int
    """Of the source, in lines."""


def read_entry(report: Report, path: str, raw: Raw) -> Entry:
    try:
        data: Any = decode_json(raw, object)
    except ValueError as error:
        raise report.malformed(str(error), path) from None
    # Before SimpleCov 0.18 an entry was its lines alone.
    entry = data if isinstance(data, dict) else {"lines": data}
    if "lines" not in entry and entry.keys() & {"oneshot_lines", "branches", "methods"}:
        remedy = "Turn SimpleCov's line coverage on, in place of oneshot_line, and run the tests again."
        raise report.unusable(f"a SimpleCov report with no line counts for {path}", remedy)
    if not isinstance(counts := entry.get("lines"), list):
        raise report.malformed("the lines are missing or not a list", path)
    record = FileCoverage(path)
    for line, count in enumerate(counts, 1):
        if count is not None and count != _IGNORED:
            try:
                record.lines[line] = parse_count(count)
            except ValueError as error:
                raise report.malformed(str(error), f"{path}, line {line}") from None
    try:
        # The formatters write an empty list whether or not branches were measured.
        if (branches := entry.get("branches")) not in (None, []):
            record.branches = dict(_ruby_branches(branches) if isinstance(branches, dict) else _listed(branches))
    except _ODD:
        report.warn("A file's branches are unreadable, and left out", path)
    try:
        if (methods := entry.get("methods")) is not None:
            record.functions = list(_ruby_methods(methods) if isinstance(methods, dict) else _listed_methods(methods))
    except _ODD:
        report.warn("A file's methods are unreadable, and left out", path)
    if isinstance(source := entry.get("source"), list):
        record.matches_source = partial(_may_match, [_ascii(line) for line in source])
    return Entry(record, len(counts))


def _ruby_branches(conditions: dict[str, Any]) -> Iterator[tuple[tuple[int, str], int]]:
    for condition, arms in conditions.items():
        _, at = _split(condition)
        for arm, count in arms.items():
            # The id after the kind depends on what Ruby had compiled before, so it is no part of the identity.
            words, position = _split(arm)
            yield (at[0], f"{words.partition(',')[0].strip(':')} {at[1]} {position}"), parse_count(count)


def _listed(branches: list[Any]) -> Iterator[tuple[tuple[int, str], int]]:
    seen = Counter[tuple[int, str]]()
    for branch in branches:
        key = parse_count(branch["start_line"]), f"{branch.get('type')} {branch.get('end_line')}"
        seen[key] += 1
        if branch["coverage"] != _IGNORED:
            yield (key[0], f"{key[1]} {seen[key]}"), parse_count(branch["coverage"])


def _ruby_methods(methods: dict[str, Any]) -> Iterator[Function]:
    for method, count in methods.items():
        words, (line, column, last, _) = _split(method)
        owner, _, name = (word.strip(' ":') for word in words.rpartition(","))
        yield Function(f"{owner}#{name}", line, parse_count(count), last, str(column))


def _listed_methods(methods: list[Any]) -> Iterator[Function]:
    for method in methods:
        if method["coverage"] != _IGNORED:
            line, hits, last = (parse_count(method[name]) for name in ("start_line", "coverage", "end_line"))
            yield Function(str(method["name"]), line, hits, last)


def _split(text: str) -> tuple[str, list[int]]:
    if not (found := _TUPLE.fullmatch(text.strip())):
        raise ValueError(text)
    return found[1], [parse_count(number) for number in found.groups()[1:]]


def _ascii(line: object) -> bytes:
    """Ruby has converted the source from its own encoding, so only this much can be compared."""
    return str(line).encode("ascii", "ignore").strip()


def _may_match(measured: list[bytes], source: bytes) -> bool | None:
    """The formatter reads a source after the tests, so an equal text proves nothing."""
    return None if measured == [_ascii(line) for line in source_lines(source)] else False
