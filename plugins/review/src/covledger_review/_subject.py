"""Which snapshot, which sources and which baseline a request means."""

import functools
from collections.abc import Iterator

from attrs import evolve

from covledger.api import (
    BaselineResolver,
    Context,
    CovledgerError,
    Revision,
    Snapshot,
    SnapshotSummary,
    invalid_argument,
    is_dirty,
    quote,
    some,
)
from covledger.api.services import (
    Baseline,
    BaselineQuery,
    BaselineSelector,
    MeasurementSelector,
    ReviewRequest,
    Subject,
)

_SELECTORS = ("ref", "snapshot_id", "worktree_id")


def find_subject(context: Context, request: ReviewRequest) -> tuple[Subject, list[str]]:
    """The subject, and notes on it that every task's answer should carry."""
    selector, store, checkout = request.measurement, context.project.snapshots, context.checkout
    if selector.file_path:
        selector = evolve(selector, file_path=context.source_path(selector.file_path, "measurement.file_path"))
        request = evolve(request, measurement=selector)
    if selector.snapshot_ids:
        if selector.snapshot_id or selector.run_id:
            raise invalid_argument("measurement has snapshot_ids, and also snapshot_id or run_id.", "Give one of them.")
        selector = evolve(selector, snapshot_id=selector.snapshot_ids[0])
    if selector.run_id:
        selector = evolve(selector, snapshot_id=_of_run(context, selector).id)
        request = evolve(request, measurement=selector)
    snapshot, notes = _find_snapshot(context, selector), []
    resolver = None if request.baseline == BaselineSelector() else _find_resolver(context, request.baseline)
    if snapshot and selector.snapshot_id and not _is_current(context, snapshot):
        revision, branch = store.revision(snapshot), snapshot.branch
        dirty = bool(revision.edits)
        notes.append("This is about the sources that the snapshot measured, not the working tree.")
    else:
        revision = checkout.working_revision(store.files(snapshot) if snapshot else ())
        branch, dirty = checkout.status().branch, is_dirty(context, revision)
    stale = store.stale_files(snapshot, checkout, revision) if snapshot else frozenset()
    if (path := selector.file_path) and not (
        path in checkout.source_ids(revision) or path in revision.others or (snapshot and path in store.files(snapshot))
    ):
        cause = f"{quote(selector.file_path, 200)} is no file of this repository."
        raise CovledgerError("file-not-found", cause, "Give one file's path from the repository's top.", 404)
    notes += _passed_over(context, selector, snapshot)
    if snapshot and snapshot.freshness == "assumed" and snapshot.file_count:
        notes.append("Freshness is assumed from file times.")

    @functools.cache
    def baseline() -> Baseline:
        chosen = resolver or _find_resolver(context, request.baseline)
        context.project.require(chosen)
        return chosen.resolve(context, BaselineQuery(request.baseline, snapshot, revision, branch, dirty))

    return Subject(context, request, snapshot, revision, stale, baseline), notes


def _of_run(context: Context, selector: MeasurementSelector) -> Snapshot:
    """The last that it stored, which holds all its reports."""
    if selector.snapshot_id:
        raise invalid_argument("measurement has both snapshot_id and run_id.", "Give one of them.")
    for snapshot in context.project.snapshots.all(suite=selector.suite):
        if snapshot.provenance.run_id == selector.run_id:
            return snapshot
    from covledger_runs_api import Runs

    if (runs := context.project.optional(Runs)) is None:
        raise CovledgerError("run-not-found", "No snapshot is of that run.", "Give a snapshot_id.", 404)
    run = runs.get(str(selector.run_id))
    cause = f"The run {run.id} {'stored no such snapshot' if run.terminal else f'is still {run.status}'}."
    raise CovledgerError("snapshot-not-found", cause, "run_review gives its state and its imports.", 404)


def _find_snapshot(context: Context, selector: MeasurementSelector) -> Snapshot | None:
    if selector.snapshot_id is None:
        return context.project.snapshots.current(context.checkout, suite=selector.suite, branch=selector.branch)
    snapshot = context.project.snapshots.get(selector.snapshot_id)
    for name, asked, actual in (
        ("suite", selector.suite, snapshot.suite),
        ("branch", selector.branch, snapshot.branch),
    ):
        if asked not in (None, actual):
            cause = f"Snapshot {snapshot.id} is of the {name} {quote(actual)}, not {quote(asked)}."
            raise invalid_argument(cause, f"Leave out measurement.{name}.")
    return snapshot


def _passed_over(context: Context, selector: MeasurementSelector, chosen: Snapshot | None) -> Iterator[str]:
    """Measurements that a caller who named none might think are counted."""
    if selector.snapshot_id or not (ours := context.project.snapshots.all(context.checkout, suite=selector.suite)):
        return
    if ours[0].provenance.scope == "subset":
        yield f"The newest snapshot, {ours[0].id}, is of some tests only; name it by id to review it."
    if chosen and (others := {s.suite for s in ours if s.commit_sha == chosen.commit_sha} - {chosen.suite}):
        yield f"Only the suite {chosen.suite} is counted, and not {some(sorted(others))}."


def _is_current(context: Context, snapshot: Snapshot) -> bool:
    """Naming the newest snapshot of HEAD still asks about the working tree, so a later edit makes it stale."""
    head, scope = context.checkout.status().head, snapshot.provenance.scope
    ours = context.project.snapshots.all(context.checkout, suite=snapshot.suite)
    return snapshot == next((each for each in ours if (each.commit_sha, each.provenance.scope) == (head, scope)), None)


def _find_resolver(context: Context, selector: BaselineSelector) -> BaselineResolver:
    resolvers = context.registry.declared(BaselineResolver)
    given = [name for name in _SELECTORS if getattr(selector, name) is not None]
    kind = selector.kind or next((each.name for each in resolvers.values() if each.selector in given), "default")
    if (resolver := resolvers.get(kind)) is None:
        remedy = f"The kinds are: {', '.join(resolvers) or 'none at all'}. {context.registry.missing()}"
        raise invalid_argument(f"baseline.kind {quote(kind)} is no kind of a loaded plugin.", remedy.strip())
    if foreign := [name for name in given if name != resolver.selector]:
        raise invalid_argument(f"The baseline kind {kind} does not take baseline.{foreign[0]}.", "Leave it out.")
    return resolver


def is_reviewed(subject: Subject, path: str) -> bool:
    return subject.request.measurement.file_path in (None, path)


def measured_revision(subject: Subject) -> Revision:
    return subject.context.project.snapshots.revision(subject.snapshot) if subject.snapshot else subject.revision


def brief(snapshot: Snapshot | None) -> SnapshotSummary | None:
    return snapshot and snapshot.summary(brief=True)
