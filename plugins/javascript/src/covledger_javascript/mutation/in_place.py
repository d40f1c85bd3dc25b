"""Tries mutants in a test file that stays loaded, whose tests run again and again.

What one pass leaves in a module may spoil the next. So after a failure the tests run again without the mutant, and if
they fail then too, or if a pass never came to its mutant, the file is loaded anew.
"""

import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from attrs import evolve

from covledger_mutation_api import Batch, Ending, Rig, Trial
from covledger_mutation_api.server import Server

from .switching import describe, prepare

_UNIT = re.compile(r".*?::(?:\[[^\]]*\] )?")
_MOST_SPOILED, _UNLOAD_SECONDS = 3, 5


class _Lost(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


@contextmanager
def open_rig(batch: Batch) -> Iterator[Rig]:
    rig = _InPlace(batch)
    try:
        yield rig
    finally:
        rig.close()


class _InPlace:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._prepared = batch, prepare(batch)
        self._server: Server | None = None
        self._loaded: str | None = None
        self._spoiled = Counter[str]()
        """How often each file has been."""
        self._deadline = 0.0

    def run(self, trial: Trial) -> Ending:
        by_unit = defaultdict(list)
        for test in trial.tests:
            by_unit[unit[0] if (unit := _UNIT.match(test)) else test].append(test)
        self._deadline = time.monotonic() + trial.seconds
        try:
            for name in sorted(by_unit, key=lambda each: each != self._loaded):
                if not self._passes(name, evolve(trial, tests=by_unit[name])) and trial.allowed is not None:
                    break
        except _Lost as lost:
            return lost.ending
        return "ended"

    def _passes(self, unit: str, trial: Trial) -> bool:
        is_reused = self._loaded == unit and not trial.is_fresh and self._spoiled[unit] < _MOST_SPOILED
        if is_reused:
            logged = trial.log.stat().st_size
            reply = self._ask({"again": True}, trial)
            if reply == "passed" or (reply == "failed" and trial.mutant is not None and self._is_sound(trial)):
                return reply == "passed"
            self._spoiled[unit] += reply == "failed"
            os.truncate(trial.log, logged)
        self._unload()
        self._loaded = unit
        reply = self._ask({"load": trial.tests[0]}, trial)
        if trial.mutant is not None and (trial.is_fresh or (reply == "failed" and not self._is_sound(trial))):
            self._unload()
        return reply in ("passed", "unreached")

    def _is_sound(self, trial: Trial) -> bool:
        """Whether the tests that have just run pass without the mutant."""
        self._deadline += trial.seconds
        (aside := self._batch.scratch / "aside.log").write_bytes(b"")
        return self._ask({"again": True, "asFar": True}, evolve(trial, mutant=None, log=aside)) == "passed"

    def _ask(self, command: dict[str, object], trial: Trial) -> str:
        """`passed`, `failed`, `unreached` or, if the file did not load or its worker has gone, `unloaded`."""
        describe(self._batch, trial)
        self._server = self._server or Server(self._batch, self._prepared.variables, self._prepared.sandbox.launcher())
        reply = self._server.ask(command, self._deadline - time.monotonic())
        if reply in ("timeout", "died"):
            self._drop()
            raise _Lost("timeout" if reply == "timeout" else "died")
        if reply == "unloaded":
            self._loaded = None
        return reply

    def _unload(self) -> None:
        if self._server and self._loaded and self._server.ask({"unload": True}, _UNLOAD_SECONDS) != "unloaded":
            self._drop()
        self._loaded = None

    def _drop(self) -> None:
        if self._server:
            self._server.close(at_once=True)
        self._server = self._loaded = None

    def close(self) -> None:
        self._unload()
        if self._server:
            self._server.close()
