"""What the evidence index takes in from the store and from people: coverage, runs, reviews and annotations."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from attrs import frozen

from covledger.api import FileCoverage, NamedTests

if TYPE_CHECKING:
    from covledger.api import Context, Revision

OLD_JUDGEMENT = (
    "checked_outdated",
    "The tests have changed since mutants judged this. `covledger mutate PATH` does again.",
)


@frozen
class RecordedSnapshot:
    id: str
    suite: str
    format: str
    commit: str | None
    dirty: bool
    complete: bool
    """False for some tests only: what it missed, others may cover."""
    created_at: str
    run_id: str | None
    run_status: str | None
    names_tests: bool
    code: str
    """A digest of all the code that it ran against."""
    assumed: bool = False
    """Only file times say which text it measured."""


@frozen
class RecordedRun:
    id: str
    name: str
    status: str
    commit: str | None
    ended_at: str
    passed_count: int
    failed_count: int
    failed: tuple[str, ...]
    """The first few."""
    also_passed: tuple[str, ...]
    """Those of them that also passed in a run at this commit, perhaps with other uncommitted edits."""


@frozen
class RecordedReview:
    id: str
    head_sha: str | None
    created_at: str
    summary: str


@frozen
class Measured:
    snapshot: RecordedSnapshot
    coverage: FileCoverage
    tests: Sequence[NamedTests]


@frozen
class Statement:
    """What came of breaking one."""

    lines: tuple[int, ...]
    """Without those of the statements inside it."""
    state: Literal["checked", "not_checked", "not_judged"]


@frozen
class Judgement:
    """Of one text."""

    statements: Sequence[Statement] = ()
    is_whole: bool = False
    """It has every statement that tests run and that is worth breaking."""


@frozen
class FileEvidence:
    measured: Sequence[Measured]
    """Of exactly that text: at most one for each suite, and complete snapshots first."""
    gap: tuple[str, str] | None
    """(code, sentence): why there is none, or why it is weaker than it looks at the indexed head."""
    judgement: Judgement = Judgement()
    is_judgement_old: bool = False
    """The tests have changed since."""


class Recorded(Protocol):
    """As of the last indexing, or of the last run since. Each list is newest first."""

    def coverage(self, files: Iterable[tuple[str, str]]) -> Mapping[str, FileEvidence]:
        """By path, for each (path, git blob id)."""

    def snapshots(self) -> Sequence[RecordedSnapshot]: ...

    def runs(self) -> Sequence[RecordedRun]: ...

    def reviews(self) -> Sequence[RecordedReview]: ...


@frozen
class Annotation:
    id: str
    author: str
    body: str
    decision: Literal["note", "confirm", "reject", "correction"]
    created_at: str
    revision_sha: str | None = None
    entity_id: str | None = None
    related_event_id: str | None = None


@frozen
class Reviewed:
    """What one review of one change covered."""

    executor: str
    requested_range: str
    base: "Revision"
    revision: "Revision"
    snapshot_id: str | None
    findings: tuple[str, ...]
    """The path of each gap."""
    stale: tuple[str, ...] = ()
    unmeasured: tuple[str, ...] = ()
    only: str | None = None
    """The one file that it was narrowed to."""
    run_id: str | None = None


class Manifests(Protocol):
    """The keeping of what a review or a run found, for the evidence index."""

    def leave(self, context: "Context", reviewed: Reviewed) -> None:
        """Keep its manifest for the next index. It never raises, and a repeat costs nothing."""

    def leave_judgements(self, context: "Context", ids: Mapping[str, str], files: Mapping[str, Judgement]) -> None:
        """Keep what mutants have shown of the tree that has these blobs, by path. It never raises."""

    def announce(self, context: "Context", run_id: str | None) -> None:
        """Have an enabled index take up what is stored, once that run has ended. It does not wait, or raise."""
