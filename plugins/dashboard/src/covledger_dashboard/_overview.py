"""One bounded view of a project, and the revision that changes whenever a page may."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from attrs import evolve, frozen

from covledger.api import Answer, Arg, Call, Context, CovledgerError, Operation, Route
from covledger_composite_api import COMPOSITE_LIST

from ._calls import COMPOSITE_SHOW, INCREMENTAL_REVIEW
from ._listings import Activity, Listed, Nothing, activity

if TYPE_CHECKING:
    from covledger.api import Snapshot

Out = TypeVar("Out")
_ROOMY = {"max_files": 20, "max_regions": 50, "max_test_ids": 25, "max_words": 5000}


@frozen
class OverviewRequest:
    snapshot_id: Annotated[str | None, Arg("Default: the checkout's newest snapshot.")] = None
    baseline_snapshot_id: Annotated[str | None, Arg("Default: the nearest earlier complete one that fits.")] = None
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

    project, checkout = context.project, context.checkout
    commands, compaction = project.optional(Commands), project.optional(Compaction)
    facts = (
        len(project.snapshots.all()),
        activity(context, 20),
        commands and [each.data for each in commands.summaries(context, detailed=False)],
        compaction and compaction.health(detailed=False),
        checkout.has_git and checkout.working_revision(),
    )
    digest = hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
    return Answer(Revision(digest, project.id, project.repo_key, str(checkout.root), checkout.status().branch))


def _optional(context: Context, call: Call[Out], /, **arguments: object) -> Out | None:
    return context.ask(call, **arguments) if context.registry.offers(call) else None


def _automatic_base(context: Context, current: "Snapshot") -> "Snapshot | None":
    """Never a subset. One of the same suite, if there is any."""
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


@frozen
class EditedRequest:
    run_id: Annotated[str, Arg("A run that has ended.")]


@frozen
class Edited:
    edited: bool


def _edited(context: Context, request: EditedRequest) -> Answer[Edited]:
    from covledger_runs_api import Runs

    ended, checkout = context.service(Runs).get(request.run_id).ended_at, context.checkout
    then = ended and evolve(checkout.contents(), taken_ns=int(ended.timestamp() * 1e9))
    return Answer(Edited(not then or bool(checkout.written_since(then))))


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
    Operation(
        name="dashboard_edited",
        summary="Say whether a file of the working tree has been written since a run ended.",
        input=EditedRequest,
        output=Edited,
        effect="read",
        handler=_edited,
        render=lambda _: (),
    ),
)
