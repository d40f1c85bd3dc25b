"""Making a parser's records safe to count."""

from array import array
from collections.abc import Iterator
from operator import attrgetter, itemgetter

from attrs import evolve

from .._errors import CovledgerError
from .._plugins.declarations import ReportFormat
from .._text import quote
from .merging import merge_functions
from .model import MAX_LINE, UNRELIABLE, FileCoverage
from .report import Report

_FIRST, _HITS = itemgetter(0), attrgetter("hits")
_WRAPPED = range(2**64 - 2**32, 2**64 + 2**32)


def valid_records(format: ReportFormat, report: Report) -> Iterator[FileCoverage]:
    try:
        for record in format.parse(report):
            _validate(record, report)
            yield record
    except (CovledgerError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise CovledgerError(
            "parser-failed",
            f"The {format.name} plugin failed on {report.name}: {type(error).__name__}: {quote(str(error), 200)}.",
            "Check that the file is whole; if it is, tell the plugin's authors.",
        ) from error


def _validate(record: FileCoverage, report: Report) -> None:
    if not record.path.strip():
        raise report.malformed("a file has no name", "a file record")
    # These are nearly sorted already, and then sorting is faster than `min` and `max`.
    numbers = [*record.lines, *(record.branch_counts or ())]
    if record.branches:
        numbers += map(_FIRST, record.branches)
    numbers.sort()
    if numbers and not 0 < numbers[0] <= numbers[-1] <= MAX_LINE:
        outside = drop_lines_past(record, MAX_LINE)
        report.warn(OUTSIDE_FILE, record.path, outside[0], count=len(outside))
    counts = [*record.lines.values()]
    for kind in (record.branches, record.regions):
        if kind:
            counts += kind.values()
    if functions := record.functions:
        counts += map(_HITS, functions)
    try:
        array("I", counts)
    except OverflowError:
        _mark_unreliable(record, report)
    if functions and len(functions) > 1 and len({function.line for function in functions}) < len(functions):
        record.functions = merge_functions([], record.functions or [])
    for line, (taken, total) in list(record.branch_counts.items()) if record.branch_counts else ():
        if not 0 <= taken <= total <= MAX_LINE and record.branch_counts:
            report.warn("An impossible branch count is left out", record.path, line)
            del record.branch_counts[line]


def _mark_unreliable(record: FileCoverage, report: Report) -> None:
    def checked(hits: int, line: int) -> int:
        if hits < 0 or hits in _WRAPPED:
            kind = "A negative count" if hits < 0 else "A count near 2^64 (a wrapped negative)"
            report.warn(f"{kind} is marked unreliable: neither a hit nor a miss", record.path, line)
            return UNRELIABLE
        return hits

    record.lines = {line: checked(hits, line) for line, hits in record.lines.items()}
    if record.branches:
        record.branches = {key: checked(hits, key[0]) for key, hits in record.branches.items()}
    if record.regions:
        record.regions = {key: checked(hits, key[0]) for key, hits in record.regions.items()}
    if record.functions:
        record.functions = [evolve(f, hits=checked(f.hits, f.line)) for f in record.functions]


OUTSIDE_FILE = "A line that is not in its file (line 0, or past the end) is left out"


def drop_lines_past(file: FileCoverage, last: int) -> list[int]:
    """Remove what lies outside lines 1 to `last`, and return the lines that did."""
    lines = {*file.lines, *(file.branch_counts or ()), *(line for line, _ in file.branches or ())}
    outside = {line for line in lines if not 0 < line <= last}
    file.lines = {line: hits for line, hits in file.lines.items() if line not in outside}
    if file.branches:
        file.branches = {key: hits for key, hits in file.branches.items() if key[0] not in outside}
    if file.branch_counts:
        file.branch_counts = {line: counts for line, counts in file.branch_counts.items() if line not in outside}
    if file.regions:
        file.regions = {key: hits for key, hits in file.regions.items() if 0 < key[0] <= last}
    if file.functions:
        file.functions = [function for function in file.functions if 0 <= function.line <= last]
    file.partial = set(file.partial) - outside
    return sorted(outside)
