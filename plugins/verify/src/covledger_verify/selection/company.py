"""A test's company: the tests before it, and the test files, that may have left something behind that it relies on."""

from collections.abc import Collection
from functools import cache, cached_property

from attrs import frozen

from covledger.api import Roles
from covledger_verify_api import Follower, Unit


@frozen
class Company:
    tests: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()
    """Test files whose import has effects."""


class Neighbours:
    def __init__(self, follow: Follower, roles: Roles) -> None:
        self._ledger = ledger = follow.ledger
        self._importers, self._costs, self._is_test = cache(follow.importers), ledger.costs(), cache(roles.is_test)
        self._order = list(dict.fromkeys(map(ledger.unit_of, ledger.tests)))

    def seconds(self, company: Company) -> float:
        loading = sum(self._loadings.get(file, 0) for file in company.files)
        return loading + sum(self._costs.get(name, 0) for name in company.tests)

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
        files = {units[name].file for name in tests if name in units}
        imports = ((name, unit.file) for name, unit in units.items() if unit.kind == "import" and unit.file)
        return {name for name, file in imports if not files.isdisjoint(self._importers(file))}

    def providers(self, tests: Collection[str], present: Collection[str] = ()) -> Company:
        """Those that were seen to leave something within these tests' reach, or that share a fixture with them.

        `present` are imports and fixtures that need nobody to bring them about.
        """
        ledger, earlier = self._ledger, self._before(tests)
        shared = {name for test in tests for name in ledger.with_shared(test)}
        reach = {unit.file for name in tests if (unit := ledger.units.get(name))} | self._files_run_by(shared)
        # Its users work on one thing, such as a database, whose state cannot be seen.
        fixtures = {name for name in shared & self._own_fixtures if not ledger.units[name].is_plain}
        found = {name for name in earlier if fixtures and not fixtures.isdisjoint(ledger.with_shared(name))}
        absent = [(name, unit) for name, unit in ledger.units.items() if name not in present]
        found |= self._with_users({name for name, unit in absent if self._leaves_for(unit, reach)})
        registering = self._with_users({name for name, unit in absent if self._may_register(unit)})
        files = (unit.file for name in found | registering if (unit := ledger.units[name]).kind == "file" and unit.file)
        return Company(frozenset(found.intersection(earlier)), frozenset(files))

    def _with_users(self, units: set[str]) -> set[str]:
        """An import or a fixture needs whoever brings it about."""
        found = set[str]()
        while units := units - found:
            found |= units
            units = {self._users[name] for name in units if name in self._users}
        return found

    def near(self, tests: Collection[str], seconds: float, *, only_if_opaque: bool) -> set[str]:
        """For this long, the closest tests before them: of their files, then those that run the same modules.

        `only_if_opaque` takes only those that share with them a module whose state cannot be seen.
        """
        ledger, chosen = self._ledger, set[str]()
        files = {ledger.units[name].file for name in tests if name in ledger.units}
        paths, loaded = self._files_run_by(tests), set(files)
        if only_if_opaque:
            paths = {path for path in paths if ledger.units.get(f"import:{path}", Unit("import")).is_opaque_state}
        related = {name for path in paths for name in ledger.marks[path].units}
        earlier = [name for name in reversed(self._before(tests)) if name in related or not only_if_opaque]
        for name in sorted(earlier, key=lambda name: (ledger.units[name].file not in files, name not in related)):
            file = ledger.units[name].file
            if (cost := self._costs.get(name, 0) + (0 if file in loaded else self._loadings.get(file, 0))) <= seconds:
                chosen.add(name)
                loaded.add(file)
                seconds -= cost
        return chosen

    @cached_property
    def _loadings(self) -> dict[str | None, float]:
        units = self._ledger.units
        return {unit.file: self._costs.get(name, 0) for name, unit in units.items() if unit.kind == "file"}

    def _before(self, tests: Collection[str]) -> list[str]:
        """A test that is new comes last."""
        places = {name: number for number, name in enumerate(self._order)}
        last = max((places.get(name, len(places)) for name in tests), default=len(places))
        return [name for name in self._order[:last] if name in self._ledger.units and name not in tests]

    def _files_run_by(self, units: Collection[str]) -> set[str]:
        return {path for path, marks in self._ledger.marks.items() if not marks.units.keys().isdisjoint(units)}

    def _may_register(self, unit: Unit) -> bool:
        """Whether it is the import of a source that may make itself known to a library, as a model or a route does."""
        is_source = unit.kind == "import" and not self._is_test(unit.file or "")
        outline = self._ledger.outlines.get(unit.file or "") if is_source else None
        return outline is not None and bool(outline.has_effects or outline.bases)

    def _leaves_for(self, unit: Unit, reach: Collection[str | None]) -> bool:
        # What a fixture does to its own class or file is for the tests there.
        left = (each for each in unit.leaves if unit.kind == "test" or not self._is_test(each))
        return any(each == "*" or each in reach or not self._importers(each).isdisjoint(reach) for each in left)

    @cached_property
    def _own_fixtures(self) -> set[str]:
        """The shared ones that the project's tests define, and no plugin."""
        marks = (each for path, each in self._ledger.marks.items() if self._is_test(path))
        return {name for each in marks for name in each.units if self._ledger.units[name].kind == "shared"}

    @cached_property
    def _users(self) -> dict[str, str]:
        """The first to use each import and shared fixture."""
        return {used: name for name, unit in reversed(self._ledger.units.items()) for used in unit.uses}
