"""unittest's suites: naming and filtering their tests, and telling the journal which shared fixture is running."""

from __future__ import annotations

import re
import sys
import unittest
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import covledger_trace
from covledger_job import Journal

REPEAT = re.compile(r"#\d+$")


def cases(suite: Any) -> Iterator[unittest.TestCase]:
    for each in suite:
        yield from cases(each) if isinstance(each, unittest.BaseTestSuite) else [each]


def prune(suite: Any, keep: Callable[[unittest.TestCase], bool]) -> None:
    """In place, since a project's own kind of suite may do more than hold tests."""
    suite._tests = [each for each in suite if isinstance(each, unittest.BaseTestSuite) or keep(each)]
    for each in suite:
        if isinstance(each, unittest.BaseTestSuite):
            prune(each, keep)


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def file_of(test: unittest.TestCase) -> str | None:
    doctest = getattr(test, "_dt_test", None)
    return getattr(doctest, "filename", None) or getattr(sys.modules.get(type(test).__module__), "__file__", None)


def lineage(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


def is_related(one: str, other: str) -> bool:
    """Whether one dotted name holds the other."""
    return one in lineage(other) or other in lineage(one)


def number(tests: Iterable[unittest.TestCase], seen: Counter[str] | None = None) -> dict[int, str]:
    """The ids, by the `id()` of each test, since two tests can be equal.

    A class that two modules import runs twice, and `load_tests` may add variants. The second id ends in `#2`.
    """
    seen = Counter() if seen is None else seen
    ids = {}
    for test in tests:
        name = test.id()
        seen[name] += 1
        ids[id(test)] = name if seen[name] == 1 else f"{name}#{seen[name]}"
    return ids


class Suite(unittest.TestSuite):
    """unittest has no public hook around shared fixtures. These four methods are the same from 3.2 on."""

    def __init__(self, journal: Journal, tests: Iterable[Any] = ()) -> None:
        super().__init__(tests)
        self._journal = journal

    def _watch(self, name: str | None, method: str, *arguments: object) -> None:
        if name:
            self._journal.record("started", id=name, part=True)
            covledger_trace.enter(f"fixture:{name}", "shared")
        getattr(super(), method)(*arguments)
        # Not after an exception, such as SystemExit: that ends the run, and this fixture is the one to name.
        if name:
            covledger_trace.leave(f"fixture:{name}")
            self._journal.record("ended", id=name)

    def _handleClassSetUp(self, test: object, result: Any) -> None:
        is_new = type(test) is not result._previousTestClass
        self._watch(class_name(type(test)) if is_new else None, "_handleClassSetUp", test, result)
        if is_new:
            held = vars(type(test))
            covledger_trace.share(
                f"fixture:{class_name(type(test))}",
                lambda: {name: value for name, value in held.items() if name[:2] != "__" and not callable(value)},
            )

    def _tearDownPreviousClass(self, test: object, result: Any) -> None:
        previous = result._previousTestClass
        is_over = previous is not None and previous is not type(test)
        if is_over:
            covledger_trace.share(f"fixture:{class_name(previous)}", None)
        self._watch(class_name(previous) if is_over else None, "_tearDownPreviousClass", test, result)

    def _handleModuleFixture(self, test: object, result: Any) -> None:
        module = type(test).__module__
        is_new = module != getattr(result._previousTestClass, "__module__", None)
        self._watch(module if is_new else None, "_handleModuleFixture", test, result)

    def _handleModuleTearDown(self, result: Any) -> None:
        self._watch(getattr(result._previousTestClass, "__module__", None), "_handleModuleTearDown", result)
