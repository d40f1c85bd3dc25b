"""`run_review`, `cancel_run`, and the lists of runs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from attrs import evolve, field, frozen

from covledger.api import (
    INLINE,
    TEXT_ONLY,
    Answer,
    Arg,
    Budget,
    Command,
    Context,
    CovledgerError,
    Cursor,
    Flag,
    Line,
    Listing,
    MaxBytes,
    MaxWords,
    Operation,
    Route,
    Styled,
    Window,
    invalid_argument,
    plural,
    quote,
)
from covledger.api.services import Section
from covledger_runs_api import Run, Runs
from covledger_runs_api.logs import Match

from ._logs import STREAMS, last_lines, log_folder, search

if TYPE_CHECKING:
    from ._queue import Queue

Detailed = Annotated[bool, Arg("Add the command, its paths and artifacts, and log figures.")]


@frozen
class LogsRequest:
    run_id: str
    query: Annotated[
        tuple[str, ...] | None,
        Arg("For logs: literal text to find, or a list of which any may match.", 1, 20, lone=True),
    ] = None
    stream: Literal["stdout", "stderr", "both"] = "both"
    context_lines: Annotated[int, Arg("Lines around each match.", 0, 20)] = 3
    max_matches: Annotated[int, Arg("Matches on a page.", 1, 50)] = 5
    case_sensitive: bool = False
    cursor: Cursor = None
    max_words: MaxWords = 600
    max_bytes: MaxBytes = 12000


@frozen
class ReviewRequest(LogsRequest):
    view: Literal["status", "logs"] = "status"
    wait: Annotated[bool, Arg("Answer when the run ends, or after 50 s at most. Use it rather than polling.")] = False
    detailed: Detailed = False


@frozen
class CancelRequest:
    run_id: str
    max_words: MaxWords = 600
    detailed: Detailed = False


@frozen
class ListRequest:
    command_ref: Annotated[str | None, Arg("Only the runs of this command's id or name.")] = None
    cursor: Cursor = None
    max_words: MaxWords = 600


@frozen
class LatestRequest:
    command_ref: Annotated[str | None, Arg("Of this command's id or name.")] = None
    max_words: MaxWords = 600
    detailed: Detailed = False


@frozen
class Shown:
    data: object = field(metadata=INLINE)
    text: Sequence[Line] = field(metadata=TEXT_ONLY)


@frozen
class Logs:
    run_id: str
    match_count: int
    matches: tuple[Match, ...]
    truncated: bool
    """The run printed more than was kept, and only that was searched."""
    query: str | None
    queries: tuple[str, ...]
    returned_line_count: int
    max_words: int


def _queue(context: Context) -> "Queue":
    return cast("Queue", context.project.service(Runs))


def _status(context: Context, run: Run, detailed: bool, budget: Budget) -> Answer[Shown]:
    section = _queue(context).describe(context, run, detailed=detailed)
    return context.fit(lambda _: Shown(section.data, section.text), budget)


def _review(context: Context, request: ReviewRequest) -> Answer[Shown]:
    if (request.view == "logs") != bool(request.query):
        raise invalid_argument(
            "view logs and query go together.", 'Give both, like {"view": "logs", "query": "FAILED"}.'
        )
    queue = _queue(context)
    run = queue.wait(context, request.run_id) if request.wait else queue.get(request.run_id)
    if request.query:
        return _logs(context, request)
    answer = _status(context, run, request.detailed, Budget(request.max_words, request.max_bytes))
    return evolve(answer, exit_code=run.exit_status if request.wait else 0)


def _logs(context: Context, request: LogsRequest) -> Answer[Shown]:
    run, queries = _queue(context).get(request.run_id), request.query or ()
    folder, streams = log_folder(context.project, run.id), STREAMS if request.stream == "both" else [request.stream]
    if queries:
        count, found = search(
            folder, streams, queries, case_sensitive=request.case_sensitive, around=request.context_lines, most=500
        )
    elif context.surface != "rest":
        count = len(found := last_lines(folder, streams, 25))
    else:
        raise invalid_argument("query is required.", "Give the text to find.")
    matches = Listing("matches", found, request.max_matches)

    def build(window: Window) -> Shown:
        shown = tuple(window(matches))
        lines = len({(match.stream, line.line_number) for match in shown for line in match.context or [match]})
        logs = Logs(run.id, count, shown, run.truncated, next(iter(queries), None), queries, lines, request.max_words)
        return Shown(logs, list(_log_text(logs, run)))

    budget = Budget(request.max_words, request.max_bytes, request.cursor, (run.id, queries, streams))
    return context.fit(build, budget, [matches])


def _log_text(logs: Logs, run: Run) -> Iterator[Line]:
    if logs.queries:
        verb = "matches" if logs.match_count == 1 else "match"
        yield f"{plural(logs.match_count, 'line')} of run {run.id} {verb}{'' if run.terminal else ' so far'}."
    hits = {(match.stream, match.line_number) for match in logs.matches}
    lines = {(match.stream, line.line_number): line.text for match in logs.matches for line in match.context or [match]}
    for (stream, number), text in lines.items():
        yield f"{stream}:{number}: {text}" if (stream, number) in hits else Styled("dim", f"{stream}:{number}- {text}")
    if logs.truncated:
        yield Styled("warn", "The middle of the output was not kept, so it is not searched.")


def _cancel(context: Context, request: CancelRequest) -> Answer[Shown]:
    return _status(context, _queue(context).cancel(request.run_id), request.detailed, Budget(request.max_words))


def _of_command(runs: Sequence[Run], ref: str | None) -> list[Run]:
    return [run for run in runs if ref in (None, run.order.series, run.order.name)]


def _list(context: Context, request: ListRequest, runs: Sequence[Run]) -> Answer[tuple[Shown, ...]]:
    queue, listing = _queue(context), Listing("runs", [run.id for run in _of_command(runs, request.command_ref)], 100)
    by_id = {run.id: run for run in runs}

    def build(window: Window) -> tuple[Shown, ...]:
        sections: Iterator[Section] = (queue.describe(context, by_id[id], brief=True) for id in window(listing))
        return tuple(Shown(each.data, each.text) for each in sections)

    budget = Budget(request.max_words, cursor=request.cursor, query=request.command_ref)
    return context.fit(build, budget, [listing], always_page=True)


def _latest(context: Context, request: LatestRequest) -> Answer[Shown]:
    for run in _of_command(_queue(context).find(limit=None if request.command_ref else 1), request.command_ref):
        return _status(context, run, request.detailed, Budget(request.max_words))
    cause = f"This project has no run{f' of {quote(request.command_ref)}' if request.command_ref else ''}."
    raise CovledgerError("run-not-found", cause, "Start one with run_test or run_tests.", 404)


def _text(shown: Shown) -> Sequence[Line]:
    return shown.text


def _list_text(runs: tuple[Shown, ...]) -> Sequence[Line]:
    return [line for run in runs for line in run.text] or ["There are no such runs."]


_RUN, _DETAILED, _ROOMY = Flag("RUN", "run_id"), Flag("--detailed", "detailed"), {"max_words": 5000}
_FILTER = Flag("--command", "command_ref", metavar="NAME")

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="run_review",
        summary=(
            "Read a run. view=status (default): its state, and once it has ended its imported coverage and a review of "
            "the change. view=logs: the lines of its output that hold `query`. With wait=true it answers as soon as "
            "the run ends."
        ),
        input=ReviewRequest,
        output=Shown,
        effect="read",
        handler=_review,
        render=_text,
        toolsets=("coverage",),
        routes=(Route("GET", "/api/runs/{run_id}"),),
        command=Command(
            "runs show",
            (_RUN, Flag("--wait", "wait", "Answer when the run ends."), _DETAILED),
            _ROOMY,
            help="Show a run's state and result.",
        ),
    ),
    Operation(
        name="cancel_run",
        summary="Cancel a queued or running run, and kill all its processes.",
        input=CancelRequest,
        output=Shown,
        effect="execute",
        handler=_cancel,
        render=_text,
        toolsets=("coverage",),
        routes=(Route("POST", "/api/runs/{run_id}/cancel"),),
        command=Command("runs cancel", (_RUN,), _ROOMY),
    ),
    Operation(
        name="run_logs",
        summary="Find literal text in a run's output.",
        input=LogsRequest,
        output=Shown,
        effect="read",
        handler=_logs,
        render=_text,
        routes=(Route("GET", "/api/runs/{run_id}/logs/search"),),
        command=Command(
            "runs logs",
            (
                _RUN,
                Flag("TEXT", "query"),
                Flag("--stream", "stream"),
                Flag("--context", "context_lines"),
                Flag("--case-sensitive", "case_sensitive"),
                Flag("--cursor", "cursor"),
            ),
            _ROOMY | {"max_matches": 50, "max_bytes": 2_000_000},
            help="Find text in a run's output. With none, show its last lines.",
        ),
    ),
    Operation(
        name="run_list",
        summary="List runs, newest first.",
        input=ListRequest,
        output=tuple[Shown, ...],
        effect="read",
        handler=lambda context, request: _list(context, request, _queue(context).find()),
        render=_list_text,
        routes=(Route("GET", "/api/runs"),),
        command=Command("runs list", (_FILTER, Flag("--cursor", "cursor")), default=True),
    ),
    Operation(
        name="run_queue",
        summary="List the running and queued runs, oldest first.",
        input=ListRequest,
        output=tuple[Shown, ...],
        effect="read",
        handler=lambda context, request: _list(context, request, _queue(context).active()),
        render=_list_text,
        routes=(Route("GET", "/api/runs/queue"),),
        command=Command("runs queue", (_FILTER, Flag("--cursor", "cursor")), _ROOMY),
    ),
    Operation(
        name="run_latest",
        summary="Show the newest run.",
        input=LatestRequest,
        output=Shown,
        effect="read",
        handler=_latest,
        render=_text,
        routes=(Route("GET", "/api/runs/latest"),),
        command=Command("runs latest", (_FILTER, _DETAILED), _ROOMY),
    ),
)
