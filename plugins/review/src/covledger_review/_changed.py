"""What coverage says about each changed line."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby

from attrs import frozen

from covledger.api import Cache, LineState, Revision, SourceView, is_code, is_test, line_ranges
from covledger.api.services import Subject

from ._subject import is_reviewed
from ._views import source_views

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

    @property
    def line_count(self) -> int:
        return self.end - self.start + 1


@frozen
class ChangedLines:
    runs: tuple[Run, ...]
    """The gaps, worst file first, and then the rest."""
    counts: Mapping[LineState, int]
    absent: tuple[str, ...] = ()
    """Changed code that the snapshot does not have."""
    stale: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()
    unmeasured_tests: tuple[str, ...] = ()
    other_files: tuple[str, ...] = ()
    """Changed files that are not code, or are excluded."""
    pragmas: tuple[str, ...] = ()
    """Where the change tells the coverage tool to look away, as `path:line`."""


_classified: Cache[ChangedLines] = Cache(16)


def changed_lines(subject: Subject, base: Revision) -> ChangedLines:
    context, request, revision = subject.context, subject.request, subject.revision
    asked = request.ignore_whitespace, request.measurement.file_path, context.options
    key = context.checkout.root, subject.snapshot and subject.snapshot.id, base, revision, revision.others, asked
    return _classified.get(key, lambda: _classify(subject, base))


def _classify(subject: Subject, base: Revision) -> ChangedLines:
    context, snapshot = subject.context, subject.snapshot
    files, excluded = context.project.snapshots.files(snapshot) if snapshot else {}, context.options.excluder()
    changes = context.checkout.diff(base, subject.revision, ignore_whitespace=subject.request.ignore_whitespace)
    added: dict[str, list[int]] = {}
    others, tests, unreadable = {p for p in subject.revision.others if is_reviewed(subject, p)}, [], []
    for change in changes:
        if (path := change.path) is None or not is_reviewed(subject, path):
            continue
        if excluded(path) or not (path in files or is_code(path)):
            others.add(path)
        elif path not in files and is_test(path):
            tests.append(path)
        elif not change.readable:
            unreadable.append(path)
        elif lines := change.added_lines():
            added[path] = lines
    views = source_views(context, snapshot, subject.revision, list(added), subject.stale)
    runs = [run for path, view in views.items() for run in _runs(view, added[path])]
    unknown = sorted({run.path for run in runs if run.state == "unmeasured"})
    counts = Counter[LineState]()
    for run in runs:
        counts[run.state] += run.line_count
    return ChangedLines(
        runs=_ranked(runs),
        counts=counts,
        absent=tuple(path for path in unknown if path not in files),
        stale=tuple(sorted(subject.stale.intersection(added))),
        unreadable=(*unreadable, *sorted(added.keys() - views.keys())),
        unmeasured_tests=tuple(tests),
        other_files=tuple(sorted(others.difference(snapshot.provenance.reports if snapshot else ()))),
        pragmas=tuple(f"{p}:{n}" for p, view in views.items() for n in added[p] if view.has_pragma(n)),
    )


def _runs(view: SourceView, lines: list[int]) -> Iterator[Run]:
    def kind(line: int) -> tuple[LineState, str | None]:
        state = view.state(line)
        return state, view.function_at(line) if state in GAPS else None

    in_gap, last_line = False, 0
    for (state, function), alike in groupby(lines, key=kind):
        for start, end in line_ranges(alike):
            in_gap &= start == last_line + 1
            yield Run(view.path, start, end, state, function, continues=in_gap)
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
