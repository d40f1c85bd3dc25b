"""The review task source: a composite's regions on the lines of today's text."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from covledger.api import (
    Context,
    CovledgerError,
    Line,
    Listing,
    Styled,
    Window,
    line_ranges,
    quote,
    some,
    source_lines,
)
from covledger.api.services import Finding, ReviewRequest, Section
from covledger_review_api import SourceOptions

from ._evidence import Disk
from ._records import Composite
from ._rows import RegionRow, with_path
from ._store import Store
from ._summaries import brief, claim

_LONGEST_LINE, _ANNOTATIONS = 400, 10
_SIGNS = {"covered": "+", "uncovered": "!", "partial": "~", "non_executable": " "}
Mark = tuple[int, int, int, str] | tuple[int, int, int, str, str]
"""A region's column, last line, last column, state, and any discriminator."""


@frozen
class SourceLine:
    line_number: int
    text: str
    status: str
    marker: str
    regions: Sequence[Mark] | None = None
    """Those that start here, gaps first."""
    region_count: int | None = None
    """Only when some are left out."""


@frozen
class ShownRange:
    start: int
    end: int
    lines: Sequence[SourceLine]


@frozen
class SourceFile:
    file_path: str
    source_resolution: str
    logical_source_ids: Sequence[str]
    ranges: Sequence[ShownRange]


@frozen
class SourceSection:
    source: Sequence[SourceFile]
    snapshot_commit_sha: str | None


def _asked_lines(request: ReviewRequest) -> dict[str, set[int]]:
    """The plugin `review` has checked the ranges."""
    asked = dict[str, set[int]]()
    for each in request.of(SourceOptions).ranges or ():
        asked.setdefault(each.file_path, set()).update(range(each.start, each.end + 1))
    return asked


def _mark(row: RegionRow) -> Mark:
    mark = row.start_column, row.end_line, row.end_column, row.state
    return (*mark, row.discriminator) if row.discriminator else mark


def _annotate(number: int, text: str, rows: Sequence[RegionRow] | None) -> SourceLine:
    text = text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"
    if rows is None:
        return SourceLine(number, text, "unmeasured", "gray")
    own = sorted((row for row in rows if row.start_line == number), key=lambda row: row.state == "covered")
    # A line on which no region starts is part of the innermost one around it.
    around = [row for row in rows if row.start_line < number <= row.end_line]
    states = [row.state for row in own or sorted(around, key=lambda row: (row.start_line, row.start_column))[-1:]]
    status = "partial" if {"covered", "uncovered"} == set(states) else states[0] if states else "non_executable"
    marks = [_mark(row) for row in own[:_ANNOTATIONS]]
    marker = {"covered": "green", "uncovered": "red", "partial": "yellow"}.get(status, "gray")
    return SourceLine(number, text, status, marker, marks or None, len(own) if len(own) > _ANNOTATIONS else None)


def source(context: Context, store: Store, composite: Composite, request: ReviewRequest) -> Finding:
    disk, edited, unlisted, notes = Disk(context.checkout.root), [], [], list(composite.notes)
    files: dict[str, tuple[str, list[str]]] = {}
    annotated: list[tuple[str, SourceLine]] = []
    for path, asked in _asked_lines(request).items():
        try:
            sources = with_path(store.sources(composite), path)
        except CovledgerError:
            if path not in context.checkout.sources():
                cause = f"{quote(path, 200)} is neither in the inventory nor a source of this repository."
                raise CovledgerError("file-not-found", cause, "Give a path from the repository's top.", 404) from None
            sources = []
            unlisted.append(path)
        data, rows = disk.read(path), None
        if any(each.source_hash not in disk.hashes(path) for each in sources):
            edited.append(path)
        elif sources:
            first, last = min(asked), max(asked)
            rows = [
                RegionRow.of(each, region, value)
                for each in sources
                for region, value in zip(store.regions(each), store.values(each), strict=True)
                if region[0] <= last and region[2] >= first
            ]
        text = source_lines(data or b"")
        notes += [f"{path} ends at line {len(text)}."] if data is not None and max(asked) > len(text) else []
        annotated += [(path, _annotate(n, text[n - 1], rows)) for n in sorted(asked) if n <= len(text)]
        resolution = (
            "unavailable" if data is None else "current_checkout_fallback" if path in edited else "current_checkout"
        )
        files[path] = resolution, [each.id for each in sources]
    lines = Listing("lines", annotated, request.limits.max_source_lines)

    def show(window: Window) -> Section:
        shown = []
        for path, about in files.items():
            own = {line.line_number: line for each, line in window(lines) if each == path}
            ranges = [ShownRange(a, b, [own[n] for n in range(a, b + 1)]) for a, b in line_ranges(own)]
            shown.append(SourceFile(path, *about, ranges))
        return Section(SourceSection(shown, composite.commit_sha), list(_describe(shown)))

    status, doubts = claim(composite, edited)
    doubts += [f"The inventory has no production regions in {some(unlisted)}."] if unlisted else []
    status = "limited" if doubts and status == "supported" else status
    return Finding(status, show, [lines], doubts, notes, sides=(brief(composite), None))


def _describe(files: Sequence[SourceFile]) -> Iterator[Line]:
    for file in files:
        for shown in file.ranges:
            yield Styled("dim", f"{file.file_path}:{shown.start}-{shown.end}")
            for line in shown.lines:
                text = f"{line.line_number:>5} {_SIGNS.get(line.status, '?')} {line.text}".rstrip()
                yield Styled("bad" if line.marker == "red" else "warn" if line.marker == "yellow" else "plain", text)
    yield Styled("dim", "(+ covered, ! untested, ~ partly run, ? not measured)")
