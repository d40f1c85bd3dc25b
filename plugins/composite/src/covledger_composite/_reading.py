"""The handlers of the operations that read composites."""

from collections.abc import Sequence
from typing import cast

from attrs import evolve, field, frozen

from covledger.api import (
    INLINE,
    Answer,
    Budget,
    Context,
    Listing,
    Styled,
    Window,
    age,
    invalid_argument,
    quote,
    some,
    timestamp,
)
from covledger.api.services import Finding, Limits, MeasurementSelector, ReviewRequest
from covledger_composite_api import Composites

from . import _tasks
from ._operations import CompareRequest, InsightsRequest, ListRequest, RegionsRequest, Shown, ShowRequest
from ._records import Composite
from ._rows import GAPS_FIRST, RegionRow, region_rows, with_path
from ._service import Ledger
from ._store import Store
from ._summaries import Audit, Brief, brief, describe, describe_origin, headline, origin, summary


@frozen
class Listed:
    brief: Brief = field(metadata=INLINE)
    suite: str
    branch: str | None
    inventory_hash: str
    created_at: str


@frozen
class Regions:
    regions: Sequence[RegionRow]
    brief: Brief = field(metadata=INLINE)


@frozen
class Found:
    claim_status: str
    reasons: Sequence[str]
    findings: object = field(metadata=INLINE)
    notes: Sequence[str]
    measurement: object
    baseline: object = None


def _store(context: Context) -> Store:
    return cast(Ledger, context.project.service(Composites)).store


def _budget(request: ListRequest | ShowRequest | CompareRequest) -> Budget:
    return Budget(request.max_words, cursor=request.cursor, query=evolve(request, cursor=None, max_words=0))


def _listed(of: Composite) -> Shown:
    shown = brief(of)
    subset, figures = ", some tests only" * (of.scope == "subset"), shown.totals.figures
    line = f"{of.id}  {age(of.created_at)[0]:>8}  {of.suite}  {figures}, {figures.status}{subset}"
    return Shown(Listed(shown, of.suite, of.branch, of.inventory_hash, timestamp(of.created_at)), [line])


def listed(context: Context, request: ListRequest) -> Answer[tuple[Shown, ...]]:
    found = [
        c for c in _store(context).all() if request.suite in (None, c.suite) and request.branch in (None, c.branch)
    ]
    composites = Listing("composites", found, 200)
    return context.fit(
        lambda window: tuple(map(_listed, window(composites))), _budget(request), [composites], always_page=True
    )


def show(context: Context, request: ShowRequest) -> Answer[Shown]:
    composite = _store(context).get(request.composite_snapshot_id)
    blockers = Listing("blocking_reasons", [each.text for each in composite.blockers])
    evidence = Listing("evidence", composite.evidence)

    def build(window: Window) -> Shown:
        audit = Audit(summary(composite, window(blockers)), origin(composite), window(evidence))
        return Shown(audit, [*describe(audit.summary), *describe_origin(audit.origin, audit.evidence)])

    return context.fit(build, _budget(request), [blockers, evidence], suite=composite.suite)


def regions(context: Context, request: RegionsRequest) -> Answer[Shown]:
    store, component = _store(context), request.component_id
    composite = store.get(request.composite_snapshot_id)
    if component not in (None, *composite.components):
        remedy = f"Use one of: {some(composite.components, 10)}."
        raise invalid_argument(f"The composite has no component {quote(component)}.", remedy)
    sources = [s for s in with_path(store.sources(composite), request.file_path) if component in (None, s.component)]
    rows = Listing("regions", region_rows(store, sources, [request.state] if request.state else GAPS_FIRST), 200)

    def build(window: Window) -> Shown:
        page = Regions(window(rows), brief(composite))
        return Shown(page, [headline(page.brief), *([row.line() for row in page.regions] or ["No region fits."])])

    return context.fit(build, _budget(request), [rows], suite=composite.suite, always_page=True)


def insights(context: Context, request: InsightsRequest) -> Answer[Shown]:
    store = _store(context)
    composite = store.get(request.composite_snapshot_id)
    asked = ReviewRequest("insight", MeasurementSelector(file_path=request.file_path), limits=Limits(max_files=50))
    return _answer(context, _tasks.insight(context, store, composite, asked), _budget(request))


def compare(context: Context, request: CompareRequest) -> Answer[Shown]:
    ids = request.baseline_composite_snapshot_id, request.composite_snapshot_id
    found = context.project.service(Composites).compare(context, *ids, request.file_path, request.only_regressions)
    return _answer(context, found, _budget(request))


def _answer(context: Context, found: Finding, budget: Budget) -> Answer[Shown]:
    def build(window: Window) -> Shown:
        section = found.show(window)
        data = Found(found.status, found.reasons, section.data, found.notes, *(found.sides or (None, None)))
        return Shown(data, [*section.text, *(Styled("warn", text) for text in (*found.reasons, *found.notes))])

    return context.fit(build, budget, found.listings)
