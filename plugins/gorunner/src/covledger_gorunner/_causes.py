"""From what Go printed to a failure's cause."""

import os
import re
from pathlib import Path

from attrs import frozen

_LOGGED = re.compile(r"^\s*(?:vet: )?([^\s:][^:\n]*(?:\.(?:go|[chs]|cc|cpp)|go\.(?:mod|work))):(\d+)", re.MULTILINE)
_FRAME = re.compile(r"^\s*(\S+)\(.*\)\n\s+(/.*\.go):(\d+)", re.MULTILINE)
_GOROUTINE = re.compile(r"\n+(?:goroutine \d|runtime stack:|Previous (?:read|write) at)")


@frozen
class Frame:
    file: str
    line: int | None = None
    function: str | None = None


@frozen
class Cause:
    message: str
    frames: tuple[Frame, ...]
    phase: str | None = None
    traceback: str | None = None


def read_cause(text: str, folder: Path, fallback: Frame | None, *, whole: bool) -> Cause:
    """A test logs a file by its name in `folder`, the compiler from where it runs, and a panic in full."""
    message, *stacks = _GOROUTINE.split(text)
    # The race detector's message holds the first stack. After an overflow, the runtime's own comes first.
    calls = (_FRAME.findall(each) for each in (message, *stacks))
    stack = next((each for each in calls if any(not name.startswith("runtime.") for name, _, _ in each)), [])
    frames = [Frame(file, int(line), name.rpartition("/")[2]) for name, file, line in reversed(stack)]
    logged = (Frame(os.path.normpath(folder / file), int(line)) for file, line in _LOGGED.findall(message))
    frames = frames or [each for each in logged if os.path.isfile(each.file)][:1] or list(filter(None, [fallback]))  # noqa: PTH113 (it never raises)
    return Cause(message.strip() or "It failed, and said nothing.", tuple(frames), None, text if whole else None)
