"""Comparing an export's summaries with its records.

llvm-cov adds up a summary function by function, while lines come from the whole file. So the two rightly differ where
a macro, a generic function or a closure is involved, and there only an impossible figure is reported.
"""

from itertools import pairwise

from msgspec import Raw

from covledger.api import FileCoverage, Report, decode_json

from ._functions import Details
from ._shapes import ABSENT, Summary, Tally

_DISAGREES = "A stated total disagrees with the records, which were counted"
_EXTRA_ARMS = (
    "More branches are counted than the export's summary says; it does not mark the impossible arm of a constant "
    "condition such as `while (1)`, which then shows as untaken"
)


def read_summary(report: Report, raw: Raw, subject: str) -> Summary:
    try:
        return Summary() if raw == ABSENT else decode_json(raw, Summary)
    except ValueError:
        report.warn("An unreadable summary is ignored", subject)
        return Summary()


def check_export(report: Report, totals: Summary, files: list[Summary]) -> None:
    tallies = [file.lines for file in files if file.lines]
    if len(tallies) == len(files):
        counted = Tally(sum(tally.count for tally in tallies), sum(tally.covered for tally in tallies))
        _compare(report, "all files", "lines", totals.lines, counted)


def check_file(report: Report, file: FileCoverage, stated: Summary, details: Details | None) -> None:
    lines = Tally(len(file.lines), sum(map(bool, file.lines.values())))
    if details is not None:
        called = {function.identity for function in details.instantiations if function.hits}
        functions = Tally(len({function.identity for function in details.instantiations}), len(called))
        _compare(report, file.path, "functions", stated.functions, functions)
    if (details is not None and _is_plain(details)) or _is_impossible(stated, lines):
        _compare(report, file.path, "lines", stated.lines, lines)
    hits = list((file.branches or {}).values())
    if stated.branches and stated.branches.count < len(hits):
        report.warn(_EXTRA_ARMS, f"{len(hits)} against {stated.branches.count} for {file.path}")
    elif stated.branches and stated.branches.count > len(hits) and details is not None:
        _compare(report, file.path, "branches", stated.branches, Tally(len(hits), len(hits) - hits.count(0)))


def _is_plain(details: Details) -> bool:
    """Whether each line belongs to one function alone."""
    extents = sorted((function.line, function.end_line or function.line) for function in details.instantiations)
    return bool(extents) and not details.has_macros and all(a[1] < b[0] for a, b in pairwise(extents))


def _is_impossible(stated: Summary, lines: Tally) -> bool:
    """Whether the summary has more than it could if every function spanned the whole file."""
    if stated.lines is None:
        return False
    functions = max(stated.functions.count, 1) if stated.functions else 1
    return stated.lines.count > lines.count * functions or stated.lines.covered > lines.covered * functions


def _compare(report: Report, subject: str, kind: str, stated: Tally | None, counted: Tally) -> None:
    if stated is not None and stated != counted:
        figures = f"{stated.covered}/{stated.count} {kind} against {counted.covered}/{counted.count}"
        report.warn(_DISAGREES, f"{figures} for {subject}")
