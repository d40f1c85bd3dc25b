"""A run's status, as data and as text."""

from datetime import datetime
from typing import TYPE_CHECKING

from attrs import field, frozen

from covledger.api import INLINE, Line, Styled, timestamp
from covledger.api.services import Section
from covledger_runs_api import Run

from ._logs import LogFigures, figures, log_folder

if TYPE_CHECKING:
    from covledger.api import Context, Project


@frozen
class Times:
    idempotency_key: str | None
    branch: str | None
    commit_sha: str | None
    queued_at: str | None
    started_at: str | None
    ended_at: str | None
    queue_duration_ms: int | None
    timeout_seconds: float | None
    execution_mode: str
    cancellation_requested: bool
    cancellation_requested_at: str | None


@frozen
class ParsedSummary:
    status: str
    exit_code: int | None
    duration_ms: int | None
    truncated: bool
    stdout_path: str
    stderr_path: str
    figures: LogFigures = field(metadata=INLINE)


@frozen
class Details:
    command: str
    cwd: str
    repo_path: str
    repo_key: str
    stdout_path: str
    stderr_path: str
    parsed_summary: ParsedSummary


@frozen
class Status:
    id: str
    status: str
    terminal: bool
    exit_code: int | None
    command_name: str
    duration_ms: int | None
    queue_position: int | None
    poll_after_ms: int | None
    error: str | None
    truncated: bool
    times: Times | None = field(metadata=INLINE)
    details: Details | None = field(metadata=INLINE)
    own: object = field(metadata=INLINE)


def describe(
    context: "Context",
    run: Run,
    position: int | None,
    progress: str,
    own: Section | None,
    *,
    detailed: bool,
    brief: bool,
) -> Section:
    status = Status(
        id=run.id,
        status=run.status,
        terminal=run.terminal,
        exit_code=run.exit_code,
        command_name=run.order.name,
        duration_ms=run.duration_ms,
        queue_position=position,
        poll_after_ms=None if run.terminal else 1000,
        error=run.error,
        truncated=run.truncated,
        times=None if brief else _times(run),
        details=_details(context.project, run) if detailed else None,
        own=own and own.data,
    )
    text = [_headline(run, progress)]
    if not brief:
        text += [Styled("warn", run.error)] if run.error else []
        text += own.text if own else []
        text += [Styled("dim", "The middle of its output is not kept.")] if run.truncated else []
        text += [] if run.terminal else [_next(context, run)]
    if status.details:
        where = f"{run.order.command} in {run.order.cwd}, at {(run.commit_sha or 'no commit')[:8]}"
        text.append(Styled("dim", f"{where}. Logs: {status.details.stdout_path}, stderr.log."))
    return Section(status, text)


def _next(context: "Context", run: Run) -> str:
    stopping = (
        "The daemon is stopping, and a queued run starts with the next. " * context.project.supervisor.closing.is_set()
    )
    if context.surface == "cli":
        return f"{stopping}Next: `covledger runs show {run.id} --wait`."
    return f'{stopping}Next: run_review {{"run_id": "{run.id}", "wait": true}}, or cancel_run.'


def _headline(run: Run, progress: str) -> Line:
    start = f"Run {run.id} ({run.order.name})"
    if not run.terminal:
        return f"{start} is {progress}{', and is being cancelled' * bool(run.cancellation_requested_at)}."
    verb = {"timeout": "timed out", "cancelled": "was cancelled", "interrupted": "was interrupted"}.get(run.status)
    code = f" with exit code {run.exit_code}" if run.exit_code else ""
    took = "" if run.duration_ms is None else f" after {run.duration_ms / 1000:.1f} s"
    return Styled("good" if run.status == "passed" else "bad", f"{start} {verb or run.status}{code}{took}.")


def _times(run: Run) -> Times:
    def shown(moment: datetime | None) -> str | None:
        return timestamp(moment) if moment else None

    waited = (run.started_at - run.queued_at).total_seconds() if run.started_at else None
    return Times(
        idempotency_key=run.order.idempotency_key,
        branch=run.branch,
        commit_sha=run.commit_sha,
        queued_at=shown(run.queued_at),
        started_at=shown(run.started_at),
        ended_at=shown(run.ended_at),
        queue_duration_ms=None if waited is None else round(waited * 1000),
        timeout_seconds=run.order.timeout_seconds,
        execution_mode="background",
        cancellation_requested=run.cancellation_requested_at is not None,
        cancellation_requested_at=shown(run.cancellation_requested_at),
    )


def _details(project: "Project", run: Run) -> Details:
    folder, order = log_folder(project, run.id), run.order
    paths = str(folder / "stdout.log"), str(folder / "stderr.log")
    summary = ParsedSummary(run.status, run.exit_code, run.duration_ms, run.truncated, *paths, figures(folder))
    return Details(order.command, order.cwd, order.checkout_path, project.repo_key, *paths, summary)
