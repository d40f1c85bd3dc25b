"""Reports collection: what is being imported, what failed to load, and which tests were chosen."""

from __future__ import annotations

import gc
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from covledger_causes import Cause
from covledger_job import Job, clip
from covledger_pytest_causes import load_failure, skip_reason
from covledger_pytest_ids import Ids, Wanted
from covledger_pytest_needs import name_plugins

_RARELY = (200_000, 30, 30)


class Collection:
    def __init__(self, config: pytest.Config, job: Job, ids: Ids) -> None:
        self._config, self._job, self._ids, self._record = config, job, ids, job.journal.record
        self._apart = tuple(folder + os.sep for folder in job.apart)
        self._found: list[str] = []
        self._unloaded: list[str] = []
        self._reported: set[str] = set()
        self._watch_conftests(config.pluginmanager)
        # Loading makes many objects that last. Looking among them less often for garbage pays for this reporter.
        self._usual = gc.get_threshold()
        gc.set_threshold(*_RARELY)
        self._relaxed = gc.get_threshold()

    def _watch_conftests(self, manager: Any) -> None:
        """No hook tells that a conftest.py is about to be imported, and one that hangs should be named."""
        load = getattr(manager, "_importconftest", None)

        def watched(path: Any, *args: Any, **kwargs: Any) -> Any:
            assert load
            self._record("started", id=self._ids.of_path(path), part=True)
            try:
                return load(path, *args, **kwargs)
            finally:
                self._record("ended", id=self._ids.of_path(path))

        if load:
            manager._importconftest = watched

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        # pytest 7 asks about a folder's files, and not always about the folder.
        return f"{collection_path}{os.sep}".startswith(self._apart) or None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        yield
        if gc.get_threshold() == self._relaxed:
            gc.set_threshold(*self._usual)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        name, is_file = self._ids.of(collector), isinstance(collector, pytest.File)
        if is_file:
            self._record("started", id=name, part=True)
        outcome = yield
        if is_file:
            self._record("ended", id=name)
        if outcome.excinfo:
            # pytest lets sys.exit() at import end the whole run.
            if is_file and isinstance(outcome.excinfo[1], SystemExit):
                self._record("collection_error", id=name, causes=load_failure(outcome.excinfo[1], self._job)[1])
            return
        report = outcome.get_result()
        if report.failed and (raised := getattr(getattr(report, "call", None), "excinfo", None)):
            conftest, report.covledger_causes = load_failure(raised.value, self._job)
            name = conftest or name
        if not report.passed:
            report.covledger_id = name
            self._unloaded.append(name)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        name = getattr(report, "covledger_id", report.nodeid)
        # Every xdist worker collects everything, and passes these reports to the controller.
        if report.passed or hasattr(self._config, "workerinput") or name in self._reported:
            return
        self._reported.add(name)
        if report.failed:
            causes = getattr(report, "covledger_causes", None) or [Cause(message=clip(report.longreprtext), frames=[])]
            self._record("collection_error", id=name, causes=causes)
            name_plugins(self._job, name, causes[0]["message"])
        elif self._job.mode == "list":
            self._record("note", message=f"{name} is skipped as a whole: {skip_reason(report)}")
        else:
            self._record("result", id=name, outcome="skipped", seconds=0, reason=skip_reason(report))

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._found.append(self._ids.of(item))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        if self._job.tests:
            wanted = Wanted(self._job)
            if missing := wanted.missing(self._found, self._unloaded):
                self._record_once("missing", ids=missing)
            items[:] = [item for item in items if wanted.includes(self._ids.of(item))]
            self._found = [self._ids.of(item) for item in items]
        yield
        # After the project's own filters, so that a test which they now leave out is known as deselected.
        if skip := set(self._job.skip):
            kept = skip.intersection(map(self._ids.of, items))
            items[:] = [item for item in items if self._ids.of(item) not in kept]
            self._found = [name for name in self._found if name not in kept]
            self._record_once("kept", ids=list(kept))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        chosen = dict.fromkeys(self._ids.of(item) for item in session.items)
        self._record_once("collected", ids=list(chosen))
        # By difference, since a conftest.py may drop tests without telling pytest.
        if left_out := [name for name in self._found if name not in chosen]:
            self._record_once("deselected", ids=left_out)
            for flag, option in (("--lf", "lf"), ("--sw", "stepwise")):
                if session.config.getoption(option, False):
                    message = f"pytest is configured with {flag}, and this run left out {len(left_out)} of the tests."
                    self._record_once("note", message=message)

    def _record_once(self, event: str, **fields: object) -> None:
        if getattr(self._config, "workerinput", {}).get("workerid", "gw0") == "gw0":
            self._record(event, **fields)
