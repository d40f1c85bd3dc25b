"""Walking a report's files."""

from collections.abc import Iterator

import msgspec

from covledger.api import FileCoverage, Report, decode_json, quote, read_json

from ._details import read_branches, read_contexts, read_functions
from ._shapes import ABSENT, Document, File
from ._totals import TotalsCheck


def parse(report: Report) -> Iterator[FileCoverage]:
    document, totals = read_json(report, Document), TotalsCheck(report)
    for name, raw in document.files.items():
        if not report.wanted(name.text):
            totals.skip_file()
            continue
        file = read_json(report, File, raw, f"the file {name.text}")
        coverage = _read_file(report, name.text, file)
        totals.check_file(coverage, file.summary)
        yield coverage
    totals.check_report(document.totals)


def _read_file(report: Report, path: str, file: File) -> FileCoverage:
    # A line in both lists ran. The report holds no counts, so a hit is 1.
    lines = dict.fromkeys(_line_numbers(report, file.missing_lines, f"missing_lines of {path}"), 0)
    lines.update(dict.fromkeys(_line_numbers(report, file.executed_lines, f"executed_lines of {path}"), 1))
    excluded: set[int] = set()
    if file.excluded_lines != ABSENT:
        excluded.update(_line_numbers(report, file.excluded_lines, f"excluded_lines of {path}"))
    for line in excluded:
        lines.pop(line, None)
    return FileCoverage(
        path,
        lines,
        branches=read_branches(report, path, file, excluded),
        functions=read_functions(report, path, file, lines),
        test_lines=read_contexts(report, path, file),
    )


def _line_numbers(report: Report, raw: msgspec.Raw, place: str) -> list[int]:
    try:
        return decode_json(raw, list[int])
    except ValueError:
        return [_line_number(report, item, place) for item in read_json(report, list[msgspec.Raw], raw, place)]


def _line_number(report: Report, raw: msgspec.Raw, place: str) -> int:
    try:
        return decode_json(raw, int)
    except ValueError:
        raise report.malformed(f"{quote(bytes(raw))} is not a line number", place) from None
