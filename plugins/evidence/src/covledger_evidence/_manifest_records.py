"""The record of what one review of one diff covered. It holds no findings and no diff text."""

from typing import Literal

from attrs import field, frozen

from covledger_evidence_api import DETAIL

FileStatus = Literal["added", "modified", "renamed", "deleted"]
UnitState = Literal["reviewed", "reused", "skipped", "failed"]


@frozen
class Target:
    identity: str = field(metadata=DETAIL)
    diff_mode: Literal["worktree", "range"]
    requested_range: str
    head_sha: str | None
    base_sha: str | None
    source_fingerprint: str = field(metadata=DETAIL)


@frozen
class Executor:
    id: str
    version: str


@frozen
class Unit:
    id: str = field(metadata=DETAIL)
    file_path: str
    file_status: FileStatus
    fingerprint: str = field(metadata=DETAIL)
    diff_bytes: int = field(metadata=DETAIL)
    coverage_state: UnitState
    coverage_reason: str | None


@frozen
class Qualification:
    qualified: int
    stale: int
    unresolved: int
    rejected: int


@frozen
class Manifest:
    schema_version: int = field(metadata=DETAIL)
    run_id: str
    review_id: str
    target: Target
    executor: Executor
    policy_fingerprint: str = field(metadata=DETAIL)
    units: tuple[Unit, ...]
    unit_count: int
    qualification_counts: Qualification
    complete_coverage: bool
    stale: bool
    cancelled: bool
    created_at: str
    completed_at: str = field(metadata=DETAIL)


@frozen
class Kept:
    manifest: Manifest
    code: str
    """A digest of the reviewed code, by which a review of the working tree is known to be stale."""
