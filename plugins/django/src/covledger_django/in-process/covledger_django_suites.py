"""Has a suite report its tests, in this process or in the workers of `--parallel`."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any

import covledger_job
import covledger_trace
from covledger_causes import headline
from covledger_output import Output
from covledger_results import Reporter
from covledger_suites import Suite, cases

output = cache(Output)
Around = Callable[[], AbstractContextManager[None]]
_ID = "_covledger_id"


class WholeTests(Reporter):
    """Django loads fixtures before a test starts and flushes after it has stopped, and either may fail."""

    def stopTest(self, test: unittest.TestCase) -> None:
        """The suite says when it is over."""


class Reporting(Suite):
    _reporter: Reporter
    _around: Around

    def run(self, result: Any, debug: bool = False) -> Any:
        if not hasattr(result, "_covledger"):
            result._covledger = self._reporter.observe(result)
            # The runner's dots are no test's output.
            if hasattr(getattr(result, "stream", None), "stream"):
                result.stream.stream = output().console
        with self._around():
            return super().run(result, debug)

    def _tearDownPreviousClass(self, test: object, result: Any) -> None:
        """unittest calls it before each test, and after the last."""
        self._reporter.finish()
        super()._tearDownPreviousClass(test, result)

    def _handleClassSetUp(self, test: Any, result: Any) -> None:
        super()._handleClassSetUp(test, result)
        if not (getattr(type(test), "_classSetupFailed", False) or getattr(result, "_moduleSetUpFailed", False)):
            self._reporter.startTest(test)


def reported(suite: Any, job: covledger_job.Job, ids: dict[int, str], around: Around = nullcontext) -> Any:
    """The same suite, since a project's own kind may do more than hold tests."""
    reporter, left = WholeTests(job, ids, output()), [suite]
    while left:
        each = left.pop()
        each.__class__ = type(type(each).__name__, (Reporting, type(each)), {})
        each._journal, each._reporter, each._around = job.journal, reporter, around
        left += (part for part in each if isinstance(part, unittest.TestSuite))
    return suite


def in_trials(suite: Any, ids: dict[int, str]) -> Any:
    """The same suite, which serves trials when it is run. The databases are set up by then."""
    import covledger_forks
    from covledger_cases import Cases

    def serve(_: object, result: Any) -> Any:
        assert covledger_forks.current is not None
        # Each fork needs connections of its own. Django keeps those that are in memory.
        sys.modules["django.db"].connections.close_all()
        covledger_forks.current.serve(Cases(suite, ids).run)
        return result

    suite.__class__ = type(type(suite).__name__, (type(suite),), {"run": serve})
    return suite


def in_workers(suite: Any, job_file: str, ids: dict[int, str]) -> Any:
    # A worker gets a copy of each test.
    for test in cases(suite):
        setattr(test, _ID, ids[id(test)])
    suite.runner_class = partial(Worker, suite.runner_class, job_file)
    return suite


@cache
def _job_of(process: int, job_file: str) -> covledger_job.Job:
    covledger_trace.lead()
    # One worker cannot stop the others.
    return covledger_job.load(job_file)._replace(early_stop=None)


class Worker:
    """In the place of Django's `RemoteTestRunner`, which runs one class's tests and sends their events back."""

    def __init__(self, runner_class: Any, job_file: str, **options: object) -> None:
        self._runner, self._job = runner_class(**options), _job_of(os.getpid(), job_file)
        # Without tblib no traceback can be sent, and Django gives up the run. The journal has them all.
        unchecked = dict.fromkeys(("check_picklable", "check_subtest_picklable"), lambda *_: None)
        self._runner.resultclass = type("Result", (self._runner.resultclass,), unchecked)

    def run(self, suite: Any) -> Any:
        result = self._runner.run(reported(suite, self._job, {id(test): getattr(test, _ID) for test in cases(suite)}))
        result.events = list(map(_portable, result.events))
        return result


def _portable(event: tuple[Any, ...]) -> tuple[Any, ...]:
    if event[0] not in ("addError", "addFailure", "addExpectedFailure", "addSubTest"):
        return event
    start = ("addFailure", event[1]) if event[0] == "addSubTest" else event[:-1]
    return (*start, (Exception, Exception(headline(event[-1][1])), None))
