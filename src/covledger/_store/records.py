"""What the snapshot store hands out."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal, final

from attrs import field, frozen

from .._coverage.figures import Metrics
from .._coverage.model import Freshness, Totals
from .._git.revisions import FileChange
from .._wire.replies import INLINE


@frozen
class Provenance:
    """What the caller says about a measurement."""

    suite: str = "default"
    scope: Literal["complete", "subset"] = "complete"
    base_ref: str | None = None
    retention: Literal["default", "incremental_base"] = "default"
    execution_identity: str | None = None
    execution_label: str | None = None
    reports: tuple[str, ...] = ()
    run_id: str | None = None
    run_status: str | None = None
    """How that run ended: `passed` or `failed`."""
    carried_tests: int | None = None
    """How many tests did not run, and have their coverage from an earlier run."""


@final
@frozen
class SnapshotSummary:
    """A snapshot as answers show it."""

    id: str
    warnings: tuple[str, ...]
    metrics: Metrics = field(metadata=INLINE)
    freshness: Freshness
    suite: str
    scope: str
    format: str
    branch: str | None
    commit_sha: str | None
    dirty: bool
    file_count: int
    unmatched_files: int
    test_count: int
    created_at: str
    age: str
    age_seconds: int
    base_ref: str | None
    measurement_checkout_path: str
    run_id: str | None = None
    run_status: str | None = None
    carried_tests: int | None = None


@final
@frozen
class Snapshot:
    number: int
    id: str
    created_at: datetime
    checkout_path: str
    branch: str | None
    commit_sha: str | None
    dirty: bool
    """A measured file or a test differed from the commit."""
    format: str
    freshness: Freshness
    """The weakest of its files'."""
    file_count: int
    unmatched_files: int
    test_count: int
    warnings: tuple[str, ...]
    provenance: Provenance
    totals: Totals

    @property
    def suite(self) -> str:
        return self.provenance.suite

    @property
    def comparable(self) -> bool:
        """Whether it measured the whole project, and so can be a point in history or a baseline."""
        return self.provenance.scope == "complete" and self.file_count > 0

    def summary(self, *, brief: bool = False) -> SnapshotSummary:
        """`brief` leaves out all but a few warnings, which would crowd out an answer."""
        more = f"{len(self.warnings) - 3} more warnings are in coverage://snapshot/{self.id}/summary."
        shown_age, seconds = age(self.created_at)
        return SnapshotSummary(
            id=self.id,
            warnings=(*self.warnings[:3], more) if brief and len(self.warnings) > 4 else self.warnings,
            metrics=Metrics.from_totals(self.totals),
            freshness=self.freshness,
            suite=self.suite,
            scope=self.provenance.scope,
            format=self.format,
            branch=self.branch,
            commit_sha=self.commit_sha,
            dirty=self.dirty,
            file_count=self.file_count,
            unmatched_files=self.unmatched_files,
            test_count=self.test_count,
            created_at=timestamp(self.created_at),
            age=shown_age,
            age_seconds=seconds,
            base_ref=self.provenance.base_ref,
            measurement_checkout_path=self.checkout_path,
            run_id=self.provenance.run_id,
            run_status=self.provenance.run_status,
            carried_tests=self.provenance.carried_tests,
        )


@frozen
class SnapshotStored:
    """An event."""

    snapshot: Snapshot


def age(moment: datetime) -> tuple[str, int]:
    """Such as ("2m ago", 150)."""
    seconds = max(int((datetime.now(UTC) - moment).total_seconds()), 0)
    size, unit = next((u for u in ((86400, "d"), (3600, "h"), (60, "m")) if seconds >= u[0]), (1, "s"))
    return f"{seconds // size}{unit} ago", seconds


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@final
@frozen
class StoredFile:
    path: str
    version: int
    """Equal in two snapshots when the text and what was covered are the same, whatever the hit counts."""
    source_id: str | None
    """The git blob id of the measured text, or `None` if the report was stale when it was read."""
    freshness: Freshness
    totals: Totals
    _shape: int
    _hits: int
    _tests: int | None

    def line_mapper(self, source_id: str | None, change: FileChange | None) -> Callable[[int], int | None] | None:
        """Its lines in the text `source_id`, to which `change` leads. `None` if they cannot be matched."""
        if self.source_id is None or source_id is None:
            return None
        if self.source_id == source_id:
            return lambda line: line
        return change.line_mapper() if change and change.readable and change.old_path == self.path else None
