"""Which tests can notice a fault in a statement, and in what order to try them."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from functools import cache, cached_property, lru_cache, partial
from heapq import nsmallest

from attrs import frozen

from covledger_testrun_api import Suite
from covledger_verify_api import Verifying

from .subjects import Subject

_FIRST_SECONDS, _MOST_FIRST, _NEAR_SECONDS, _MOST_NEAR = 0.05, 6, 1.0, 200


@frozen(eq=False)
class Route:
    groups: tuple[tuple[str, ...], ...]
    """The tests, as they are tried together. With a ledger of files, each is one file's."""
    near: tuple[str, ...]
    """Those that did not come there, perhaps only since another had left its result."""
    is_at_load: bool

    @cached_property
    def tests(self) -> list[str]:
        return [test for group in self.groups for test in group]


class Reach:
    def __init__(self, verifying: Verifying, suite: Suite) -> None:
        self._verifying, self._suite, self._follower = verifying, suite, verifying.follow(suite)
        self.ledger = ledger = self._follower.ledger
        self._order = {id: at for at, (id, test) in enumerate(ledger.tests.items()) if test.outcome == "passed"}
        self._edited = set(verifying.change.paths)
        self.importers = cache(self._follower.importers)
        self._units: dict[Subject, frozenset[str]] = {}
        self._routes: dict[Hashable, Route | None] = {}

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        """Each unit's passing tests."""
        users = defaultdict(list)
        for id in self._order:
            for unit in self.ledger.with_shared(self.ledger.unit_of(id)):
                users[unit].append(id)
        return users

    def _tests_of(self, units: Iterable[str]) -> set[str]:
        return {id for unit in units for id in self._users.get(unit, ())}

    def units(self, subject: Subject) -> frozenset[str]:
        """Those that ran it."""
        if subject not in self._units:
            running = self._verifying.units_running(self._suite, subject.path, subject.breakable.lines)
            self._units[subject] = frozenset(running)
        return self._units[subject]

    def route(self, subject: Subject, among: frozenset[str] | None = None) -> Route | None:
        """`None` if no passing test comes there. Most statements of a function have the same."""
        key = subject.path, subject.breakable.function, self.units(subject), self._names(subject), among
        if key not in self._routes:
            self._routes[key] = self._find_route(subject, among) if self.units(subject) else None
        return self._routes[key]

    def _find_route(self, subject: Subject, among: frozenset[str] | None) -> Route | None:
        tests = self._tests_of(self.units(subject))
        if not self.ledger.traces_tests:
            tests = tests if self.ledger.traces else set(self._order)
            return self._by_file(subject, tests if among is None else tests & among)
        is_at_load, near = self._is_at_load(subject), self._near(subject, tests) - tests
        likely = tests or near
        if is_at_load:
            tests, near = tests | near | self._importing(subject.path), set()
        if among is not None:
            tests, near = tests & among, set()
        if not tests:
            return None
        likelihood = partial(self._likelihood, subject)
        ranked = nsmallest(_MOST_FIRST, tests & likely or tests, key=likelihood)
        first = self._affordable(ranked, _FIRST_SECONDS) or (ranked[0],)
        rest = tuple(sorted(tests.difference(first), key=self._order.__getitem__))
        nearest = self._affordable(nsmallest(_MOST_NEAR, near, key=likelihood), _NEAR_SECONDS)
        return Route((first, rest) if rest else (first,), nearest, is_at_load)

    def _is_at_load(self, subject: Subject) -> bool:
        return any(self.ledger.units[each].kind in ("import", "file", "session") for each in self.units(subject))

    def _names(self, subject: Subject) -> frozenset[str]:
        """By which other code gets at it."""
        function = (subject.breakable.function or "").rpartition(".")[2]
        return frozenset([function] if function else subject.breakable.names)

    def share_of(self, subject: Subject, tests: frozenset[str]) -> float:
        """Which part of the tests that come there are these. For a constant, those count that name it."""
        own = self._tests_of(self.units(subject)) or (self._near(subject, ()) if self.units(subject) else set())
        return len(own & tests) / len(own) if own else 0

    def _by_file(self, subject: Subject, tests: Collection[str]) -> Route | None:
        files = defaultdict(list)
        for id in sorted(tests, key=self._order.__getitem__):
            files[self.ledger.unit_of(id)].append(id)
        groups = sorted(map(tuple, files.values()), key=lambda ids: (self._likelihood(subject, ids[0])[:2], len(ids)))
        return Route(tuple(groups), (), is_at_load=False) if groups else None

    def _near(self, subject: Subject, reaching: Collection[str]) -> set[str]:
        """Those that ran code which names it, and the neighbours of those that came there."""
        follower = self._follower
        places = follower.mentioning(self._names(subject))
        naming = self._tests_of({unit for place in places for unit in follower.callers(*place)})
        files = {self.ledger.tests[id].file for id in reaching}
        return naming.union(id for file in files for id in self._by_test_file.get(file, ()))

    @cached_property
    def _by_test_file(self) -> dict[str | None, list[str]]:
        files = defaultdict(list)
        for id in self._order:
            files[self.ledger.tests[id].file].append(id)
        return files

    def _importing(self, path: str) -> set[str]:
        """A framework may load it by name, so all that ran any file which imports it count too."""
        marks, files = self.ledger.marks, self.importers(path)
        tests = self._tests_of(unit for file in files if file in marks for unit in marks[file].units)
        return tests.union(id for file in files for id in self._by_test_file.get(file, ())) or set(self._order)

    def _likelihood(self, subject: Subject, id: str) -> tuple[bool, bool, bool, float, str]:
        """The lowest for a test that came with the change, and is named after the file and the function."""
        test, stem = self.ledger.tests[id], subject.path.rpartition("/")[2].partition(".")[0]
        is_elsewhere = _plain(stem) not in _plain(test.file or "")
        return test.file not in self._edited, is_elsewhere, not is_named_for(subject, id), test.seconds, id

    def _affordable(self, tests: Iterable[str], seconds: float) -> tuple[str, ...]:
        chosen = []
        for id in tests:
            if (seconds := seconds - self.ledger.tests[id].seconds) < 0:
                break
            chosen.append(id)
        return tuple(chosen)

    def seconds(self, tests: Iterable[str]) -> float:
        return sum(self.ledger.tests[id].seconds for id in tests)

    def may_run_unseen(self, test: str) -> bool:
        """Whether it starts programs, which may run the code without its mutants."""
        unit = self.ledger.units.get(self.ledger.unit_of(test))
        return bool(unit and (unit.spawns or unit.opaque))

    def files_used(self, tests: Iterable[str]) -> set[str]:
        """All that they are in, ran or read."""
        ledger = self.ledger
        units = {unit for id in tests for unit in ledger.with_shared(ledger.unit_of(id))}
        ran = {path for path, marks in ledger.marks.items() if not units.isdisjoint(marks.units)}
        known = [ledger.units[name] for name in units if name in ledger.units]
        return ran.union(*(each.reads for each in known), filter(None, (each.file for each in known)))


def is_named_for(subject: Subject, test: str) -> bool:
    function = _plain((subject.breakable.function or "").rpartition(".")[2])
    return bool(function) and function in _plain(test.partition("::")[2] or test)


@lru_cache(1 << 16)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
