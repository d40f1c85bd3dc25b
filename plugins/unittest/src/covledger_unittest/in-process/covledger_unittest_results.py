"""Folds what unittest says of a test, its subtests and its fixtures into one result."""

from __future__ import annotations

import re
import sys
import time
import traceback
import unittest
from typing import Any

import covledger_trace
from covledger_causes import MOST_CAUSES, Cause, describe
from covledger_job import Job, clip
from covledger_unittest_output import Output
from covledger_unittest_suites import class_name

# How unittest names a shared fixture, such as "setUpClass (tests.test_cart.CartTest)".
_FIXTURE = re.compile(r"(\w+) \((.+)\)")
_PHASES = {"_callSetUp": "setUp", "_callTearDown": "tearDown", "_callCleanup": "cleanup"}


def _file_of(test: unittest.TestCase) -> str | None:
    doctest = getattr(test, "_dt_test", None)
    return getattr(doctest, "filename", None) or getattr(sys.modules.get(type(test).__module__), "__file__", None)


class Verdict:
    def __init__(self, name: str, began: float) -> None:
        self.name, self.began = name, began
        self.outcome: str | None = None
        self.reason: str | None = None
        self.causes: list[Cause] = []

    def settle(self, outcome: str, reason: str | None = None) -> None:
        if not self.causes:
            self.outcome, self.reason = outcome, reason and clip(reason)


class Results(unittest.TextTestResult):
    def __init__(self, job: Job, ids: dict[int, str], output: Output, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._job, self._ids, self._output, self._clock = job, dict(ids), output, time.perf_counter
        self._current: Verdict | None = None

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self._output.take()
        self._job.journal.record("started", id=self._verdict(test).name)
        covledger_trace.enter(self._verdict(test).name, "test", _file_of(test))

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        verdict, self._current = self._current, None
        if verdict:
            covledger_trace.leave(
                verdict.name, [f"fixture:{class_name(type(test))}", f"fixture:{type(test).__module__}"]
            )
        # With no outcome it was interrupted, and remains the test that was running.
        if verdict and verdict.outcome:
            self._write(verdict)

    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        self._verdict(test).settle("passed")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self._verdict(test).settle("xfailed")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        super().addUnexpectedSuccess(test)
        verdict = self._verdict(test)
        verdict.settle("xpassed")
        self._job.journal.record("problem", message=f"{verdict.name} passed, but is marked as an expected failure.")

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        super().addSkip(test, reason)
        if fixture := self._fixture(test):
            self._skip_all(fixture[2], str(reason))
        # A skipped subtest does not undo those that passed.
        elif not (hasattr(test, "_subDescription") and self._verdict(test).outcome):
            self._verdict(test).settle("skipped", str(reason))

    # The base class cuts frames out of a traceback, so each failure is read first.
    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._fail(test, "failed", err)
        super().addFailure(test, err)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._fail(test, "error", err)
        super().addError(test, err)

    def addSubTest(self, test: unittest.TestCase, subtest: Any, err: Any) -> None:
        if err is None:
            self._verdict(test).settle("passed")
        else:
            outcome = "failed" if issubclass(err[0], test.failureException) else "error"
            self._fail(test, outcome, err, f"subtest {subtest._subDescription()}")
        super().addSubTest(test, subtest, err)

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
                self.stop()
