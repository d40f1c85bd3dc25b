"""The records of the graph's answers."""

from typing import Literal

from attrs import frozen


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
    reason: str | None = None
    """Why it is unknown."""
    covered_lines: int | None = None
    total_lines: int | None = None
    missed_lines: str | None = None
    test_count: int | None = None
    tests: list[str] | None = None
    snapshot_ids: list[str] | None = None


@frozen
class Node:
    id: str
    kind: str
    label: str
    qualified_name: str
    path: str | None
    language: str | None
    community_id: str | None
    trust: str
    sources: list[Source]
    coverage: Coverage | None = None


@frozen
class Edge:
    id: str
    from_: str
    to: str
    kind: str
    trust: str
    evidence: str
    sources: list[Source]
    candidates: list[str]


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
    analysis: Analysis
    indexed_files: int
    node_count: int
    edge_count: int


@frozen
class Difference:
    added_node_ids: list[str]
    removed_node_ids: list[str]
    changed_node_ids: list[str]
    added_edge_ids: list[str]
    removed_edge_ids: list[str]
    changed_edge_ids: list[str]
