"""`--no-drop`: total line coverage against a baseline's."""

from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from covledger.api import Context, CovledgerError, Measurement, Revision, percent, rate
from covledger_snapshots_api import SNAPSHOT_LIST, SNAPSHOT_SHOW, SnapshotFigures

from ._request import Request


@frozen
class Total:
    covered: int
    lines: int

    @classmethod
    def of(cls, measurement: Measurement) -> "Total":
        totals = [file.packed.totals for file in measurement.files]
        return cls(sum(each.covered_lines for each in totals), sum(each.total_lines for each in totals))

    def is_below(self, other: "Total") -> bool:
        return not self.lines or self.covered * other.lines < other.covered * self.lines

    def __str__(self) -> str:
        return f"{percent(rate(self.covered, self.lines))} ({self.covered}/{self.lines})"


@frozen
class TotalChange:
    baseline: Total
    current: Total

    def __str__(self) -> str:
        return f"Total line coverage: {self.current}, against the baseline's {self.baseline}."


def baseline_total(context: Context, request: Request, base: Revision | None) -> Total:
    commit = base.commit if base else None
    if request.baseline_report:
        measured = context.measure([Path(each) for each in request.baseline_report], commit=commit)
        if not (total := Total.of(measured)).lines:
            raise _no_baseline("The baseline report measures no file of the base commit.")
        return total
    if request.baseline_snapshot:
        snapshot = context.ask(SNAPSHOT_SHOW, snapshot_id=request.baseline_snapshot)
    else:
        snapshot = _snapshot_of(context, commit)
    if snapshot.scope != "complete" or not snapshot.total_lines:
        raise _no_baseline(f"Snapshot {snapshot.id} is not of a whole run, so its total cannot be compared.")
    return Total(snapshot.covered_lines, snapshot.total_lines)


def _snapshot_of(context: Context, commit: str | None) -> SnapshotFigures:
    asked: Mapping[str, object] | None = {"max_words": 5000}
    while asked and commit:
        reply = context.call(SNAPSHOT_LIST.name, asked)
        for each in SNAPSHOT_LIST.read(reply):
            if (each.commit_sha, each.dirty, each.scope) == (commit, False, "complete"):
                return each
        asked = {"max_words": 5000, "cursor": reply.next_cursor} if reply.next_cursor else None
    raise _no_baseline(
        f"--no-drop has no baseline: no snapshot is of the base commit{f' {commit[:8]}' if commit else ''}."
    )


def _no_baseline(cause: str) -> CovledgerError:
    remedy = "Give the base commit's report with --baseline-report, or a snapshot with --baseline-snapshot."
    return CovledgerError("snapshot-not-found", cause, remedy)
