"""A file's branches, functions and contexts. An odd one is left out with a warning, and the lines stand."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

from msgspec import Raw

from covledger.api import MAX_LINE, Function, Report, decode_json, parse_count, quote

from ._shapes import ABSENT, File, Region

T = TypeVar("T")

# pytest-cov gives each phase of a test its own context.
_PHASE = re.compile(r"\|(?:run|setup|teardown)\Z")
# coverage.py tells functions of one name apart, such as a property's getter and setter, by appending the line.
_SAME_NAME = re.compile(r"@\d+\Z")


def read_branches(report: Report, path: str, file: File, excluded: set[int]) -> dict[tuple[int, str], int] | None:
    """Keyed by the line that the branch jumps to, which is negative where it leaves the function."""
    if file.executed_branches == file.missing_branches == ABSENT:
        return None
    if ABSENT in (file.executed_branches, file.missing_branches):
        # One list alone would read as all taken, or as none.
        report.warn("Branches are left out, since executed_branches or missing_branches is absent", path)
        return None
    try:
        return {
            (line, str(target)): hits
            for raw, hits in ((file.missing_branches, 0), (file.executed_branches, 1))
            for line, target in _arcs(report, path, raw)
            if line not in excluded
        }
    except ValueError:
        report.warn("An unreadable list of branches is left out", path)
        return None


def _arcs(report: Report, path: str, raw: Raw) -> list[tuple[int, int]]:
    try:
        return decode_json(raw, list[tuple[int, int]])
    except ValueError:
        arcs = []
    for item in decode_json(raw, list[Raw]):
        try:
            arcs.append(decode_json(item, tuple[int, int]))
        except ValueError:
            report.warn("An unreadable branch is left out", f"{quote(bytes(item))} for {path}")
    return arcs


def read_functions(report: Report, path: str, file: File, lines: dict[int, int]) -> list[Function] | None:
    if file.functions == ABSENT:
        return None
    functions = []
    for name, region in _members(report, path, file.functions, Region, "function"):
        body = [line for line in region.executed_lines + region.missing_lines if line in lines and 0 < line <= MAX_LINE]
        # The name "" stands for the code outside every function.
        if name and body:
            # Older releases do not give the line of `def`.
            first = region.start_line if region.start_line and 0 < region.start_line <= min(body) else min(body)
            last = min(max(body + (region.excluded_lines or [])), MAX_LINE)
            hits = int(any(map(lines.__getitem__, body)))
            functions.append(Function(_SAME_NAME.sub("", name), first, hits, last))
    return functions


def read_contexts(report: Report, path: str, file: File) -> dict[str, list[int]] | None:
    if file.contexts == ABSENT:
        return None
    by_context: defaultdict[str, list[int]] = defaultdict(list)
    for key, contexts in _members(report, path, file.contexts, list[str], "context"):
        try:
            line = parse_count(key)
        except ValueError:
            report.warn("An unreadable context is left out", f"{quote(key)} for {path}")
            continue
        for context in contexts:
            by_context[context].append(line)
    tests: dict[str, list[int]] = {}
    for context, lines in by_context.items():
        # The empty context is whatever ran outside the tests, such as imports.
        if test := _PHASE.sub("", context):
            tests[test] = list({*tests[test], *lines}) if test in tests else list(set(lines))
    return tests


def _members(report: Report, path: str, raw: Raw, shape: type[T], kind: str) -> Iterator[tuple[str, T]]:
    try:
        members = decode_json(raw, dict[str, Raw])
    except ValueError:
        report.warn(f"An unreadable list of {kind}s is left out", path)
        return
    for key, member in members.items():
        try:
            yield key, decode_json(member, shape)
        except ValueError:
            report.warn(f"An unreadable {kind} is left out", f"{quote(key)} for {path}")
