"""One trial of a mutant, as the process that runs it and that process's children see it."""

from __future__ import annotations

import builtins
import json
import numbers
import os
import sys
import time
import traceback
from collections.abc import Sized
from typing import Any, NamedTuple

from covledger_bytecode import is_installed

# Code that does what it should not raises these. A test that looks at a result raises others.
_FAULTS = (TypeError, AttributeError, LookupError, NameError, ArithmeticError, ValueError, RuntimeError, MemoryError)
_KINDS = ((bool, "bool"), (numbers.Number, "number"), (str, "text"), (bytes, "bytes"), (type(None), "none"))
_COLLECTIONS = {list: "list", tuple: "list", dict: "mapping", set: "set", frozenset: "set"}


class Plan(NamedTuple):
    root: str
    free: list[str]
    """The folders in which anything may be written."""
    texts: dict[str, str]
    """By real path."""
    probed: dict[str, str]
    """The sources that have mutants, with a call of `__covledger__` at each site."""


class Trial(NamedTuple):
    plan: str
    tests: list[str]
    edit: tuple[str, int, int, str] | None
    """A file, a span of its bytes, and what stands there."""
    log: str
    allowed: list[str] | None
    """`None` in a control."""
    is_fresh: bool
    busy_seconds: float
    deadline: float


def read(file: str) -> Any:
    with open(file, encoding="utf-8") as stream:
        return json.load(stream)


class Log:
    """Works whatever a test has patched or closed."""

    def __init__(self, file: str, root: str) -> None:
        self._file, self._root, self._encode = file, root + os.sep, json.JSONEncoder().encode
        self._open, self._write, self._close, self._clock = os.open, os.write, os.close, time.perf_counter
        self._seen: set[tuple[int, type, bool]] = set()
        self._began = 0.0

    def record(self, event: str, **fields: object) -> None:
        descriptor = self._open(self._file, os.O_WRONLY | os.O_APPEND)
        try:
            self._write(descriptor, (self._encode({"event": event, **fields}) + "\n").encode())
        finally:
            self._close(descriptor)

    def start(self, test: str) -> None:
        self._seen.clear()
        self._began = self._clock()
        self.record("started", test=test)

    def end(self, test: str, error: BaseException | None) -> None:
        if error is None:
            self.record("passed", test=test, seconds=self._clock() - self._began)
        elif isinstance(error, PermissionError):
            # The kernel's sandbox refuses what no audit event shows.
            self.record("refused", effect="write")
        else:
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
            own = [each for each in map(os.path.realpath, files) if each.startswith(self._root)]
            own = [each for each in own if each.endswith(".py") and not is_installed(each)]
            self.record("failed", test=test, file=own[-1] if own else None, is_fault=isinstance(error, _FAULTS))

    def probe(self) -> None:
        builtins.__covledger__ = self._saw  # type: ignore[attr-defined]

    def _saw(self, site: int, value: Any) -> Any:
        kind = type(value)
        key = site, kind, kind in _COLLECTIONS and not value
        if key not in self._seen:
            self._seen.add(key)
            self.record("saw", site=site, kind=_kind_of(value))
        return value


def _kind_of(value: Sized) -> str:
    """By its type alone, since a lazy object would load itself if it were asked."""
    if name := _COLLECTIONS.get(type(value)):
        return name if len(value) else "empty"
    return next((name for kind, name in _KINDS if issubclass(type(value), kind)), "other")


def texts_of(plan: Plan, trial: Trial) -> dict[str, str]:
    """The files that must load with another text than their own."""
    texts = {file: text for file, text in plan.texts.items() if file not in plan.probed}
    if trial.allowed is None:
        texts.update(plan.probed)
    elif trial.edit:
        file, start, end, replacement = trial.edit
        data = plan.texts[file].encode()
        texts[file] = data[:start].decode() + replacement + data[end:].decode()
    return texts


def join(file: str) -> None:
    """For a Python process that a test has started."""
    import covledger_guard
    import covledger_swap

    trial = Trial(**read(file))
    plan = Plan(**read(trial.plan))
    log = Log(trial.log, plan.root)
    log.probe()
    covledger_swap.on_import(texts_of(plan, trial))
    sys.dont_write_bytecode = True
    covledger_guard.Guard(log, plan.free, trial.allowed)
