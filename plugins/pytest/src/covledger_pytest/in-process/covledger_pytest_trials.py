"""In `mutate` mode: takes the place of pytest's loop over its tests."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Generator, Iterator
from typing import Any

import covledger_swap
import pytest
from _pytest.assertion.rewrite import AssertionRewritingHook
from covledger_forks import Fork
from covledger_pytest_ids import Ids
from covledger_trial import Log

# They only report, and some take longer than a test.
_REPORTERS = ("terminalreporter", "covledger-results", "lfplugin", "nfplugin", "stepwiseplugin")


class Trials:
    def __init__(self, fork: Fork, ids: Ids) -> None:
        self._fork, self._ids = fork, ids
        self._error: BaseException | None = None
        covledger_swap.hook_other_loader(AssertionRewritingHook)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        if hasattr(config.option, "numprocesses"):
            config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and self._error is None:
            self._error = call.excinfo.value if call.excinfo else AssertionError()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A subtest's failure comes only here."""
        if report.failed and self._error is None:
            self._error = AssertionError()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._session, self._items = session, {self._ids.of(item): item for item in session.items}
        for item in session.items:
            item.repr_failure = item._repr_failure_py = lambda *_, **__: ""  # type: ignore[assignment, method-assign]
        manager = session.config.pluginmanager
        if self._fork.is_host and manager.has_plugin("django") and session.items:
            _set_up_databases(session)
        _silence(session.config)
        self._fork.serve(self._run)
        return True

    def _run(self, names: list[str], log: Log) -> Iterator[bool]:
        session, items = self._session, [self._items[name] for name in names if name in self._items]
        for finalizers, _ in session._setupstate.stack.values():
            # What the host has set up is the host's to tear down.
            finalizers.clear()
        try:
            for item, following in zip(items, [*items[1:], None]):
                self._error = None
                log.start(self._ids.of(item))
                try:
                    item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
                except (pytest.exit.Exception, KeyboardInterrupt) as error:
                    self._error = error
                log.end(self._ids.of(item), self._error)
                yield self._error is None
        finally:
            with contextlib.suppress(Exception):
                session._setupstate.teardown_exact(None)


def _silence(config: Any) -> None:
    """Unregistering them would take away what tests and other plugins ask them for."""
    reporters = [config.pluginmanager.get_plugin(name) for name in _REPORTERS]
    for name in "logstart", "logreport", "logfinish":
        caller = getattr(config.hook, f"pytest_runtest_{name}")
        for each in caller.get_hookimpls():
            if each.plugin in reporters:
                caller._remove_plugin(each.plugin)
    # To explain a comparison is to compute a diff that nobody reads.
    for each in config.hook.pytest_assertrepr_compare.get_hookimpls():
        config.hook.pytest_assertrepr_compare._remove_plugin(each.plugin)


def _set_up_databases(session: Any) -> None:
    """pytest-django's migrations would otherwise run in every trial."""
    with contextlib.suppress(Exception):
        if sys.modules["django.conf"].settings.configured:
            session._setupstate.setup(session)
            session.items[0]._request.getfixturevalue("django_test_environment")
            session.items[0]._request.getfixturevalue("django_db_setup")
            sys.modules["django.db"].connections.close_all()
