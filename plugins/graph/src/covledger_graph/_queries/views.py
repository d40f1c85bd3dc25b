"""The records of the graph's answers."""

from typing import Literal

from attrs import field, frozen

from covledger_evidence_api import DETAIL

Checked = Literal["checked", "partly_checked", "not_checked", "not_judged"]


@frozen
class Source:
    path: str
    start_line: int
    start_column: int
    end_line: int
    end_column: int
    excerpt: str


@frozen
class Coverage:
    state: Literal["covered", "partial", "uncovered", "unknown"]
    reason: str | None = field(default=None, metadata=DETAIL)
    """Why it is unknown."""
    covered_lines: int | None = field(default=None, metadata=DETAIL)
    total_lines: int | None = field(default=None, metadata=DETAIL)
    missed_lines: str | None = None
    test_count: int | None = None
    tests: list[str] | None = None
    snapshot_ids: list[str] | None = None
    checked: Checked | None = None
    """Of one that ran: whether a test notices a fault in each of its statements."""
    unchecked_lines: str | None = None


@frozen
class Node:
    id: str
    kind: str
    label: str
    qualified_name: str
    path: str | None
    line: int | None
    language: str | None = field(metadata=DETAIL)
    community_id: str | None = field(metadata=DETAIL)
    trust: str = field(metadata=DETAIL)
    sources: list[Source] = field(metadata=DETAIL)
    coverage: Coverage | None = None


@frozen
class Edge:
    id: str = field(metadata=DETAIL)
    from_: str
    kind: str
    to: str
    trust: str
    line: int
    """In the file of `from`."""
    evidence: str = field(metadata=DETAIL)
    sources: list[Source] = field(metadata=DETAIL)
    candidates: list[str] = field(metadata=DETAIL)


@frozen
class Projection:
    nodes: list[Node]
    edges: list[Edge]


@frozen
class Community:
    id: str
    label: str
    member_count: int
    hub_node_ids: list[str]
    bridge_node_ids: list[str]
    score: int


@frozen
class Hub:
    id: str
    qualified_name: str
    line: int
    degree: int


@frozen
class Analysis:
    communities: list[Community]
    community_count: int
    hubs: list[Hub]
    bridges: list[Hub]


@frozen
class State:
    snapshot_id: str
    projection: Projection
    analysis: Analysis = field(metadata=DETAIL)
    indexed_files: int
    node_count: int
    edge_count: int
