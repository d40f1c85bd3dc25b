"""Reading a run's logs."""

import io
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import frozen

from covledger.api import clip, strip_escapes
from covledger_runs_api.logs import LogLine, Match

if TYPE_CHECKING:
    from covledger.api import Project

STREAMS = ("stdout", "stderr")
_LONGEST_LINE = 300
_COUNTED = ("passed", "failed", "error", "warning")


def log_folder(project: "Project", run_id: str) -> Path:
    return project.folder / "runs" / run_id


@frozen
class _Hit:
    """A match whose context is still growing."""

    stream: str
    line: LogLine
    context: list[LogLine]


@frozen
class LogFigures:
    stdout_bytes: int
    stdout_line_count: int
    stderr_bytes: int
    stderr_line_count: int
    counters: dict[str, int]
    """Of lines that hold each word, not of tests."""
    excerpts: tuple[str, ...]


def read_lines(folder: Path, stream: str, unwritten: bytes = b"") -> Iterator[tuple[int, str]]:
    try:
        with (folder / f"{stream}.log").open("rb") as file:
            for number, line in enumerate(chain(file, io.BytesIO(unwritten)), 1):
                yield number, strip_escapes(line.decode(errors="replace")).rstrip("\r\n")
    except FileNotFoundError:
        return


def search(
    folder: Path, streams: Sequence[str], queries: Sequence[str], *, case_sensitive: bool, around: int, most: int
) -> tuple[int, list[Match]]:
    """How many lines hold any of `queries`, and the first `most` of them."""
    wanted = [query if case_sensitive else query.lower() for query in queries]
    count, found = 0, list[_Hit]()
    for stream in streams:
        before: deque[LogLine] = deque(maxlen=around)
        for number, text in read_lines(folder, stream):
            folded = text if case_sensitive else text.lower()
            at = next((at for query in wanted if (at := folded.find(query)) >= 0), None)
            count += at is not None
            open_ones = [
                hit for hit in found[-around - 1 :] if hit.stream == stream and number - hit.line.line_number <= around
            ]
            if len(found) == most and not open_ones:
                continue
            line = LogLine(number, _shown(text, at or 0))
            for hit in open_ones:
                hit.context.append(line)
            if at is not None and len(found) < most:
                found.append(_Hit(stream, line, [*before, line]))
            before.append(line)
    return count, [Match(hit.stream, hit.line.line_number, hit.line.text, tuple(hit.context)) for hit in found]


def _shown(text: str, at: int) -> str:
    if len(text) <= _LONGEST_LINE:
        return text
    start = max(at - _LONGEST_LINE // 3, 0)
    return f"{'...' * bool(start)}{text[start : start + _LONGEST_LINE]}{'...' * (start + _LONGEST_LINE < len(text))}"


def last_lines(folder: Path, streams: Sequence[str], count: int) -> list[Match]:
    ends = [(stream, deque(read_lines(folder, stream), maxlen=count)) for stream in streams]
    return [Match(stream, number, clip(text, _LONGEST_LINE), ()) for stream, lines in ends for number, text in lines]


def figures(folder: Path) -> LogFigures:
    word, counters, excerpts = re.compile("|".join(_COUNTED)), Counter[str](), list[str]()
    lines = Counter[str]()
    for stream in STREAMS:
        for _, text in read_lines(folder, stream):
            lines[stream] += 1
            counters.update(words := set(word.findall(text.lower())))
            if len(excerpts) < 5 and words & {"failed", "error"}:
                excerpts.append(clip(text, 160))
    sizes = {stream: (folder / f"{stream}.log").stat().st_size if lines[stream] else 0 for stream in STREAMS}
    return LogFigures(
        stdout_bytes=sizes["stdout"],
        stdout_line_count=lines["stdout"],
        stderr_bytes=sizes["stderr"],
        stderr_line_count=lines["stderr"],
        counters={name: counters[name] for name in _COUNTED},
        excerpts=tuple(excerpts),
    )
