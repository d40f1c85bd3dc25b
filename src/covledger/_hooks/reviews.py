"""What review tasks are given, and what they return."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from attrs import field, frozen

from .._plugins.declarations import ReviewTask
from .._wire.budget import Cursor, Listing, MaxBytes, MaxWords, Window
from .._wire.replies import Line
from .._wire.shapes import Arg, shape_of
from .baselines import Baseline, BaselineSelector

if TYPE_CHECKING:
    from .._change.records import Assessment
    from .._coverage.model import FileCoverage
    from .._git.revisions import Revision
    from .._operations.context import Context
    from .._plugins.registry import Registry
    from .._store.records import Snapshot

_NO_SELECTOR = BaselineSelector()
T = TypeVar("T")


@frozen
class MeasurementSelector:
    snapshot_id: Annotated[str | None, Arg("Default: this checkout's current snapshot.")] = None
    run_id: Annotated[str | None, Arg("A run whose snapshot to use.")] = None
    suite: Annotated[str | None, Arg("Only this suite's snapshots.")] = None
    branch: Annotated[str | None, Arg("Only this branch's snapshots.")] = None
    file_path: Annotated[str | None, Arg("Only this file, from the repository's top.")] = None
    snapshot_ids: Annotated[tuple[str, ...], Arg("For incremental: several snapshots, as one.", 0, 100)] = ()
    composite_snapshot_id: Annotated[str | None, Arg("A composite, for incremental, source, audit or insight.")] = None


@frozen
class Limits:
    max_files: Annotated[int, Arg("Files on a page.", 1, 50)] = 3
    max_regions: Annotated[int, Arg("Gaps on a page.", 1, 100)] = 5
    max_source_lines: Annotated[int, Arg("Source lines on a page.", 10, 500)] = 120
    max_test_ids: Annotated[int, Arg("Test names for each range on a page.", 1, 1000)] = 10
    max_words: MaxWords = 600
    max_bytes: MaxBytes = 12000


def _arguments_of_tasks(registry: "Registry") -> dict[str, type]:
    return {name: task.arguments for name, task in registry.declared(ReviewTask).items() if task.arguments}


@frozen
class ReviewRequest:
    """The arguments of `coverage_review`."""

    task: Annotated[str, Arg("What to find out.", choices=lambda r: r.declared(ReviewTask))] = "change"
    measurement: Annotated[MeasurementSelector, Arg("Which coverage to review.")] = MeasurementSelector()
    baseline: Annotated[
        BaselineSelector, Arg("What the change is from. Default: the merge base with the default branch.")
    ] = _NO_SELECTOR
    limits: Limits = Limits()
    representation: Annotated[
        Literal["compact", "review", "audit"] | None, Arg("compact (default), readable ranges, or exact records.")
    ] = None
    ignore_whitespace: Annotated[bool, Arg("Leave out lines whose change is whitespace alone.")] = False
    cursor: Cursor = None
    max_words: Annotated[int | None, Arg("As limits.max_words.", 50, 5000, advertised=False)] = None
    max_bytes: Annotated[int | None, Arg("As limits.max_bytes.", 1000, 2_000_000, advertised=False)] = None
    of_tasks: Annotated[Mapping[str, object], Arg("", groups=_arguments_of_tasks)] = field(factory=dict, hash=False)

    def of(self, arguments: type[T]) -> T:
        """A task's own arguments, by their record."""
        given: T | None = next((each for each in self.of_tasks.values() if isinstance(each, arguments)), None)
        return given or shape_of(arguments).parse({})


@frozen
class Subject:
    """What a review task is given."""

    context: "Context"
    request: ReviewRequest
    snapshot: "Snapshot | None"
    revision: "Revision"
    """The working tree; or, for an older snapshot named by id, the sources that it measured."""
    stale: frozenset[str]
    """Measured files whose text in `revision` is not what was measured."""
    baseline: Callable[[], Baseline]
    """Resolves the request's baseline, once."""

    def assess(self, base: "Revision") -> "Assessment":
        """The change from `base`, by this snapshot, and of the one file if the request names one."""
        from .._change.assessment import assess
        from .._change.changes import Change
        from .._change.records import Observed

        store, request = self.context.project.snapshots, self.request
        stored, reports = (store.files(self.snapshot), self.snapshot.provenance.reports) if self.snapshot else ({}, ())

        def coverage(paths: Collection[str]) -> dict[str, "FileCoverage"]:
            fresh = [stored[path] for path in paths if path in stored and path not in self.stale]
            return {each.path: each for each in store.coverage(fresh)}

        change = Change.between(self.context.checkout, base, self.revision, ignore_whitespace=request.ignore_whitespace)
        change = change.only(lambda path: request.measurement.file_path in (None, path) and path not in reports)
        return assess(self.context, change, Observed(coverage, self.stale))


ClaimStatus = Literal["supported", "limited", "not_measured", "stale", "invalid"]


@frozen
class Section:
    """One page of a finding."""

    data: object
    """An attrs record, whose fields become keys of the review's `data`."""
    text: Sequence[Line]


@frozen
class Finding:
    """What a review task returns. Any status but `supported` needs a reason."""

    status: ClaimStatus
    show: Callable[[Window], Section]
    listings: Sequence[Listing[Any]] = ()
    reasons: Sequence[str] = ()
    notes: Sequence[str] = ()
    """What a reader should know, although it does not limit the claim."""
    baseline: Baseline | None = None
    sides: tuple[object, object] | None = None
    """Records to show as `measurement` and `baseline`, where those are not simply stored snapshots."""
