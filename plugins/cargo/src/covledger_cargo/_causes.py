"""From what a test or Cargo printed to a failure's cause."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from covledger.api import clip

_PANIC = re.compile(r"^thread '.*' (?:\(\d+\) )?panicked at (?:.*:\d+:\d+:\n)?", re.MULTILINE)
_PLACE = re.compile(r"(?:panicked at |', |as expected at |--> )([^\n']+?\.\w+):(\d+):\d+")
_FRAME = re.compile(r"^ +\d+: (.*)\n +at (.*):(\d+):\d+$", re.MULTILINE)
_AFTER = re.compile(r"^(?:stack backtrace:|note: run with `RUST_BACKTRACE)", re.MULTILINE)
_MOST_TEXT = 8000


@frozen
class Frame:
    file: str
    line: int | None = None
    function: str | None = None


@frozen
class Cause:
    message: str
    frames: tuple[Frame, ...]
    traceback: str | None = None


def place_in(text: str, folders: Sequence[Path]) -> tuple[Frame, ...]:
    """The first that it names. rustc writes paths from the workspace's top, and a backtrace from the package's."""
    places = (Frame(file, int(line)) for name, line in _PLACE.findall(text) if (file := find_file(name, folders)))
    return tuple(places)[:1]


def find_file(name: str, folders: Sequence[Path]) -> str | None:
    return next(filter(os.path.isfile, (os.path.normpath(folder / name) for folder in folders)), None)


def read_failure(text: str, folders: Sequence[Path], written: Frame, *, whole: bool) -> tuple[Cause, str]:
    """With what the test printed before. `written` is where the test is."""
    panic = _PANIC.search(text)
    printed, rest = (text[: panic.start()], text[panic.end() :]) if panic else ("", text)
    message, *after = _AFTER.split(rest, maxsplit=1)
    # Such as that of #[should_panic] on another message.
    message += "".join(re.findall(r"(?ms)^note: (?:panic did not|test did not|expected).*", "".join(after)))
    calls = _FRAME.findall("".join(after).partition("stack backtrace:")[0])
    frames = [
        Frame(file, int(line), function)
        for function, name, line in reversed(calls)
        if not function.endswith("{{closure}}") and (file := find_file(name, folders[::-1]))
    ]
    for place in place_in(text, folders):
        if not frames or (frames[-1].file, frames[-1].line) != (place.file, place.line):
            frames.append(place)
    # A panic in a dependency has no frame of the project's.
    if not any(Path(each.file).is_relative_to(folders[0]) for each in frames):
        frames.insert(0, written)
    cause = Cause(clip(message.strip(), _MOST_TEXT) or "It failed, and said nothing.", tuple(frames))
    return (Cause(cause.message, cause.frames, clip(text, _MOST_TEXT)) if whole else cause), clip(printed, _MOST_TEXT)
