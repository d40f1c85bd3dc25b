"""Puts a class of ours in front of the project's test runner, whichever subclass of Django's that is."""

from __future__ import annotations

import sys
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any

from covledger_discovery import watch_import
from covledger_django_choosing import Choice
from covledger_django_suites import in_trials, in_workers, output, reported
from covledger_job import Job
from covledger_suites import cases

_LISTS = {"-k": "test_name_patterns", "--tag": "tags", "--exclude-tag": "exclude_tags"}


class Listed(BaseException):
    """Ends a listing before any database is made."""


class Session:
    def __init__(self, job: Job, job_file: str) -> None:
        self.job, self.job_file, self.choice, self.output = job, job_file, Choice(job), output()
        self.stage = "starting"
        """Then `running` and `ending`."""
        self.has_suite = False
        self.whole: list[unittest.TestCase] = []
        """The suite before it was narrowed, until it runs."""

    @contextmanager
    def running(self) -> Iterator[None]:
        """A runner may run its suite without `run_suite`, so the suite says it too."""
        is_outermost = self.stage != "running"
        self.stage, self.whole = "running", []
        yield
        if is_outermost:
            self.stage = "ending"

    def join(self, module: ModuleType) -> None:
        def new(kind: type, *args: object, **kwargs: object) -> object:
            # One that a test makes is that test's own business.
            if self.stage != "running" and not issubclass(kind, Front):
                kind = type(kind.__name__, (Front, kind), {"_covledger": self, "__module__": kind.__module__})
            return object.__new__(kind)

        module.DiscoverRunner.__new__ = staticmethod(new)


def _with_options(job: Job, given: dict[str, Any]) -> dict[str, Any]:
    """The runner's arguments, as Django's command would make them from the job's flags."""
    given = {**given, "interactive": False}
    if job.exhaustive:
        given["failfast"] = False
    for name, value in job.options:
        if name in _LISTS:
            given[_LISTS[name]] = [*(given.get(_LISTS[name]) or ()), value]
        elif (name, value) == ("--parallel", "auto"):
            given["parallel"] = sys.modules["django.test.runner"].get_max_test_processes()
        elif name in ("--parallel", "--shuffle"):
            given[name[2:]] = int(value or 0)
        elif name != "--settings":
            given[name[2:].replace("-", "_")] = value or True
    if job.mode == "mutate":
        given["parallel"] = 0
    if given.get("pdb"):
        given["pdb"] = False
    return given


class Front:
    """The methods are `DiscoverRunner`'s."""

    _covledger: Session
    test_loader: Any
    parallel: int

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **_with_options(self._covledger.job, kwargs))
        self.interactive = False

    @property
    def _behind(self) -> Any:
        return super()

    def load_tests_for_label(self, label: str, *args: Any, **kwargs: Any) -> Any:
        choice = self._covledger.choice
        tests = self._behind.load_tests_for_label(label, *args, **kwargs) if choice.can_import(label) else None
        choice.loaded += cases(tests or ())
        return tests or unittest.TestSuite()

    def build_suite(self, test_labels: Any = None, *args: Any, **kwargs: Any) -> Any:
        """All of it is loaded, so that the order and the databases are those of a whole run."""
        session, parallel = self._covledger, self.parallel
        session.stage, choice = "starting", session.choice
        self.test_loader._get_module_from_name = partial(watch_import, session.job, choice.unloaded)
        try:
            suite = self._behind.build_suite(test_labels, *args, **kwargs)
            if more := choice.labels_beyond(suite):
                self.parallel = parallel
                suite = self._behind.build_suite([*(test_labels or ["."]), *more], *args, **kwargs)
        finally:
            vars(self.test_loader).pop("_get_module_from_name", None)
        session.whole, session.has_suite = list(cases(suite)), True
        is_parallel = hasattr(suite, "subsuites")
        # A parallel suite only passes for one that holds its parts.
        parts = unittest.TestSuite(suite.subsuites) if is_parallel else suite
        ids = choice.narrow(parts)
        if session.job.mode == "list":
            self._behind.teardown_test_environment()
            raise Listed
        if session.job.mode == "mutate":
            return in_trials(parts, ids)
        if is_parallel:
            suite.subsuites = [each for each in suite.subsuites if each.countTestCases()]
            self.parallel = suite.processes = min(suite.processes, len(suite.subsuites))
            if self.parallel > 1:
                return in_workers(suite, session.job_file, ids)
        return reported(parts, session.job, ids, session.running)

    def get_databases(self, suite: Any) -> Any:
        """Those of the whole suite. A test that declares none would otherwise meet the development database."""
        session = self._covledger
        databases = self._behind.get_databases(unittest.TestSuite(session.whole) if session.whole else suite)
        is_part = session.choice.unloaded or any(name in (*_LISTS, "--pattern") for name, _ in session.job.options)
        if is_part and isinstance(databases, dict) and any(not hasattr(each, "databases") for each in cases(suite)):
            default = sys.modules["django.db"].connections["default"]
            if not default.settings_dict["ENGINE"].endswith(".dummy"):
                return {"default": False, **databases}
        return databases

    def run_suite(self, *args: Any, **kwargs: Any) -> Any:
        with self._covledger.running():
            return self._behind.run_suite(*args, **kwargs)
