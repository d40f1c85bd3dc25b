"""The tools' answers."""

from collections.abc import Mapping, Sequence

from attrs import field, frozen

from covledger.api import INLINE
from covledger_evidence_api import DETAIL, Story


@frozen
class Extent:
    """How much of the source was read for rules. It is not test coverage."""

    state: str
    source_files: int
    read_files: int
    rule_count: int


@frozen
class LanguageExtent:
    language: str
    supported: bool
    source_files: int
    read_files: int
    rule_count: int


@frozen
class Freshness:
    indexed_head: str
    coverage_snapshots: int


@frozen
class RuleContext:
    generation_id: str
    revision_sha: str
    coverage: Extent
    language_coverage: Sequence[LanguageExtent] = field(metadata=DETAIL)
    freshness: Freshness = field(metadata=DETAIL)


@frozen
class Summary:
    rule_id: str
    title: str
    kind: str = field(metadata=DETAIL)
    lifecycle: str
    trust: str = field(metadata=DETAIL)
    confidence: str = field(metadata=DETAIL)
    domain_ids: Sequence[str] = field(metadata=DETAIL)
    path: str
    line: int
    owner: str | None
    tested: str | None = None
    checked: str | None = None
    alias_of: str | None = None


@frozen
class Items:
    items: Sequence[object]
    total: int
    context: RuleContext = field(metadata=DETAIL)
    tested_counts: Mapping[str, int] | None = None
    further: Mapping[str, Sequence[int]] | None = None
    """By file, the lines of rules on later pages."""


@frozen
class Domain:
    domain_id: str
    label: str
    parent_domain_id: str | None
    rule_count: int
    tested_counts: Mapping[str, int]


@frozen
class Clause:
    clause_id: str = field(metadata=DETAIL)
    ordinal: int = field(metadata=DETAIL)
    text: str
    trust: str = field(metadata=DETAIL)
    confidence: str = field(metadata=DETAIL)
    caveats: Sequence[str]
    supporting_fact_ids: Sequence[str] = field(metadata=DETAIL)
    contradicting_fact_ids: Sequence[str] = field(metadata=DETAIL)
    evidence_span_ids: Sequence[str]
    enclosing_rule_id: str | None = None


@frozen
class Measurement:
    snapshot_id: str
    suite: str
    format: str
    revision_sha: str | None
    complete: bool


@frozen
class TestEvidence:
    meaning: str
    snapshots: Sequence[Measurement] = field(metadata=DETAIL)
    test_count: int | None
    """None if no snapshot names its tests."""
    tests: Sequence[str] = field(metadata=DETAIL)
    tests_when_true: Sequence[str]
    tests_when_false: Sequence[str]


@frozen
class Explained:
    summary: Summary = field(metadata=INLINE)
    revision_sha: str
    form: str
    path_identity: str
    clauses: Sequence[Clause]
    alias_rule_ids: Sequence[str]
    evidence_identity: str = field(metadata=DETAIL)
    context: RuleContext = field(metadata=DETAIL)
    introduced: Story | None = None
    last_changed: Story | None = None
    test_evidence: TestEvidence | None = None


@frozen
class Relation:
    relation_id: str = field(metadata=DETAIL)
    kind: str
    direction: str
    rule_id: str
    trust: str = field(metadata=DETAIL)
    summary: str
    evidence_ids: Sequence[str]
    """Spans of the other end."""
    title: str
    path: str
    line: int


@frozen
class ResolvedPoint:
    generation_id: str
    revision_sha: str
    tags: Sequence[str]
    coverage: Extent


@frozen
class Change:
    classification: str
    stable_rule_id: str = field(metadata=DETAIL)
    predecessor_rule_id: str | None = field(metadata=DETAIL)
    successor_rule_id: str | None = field(metadata=DETAIL)
    before: Summary | None
    after: Summary | None


@frozen
class Compared:
    before: ResolvedPoint
    after: ResolvedPoint
    coverage: str
    counts: Mapping[str, int]
    changes: Sequence[Change]
    context: RuleContext = field(metadata=DETAIL)


@frozen
class HydratedFact:
    kind: str
    evidence_id: str
    fact_kind: str
    label: str
    trust: str = field(metadata=DETAIL)
    span_ids: Sequence[str]


@frozen
class SpanSource:
    path: str
    path_identity: str
    source_unit_id: str
    span_id: str
    language: str | None
    revision_sha: str
    start_byte: int
    end_byte: int
    start_line: int
    start_column: int
    end_line: int
    end_column: int
    excerpt: str


@frozen
class HydratedSpan:
    kind: str
    evidence_id: str
    source: SpanSource
