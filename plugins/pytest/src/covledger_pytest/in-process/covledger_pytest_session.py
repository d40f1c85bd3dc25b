"""Reports what befalls the run as a whole: early ends, crashed xdist workers and pytest-cov's threshold."""

from __future__ import annotations

import os
from typing import Any

import pytest
from covledger_causes import Cause, headline
from covledger_job import Job, clip
from covledger_pytest_ids import Ids
from covledger_pytest_results import STOPPED_EARLY


class Session:
    def __init__(self, config: pytest.Config, job: Job, ids: Ids) -> None:
        self._config, self._ids, self._record = config, ids, job.journal.record
        self._lost_workers = 0
        self._fatal: set[str] = set()

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        error = excinfo.value
        if isinstance(error, pytest.exit.Exception):
            # Even with status 0, since the tests after it did not run.
            self._record("problem", message=clip(f"pytest.exit() ended the run: {error.msg}"))
        elif type(error) is KeyboardInterrupt:
            self._record("problem", message="KeyboardInterrupt ended the run.")
        elif not hasattr(self._config, "workerinput") and str(error) != STOPPED_EARLY:
            self._record("note", message=clip(f"pytest stopped early: {error}"))

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        last = excinfo.traceback[-1]
        message = f"pytest failed internally at {last.path}:{last.lineno + 1} with {headline(excinfo.value)}"
        self._record("problem", message=clip(message))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self._lost_workers += error is not None and error != "keyboard-interrupt"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # xdist's report for the test that a worker died in. Workers record all other results themselves.
        if str(report.when) != "???" or not hasattr(report, "node"):
            return
        self._lost_workers -= 1
        if report.failed:
            path, separator, names = report.nodeid.partition("::")
            if self._config.getoption("dist", None) == "loadgroup" and names.rfind("@") > names.rfind("]"):
                names = names.rpartition("@")[0]
            name = self._ids.of_path(os.path.join(self._config.rootpath, path)) + separator + names
            cause = Cause(message=clip(str(report.longrepr)), frames=[])
            # Some schedulers give the test to one new worker after another.
            event = "ended" if name in self._fatal else "result"
            self._fatal.add(name)
            self._record(event, id=name, outcome="failed", seconds=0, causes=[cause])

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if hasattr(self._config, "workerinput"):
            return
        if self._lost_workers > 0:
            self._record("problem", message="An xdist worker crashed outside any test, such as in an import.")
        if session.shouldfail and session.shouldfail != STOPPED_EARLY:
            self._record("note", message=f"pytest stopped early: {session.shouldfail}")
        measurer: Any = self._config.pluginmanager.get_plugin("_cov")
        if exitstatus == pytest.ExitCode.TESTS_FAILED and getattr(measurer, "cov_total", None) is not None:
            total, least = measurer.cov_total, measurer.options.cov_fail_under
            if least and total < least:
                message = f"Coverage is {int(total * 100) / 100:g}%, under the {least:g}% that pytest-cov requires."
                self._record("problem", message=message)
