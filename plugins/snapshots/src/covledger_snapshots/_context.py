"""`project_context`: where an agent starts."""

from collections.abc import Sequence
from typing import Annotated

from attrs import field, frozen

from covledger.api import (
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
    Operation,
    Route,
    Window,
)

from ._projects import ProjectSummary, describe, run_services, summarise

_MOST_COMMANDS, _MOST_ACTIVE_RUNS = 8, 10


@frozen
class ContextRequest:
    cursor: Cursor = None
    max_words: MaxWords = 600
    detailed: Annotated[bool, Arg("Add the suites, the store's path and the commands' text.")] = False


@frozen
class ProjectContext:
    project: ProjectSummary
    commands: tuple[object, ...]
    latest_run: object
    active_runs: tuple[object, ...]
    active_runs_truncated: bool
    text: Sequence[Line] = field(metadata=TEXT_ONLY)


def _context(context: Context, request: ContextRequest) -> Answer[ProjectContext]:
    summary = summarise(context, request.detailed)
    catalogue, runs = run_services(context)
    known = catalogue.summaries(context, detailed=request.detailed) if catalogue else ()
    commands = Listing("commands", known, _MOST_COMMANDS)
    going = runs.active() if runs else []
    active = [runs.describe(context, run, brief=True) for run in going[:_MOST_ACTIVE_RUNS]] if runs else []
    latest = [runs.describe(context, run, brief=True) for run in runs.find(limit=1)] if runs else []

    def build(window: Window) -> ProjectContext:
        shown = [*window(commands), *active, *([] if going else latest)]
        more = [f"{len(going) - len(active)} more runs are active."] if len(going) > len(active) else []
        return ProjectContext(
            project=summary,
            commands=tuple(each.data for each in window(commands)),
            latest_run=latest[0].data if latest else None,
            active_runs=tuple(each.data for each in active),
            active_runs_truncated=bool(more),
            text=[*(line for each in shown for line in each.text), *more],
        )

    return context.fit(
        build,
        Budget(request.max_words, cursor=request.cursor, query=summary.id),
        [commands],
        suite=summary.latest_suite,
        always_page=True,
    )


OPERATION = Operation(
    name="project_context",
    summary="Say which repository is selected, its latest coverage and whether that still fits the working "
    "tree, its registered commands, and its active and latest runs.",
    input=ContextRequest,
    output=ProjectContext,
    effect="read",
    handler=_context,
    render=lambda answer: [*describe(answer.project), *answer.text],
    toolsets=("coverage",),
    guidance=(
        "Start with project_context: it names the repository (pass repo_path to any tool for another) and says "
        "whether a fresh measurement exists."
    ),
    resource="coverage://context",
    routes=(Route("GET", "/api/context"),),
    command=Command("context", flags=(Flag("--detailed", "detailed"),)),
)
