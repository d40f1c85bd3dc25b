"""In `trace` mode: marks where each test and shared fixture begins and ends, and leaves out what the job skips."""

from __future__ import annotations

import gc
from collections.abc import Generator
from pathlib import Path
from typing import Any

import covledger_trace
import pytest
from covledger_job import Job
from covledger_pytest_ids import Ids


class Tracing:
    def __init__(self, job: Job, ids: Ids) -> None:
        self._ids, self._skip = ids, {*job.skip, *job.idle_folders}
        self._instances: dict[object, str] = {}
        self._used: set[str] = set()

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return self._ids.of_path(collection_path) in self._skip or None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        name = f"file:{self._ids.of_path(collector.path)}"
        if in_file := collector.path.is_file():
            covledger_trace.enter(name, "file", collector.path)
        yield
        if in_file:
            covledger_trace.leave(name)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        # What is loaded by now lasts. Each full collection would walk it, and pytest makes several as it ends.
        gc.collect()
        gc.freeze()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._used = set()
        covledger_trace.enter(self._ids.of(item), "test", item.path)
        yield
        covledger_trace.leave(self._ids.of(item), self._used)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        # Those asked for by name during the test are here too. Teardown may replace an instance with the next.
        if self._instances and call.when != "teardown":
            request = getattr(item, "_request", None)
            named = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values()
            # A fixture may stand on the one that it overrides.
            definitions = [
                *getattr(request, "_fixture_defs", {}).values(),
                *(each for found in named for each in found),
            ]
            self._used.update(self._instances[each] for each in definitions if each in self._instances)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if request.scope == "function":
            yield
            return
        name = f"fixture:{request.node.nodeid}:{fixturedef.baseid}:{fixturedef.argname}:{request.param_index}"
        self._instances[fixturedef] = name
        # Finalizers run in reverse, so these two enclose the fixture's own.
        fixturedef.addfinalizer(lambda: covledger_trace.leave(name))
        covledger_trace.enter(name, "shared")
        before = set(request._fixture_defs)
        yield
        asked = [each for key, each in request._fixture_defs.items() if key not in before]
        covledger_trace.leave(name, [self._instances[each] for each in asked if each in self._instances])
        fixturedef.addfinalizer(lambda: covledger_trace.enter(name, "shared"))
        value = (fixturedef.cached_result or [None])[0]
        covledger_trace.share(name, lambda: value)
        fixturedef.addfinalizer(lambda: covledger_trace.share(name, None))
