"""Folds the reports of a test's phases, subtests and attempts into one result, in the process that runs it."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest
from covledger_causes import MOST_CAUSES, Cause
from covledger_job import Job, clip
from covledger_pytest_causes import run_failure, skip_reason
from covledger_pytest_ids import Ids
from covledger_pytest_needs import name_plugins

STOPPED_EARLY = "covledger has seen a failure"


class Attempt:
    def __init__(self) -> None:
        self.outcome: str | None = None
        self.reason: str | None = None
        self.seconds = 0.0
        self.causes: list[Cause] = []
        self.subtests: list[pytest.TestReport] = []
        """Those that failed."""
        self.last: pytest.TestReport | None = None

    def add(self, report: pytest.TestReport) -> None:
        subtest = _subtest_name(report)
        if subtest is None:
            self.seconds += report.duration
            self.last = report
        if report.failed and not hasattr(report, "wasxfail"):
            self._fail(report, subtest)
        elif subtest is not None or self.causes:
            return
        elif report.skipped:
            self.outcome = "xfailed" if hasattr(report, "wasxfail") else "skipped"
            self.reason = clip(report.wasxfail) if hasattr(report, "wasxfail") else skip_reason(report)
        elif report.when == "call":
            self.outcome = "xpassed" if hasattr(report, "wasxfail") else "passed"

    def _fail(self, report: pytest.TestReport, subtest: str | None) -> None:
        causes: list[Cause] = getattr(report, "covledger_causes", [])
        if not causes and self.subtests:
            # pytest's own "contains 2 failed subtests".
            return
        if not self.causes:
            self.outcome, self.reason = "error" if report.when in ("setup", "teardown") else "failed", None
        if subtest is not None:
            self.subtests.append(report)
        phase = subtest or report.when
        for cause in causes or [Cause(message=clip(report.longreprtext), frames=[])]:
            self.causes.append(cause if phase in ("call", None) else {**cause, "phase": clip(str(phase))})

    def details(self) -> dict[str, object]:
        if not self.causes:
            return {"reason": self.reason} if self.reason else {}
        # The last phase's report repeats what the earlier ones captured.
        reports = [*self.subtests[:MOST_CAUSES], *filter(None, [self.last])]
        return {
            "causes": self.causes[:MOST_CAUSES],
            "stdout": clip("".join(dict.fromkeys(report.capstdout for report in reports))),
            "stderr": clip("".join(dict.fromkeys(report.capstderr + report.caplog for report in reports))),
        }


def _subtest_name(report: Any) -> str | None:
    # pytest 9's, and pytest-subtests'.
    describe = getattr(report, "_sub_test_description", None) or getattr(report, "sub_test_description", None)
    return f"subtest {describe()}" if describe else None


class Results:
    def __init__(self, job: Job, ids: Ids) -> None:
        self._job, self._ids = job, ids
        self._attempt: Attempt | None = None
        self._has_failed = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        name, record = self._ids.of(item), self._job.journal.record
        self._attempt, self._has_failed = Attempt(), False
        record("started", id=name)
        ended = yield
        attempt, self._attempt = self._attempt, None
        if attempt.outcome is None or (ended.excinfo and not attempt.causes):
            # pytest.exit() is an orderly end. After any other exception this test is the one to name.
            if not ended.excinfo or isinstance(ended.excinfo[1], pytest.exit.Exception):
                record("ended", id=name)
            return
        retried = {"retried": True} if self._has_failed and attempt.outcome == "passed" else {}
        record("result", id=name, outcome=attempt.outcome, seconds=attempt.seconds, **attempt.details(), **retried)
        if attempt.causes:
            name_plugins(self._job, name, attempt.causes[0]["message"])
        if attempt.causes and self._job.early_stop:
            self._job.early_stop.note_failure(name)

    # Outermost, so that xfail marks and the project's own hooks have had their say.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        made = yield
        # Before its teardown, which then takes in the shared fixtures.
        if call.when != "teardown" and self._job.early_stop and self._job.early_stop.is_due():
            item.session.shouldfail = STOPPED_EARLY
        if not made.excinfo and (report := made.get_result()).failed:
            # Some plugins that retry never log the attempt that failed.
            self._has_failed = True
            report.covledger_causes = run_failure(item, call, report, self._job)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._attempt is None:
            return
        if report.outcome not in ("passed", "failed", "skipped"):
            # "rerun": another attempt follows.
            self._attempt, self._has_failed = Attempt(), True
        else:
            self._attempt.add(report)
