"""Running a pass now, and editing the policy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, cast

from attrs import field, frozen

from covledger.api import (
    INLINE,
    Answer,
    Arg,
    Command,
    Context,
    Flag,
    Line,
    Operation,
    Route,
    plural,
)
from covledger_compaction_api import Compaction, CompactionHealth, CompactionPass, PolicyChange

from ._text import describe_health, describe_pass

if TYPE_CHECKING:
    from covledger.api import Project

    from ._service import Compactor

ProjectId = Annotated[str, Arg("A project's id, or `project` for the selected repository.")]


def compactor(project: "Project") -> "Compactor":
    return cast("Compactor", project.service(Compaction))


def _select(context: Context, id: str) -> "Compactor":
    if id != "project":
        context.select(context.projects.find(id).id)
    return compactor(context.project)


@frozen
class CompactRequest:
    project_id: ProjectId = "project"
    older_than_days: Annotated[
        int | None, Arg("For this pass, in place of the policy's age. 0 is every unprotected snapshot.", 0, 36500)
    ] = None
    all: Annotated[bool, Arg("Do not stop at the policy's batch size.")] = False


@frozen
class Compacted:
    figures: CompactionPass = field(metadata=INLINE)
    older_than_days: int
    remaining_snapshots: int
    """Those of that age which a further pass would compact."""


def _compact(context: Context, request: CompactRequest) -> Answer[Compacted]:
    service = _select(context, request.project_id)
    context.project.caches.sweep()
    policy = service.policy()
    days = policy.compaction_after_days if request.older_than_days is None else request.older_than_days
    job = service.start("request", days, None if request.all else policy.compaction_batch_size)
    if context.wait(job.done, lambda: job.progress) and job.error:
        raise job.error
    return Answer(Compacted(job.figures, days, len(service.eligible(days))))


def _describe(answer: Compacted) -> Iterator[Line]:
    figures = answer.figures
    if figures.status == "completed" and not figures.compacted_snapshots and not figures.rewritten:
        days = answer.older_than_days
        older = f" older than {plural(days, 'day')}" * (days > 0)
        hint = " --older-than-days sets another age." * (days > 0)
        yield f"Nothing to compact: no uncompacted, unprotected snapshot{older}.{hint}"
        return
    yield describe_pass(figures)
    if answer.remaining_snapshots:
        yield f"Still to compact: {plural(answer.remaining_snapshots, 'snapshot')}."


@frozen
class UpdateRequest(PolicyChange):
    project_id: ProjectId = "project"


@frozen
class Updated:
    id: str
    repo_key: str
    compaction: CompactionHealth


def _update(context: Context, request: UpdateRequest) -> Answer[Updated]:
    service = _select(context, request.project_id)
    service.configure(request)
    return Answer(Updated(context.project.id, context.project.repo_key, service.health(detailed=True)))


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="project_compact",
        summary="Repack old snapshots now and return their disk space. They answer as before.",
        input=CompactRequest,
        output=Compacted,
        effect="write",
        handler=_compact,
        render=_describe,
        routes=(Route("POST", "/api/projects/{project_id}/compact"),),
        command=Command(
            "compact", flags=(Flag("--older-than-days", "older_than_days", metavar="N"),), defaults={"all": True}
        ),
    ),
    Operation(
        name="project_update",
        summary="Edit the project's compaction policy, and show it with its figures.",
        input=UpdateRequest,
        output=Updated,
        effect="write",
        handler=_update,
        render=lambda answer: describe_health(answer.compaction),
        routes=(Route("PATCH", "/api/projects/{project_id}"),),
        command=Command(
            "compaction",
            flags=(
                Flag("--enable/--disable", "compaction_enabled"),
                Flag("--after-days", "compaction_after_days", metavar="N"),
                Flag("--interval-seconds", "compaction_interval_seconds", metavar="N"),
                Flag("--batch-size", "compaction_batch_size", metavar="N"),
            ),
            help="Show the project's compaction policy and figures. The options edit the policy.",
        ),
    ),
)
