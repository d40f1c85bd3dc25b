"""A composite's figures as answers show them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from attrs import field, frozen

from covledger.api import INLINE, Line, Styled, percent, plural, rate, some, timestamp
from covledger.api.services import ClaimStatus

from ._names import REMEDIATION, STATES
from ._records import Blocker, Composite, Counts, Evidence, add

_SHOWN_REASONS = 3


@frozen
class Figures:
    status: Literal["complete", "incomplete"]
    covered_regions: int
    total_regions: int
    coverage_percent: float | None

    @classmethod
    def of(cls, counts: Counts, *, blocked: bool) -> "Figures":
        share = rate(counts[0], sum(counts))
        return cls("incomplete" if blocked else "complete", counts[0], sum(counts), share and round(share * 100, 4))

    def __str__(self) -> str:
        if self.status == "incomplete" and not self.covered_regions:
            return f"none of {plural(self.total_regions, 'region')} known to be covered"
        share = percent(rate(self.covered_regions, self.total_regions))
        least = "at least " if self.status == "incomplete" and self.covered_regions < self.total_regions else ""
        return f"{self.covered_regions}/{self.total_regions} regions ({least}{share})"


@frozen
class Totals:
    figures: Figures = field(metadata=INLINE)
    components: Mapping[str, Figures]

    @classmethod
    def of(cls, components: Mapping[str, Counts], blocked: Collection[str]) -> "Totals":
        each = {name: Figures.of(counts, blocked=name in blocked) for name, counts in components.items()}
        return cls(Figures.of(add(components.values()), blocked=bool(blocked)), each)

    def component_lines(self) -> Iterator[Line]:
        for name, each in self.components.items():
            yield f"  {name}: {each}{', incomplete' * (each.status == 'incomplete')}"


@frozen
class Brief:
    id: str
    totals: Totals = field(metadata=INLINE)
    scope: str


@frozen
class Summary:
    brief: Brief = field(metadata=INLINE)
    blocking_reasons: Sequence[str]
    states: Mapping[str, int]
    remediation: Mapping[str, int]
    warnings: Sequence[str]


@frozen
class Origin:
    inventory_hash: str
    mapping_version: str
    source_revision: str
    inventory_path: str
    suite: str
    run_id: str | None
    run_status: str | None
    branch: str | None
    commit_sha: str | None
    created_at: str
    measurement_checkout_path: str


@frozen
class Audit:
    summary: Summary = field(metadata=INLINE)
    origin: Origin = field(metadata=INLINE)
    evidence: Sequence[Evidence]


def blocked(composite: Composite) -> set[str]:
    return {name for blocker in composite.blockers for name in blocker.components}


def brief(composite: Composite) -> Brief:
    return Brief(composite.id, Totals.of(composite.components, blocked(composite)), composite.scope)


def reasons(blockers: Sequence[Blocker], id: str) -> list[str]:
    """The first few, since all of them could crowd out the answer."""
    rest = len(blockers) - _SHOWN_REASONS
    more = [f"`covledger composites show {id}` gives {plural(rest, 'more reason')}."] if rest > 0 else []
    return [*(each.text for each in blockers[:_SHOWN_REASONS]), *more]


def claim(composite: Composite, edited: Sequence[str]) -> tuple[ClaimStatus, list[str]]:
    """A review's status and its reasons. `edited` are the sources whose text has changed."""
    doubts = reasons(composite.blockers, composite.id)
    if composite.scope == "subset":
        doubts.append("Only some tests ran, so others may cover what is uncovered here.")
    if edited:
        return "stale", [f"The text of {some(edited)} is not what the composite's regions describe.", *doubts]
    return "limited" if doubts else "supported", doubts


def summary(composite: Composite, shown: Sequence[str] | None = None) -> Summary:
    states = dict(zip(STATES, add(composite.components.values()), strict=True))
    return Summary(
        brief(composite),
        reasons(composite.blockers, composite.id) if shown is None else shown,
        {str(state): number for state, number in states.items()},
        {bucket: states[state] for state, bucket in REMEDIATION.items()},
        composite.notes,
    )


def origin(of: Composite) -> Origin:
    return Origin(
        of.inventory_hash,
        of.mapping_version,
        of.source_revision,
        of.inventory_path,
        of.suite,
        of.run_id,
        of.run_status,
        of.branch,
        of.commit_sha,
        timestamp(of.created_at),
        of.checkout_path,
    )


def headline(shown: Brief) -> Line:
    figures, subset = shown.totals.figures, ", of some tests only" * (shown.scope == "subset")
    text = f"Composite {shown.id} is {figures.status}{subset}: {figures}."
    return text if figures.status == "complete" else Styled("warn", text)


def describe(shown: Summary) -> Iterator[Line]:
    yield headline(shown.brief)
    yield from shown.brief.totals.component_lines()
    if gaps := [f"{n} {state.replace('_', ' ')}" for state, n in shown.states.items() if n and state != "covered"]:
        yield f"Not covered: {', '.join(gaps)}."
    yield from (Styled("warn", text) for text in (*shown.blocking_reasons, *shown.warnings))


def describe_origin(shown: Origin, evidence: Sequence[Evidence]) -> Iterator[Line]:
    for each in evidence:
        child = f", snapshot {each.snapshot_id}" if each.snapshot_id else ""
        tools = "".join(f", {tool} {version}" for tool, version in (each.toolchain_versions or {}).items())
        yield Styled("dim", f"{each.component_id}/{each.package_variant}: {each.artifact}, {each.state}{child}{tools}")
    inventory = f"{shown.inventory_path} ({shown.inventory_hash[:12]}, mapping {shown.mapping_version})"
    yield Styled("dim", f"Inventory {inventory}; run {shown.run_id} of {shown.suite}, {shown.created_at}.")
