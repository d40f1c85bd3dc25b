"""A test's company: the tests before it, and the test files, that may have left something behind that it relies on."""

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import compress, count

from attrs import frozen

from covledger.api import Roles
from covledger_verify_api import Follower, Unit

_NONE = Unit("import")


@frozen
class Company:
    tests: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()
    """Test files whose import has effects."""


class Neighbours:
    def __init__(self, follow: Follower, roles: Roles) -> None:
        self._ledger = ledger = follow.ledger
        self._follow, self._is_test = follow, roles.is_test
        self._order = list(ledger.tests if ledger.traces_tests else dict.fromkeys(map(ledger.unit_of, ledger.tests)))

    def seconds(self, company: Company) -> float:
        loading = sum(self._loadings.get(file, 0) for file in company.files)
        return loading + sum(self._follow.costs.get(name, 0) for name in company.tests)

    def imports_seen(self, tests: Collection[str]) -> set[str]:
        """The import units that the session, they or their files were seen to bring about."""
        units, found = self._ledger.units, set[str]()
        files = {units[name].file for name in tests if name in units}
        left = {
            *tests,
            "session",
            *(name for name, unit in units.items() if unit.kind == "file" and unit.file in files),
        }
        while left := {used for name in left if name in units for used in units[name].uses} - found:
            found |= left
        return {name for name in found if name in units and units[name].kind == "import"}

    def imports_of(self, tests: Collection[str]) -> set[str]:
        """The import units that their own files are likely to bring about."""
        units = self._ledger.units
        files = filter(None, {units[name].file for name in tests if name in units})
        return {name for file in self._follow.imported(files) if (name := f"import:{file}") in units}

    def providers(self, tests: Collection[str], present: Collection[str] = ()) -> Company:
        """Those that were seen to leave something within these tests' reach, or that share a fixture with them.

        `present` are imports and fixtures that need nobody to bring them about.
        """
        ledger = self._ledger
        shared = {name for test in tests for name in ledger.with_shared(test)}
        # Its users work on one thing, such as a database, whose state cannot be seen.
        fixtures = set(filter(self._is_own_fixture, shared))
        found = {
            name
            for name in (self._before(tests) if fixtures else ())
            if not fixtures.isdisjoint(ledger.with_shared(name))
        }
        leaving = [(name, unit) for name, unit in self._leaving.items() if name not in present]
        own = {unit.file for name in tests if (unit := ledger.units.get(name)) and unit.file}
        within = self._follow.imported(own | self._follow.files_run_by(shared)) | {"*"} if leaving else set()
        found |= self._with_users({name for name, unit in leaving if self._leaves_for(unit, within)})
        registering = self._with_users({name for name in self._registering if name not in present})
        files = (unit.file for name in found | registering if (unit := ledger.units[name]).kind == "file" and unit.file)
        return Company(frozenset(found.intersection(self._before(tests)) if found else ()), frozenset(files))

    def _with_users(self, units: set[str]) -> set[str]:
        """An import or a fixture needs whoever brings it about."""
        found = set[str]()
        while units := units - found:
            found |= units
            units = {self._users[name] for name in units if name in self._users}
        return found

    def near(self, tests: Collection[str], seconds: float, among: Collection[str] | None = None) -> set[str]:
        """For this long, the closest tests before them: of their files, then those that run the same modules."""
        ledger, chosen = self._ledger, set[str]()
        files = {ledger.units[name].file for name in tests if name in ledger.units}
        related, loaded = self._running(self._follow.files_run_by(tests)), set(files)
        earlier = reversed(self._before(tests, among))
        for name in sorted(earlier, key=lambda name: (ledger.units[name].file not in files, name not in related)):
            file = ledger.units[name].file
            if (
                cost := self._follow.costs.get(name, 0) + (0 if file in loaded else self._loadings.get(file, 0))
            ) <= seconds:
                chosen.add(name)
                loaded.add(file)
                seconds -= cost
        return chosen

    def entangled(self, tests: Collection[str], *, with_own_files: bool) -> set[str]:
        """The units that run with them a module whose state cannot be seen, or else one of their test files."""
        units = self._ledger.units
        own = {units[name].file for name in tests if name in units} if with_own_files else set()
        paths = self._follow.files_run_by(tests)
        return self._running(
            each for each in paths if each in own or units.get(f"import:{each}", _NONE).is_opaque_state
        )

    def _running(self, paths: Iterable[str]) -> set[str]:
        return {name for path in paths for name in self._ledger.marks[path].units}

    @cached_property
    def _loadings(self) -> dict[str | None, float]:
        units = self._ledger.units
        return {unit.file: self._follow.costs.get(name, 0) for name, unit in units.items() if unit.kind == "file"}

    def _before(self, tests: Collection[str], among: Collection[str] | None = None) -> list[str]:
        """A test that is new comes last."""
        wanted, units = set(tests), self._ledger.units
        places = list(compress(count(), map(wanted.__contains__, self._order)))
        earlier = self._order[: places[-1]] if places and len(places) == len(wanted) else self._order
        possible = earlier if among is None else filter(among.__contains__, earlier)
        return [name for name in possible if name in units and name not in wanted]

    @cached_property
    def _registering(self) -> list[str]:
        """The imports of sources that may make themselves known to a library, as a model or a route does."""
        acting = (path for path, each in self._ledger.outlines.items() if each.has_effects or each.bases)
        return [name for path in acting if (name := f"import:{path}") in self._ledger.units and not self._is_test(path)]

    @cached_property
    def _leaving(self) -> dict[str, Unit]:
        return {name: unit for name, unit in self._ledger.units.items() if unit.leaves}

    def _leaves_for(self, unit: Unit, within: Collection[str]) -> bool:
        # What a fixture does to its own class or file is for the tests there.
        return any(each in within for each in unit.leaves if unit.kind == "test" or not self._is_test(each))

    def _is_own_fixture(self, name: str) -> bool:
        """A shared one that holds more than plain data, and that the project's tests define, and no plugin."""
        unit = self._ledger.units.get(name)
        is_shared = unit is not None and unit.kind == "shared" and not unit.is_plain
        return is_shared and any(map(self._is_test, self._follow.files_run_by([name])))

    @cached_property
    def _users(self) -> dict[str, str]:
        """The first to use each import and shared fixture."""
        return {used: name for name, unit in reversed(self._ledger.units.items()) for used in unit.uses}
