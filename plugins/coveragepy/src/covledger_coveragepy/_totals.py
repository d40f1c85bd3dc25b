"""Comparing what a report says that it holds with what it does hold."""

from msgspec import Raw

from covledger.api import FileCoverage, Report, decode_json

from ._shapes import ABSENT, Summary

_DISAGREES = "A stated total disagrees with the records, which were counted"
_DOCSTRINGS = (
    "More lines count as covered than the report's summary says, since older coverage.py releases list docstrings "
    "and other lines that are not statements as executed"
)
_JUMPS = (
    "More branches count as taken than the report's summary says, since older coverage.py releases list other jumps "
    "from a branching line, such as an exception's, as executed"
)
_NO_BRANCH_RECORDS = "Branches are not measured: the report has only their totals, as before coverage.py 6.5"


class TotalsCheck:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._statements = 0
        self._complete = True

    def skip_file(self) -> None:
        self._complete = False

    def check_file(self, file: FileCoverage, summary: Raw) -> None:
        stated = self._read(summary, file.path)
        total, covered = len(file.lines), sum(file.lines.values())
        # Older releases list an executed line 0, which only some count in the summary.
        if file.lines.get(0) and stated.covered_lines != covered:
            total, covered = total - 1, covered - 1
        self._statements += total if stated.num_statements is None else stated.num_statements
        self._check_lines(file.path, stated, covered, total - covered)
        if file.branches is not None:
            self._check_branches(file.path, stated, list(file.branches.values()))
        elif stated.num_branches:
            self._report.warn(_NO_BRANCH_RECORDS, file.path)

    def check_report(self, totals: Raw) -> None:
        if self._complete:
            stated = self._read(totals, "the totals")
            self._agrees("all files", "num_statements", stated.num_statements, self._statements)

    def _check_lines(self, path: str, stated: Summary, covered: int, missing: int) -> None:
        if not self._agrees(path, "missing_lines", stated.missing_lines, missing):
            return
        said = stated.covered_lines
        if said is not None and 0 <= said < covered and stated.num_statements == said + missing:
            self._report.warn(_DOCSTRINGS, f"{covered} against {said} for {path}")
        elif self._agrees(path, "covered_lines", said, covered):
            self._agrees(path, "num_statements", stated.num_statements, covered + missing)

    def _check_branches(self, path: str, stated: Summary, hits: list[int]) -> None:
        # An untaken branch under `pragma: no branch` is in neither list, yet the summary calls it covered.
        if self._agrees(path, "missing_branches", stated.missing_branches, hits.count(0)):
            taken = hits.count(1)
            if stated.covered_branches is not None and stated.covered_branches < taken:
                self._report.warn(_JUMPS, f"{taken} against {stated.covered_branches} for {path}")

    def _agrees(self, subject: str, name: str, stated: int | None, counted: int) -> bool:
        if stated in (None, counted):
            return True
        self._report.warn(_DISAGREES, f"{name} {stated} against {counted} for {subject}")
        return False

    def _read(self, raw: Raw, subject: str) -> Summary:
        try:
            return Summary() if raw == ABSENT else decode_json(raw, Summary)
        except ValueError:
            self._report.warn("An unreadable summary is ignored", subject)
            return Summary()
