"""The source task: the measured text, with each line's coverage."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Literal

from attrs import evolve, frozen

from covledger.api import (
    Cache,
    Context,
    CovledgerError,
    Line,
    LineState,
    Listing,
    SourceView,
    Styled,
    Window,
    invalid_argument,
    line_ranges,
    quote,
    some,
)
from covledger.api.services import Finding, ReviewRequest, Section, Subject
from covledger_review_api import SourceOptions, SourceRange

from ._claims import current_claim
from ._subject import measured_revision
from ._views import source_views

_MOST_LINES = 200
_LONGEST_LINE = 400
_MARKERS = {"covered": "green", "uncovered": "red", "branch_gap": "yellow"}
_TONES: Mapping[LineState, Literal["bad", "warn", "plain"]] = {"uncovered": "bad", "branch_gap": "warn"}
_SIGNS = {"covered": "+", "uncovered": "!", "branch_gap": "~", "non_executable": " ", "unmeasured": "?"}


@frozen
class SourceLine:
    line_number: int
    text: str
    status: LineState
    marker: str
    uncovered_branches: int | None = None


@frozen
class RedRegion:
    start: int
    end: int
    line_count: int


@frozen
class ShownRange:
    start: int
    end: int
    red_regions: Sequence[RedRegion]
    lines: Sequence[SourceLine]


@frozen
class SourceFile:
    file_path: str
    source_resolution: str
    ranges: Sequence[ShownRange]


@frozen
class SourceSection:
    source: Sequence[SourceFile]
    snapshot_commit_sha: str | None


@frozen
class Found:
    view: SourceView | None
    resolution: str


def asked_ranges(context: Context, request: ReviewRequest) -> list[SourceRange]:
    if not (given := request.of(SourceOptions).ranges):
        remedy = 'Give it like [{"file_path": "src/cart.py", "start": 10, "end": 20}], or --lines src/cart.py:10-20.'
        raise invalid_argument(f"The task {request.task} needs source.ranges.", remedy)
    ranges, sizes = [evolve(r, file_path=context.source_path(r.file_path)) for r in given], Counter[str]()
    for each in ranges:
        if each.end < each.start:
            raise invalid_argument(
                f"A range of {each.file_path} ends at {each.end}, before its start.", "Swap the two."
            )
        sizes[each.file_path] += each.end - each.start + 1
        if sizes[each.file_path] > _MOST_LINES:
            raise invalid_argument(
                f"Over {_MOST_LINES} lines of {each.file_path} are asked for.", "Ask in several calls."
            )
    return ranges


def find_source(subject: Subject, path: str) -> Found:
    """The text that was measured if we have it, else the reviewed text with no coverage on it."""
    context, snapshot = subject.context, subject.snapshot
    file = context.project.snapshots.files(snapshot).get(path) if snapshot else None
    if file and file.source_id:
        measured = measured_revision(subject)
        if view := source_views(context, snapshot, measured, [path], ()).get(path):
            if path not in dict(measured.edits):
                return Found(view, "snapshot_commit")
            return Found(view, "snapshot_text" if path in subject.stale else "current_checkout")
    if view := source_views(context, snapshot, subject.revision, [path], subject.stale).get(path):
        return Found(view, "current_checkout_fallback" if file else "current_checkout")
    if file:
        return Found(None, "unavailable")
    cause = f"{quote(path, 200)} is neither measured nor a source of this repository."
    raise CovledgerError("file-not-found", cause, "Give a path from the repository's top.", 404)


def run(subject: Subject) -> Finding:
    ranges, snapshot = asked_ranges(subject.context, subject.request), subject.snapshot
    found = {path: find_source(subject, path) for path in dict.fromkeys(each.file_path for each in ranges)}
    claim, notes = current_claim(subject, found), []
    if snapshot and claim.measured:
        measured = subject.context.project.snapshots.files(snapshot)
        if absent := [path for path in found if path not in measured]:
            claim.doubt("limited", f"The report does not measure {some(absent)}.")
    if lost := [path for path, each in found.items() if each.view is None]:
        claim.doubt("limited", f"The text of {some(lost)} is no longer available.")
    if older := [p for p, each in found.items() if p in subject.stale and each.resolution.startswith("snapshot")]:
        notes.append(f"The text and line numbers shown for {some(older)} are the measured ones, not today's.")
    wanted = []
    for path, each in found.items():
        length = len(each.view.lines) if each.view else 0
        asked = {line for r in ranges if r.file_path == path for line in range(r.start, r.end + 1)}
        wanted += [(path, line) for line in sorted(asked) if line <= length]
        if each.view and max(asked) > length:
            notes.append(f"{path} ends at line {length}.")
    lines = Listing("lines", wanted, subject.request.limits.max_source_lines)

    def show(window: Window) -> Section:
        files = [_source_file(path, each, [n for p, n in window(lines) if p == path]) for path, each in found.items()]
        return Section(SourceSection(files, snapshot and snapshot.commit_sha), list(describe_source(files)))

    return Finding(claim.status, show, [lines], claim.reasons, notes)


_around: Cache[Found] = Cache(64)


def source_around(subject: Subject, gaps: Sequence[tuple[str, int, int]]) -> list[SourceFile]:
    """The reviewed text around each (path, start, end), until `max_source_lines` is used up."""
    margin, room = subject.request.of(SourceOptions).context_lines, subject.request.limits.max_source_lines
    files = []
    for path, own in groupby(gaps, key=lambda gap: gap[0]):
        key = subject.context.checkout.root, subject.snapshot and subject.snapshot.id, subject.revision, path
        found = _around.get(key, functools.partial(_reviewed_source, subject, path))
        near = {line for _, start, end in own for line in range(start - margin, min(end, start + room) + margin + 1)}
        lines = sorted(line for line in near if found.view and 0 < line <= len(found.view.lines))[:room]
        room -= len(lines)
        files += [_source_file(path, found, lines)] if lines else []
    return files


def _reviewed_source(subject: Subject, path: str) -> Found:
    if path in subject.stale:
        views = source_views(subject.context, None, subject.revision, [path], ())
        return Found(views.get(path), "current_checkout")
    return find_source(subject, path)


def _source_file(path: str, found: Found, numbers: Sequence[int]) -> SourceFile:
    ranges = []
    for start, end in line_ranges(numbers):
        lines = [_source_line(found.view, number) for number in range(start, end + 1) if found.view]
        red = line_ranges(line.line_number for line in lines if line.status == "uncovered")
        ranges.append(ShownRange(start, end, [RedRegion(a, b, b - a + 1) for a, b in red], lines))
    return SourceFile(path, found.resolution, ranges)


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"


def _source_line(view: SourceView, number: int) -> SourceLine:
    state, text = view.state(number), clipped(view.lines[number - 1])
    return SourceLine(number, text, state, _MARKERS.get(state, "gray"), view.untaken_branches(number) or None)


def describe_source(files: Sequence[SourceFile]) -> Iterator[Line]:
    for file in files:
        for shown in file.ranges:
            yield Styled("dim", f"{file.file_path}:{shown.start}-{shown.end}")
            for line in shown.lines:
                text = f"{line.line_number:>5} {_SIGNS[line.status]} {line.text}".rstrip()
                yield Styled(_TONES.get(line.status, "plain"), text)
    if any(file.ranges for file in files):
        yield Styled("dim", "(+ covered, ! untested, ~ partly run, ? not measured)")
