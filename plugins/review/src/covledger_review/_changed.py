"""The changed lines of an assessment, in ranges."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from attrs import frozen

from covledger.api import Assessment, FileAssessment, LineState, Revision, line_ranges
from covledger.api.services import Subject

GAPS: tuple[LineState, ...] = ("uncovered", "branch_gap", "unmeasured")


@frozen
class Run:
    """Consecutive changed lines in one state."""

    path: str
    start: int
    end: int
    state: LineState
    function: str | None = None
    continues: bool = False
    """Only blank lines or comments lie between it and the gap before."""
    cause: str = "code"

    @property
    def line_count(self) -> int:
        return self.end - self.start + 1


@frozen
class ChangedLines:
    """An assessment, as a review lists it."""

    assessment: Assessment
    runs: tuple[Run, ...] = ()
    """The gaps, worst file first, and then the rest."""

    @property
    def counts(self) -> Counter[LineState]:
        return Counter(state for file in self.assessment.files for state in file.lines.values())

    @property
    def absent(self) -> list[str]:
        """Changed code that the snapshot does not have."""
        return sorted(self.assessment.paths("unmeasured"))

    @property
    def stale(self) -> list[str]:
        return sorted(self.assessment.paths("stale"))

    @property
    def unreadable(self) -> list[str]:
        return self.assessment.paths("unreadable")

    @property
    def other_files(self) -> list[str]:
        """Changed files that are neither sources nor tests, or are excluded."""
        present = (each for each in self.assessment.files if not each.is_deleted)
        return sorted(each.path for each in present if each.state == "excluded" or each.role not in ("source", "test"))


def changed_lines(subject: Subject, base: Revision) -> ChangedLines:
    context, request, revision = subject.context, subject.request, subject.revision
    asked = request.ignore_whitespace, request.measurement.file_path, context.options
    key = "changed lines", subject.snapshot and subject.snapshot.id, base, revision, revision.others, asked
    return context.checkout.remember(key, lambda: _list(subject.assess(base)))


def _list(assessment: Assessment) -> ChangedLines:
    return ChangedLines(assessment, _ranked([run for file in assessment.files for run in _runs(file)]))


def _runs(file: FileAssessment) -> Iterator[Run]:
    causes = {line: piece.cause for piece in file.pieces for line in piece.lines}

    def kind(line: int) -> tuple[LineState, str | None, str]:
        state = file.lines[line]
        return state, file.view.function_at(line) if file.view and state in GAPS else None, causes.get(line, "code")

    in_gap, last_line = False, 0
    for (state, function, cause), alike in groupby(file.lines, key=kind):
        for start, end in line_ranges(alike):
            in_gap &= start == last_line + 1
            yield Run(file.path, start, end, state, function, in_gap, cause)
            if state != "non_executable":
                in_gap = state in GAPS
            last_line = end


def _ranked(runs: list[Run]) -> tuple[Run, ...]:
    sizes = Counter[tuple[str, LineState]]()
    for run in runs:
        sizes[run.path, run.state] += run.line_count

    def rank(run: Run) -> tuple[object, ...]:
        return run.state not in GAPS, *(-sizes[run.path, state] for state in GAPS), run.path, run.start

    return tuple(sorted(runs, key=rank))
