"""Runs chosen tests of a unittest suite in a trial."""

from __future__ import annotations

import unittest
from collections.abc import Iterator
from typing import Any

from covledger_suites import cases
from covledger_trial import Log


class _Result(unittest.TestResult):
    """Keeps the first error as it is. To format one takes longer than most tests."""

    error: BaseException | None = None

    def addError(self, test: object, err: Any) -> None:
        self.error = self.error or err[1]

    addFailure = addError

    def addSubTest(self, test: object, subtest: object, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addExpectedFailure(self, test: object, err: Any) -> None:
        """It is no failure."""


class Cases:
    def __init__(self, suite: Any, ids: dict[int, str]) -> None:
        """`ids` are by the `id()` of each test."""
        self._tests = {ids[id(test)]: test for test in cases(suite)}

    def run(self, names: list[str], log: Log) -> Iterator[bool]:
        result = _Result()
        # With it, a suite takes itself for a part of another, and leaves its class set up for the next.
        result._testRunEntered = True  # type: ignore[attr-defined]
        try:
            for name in filter(self._tests.__contains__, names):
                result.error = None
                log.start(name)
                unittest.TestSuite([self._tests[name]]).run(result)
                if getattr(type(self._tests[name]), "_classSetupFailed", False) or result._moduleSetUpFailed:  # type: ignore[attr-defined]
                    result.error = result.error or RuntimeError("its fixture has failed")
                log.end(name, result.error)
                yield result.error is None
        finally:
            result._testRunEntered = False  # type: ignore[attr-defined]
            unittest.TestSuite().run(result)
