"""Reviews of one composite: insight, audit and source."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from attrs import field, frozen

from covledger.api import (
    INLINE,
    Context,
    CovledgerError,
    Line,
    Listing,
    Styled,
    Window,
    invalid_argument,
    line_ranges,
    plural,
    quote,
    relative_path,
    some,
    source_lines,
    span,
)
from covledger.api.services import ClaimStatus, Finding, ReviewRequest, Section

from ._evidence import Disk
from ._names import REMEDIATION, STATES
from ._records import Composite, Evidence, Source, add
from ._rows import GAPS_FIRST, RegionRow, Rows, region_rows, with_path
from ._store import Store
from ._summaries import Origin, brief, describe_origin, headline, origin, reasons

_MOST_LINES, _LONGEST_LINE, _RANGES, _ANNOTATIONS = 200, 400, 3, 10
_SIGNS = {"covered": "+", "uncovered": "!", "partial": "~", "non_executable": " "}


def _edited(disk: Disk, sources: Sequence[Source]) -> list[str]:
    return [each.path for each in sources if each.source_hash not in disk.hashes(each.path)]


def _claim(composite: Composite, edited: Sequence[str]) -> tuple[ClaimStatus, list[str]]:
    doubts = reasons(composite.blockers, composite.id)
    if composite.scope == "subset":
        doubts.append("Only some tests ran, so others may cover what is uncovered here.")
    if edited:
        return "stale", [f"The text of {some(edited)} is not what the composite's regions describe.", *doubts]
    return "limited" if doubts else "supported", doubts


@frozen
class Target:
    file_path: str
    component_id: str
    remediation: Mapping[str, int]
    total_regions: int
    regions: Sequence[tuple[int, int, int]]
    region_count: int
    regions_truncated: bool


@frozen
class Insight:
    status: str
    remediation: Mapping[str, int]
    items: Sequence[Target]


@frozen
class InsightSection:
    insight: Insight


def _buckets(counts: Sequence[int]) -> dict[str, int]:
    return {REMEDIATION[state]: n for state, n in zip(STATES[1:], counts[1:], strict=True) if n}


def insight(context: Context, store: Store, composite: Composite, request: ReviewRequest) -> Finding:
    sources = with_path(store.sources(composite), request.measurement.file_path)
    ranked = sorted((each for each in sources if any(each.counts[1:])), key=lambda each: -sum(each.counts[1:]))
    most = _RANGES if request.representation in (None, "compact") else request.limits.max_regions

    def target(source: Source, _: slice) -> list[Target]:
        pairs = zip(store.regions(source), store.values(source), strict=True)
        ranges = line_ranges({region[0] for region, value in pairs if value <= 0})
        shown = sorted(sorted(ranges, key=lambda each: each[0] - each[1])[:most])
        spans, buckets = [(a, b, b - a + 1) for a, b in shown], _buckets(source.counts)
        return [
            Target(source.path, source.component, buckets, sum(source.counts), spans, len(ranges), len(ranges) > most)
        ]

    items = Listing("files", Rows([(1, partial(target, each)) for each in ranked]), request.limits.max_files)
    buckets = _buckets(add(each.counts for each in sources))

    def show(window: Window) -> Section:
        shown, text = window(items), [headline(brief(composite))]
        for each in shown:
            where = ",".join(span(a, b) for a, b, _ in each.regions) + ",…" * each.regions_truncated
            what = ", ".join(
                f"{name.replace('_', ' ')} in {plural(n, 'region')}" for name, n in each.remediation.items()
            )
            text.append(f"  {each.file_path}:{where}  {what}")
        return Section(InsightSection(Insight("measured", buckets, shown)), text)

    status, doubts = _claim(composite, _edited(Disk(context.checkout.root), sources))
    return Finding(status, show, [items], doubts, composite.notes, sides=(brief(composite), None))


@frozen
class Records:
    regions: Sequence[RegionRow]
    origin: Origin = field(metadata=INLINE)
    evidence: Sequence[Evidence]


@frozen
class AuditSection:
    audit: Records


def audit(context: Context, store: Store, composite: Composite, request: ReviewRequest) -> Finding:
    sources = with_path(store.sources(composite), request.measurement.file_path)
    regions = Listing("regions", region_rows(store, sources, GAPS_FIRST), request.limits.max_regions)
    evidence = Listing("evidence", composite.evidence)

    def show(window: Window) -> Section:
        records = Records(window(regions), origin(composite), window(evidence))
        text = [headline(brief(composite)), *(row.line() for row in records.regions)]
        return Section(AuditSection(records), [*text, *describe_origin(records.origin, records.evidence)])

    status, doubts = _claim(composite, _edited(Disk(context.checkout.root), sources))
    return Finding(status, show, [regions, evidence], doubts, composite.notes, sides=(brief(composite), None))


@frozen
class SourceLine:
    line_number: int
    text: str
    status: str
    marker: str
    regions: Sequence[tuple[int, int, int, str] | tuple[int, int, int, str, str]] | None = None
    """Those that start here, gaps first: column, last line, last column, state, and any discriminator."""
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
    if not request.source.ranges:
        remedy = 'Give it like [{"file_path": "src/cart.py", "start": 10, "end": 20}], or --lines src/cart.py:10-20.'
        raise invalid_argument("The task source needs source.ranges.", remedy)
    asked, sizes = dict[str, set[int]](), Counter[str]()
    for each in request.source.ranges:
        path = relative_path(each.file_path, "file_path")
        if each.end < each.start:
            raise invalid_argument(f"A range of {path} ends at {each.end}, before its start.", "Swap the two.")
        sizes[path] += each.end - each.start + 1
        if sizes[path] > _MOST_LINES:
            raise invalid_argument(f"Over {_MOST_LINES} lines of {path} are asked for.", "Ask in several calls.")
        asked.setdefault(path, set()).update(range(each.start, each.end + 1))
    return asked


def _annotate(number: int, text: str, rows: Sequence[RegionRow] | None) -> SourceLine:
    text = text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"
    if rows is None:
        return SourceLine(number, text, "unmeasured", "gray")
    own = sorted((row for row in rows if row.start_line == number), key=lambda row: row.state == "covered")
    # A line on which no region starts is part of the innermost one around it.
    around = [row for row in rows if row.start_line < number <= row.end_line]
    states = [row.state for row in own or sorted(around, key=lambda row: (row.start_line, row.start_column))[-1:]]
    status = "partial" if {"covered", "uncovered"} == set(states) else states[0] if states else "non_executable"
    marks = [
        (*mark, row.discriminator) if row.discriminator else mark
        for row in own[:_ANNOTATIONS]
        for mark in [(row.start_column, row.end_line, row.end_column, str(row.state))]
    ]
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
        resolution = "unavailable" if data is None else "current_checkout" + "_fallback" * (path in edited)
        files[path] = resolution, [each.id for each in sources]
    lines = Listing("lines", annotated, request.limits.max_source_lines)

    def show(window: Window) -> Section:
        shown = []
        for path, about in files.items():
            own = {line.line_number: line for each, line in window(lines) if each == path}
            ranges = [ShownRange(a, b, [own[n] for n in range(a, b + 1)]) for a, b in line_ranges(own)]
            shown.append(SourceFile(path, *about, ranges))
        return Section(SourceSection(shown, composite.commit_sha), list(_describe(shown)))

    status, doubts = _claim(composite, edited)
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
