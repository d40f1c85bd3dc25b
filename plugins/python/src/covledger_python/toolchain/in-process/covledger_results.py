"""Folds what unittest says of a test, its subtests and its fixtures into one result."""

from __future__ import annotations

import re
import time
import traceback
import unittest
from collections.abc import Callable
from typing import Any

import covledger_trace
from covledger_causes import MOST_CAUSES, Cause, describe
from covledger_job import Job, clip
from covledger_output import Output
from covledger_suites import class_name, file_of

# How unittest names a shared fixture, such as "setUpClass (tests.test_cart.CartTest)".
_FIXTURE = re.compile(r"(\w+) \((.+)\)")
_PHASES = {"_callSetUp": "setUp", "_callTearDown": "tearDown", "_callCleanup": "cleanup"}
_OUTCOMES = (
    *("addSuccess", "addExpectedFailure", "addUnexpectedSuccess"),
    *("addSkip", "addFailure", "addError", "addSubTest"),
)


def _in_turn(first: Callable[..., object], second: Callable[..., object]) -> Callable[..., None]:
    def both(*args: object, **kwargs: object) -> None:
        first(*args, **kwargs)
        second(*args, **kwargs)

    return both


class Verdict:
    def __init__(self, name: str, began: float) -> None:
        self.name, self.began = name, began
        self.outcome: str | None = None
        self.reason: str | None = None
        self.causes: list[Cause] = []

    def settle(self, outcome: str, reason: str | None = None) -> None:
        if not self.causes:
            self.outcome, self.reason = outcome, reason and clip(reason)


class Reporter:
    """Its public methods with a result's names are told what that result is."""

    def __init__(self, job: Job, ids: dict[int, str], output: Output) -> None:
        """`ids` are by the `id()` of each test."""
        self._job, self._ids, self._output, self._clock = job, dict(ids), output, time.perf_counter
        self._current: Verdict | None = None
        self._running: unittest.TestCase | None = None
        self._stop: Callable[[], None] = lambda: None

    def observe(self, result: Any) -> Any:
        """Listen to a result of any class, since a project may have its own."""
        self._stop = result.stop
        # A result cuts frames out of a traceback, so each failure is read first. It prints what it has buffered last.
        for name in _OUTCOMES:
            setattr(result, name, _in_turn(getattr(self, name), getattr(result, name)))
        for name in ("startTest", "stopTest"):
            setattr(result, name, _in_turn(getattr(result, name), getattr(self, name)))
        return result

    def startTest(self, test: unittest.TestCase) -> None:
        if self._running is not test:
            self.finish()
            self._running = test
            self._output.take()
            self._job.journal.record("started", id=self._verdict(test).name)
            covledger_trace.enter(self._verdict(test).name, "test", file_of(test))

    def stopTest(self, test: unittest.TestCase) -> None:
        self._running = test
        self.finish()

    def finish(self) -> None:
        """Give the result of the test that is running, if one is."""
        if (test := self._running) is None:
            return
        verdict, self._current, self._running = self._current, None, None
        if verdict:
            covledger_trace.leave(
                verdict.name, [f"fixture:{class_name(type(test))}", f"fixture:{type(test).__module__}"]
            )
        # With no outcome it was interrupted, and remains the test that was running.
        if verdict and verdict.outcome:
            self._write(verdict)

    def addSuccess(self, test: unittest.TestCase) -> None:
        self._verdict(test).settle("passed")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._verdict(test).settle("xfailed")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        verdict = self._verdict(test)
        verdict.settle("xpassed")
        self._job.journal.record("problem", message=f"{verdict.name} passed, but is marked as an expected failure.")

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        if fixture := self._fixture(test):
            self._skip_all(fixture[2], str(reason))
        # A skipped subtest does not undo those that passed.
        elif not (hasattr(test, "_subDescription") and self._verdict(test).outcome):
            self._verdict(test).settle("skipped", str(reason))

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._fail(test, "failed", err)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._fail(test, "error", err)

    def addSubTest(self, test: unittest.TestCase, subtest: Any, err: Any) -> None:
        if err is None:
            self._verdict(test).settle("passed")
        else:
            outcome = "failed" if issubclass(err[0], test.failureException) else "error"
            self._fail(test, outcome, err, f"subtest {subtest._subDescription()}")

    def _verdict(self, test: unittest.TestCase) -> Verdict:
        # Python 3.12.1 reports a skip without having started the test.
        if self._current is None:
            self._current = Verdict(self._ids.pop(id(test), "") or test.id(), self._clock())
        return self._current

    def _fixture(self, test: object) -> re.Match[str] | None:
        return _FIXTURE.fullmatch(str(test)) if type(test).__name__ == "_ErrorHolder" else None

    def _fail(self, test: unittest.TestCase, outcome: str, err: Any, phase: str | None = None) -> None:
        if fixture := self._fixture(test):
            phase, verdict = fixture[1], Verdict(fixture[2], self._clock())
        else:
            verdict = self._verdict(test)
            called = (frame.f_code.co_name for frame, _ in traceback.walk_tb(err[2]))
            phase = phase or next((_PHASES[name] for name in called if name in _PHASES), None)
        verdict.settle(outcome)
        for cause in describe(err[1], explain=self._job.mode == "explain", trace=err[2]):
            verdict.causes.append({**cause, "phase": clip(phase)} if phase else cause)
        if fixture:
            self._write(verdict)

    def _skip_all(self, name: str, reason: str) -> None:
        """unittest counts one skip for a class or module that its fixture skips, and none of the tests in it."""
        inside = [test for test in self._ids.values() if test.startswith(name + ".")]
        self._job.journal.record("deselected", ids=inside)
        self._job.journal.record("result", id=name, outcome="skipped", seconds=0, reason=clip(reason))

    def _write(self, verdict: Verdict) -> None:
        details: dict[str, object] = {"reason": verdict.reason} if verdict.reason else {}
        if verdict.causes:
            details = {"causes": verdict.causes[:MOST_CAUSES], **self._output.take()}
        seconds = self._clock() - verdict.began
        self._job.journal.record("result", id=verdict.name, outcome=verdict.outcome, seconds=seconds, **details)
        if early_stop := self._job.early_stop:
            if verdict.causes:
                early_stop.note_failure(verdict.name)
            if early_stop.is_due():
                self._stop()
