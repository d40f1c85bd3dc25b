"""Tries failed tests again at the end of a traced run, to learn whether the change is what fails them.

A test that fails apart from the rest of its suite may only lack what another test leaves behind, and one that fails
while it is traced may only mind the tracer. So it is run untraced, in this same process, with the changed functions
as they were and then as they are. That is much quicker than a run of the whole suite, which decides what stays unclear.
"""

from __future__ import annotations

import contextlib
import gc
import os
import re
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import covledger_trace

_MOST_UNCLEAR, _SPARE_SECONDS, _LEAST_PATIENCE_SECONDS = 3, 0.1, 5
_ADDRESS = re.compile(r"0x[0-9a-f]+")
_clock = time.perf_counter


class Failed(NamedTuple):
    name: str
    file: str | None
    seconds: float
    message: str
    run: Callable[[], str | None]
    """Runs it once more, under `patience`, and gives its message if it fails."""


class Stuck(BaseException):
    """The first failure may have left a lock held."""


def retry(failed: Sequence[Failed], former: Mapping[str, str]) -> None:
    """`former` gives, for each changed source, a file with its earlier text."""
    if not failed or not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        return
    with covledger_trace.suspended(), contextlib.suppress(Exception, Stuck):
        swaps, began, unclear, is_clear = _swaps(former), _clock(), 0, False
        for each in sorted(failed, key=lambda each: each.seconds):
            if unclear >= _MOST_UNCLEAR or (is_clear and _clock() - began + each.seconds > _SPARE_SECONDS):
                return
            # That its own earlier text passes says nothing of what the test needs now.
            outcome = _outcome(each, [swap for swap in swaps if swap.file != each.file])
            covledger_trace.record("retry", unit=each.name, outcome=outcome)
            is_clear |= outcome in ("fails", "passes_before")
            unclear += outcome in ("passes", "fails_before")


@contextlib.contextmanager
def patience(seconds: float) -> Iterator[None]:
    """For a test that took `seconds` the first time."""
    stuck = []

    def interrupt(*_: object) -> None:
        stuck.append(True)
        raise Stuck

    before = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, max(_LEAST_PATIENCE_SECONDS, 5 * seconds), 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    # The runner takes it for the test's own error.
    if stuck:
        raise Stuck


class _Swap(NamedTuple):
    file: str
    function: Any
    then: CodeType
    now: CodeType


def _outcome(failed: Failed, swaps: Sequence[_Swap]) -> str:
    def passes_before() -> bool:
        for swap in swaps:
            swap.function.__code__ = swap.then
        try:
            return failed.run() is None
        finally:
            for swap in swaps:
                swap.function.__code__ = swap.now

    has_passed = bool(swaps) and passes_before()
    if (message := failed.run()) is None:
        return "passes"
    if not swaps:
        return "fails"
    # Another message may come of what the tries themselves have left, as in a test that counts calls.
    is_repeated = _ADDRESS.sub("", message) == _ADDRESS.sub("", failed.message)
    return "passes_before" if has_passed and (is_repeated or passes_before()) else "fails_before"


def _swaps(former: Mapping[str, str]) -> list[_Swap]:
    """The live functions of the changed sources, each with the code that it had."""
    earlier: dict[str, dict[tuple[str, int], CodeType]] = {}
    for file, old_file in former.items():
        then, now = dict(_nested(_compiled(old_file, file))), _nested(_compiled(file, file))
        earlier[file] = {(code.co_name, code.co_firstlineno): then[key] for key, code in now if key in then}
    swaps, real = [], dict[str, str]()
    for function in (each for each in gc.get_objects() if type(each) is FunctionType) if former else ():
        code = function.__code__
        if code.co_filename not in real:
            is_namesake = any(os.path.basename(code.co_filename) == os.path.basename(file) for file in former)
            real[code.co_filename] = os.path.realpath(code.co_filename) if is_namesake else ""
        old = earlier.get(file := real[code.co_filename], {}).get((code.co_name, code.co_firstlineno))
        if old and (old.co_freevars, old.co_flags) == (code.co_freevars, code.co_flags):
            swaps.append(_Swap(file, function, old, code))
    return swaps


def _compiled(text_file: str, name: str) -> CodeType:
    with open(text_file, "rb") as stream:
        return compile(stream.read(), name, "exec", dont_inherit=True)


def _nested(code: CodeType, around: tuple[object, ...] = ()) -> Iterator[tuple[tuple[object, ...], CodeType]]:
    """Each by the names around it, numbered where one recurs."""
    seen: Counter[str] = Counter()
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            seen[inner.co_name] += 1
            key = (*around, inner.co_name, seen[inner.co_name])
            yield key, inner
            yield from _nested(inner, key)
