"""Exceptions as the journal's causes. Nothing that a test's own objects do may raise from here."""

from __future__ import annotations

import os
import reprlib
import traceback
from types import FrameType, TracebackType
from typing import TypedDict

from covledger_bytecode import is_installed
from covledger_job import clip

MOST_CAUSES = 50
_END_FRAMES = 40
_START = os.getcwd()


class Frame(TypedDict, total=False):
    file: str
    line: int
    function: str
    locals: dict[str, str]


class Cause(TypedDict, total=False):
    phase: str
    message: str
    frames: list[Frame]
    traceback: str


def describe(error: BaseException, *, explain: bool = False, trace: TracebackType | None = None) -> list[Cause]:
    """One cause, and for an exception group one more for each member."""
    trace = trace or error.__traceback__
    cause = Cause(message=clip(headline(error) + _origin(error)), frames=_frames(error, trace, explain))
    if explain:
        try:
            cause["traceback"] = clip("".join(traceback.format_exception(type(error), error, trace)))
        except Exception:
            cause["traceback"] = cause["message"]
    members = error.exceptions if _is_group(error) else ()  # type: ignore[attr-defined]
    return [cause, *(each for member in members[:MOST_CAUSES] for each in describe(member, explain=explain))]


def headline(error: BaseException) -> str:
    try:
        text = str(error.msg if isinstance(error, SyntaxError) else error)
        text = "\n".join([text, *map(str, getattr(error, "__notes__", ()))])
    except Exception:
        text = "<its str() failed>"
    if type(error) is AssertionError and text.startswith("assert "):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _is_group(error: BaseException) -> bool:
    # By name, since before Python 3.11 the class comes from a backport.
    return any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__)


def _origin(error: BaseException) -> str:
    """A line for the first exception of a chain."""
    chain, how = [error], ""
    while True:
        last = chain[-1]
        earlier = last.__cause__ if last.__suppress_context__ else last.__context__
        if earlier is None or any(earlier is each for each in chain):
            break
        how = "Caused by" if last.__suppress_context__ else "While handling"
        chain.append(earlier)
    if not how:
        return ""
    frames = _frames(last, last.__traceback__, False)
    own = [frame for frame in frames if not is_installed(frame["file"])] or frames
    place = f" (at {own[-1]['file'].removeprefix(_START + os.sep)}:{own[-1]['line']})" if own else ""
    return f"\n{how} {headline(last)}{place}"


def _frames(error: BaseException, trace: TracebackType | None, explain: bool) -> list[Frame]:
    entries = []
    while trace:
        if _is_shown(trace.tb_frame):
            entries.append(trace)
        trace = trace.tb_next
    # Runaway recursion.
    del entries[_END_FRAMES:-_END_FRAMES]
    frames = []
    for entry in entries:
        code = entry.tb_frame.f_code
        frame = Frame(file=_absolute(code.co_filename), line=entry.tb_lineno or 0, function=code.co_name)
        if explain and not is_installed(frame["file"]):
            values = list(entry.tb_frame.f_locals.items())
            frame["locals"] = {str(k): _show(v) for k, v in values[:100] if not str(k).startswith(("@", "__"))}
        frames.append(frame)
    if isinstance(error, SyntaxError) and isinstance(error.filename, str) and not error.filename.startswith("<"):
        frames.append(Frame(file=_absolute(error.filename), line=error.lineno or 0, function="<module>"))
    return frames


def _is_shown(frame: FrameType) -> bool:
    if frame.f_code.co_filename.startswith("<") or f"{os.sep}in-process{os.sep}covledger_" in frame.f_code.co_filename:
        return False
    # How assertion helpers ask pytest and unittest to blame their caller.
    return "__unittest" not in frame.f_globals and not (
        "__tracebackhide__" in frame.f_code.co_varnames and frame.f_locals.get("__tracebackhide__") is True
    )


def _absolute(file: str) -> str:
    return os.path.normpath(os.path.join(_START, file))


def _show(value: object) -> str:
    short = reprlib.Repr()
    short.maxstring = short.maxother = short.maxlong = 240
    short.maxlist = short.maxtuple = short.maxset = short.maxdict = 20
    short.maxlevel = 3
    try:
        text = short.repr(value)
    except BaseException as error:
        return f"<{type(value).__name__}, whose repr() raised {type(error).__name__}>"
    return clip(text if len(text) <= 1000 else text[:997] + "...")
