"""Finding each file's entries in the three layouts, and adding suites up as SimpleCov does."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct

from covledger.api import FileCoverage, JsonKey, Report, quote, read_json

from ._entries import Entry, read_entry

_MERGE_SECONDS = 600
_SKIPPING = re.compile(rb"#\s*(?::nocov:|simplecov\s*:\s*disable\b)")


class _Suite(Struct):
    coverage: dict[JsonKey, Raw]
    timestamp: Any = None


class _ListedFile(Struct):
    filename: str
    coverage: Raw


def parse(report: Report) -> Iterator[FileCoverage]:
    top = [(key.text, part) for key, part in read_json(report, dict[JsonKey, Raw]).items()]
    named = dict(top)
    files: dict[str, list[Raw]] = {}
    is_result_set = False
    if "command_name" in named and "files" in named:
        for each in read_json(report, list[_ListedFile], named["files"], "files"):
            files.setdefault(each.filename, []).append(each.coverage)
    elif "coverage" in named and ("meta" in named or not re.search(rb'"coverage"\s*:', named["coverage"])):
        for path, entry in read_json(report, dict[JsonKey, Raw], named["coverage"], "coverage").items():
            files.setdefault(path.text, []).append(entry)
    else:
        is_result_set = True
        for suite in _newest_first(report, top):
            for path, entry in suite.coverage.items():
                files.setdefault(path.text, []).append(entry)
    for name, entries in files.items():
        if report.wanted(name):
            yield from _combined(report, [read_entry(report, name, entry) for entry in entries])
            if is_result_set and _skips_lines(report, name):
                message = "A result set counts lines that :nocov: or simplecov:disable marks; coverage.json does not"
                report.warn(message, name)


def _newest_first(report: Report, parts: list[tuple[str, Raw]]) -> list[_Suite]:
    # Only an object can be a suite; anything else is a key that some tool has added.
    objects = [(name, part) for name, part in parts if bytes(memoryview(part)[:1]) == b"{"]
    suites = [(name, read_json(report, _Suite, part, f"the suite {quote(name)}")) for name, part in objects]
    times = [each.timestamp if isinstance(each.timestamp, int | float) else 0 for _, each in suites]
    for (name, _), time in zip(suites, times, strict=True):
        if time and max(times) - _MERGE_SECONDS > time:
            message = "A suite is counted that ran over ten minutes before the last, so it may be left from an old run"
            report.warn(message, quote(name))
    return [suites[at][1] for at in sorted(range(len(suites)), key=lambda at: -times[at])]


def _combined(report: Report, entries: list[Entry]) -> Iterator[FileCoverage]:
    length = next((each.length for each in entries if each.length), 0)
    same = [each for each in entries if each.length in (0, length)]
    if len(same) < len(entries):
        report.warn("Suites measured different texts of a file, so the older ones are left out", same[0].record.path)
    for entry in same:
        # For a file that a suite never loaded SimpleCov guesses the lines, and Ruby's own list overrules that.
        others = [each.record.lines for each in same if each is not entry and any(each.record.lines.values())]
        if others and not any(entry.record.lines.values()):
            entry.record.lines = {line: 0 for line in entry.record.lines if line in others[0]}
    return (entry.record for entry in same)


def _skips_lines(report: Report, name: str) -> bool:
    path = name.replace("\\", "/")
    sources = (each for each in report.sources.ending_with(path.rpartition("/")[2]) if f"/{path}".endswith(f"/{each}"))
    return bool(_SKIPPING.search(report.sources.read(max(sources, key=len, default="")) or b""))
