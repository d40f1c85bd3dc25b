"""One bounded view of a project, and the revision that changes whenever a page may."""

import contextlib
import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from attrs import frozen

from covledger.api import Answer, Arg, Call, Context, CovledgerError, Operation, Route
from covledger_composite_api import COMPOSITE_LIST

from ._calls import COMPOSITE_SHOW, INCREMENTAL_REVIEW
from ._listings import Activity, Listed, Nothing, activity, base_of_run

if TYPE_CHECKING:
    from covledger.api import Snapshot

Out = TypeVar("Out")
_ROOMY = {"max_files": 20, "max_regions": 50, "max_test_ids": 25, "max_words": 5000}
_MOST_STAMPED = 500


@frozen
class OverviewRequest:
    snapshot_id: Annotated[str | None, Arg("Default: the checkout's newest snapshot.")] = None
    baseline_snapshot_id: Annotated[
        str | None, Arg("Default: its run's base, or the nearest earlier complete one.")
    ] = None
    composite_snapshot_id: Annotated[str | None, Arg("Default: the newest composite.")] = None
    baseline_composite_snapshot_id: Annotated[str | None, Arg("A composite to add it to.")] = None
    history_limit: Annotated[int, Arg("Snapshots in the history.", 2, 50)] = 20


@frozen
class Production:
    current: object
    baseline_composite_snapshot_id: str | None
    incremental: object


@frozen
class Overview:
    """A part is null when there is nothing to show, or its plugin is not loaded."""

    revision: str
    current: Listed | None
    baseline: Listed | None
    history: Sequence[Listed]
    incremental: object
    composite: Production | None
    runs: Activity | None
    compaction: object


@frozen
class Revision:
    revision: str
    project_id: str
    repo_key: str
    checkout_path: str
    branch: str | None


def _revision(context: Context, _: Nothing) -> Answer[Revision]:
    from covledger_commands_api import Commands
    from covledger_compaction_api import Compaction
    from covledger_evidence_api import Evidence

    project, checkout = context.project, context.checkout
    commands, compaction = project.optional(Commands), project.optional(Compaction)
    evidence = context.optional(Evidence)
    facts = (
        len(project.snapshots.all()),
        activity(context, 20),
        commands and [each.data for each in commands.summaries(context, detailed=False)],
        compaction and compaction.health(detailed=False),
        checkout.has_git and (checkout.working_revision(), checkout.status().branch, _unmeasured_edits(context)),
        evidence and evidence.revision(context),
    )
    digest = hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
    return Answer(Revision(digest, project.id, project.repo_key, str(checkout.root), checkout.status().branch))


def _unmeasured_edits(context: Context) -> list[object]:
    """A second edit to a file that is no code changes no revision, and may change the verdict."""
    others, stamps = context.checkout.working_revision().others, list[object]()
    for path in others[:_MOST_STAMPED]:
        with contextlib.suppress(OSError):
            stamps.append((context.checkout.root / path).stat().st_mtime_ns)
    return stamps


def _optional(context: Context, call: Call[Out], /, **arguments: object) -> Out | None:
    return context.ask(call, **arguments) if context.registry.offers(call) else None


def _automatic_base(context: Context, current: "Snapshot") -> "Snapshot | None":
    """The one that its run was given. Else never a subset, and one of the same suite if there is any."""
    if own := base_of_run(context, current.provenance.run_id):
        with contextlib.suppress(CovledgerError):
            return context.project.snapshots.get(own)
    formats = set(current.format.split("+"))
    earlier = [
        each
        for each in context.project.snapshots.all()
        if each.number < current.number and each.comparable and formats <= set(each.format.split("+"))
    ]
    return next((each for each in earlier if each.suite == current.suite), next(iter(earlier), None))


def _production(context: Context, request: OverviewRequest) -> Production | None:
    id, base = request.composite_snapshot_id, request.baseline_composite_snapshot_id
    if (id or base) and not context.registry.offers(COMPOSITE_SHOW):
        raise CovledgerError("plugin-unavailable", "No loaded plugin reads composites.", context.registry.missing())
    if not (id := id or next((each.id for each in _optional(context, COMPOSITE_LIST) or ()), None)):
        return None
    shown = _optional(context, COMPOSITE_SHOW, composite_snapshot_id=id, max_words=2000)
    asked = {"composite_snapshot_id": id, "baseline_composite_snapshot_id": base, **_ROOMY}
    return Production(shown, base, _optional(context, INCREMENTAL_REVIEW, **asked) if base else None)


def _overview(context: Context, request: OverviewRequest) -> Answer[Overview]:
    from covledger_compaction_api import Compaction

    store, compaction = context.project.snapshots, context.project.optional(Compaction)
    known = store.all(context.checkout) or store.all()
    current = store.get(request.snapshot_id) if request.snapshot_id else next(iter(known), None)
    base = store.get(request.baseline_snapshot_id) if request.baseline_snapshot_id else None
    base = base or (_automatic_base(context, current) if current else None)
    # By time, since one from another machine may be stored after a later one.
    alike = sorted(store.all(suite=current.suite), key=lambda s: s.created_at, reverse=True) if current else []
    history = [s for s in alike if current and s.comparable and s.created_at <= current.created_at]
    asked = {"snapshot_id": current.id, "baseline_snapshot_id": base.id, **_ROOMY} if current and base else None
    overview = Overview(
        revision=_revision(context, Nothing()).data.revision,
        current=Listed.of(context, current.id) if current else None,
        baseline=Listed.of(context, base.id) if base else None,
        history=[Listed.of(context, each.id) for each in history[: request.history_limit]],
        incremental=asked and _optional(context, INCREMENTAL_REVIEW, **asked),
        composite=_production(context, request),
        runs=activity(context, 10),
        compaction=compaction and compaction.health(detailed=True),
    )
    return Answer(overview, current and current.suite)


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="dashboard_overview",
        summary="Give a snapshot with its baseline, history and gain, the composite, the runs and compaction.",
        input=OverviewRequest,
        output=Overview,
        effect="read",
        handler=_overview,
        render=lambda _: (),
        routes=(Route("GET", "/api/dashboard"),),
    ),
    Operation(
        name="dashboard_revision",
        summary="Give a value that changes with the snapshots, runs, commands, compaction and working tree.",
        input=Nothing,
        output=Revision,
        effect="read",
        handler=_revision,
        render=lambda found: [found.revision],
        routes=(Route("GET", "/api/dashboard/revision"),),
    ),
)
