"""`run_log_lines`: a run's output, whole, a stretch at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, cast

from attrs import frozen

from covledger.api import Answer, Arg, Command, Context, Flag, Line, Operation, Route, Styled, clip
from covledger_runs_api import Runs

if TYPE_CHECKING:
    from ._queue import Queue

_LINES, _LONGEST_LINE = 1000, 4000


@frozen
class Request:
    run_id: str
    start: Annotated[
        int | None, Arg("The first line, counting on from stdout to stderr. Default: the last ones.", 1)
    ] = None


@frozen
class Numbered:
    stream: str
    line_number: int
    text: str


@frozen
class Stretch:
    lines: tuple[Numbered, ...]
    start: int
    total: int
    previous_start: int | None
    next_start: int | None
    truncated: bool
    """The middle of the output was not kept."""


def _read(context: Context, request: Request) -> Answer[Stretch]:
    from itertools import islice

    from ._logs import STREAMS, log_folder, read_lines

    queue = cast("Queue", context.project.service(Runs))
    run = queue.get(request.run_id)
    ends = queue.unwritten(run)

    def every() -> Iterator[tuple[str, int, str]]:
        folder = log_folder(context.project, run.id)
        return ((stream, *line) for stream in STREAMS for line in read_lines(folder, stream, ends.get(stream, b"")))

    total = sum(1 for _ in every())
    start = request.start or max(total - _LINES + 1, 1)
    chosen = islice(every(), start - 1, start - 1 + _LINES)
    lines = tuple(Numbered(stream, number, clip(text, _LONGEST_LINE)) for stream, number, text in chosen)
    before, after = max(start - _LINES, 1) if start > 1 else None, start + _LINES if start + _LINES <= total else None
    return Answer(Stretch(lines, start, total, before, after, run.truncated))


def _text(stretch: Stretch) -> Iterator[Line]:
    yield from (each.text for each in stretch.lines)
    if len(stretch.lines) < stretch.total:
        shown = f"{len(stretch.lines)} of {stretch.total} lines, from line {stretch.start}"
        yield Styled("dim", f"These are {shown}. --start LINE gives others.")


OPERATION = Operation(
    name="run_log_lines",
    summary=f"Read a run's output, {_LINES:,} lines at a time.",
    input=Request,
    output=Stretch,
    effect="read",
    handler=_read,
    render=_text,
    routes=(Route("GET", "/api/runs/{run_id}/logs/lines"),),
    command=Command("runs output", (Flag("RUN", "run_id"), Flag("--start", "start", metavar="LINE"))),
)
