"""What is stored of a composite. Append fields with defaults; old rows are never rewritten."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal

from attrs import frozen

from ._names import STATES

Counts = tuple[int, ...]
"""Regions in each of STATES."""
BlockerKind = Literal["missing", "stale", "malformed", "mismatch", "unsupported", "unmeasured"]


def count(values: Sequence[int]) -> Counts:
    rest = [values.count(-number) for number in range(len(STATES) - 1)]
    return len(values) - sum(rest), *rest


def add(parts: Iterable[Counts]) -> Counts:
    return tuple(map(sum, zip((0,) * len(STATES), *parts, strict=True)))


def union(a: Sequence[int], b: Sequence[int]) -> list[int]:
    """Of one source's values in two composites: the better evidence for each region."""
    return list(map(max, a, b))


@frozen
class Source:
    """A production entry of the inventory."""

    id: str
    path: str
    component: str
    source_hash: str
    counts: Counts
    regions: str
    values: str
    """Both are digests of blobs."""
    seen_in: tuple[tuple[int, str], ...]
    """(index in `Composite.evidence`, the path there) of what measured it."""


@frozen
class Evidence:
    artifact: str
    component_id: str
    package_variant: str
    state: Literal["fresh", "missing", "stale", "malformed"]
    format: str | None
    language: str | None
    snapshot_id: str | None
    sha256: str | None
    toolchain_versions: Mapping[str, str] | None = None


@frozen
class Blocker:
    kind: BlockerKind
    text: str
    components: tuple[str, ...]


@frozen
class Composite:
    id: str
    created_at: datetime
    checkout_path: str
    branch: str | None
    commit_sha: str | None
    suite: str
    scope: str
    run_id: str | None
    run_status: str | None
    inventory_path: str
    inventory_hash: str
    mapping_version: str
    source_revision: str
    components: Mapping[str, Counts]
    evidence: tuple[Evidence, ...]
    blockers: tuple[Blocker, ...]
    notes: tuple[str, ...]
    sources: str
    """The digest of a blob."""
