"""Whole texts with their coverage, for a reader with room for them: a change's diff, and one file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from attrs import evolve, frozen

from covledger.api import (
    Answer,
    Arg,
    Context,
    FileChange,
    LineState,
    Metrics,
    Operation,
    Route,
    SourceTree,
    SourceView,
    line_ranges,
)
from covledger.api.services import BaselineSelector, MeasurementSelector, ReviewRequest, Subject

from ._changed import ChangedLines, changed_lines
from ._source import Found, clipped, find_source
from ._subject import find_subject
from ._views import source_views

_AROUND, _FILES, _ROWS_OF_A_FILE, _ROWS, _LINES = 3, 25, 600, 1500, 1500
SnapshotId = Annotated[str | None, Arg("Default: this checkout's current snapshot.")]


@frozen
class Row:
    kind: Literal["added", "removed", "context"]
    text: str
    old: int | None = None
    new: int | None = None
    state: LineState | None = None
    hits: int | None = None
    taken_branches: int | None = None
    total_branches: int | None = None


def _row(kind: Literal["added", "context"], view: SourceView, line: int, old: int | None = None) -> Row:
    taken, total = view.branches(line)
    counts = (taken, total) if total else (None, None)
    return Row(kind, clipped(view.lines[line - 1]), old, line, view.state(line), view.hits(line), *counts)


@frozen
class DiffRequest:
    snapshot_id: SnapshotId = None
    ref: Annotated[str | None, Arg("Diff from the merge base with this. Default: as a change review does.")] = None
    start: Annotated[int, Arg("The files to skip: next_start of the previous page.", 0)] = 0


@frozen
class DiffFile:
    path: str
    old_path: str | None
    note: Literal["stale", "not_in_report", "unreadable", "test", "deleted"] | None
    line_counts: dict[LineState, int]
    hunks: Sequence[Sequence[Row]]
    rows_left_out: int
    gaps_left_out: Sequence[tuple[int, int]] = ()
    """The ranges of untested lines among those rows."""


@frozen
class Diff:
    files: Sequence[DiffFile]
    """The worst first."""
    file_count: int
    next_start: int | None
    other_files: Sequence[str]
    """The first hundred that are not code, or are excluded."""


def _diff(context: Context, request: DiffRequest) -> Answer[Diff]:
    asked = ReviewRequest("change", MeasurementSelector(request.snapshot_id), BaselineSelector(ref=request.ref))
    subject = find_subject(context, asked)[0]
    if (base := subject.baseline().revision) is None:
        return Answer(Diff((), 0, None, ()))
    changed, checkout = changed_lines(subject, base), context.checkout
    rank = {path: at for at, path in enumerate(dict.fromkeys(run.path for run in changed.runs))}
    others = set(changed.other_files)
    changes = [
        c
        for c in checkout.diff(base, subject.revision)
        if (c.path not in others if c.path else checkout.roles.is_code(c.old_path or ""))
    ]
    changes.sort(key=lambda change: rank.get(change.path or "", len(rank)))
    page = changes[request.start : request.start + _FILES]
    views = source_views(context, subject.snapshot, subject.revision, [c.path for c in page if c.path], subject.stale)
    olds = checkout.texts(base, [c.old_path for c in page if c.old_path and c.path and c.hunks])
    files, rows = list[DiffFile](), 0
    for change in page:
        if rows < _ROWS:
            files.append(
                _diff_file(subject, changed, change, views.get(change.path or ""), olds.get(change.old_path or "", b""))
            )
            rows += sum(map(len, files[-1].hunks))
    end = request.start + len(files)
    return Answer(Diff(files, len(changes), end if end < len(changes) else None, changed.other_files[:100]))


def _diff_file(
    subject: Subject, changed: ChangedLines, change: FileChange, view: SourceView | None, old: bytes
) -> DiffFile:
    path = change.path or change.old_path or ""
    assessed = next((each for each in changed.assessment.files if each.path == path), None)
    states = assessed.lines if assessed else {}
    notes: dict[Literal["stale", "not_in_report", "unreadable", "test", "deleted"], bool] = {
        "deleted": change.path is None,
        "unreadable": view is None or not change.readable,
        "stale": path in subject.stale,
        "not_in_report": path in changed.absent,
        "test": assessed is not None and assessed.role == "test",
    }
    hunks, room, left_out = [], _ROWS_OF_A_FILE, 0
    for rows in (
        _hunks(change, view, subject.context.languages.read(path, old).lines) if view and change.readable else ()
    ):
        hunk = [_as_assessed(row, states) for row in rows]
        hunks += [hunk[:room]] if room else []
        left_out, room = left_out + len(hunk[room:]), max(room - len(hunk), 0)
    shown = {row.new for hunk in hunks for row in hunk}
    unseen = [line for line, state in states.items() if state in ("uncovered", "branch_gap") and line not in shown]
    moved_from = change.old_path if change.old_path != path else None
    return DiffFile(
        path,
        moved_from,
        next((note for note in notes if notes[note]), None),
        dict(Counter(states.values())),
        hunks,
        left_out,
        line_ranges(unseen) if left_out else (),
    )


def _as_assessed(row: Row, states: Mapping[int, LineState]) -> Row:
    if row.new and row.new in states:
        return evolve(row, state=states[row.new])
    return evolve(row, state="non_executable") if row.kind == "added" else row


def _hunks(change: FileChange, view: SourceView, old: Sequence[str]) -> Iterator[list[Row]]:
    added, last = set(change.added_lines()), len(view.lines)
    starting = {hunk.new_start: hunk for hunk in change.hunks}
    near = (
        range(max(h.new_start - _AROUND, 1), min(h.new_start + h.new_count + _AROUND, last + 2)) for h in change.hunks
    )
    shift = 0
    for first, end in line_ranges({line for each in near for line in each}):
        rows = []
        for line in range(first, end + 1):
            if hunk := starting.get(line):
                gone = enumerate(old[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count], hunk.old_start)
                rows += [Row("removed", clipped(text), number) for number, text in gone]
                shift += hunk.new_count - hunk.old_count
            if line <= last:
                rows.append(_row("added", view, line) if line in added else _row("context", view, line, line - shift))
        yield rows


@frozen
class FileRequest:
    file_path: Annotated[str, Arg("A file, from the repository's top.")]
    snapshot_id: SnapshotId = None
    line: Annotated[
        int, Arg(f"A long file comes {_LINES} lines at a time; this gives the part that has the line.", 1)
    ] = 1
    working: Annotated[bool, Arg("If the file has changed since, give its text now, without coverage.")] = False


@frozen
class AnnotatedFile:
    file_path: str
    snapshot_id: str | None
    source_resolution: str
    stale: bool
    """The working tree has other text."""
    metrics: Metrics | None
    line_count: int
    lines: Sequence[Row]


def _edited(subject: Subject, path: str) -> SourceView | None:
    context = subject.context
    if path in subject.stale:
        return source_views(context, subject.snapshot, subject.revision, [path], subject.stale).get(path)
    # A revision has no text of what is not code. That may hold a secret, so only a person is shown it.
    text = SourceTree(context.checkout.root, subject.revision.others).read(path)
    return SourceView(context.languages.read(path, text), None) if text and context.surface == "dashboard" else None


def _file(context: Context, request: FileRequest) -> Answer[AnnotatedFile]:
    path = context.source_path(request.file_path)
    subject = find_subject(context, ReviewRequest("source", MeasurementSelector(request.snapshot_id)))[0]
    files = context.project.snapshots.files(snapshot) if (snapshot := subject.snapshot) else {}
    edited = _edited(subject, path) if request.working else None
    found, file = (Found(edited, "current_checkout"), None) if edited else (find_source(subject, path), files.get(path))
    length = len(found.view.lines) if found.view else 0
    first = max(min(request.line, length) - 1, 0) // _LINES * _LINES + 1
    rows = [_row("context", found.view, line) for line in range(first, min(first + _LINES, length + 1)) if found.view]
    metrics = Metrics.from_totals(file.totals) if file else None
    return Answer(
        AnnotatedFile(path, snapshot and snapshot.id, found.resolution, path in subject.stale, metrics, length, rows)
    )


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="change_diff",
        summary="Give the change's diff, with each line's coverage.",
        input=DiffRequest,
        output=Diff,
        effect="read",
        handler=_diff,
        render=lambda diff: [each.path for each in diff.files],
        routes=(Route("GET", "/api/diff"),),
    ),
    Operation(
        name="file_source",
        summary="Give a file's measured text, with each line's hits and branches.",
        input=FileRequest,
        output=AnnotatedFile,
        effect="read",
        handler=_file,
        render=lambda file: [row.text for row in file.lines],
        routes=(Route("GET", "/api/file-source"),),
    ),
)
