"""In `trace` mode: once every test has run, hands those that failed to `covledger_retry`."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial
from typing import Any

import covledger_retry
import pytest
from _pytest.runner import runtestprotocol
from covledger_causes import headline
from covledger_job import Job, clip
from covledger_pytest_ids import Ids

# They would report each try as a test of its own.
_REPORTERS = ("covledger-results", "covledger-tracing")


class Retrying:
    def __init__(self, job: Job, ids: Ids) -> None:
        self._job, self._ids, self._spared = job, ids, set(job.spared)
        self._failed: dict[pytest.Item, covledger_retry.Failed] = {}
        self._messages: list[str] | None = None
        """Of the try that is under way."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        made = yield
        if made.excinfo:
            return
        report, message = made.get_result(), headline(call.excinfo.value) if call.excinfo else ""
        if self._messages is not None:
            # A skip is no pass.
            if report.failed or (report.skipped and call.when != "teardown"):
                self._messages.append(message)
        # Other kinds of test, such as doctests, use up their state as they run.
        elif report.failed and isinstance(item, pytest.Function) and self._ids.of(item) not in self._spared:
            again = partial(self._again, item)
            failed = covledger_retry.Failed(self._ids.of(item), str(item.path), call.duration, message, again)
            self._failed.setdefault(item, failed)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.outcome not in ("passed", "failed", "skipped"):
            # "rerun": a plugin tries it again itself.
            self._failed = {item: each for item, each in self._failed.items() if item.nodeid != report.nodeid}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        state: Any = session._setupstate
        tear_down = state.teardown_exact
        # The session's fixtures, such as a database, are kept for the tries.
        state.teardown_exact = lambda following: tear_down(following or (session if self._failed else None))
        looped = yield
        if self._failed and not looped.excinfo:
            for name in _REPORTERS:
                session.config.pluginmanager.unregister(name=name)
            covledger_retry.retry(list(self._failed.values()), self._job.former)
        state.teardown_exact = tear_down
        try:
            tear_down(None)
        except (Exception, pytest.fail.Exception) as error:
            self._job.journal.record("problem", message=clip(f"A fixture's teardown failed: {headline(error)}"))

    def _again(self, item: pytest.Item) -> str | None:
        messages = self._messages = []
        # Through the hook, since its wrappers apply the project's warning filters and word its assertions.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return messages[0] if messages else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        if self._messages is None:
            return None
        with covledger_retry.patience(self._failed[item].seconds):
            runtestprotocol(item, log=False, nextitem=None)
        return True
