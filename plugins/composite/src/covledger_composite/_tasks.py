"""Reviews of one composite: insight and audit."""

from collections.abc import Mapping, Sequence
from functools import partial

from attrs import field, frozen

from covledger.api import (
    INLINE,
    Context,
    Listing,
    Window,
    line_ranges,
    plural,
    span,
)
from covledger.api.services import Finding, ReviewRequest, Section

from ._evidence import Disk
from ._names import REMEDIATION, STATES
from ._records import Composite, Evidence, Source, add
from ._rows import GAPS_FIRST, RegionRow, Rows, region_rows, with_path
from ._store import Store
from ._summaries import Origin, brief, claim, describe_origin, headline, origin

_RANGES = 3


def _edited(disk: Disk, sources: Sequence[Source]) -> list[str]:
    return [each.path for each in sources if each.source_hash not in disk.hashes(each.path)]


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

    status, doubts = claim(composite, _edited(Disk(context.checkout.root), sources))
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

    status, doubts = claim(composite, _edited(Disk(context.checkout.root), sources))
    return Finding(status, show, [regions, evidence], doubts, composite.notes, sides=(brief(composite), None))
