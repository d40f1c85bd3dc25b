"""Listing, showing and adding projects."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from attrs import field, frozen

from covledger.api import (
    INLINE,
    TEXT_ONLY,
    Answer,
    Arg,
    Budget,
    Command,
    Context,
    Cursor,
    Flag,
    Line,
    Listing,
    MaxWords,
    Metrics,
    Operation,
    Route,
    Styled,
    Totals,
    age,
    plural,
    some,
)
from covledger_compaction_api import Compaction, CompactionHealth, PolicyChange
from covledger_snapshots_api import ListedProject

if TYPE_CHECKING:
    from covledger_commands_api import Commands
    from covledger_runs_api import Runs


@frozen
class ProjectSummary:
    id: str
    latest_snapshot_id: str | None
    freshness: str
    """The latest snapshot's, against the working tree now; `not_measured` without one."""
    stale_file_count: int
    warnings: tuple[str, ...]
    metrics: Metrics = field(metadata=INLINE)
    repo_key: str
    snapshot_count: int
    branch_count: int
    command_count: int
    run_count: int
    latest_run_age: str | None
    latest_run_age_seconds: int | None
    latest_snapshot_age: str | None
    latest_snapshot_age_seconds: int | None
    latest_branch: str | None
    latest_commit_sha: str | None
    latest_suite: str | None
    latest_format: str | None
    suites: tuple[str, ...] | None = None
    store_path: str | None = None
    compaction: CompactionHealth | None = None
    compaction_text: Sequence[Line] = field(default=(), metadata=TEXT_ONLY)


def run_services(context: Context) -> "tuple[Commands | None, Runs | None]":
    from covledger_commands_api import Commands
    from covledger_runs_api import Runs

    return context.project.optional(Commands), context.project.optional(Runs)


def summarise(context: Context, detailed: bool, *, full_health: bool = False) -> ProjectSummary:
    project, checkout = context.project, context.checkout
    snapshots, latest = project.snapshots.all(), project.snapshots.current(checkout)
    shown, stale = latest and latest.summary(), frozenset[str]()
    if latest:
        stale = project.snapshots.stale_files(
            latest, checkout, checkout.working_revision(project.snapshots.files(latest))
        )
    warnings = [f"The latest snapshot is stale for {some(sorted(stale))}."] if stale else []
    commands, runs = run_services(context)
    run_age = next((age(run.queued_at) for run in runs.find(limit=1)), None) if runs else None
    compaction = project.optional(Compaction)
    health = compaction.health(detailed=detailed or full_health) if compaction else None
    return ProjectSummary(
        id=project.id,
        latest_snapshot_id=latest and latest.id,
        freshness="stale" if stale else latest.freshness if latest else "not_measured",
        stale_file_count=len(stale),
        warnings=(*warnings, *(latest.warnings[:3] if latest else ())),
        metrics=Metrics.from_totals(latest.totals if latest else Totals.sum(())),
        repo_key=project.repo_key,
        snapshot_count=len(snapshots),
        branch_count=len({each.branch for each in snapshots} - {None}),
        command_count=len(commands.summaries(context, detailed=False)) if commands else 0,
        run_count=runs.count() if runs else 0,
        latest_run_age=run_age[0] if run_age else None,
        latest_run_age_seconds=run_age[1] if run_age else None,
        latest_snapshot_age=shown and shown.age,
        latest_snapshot_age_seconds=shown and shown.age_seconds,
        latest_branch=latest and latest.branch,
        latest_commit_sha=latest and latest.commit_sha,
        latest_suite=latest and latest.suite,
        latest_format=latest and latest.format,
        suites=tuple(sorted({each.suite for each in snapshots})) if detailed else None,
        store_path=str(project.database.path) if detailed else None,
        compaction=health,
        compaction_text=compaction.describe(health) if compaction and health else (),
    )


def describe(project: ProjectSummary) -> Iterator[Line]:
    yield f"Project {project.id} at {project.repo_key}: {plural(project.snapshot_count, 'snapshot')}."
    if project.latest_snapshot_id:
        latest = f"{project.latest_snapshot_id} (suite {project.latest_suite}, {project.latest_snapshot_age})"
        yield f"Latest: {latest}, {project.metrics.describe()}; freshness {project.freshness}."
    else:
        yield Styled("warn", "This checkout is not measured. Run the tests with coverage, and import the report.")
    if project.store_path:
        yield f"Suites: {', '.join(project.suites or ['none'])}. Store: {project.store_path}."
    yield from project.compaction_text
    yield from (Styled("warn", f"Warning: {warning}") for warning in project.warnings)


@frozen
class ListRequest:
    cursor: Cursor = None
    max_words: MaxWords = 600


def _list(context: Context, request: ListRequest) -> Answer[tuple[ListedProject, ...]]:
    if context.projects.damage:
        raise context.projects.damage.with_traceback(None)
    known = context.projects.registered()
    listed = [ListedProject(e.id, e.repo_key, not os.path.isdir(e.repo_key) or None) for e in known]  # noqa: PTH112
    projects = Listing("projects", listed)
    budget = Budget(request.max_words, cursor=request.cursor)
    return context.fit(lambda window: tuple(window(projects)), budget, [projects], always_page=True)


@frozen
class ShowRequest:
    project_id: Annotated[str, Arg("A project's id, or `project` for the selected repository.")] = "project"
    detailed: Annotated[bool, Arg("Add the suites and the store's path.")] = False


def _show(context: Context, request: ShowRequest) -> Answer[ProjectSummary]:
    if request.project_id != "project":
        context.select(context.projects.find(request.project_id).id)
    return Answer(summarise(context, request.detailed, full_health=True))


@frozen
class AddRequest(PolicyChange):
    repo_path: Annotated[str, Arg("A checkout's absolute path.")]


def _add(context: Context, request: AddRequest) -> Answer[ProjectSummary]:
    if request.changes():
        context.project.service(Compaction).configure(request)
    return Answer(summarise(context, detailed=False, full_health=True))


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="project_list",
        summary="List the projects that have a store.",
        input=ListRequest,
        output=tuple[ListedProject, ...],
        effect="read",
        handler=_list,
        render=lambda projects: [each.line() for each in projects] or ["There are no projects."],
        routes=(Route("GET", "/api/projects"),),
        command=Command("projects list", defaults={"max_words": 5000}),
    ),
    Operation(
        name="project_show",
        summary="Show one project.",
        input=ShowRequest,
        output=ProjectSummary,
        effect="read",
        handler=_show,
        render=describe,
        routes=(Route("GET", "/api/projects/{project_id}"),),
        command=Command("projects show", flags=(Flag("ID", "project_id"), Flag("--detailed", "detailed"))),
    ),
    Operation(
        name="project_add",
        summary="Make a repository's store. Any first call for the repository does so too.",
        input=AddRequest,
        output=ProjectSummary,
        effect="write",
        handler=_add,
        render=describe,
        routes=(Route("POST", "/api/projects"),),
        command=Command("projects add", flags=(Flag("DIR", "repo_path", is_path=True),)),
    ),
)
