"""Following names through a ledger's Python files: who imports a module, mentions a name, or reads a cache."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property

from attrs import evolve

from covledger_verify_api import Failure, Follower, Function, Keeping, Place

from .caches import ANY, CACHING
from .imports import ImportGraph

# A test that names one of these may measure what tracing alters.
_SENSES = """time monotonic perf_counter process_time time_ns monotonic_ns perf_counter_ns timeit default_timer now
    elapsed tracemalloc getrefcount setrecursionlimit weakref"""
_TRACER = ("gettrace", "settrace")
_DEEPEST_CLASSES = 5
_IMPLICIT = re.compile(r"__(?!init|new)\w+__")


class PythonFollower(Follower):
    def _ran_by(self, units: Collection[str]) -> Callable[[Place], bool]:
        """A test for functions that any of the units ran."""
        union = cache(lambda path: self.ledger.marks[path].mask(units))
        return lambda place: bool(union(place[0]) & self.mask(place[0], range(place[1].first, place[1].last + 1)))

    def importing_with(self, names: Collection[str]) -> list[str]:
        """The loaded files whose import-time code mentions any of them."""
        outlines = self.ledger.outlines.items()
        return [path for path, each in outlines if path in self.ledger.marks and not each.mentions.isdisjoint(names)]

    @cached_property
    def _graph(self) -> ImportGraph:
        return ImportGraph(self.ledger)

    def importers(self, path: str) -> set[str]:
        return self._graph.importers(path)

    def imported(self, paths: Iterable[str]) -> set[str]:
        return self._graph.imported(paths)

    def naming_it(self, path: str) -> set[str]:
        return self._graph.naming(path)

    def minds_tracer(self) -> bool:
        return bool(self.mentioning(["gettrace"]) or self.importing_with(["gettrace"]))

    def may_sense_tracing(self, test: str) -> bool:
        units, own = self.ledger.with_shared(test), self.ledger.tests[test].file if test in self.ledger.tests else None
        for path in self.files_run_by(units) & self.ledger.outlines.keys():
            telling = {*_TRACER, *(_SENSES.split() if path == own else ())}
            functions = (each for each in self.ledger.outlines[path].functions if not telling.isdisjoint(each.mentions))
            if any(not units.isdisjoint(self.callers(path, each)) for each in functions):
                return True
        return False

    def is_fault_of_the_text(self, failure: Failure) -> bool:
        return failure.message.startswith(("SyntaxError", "IndentationError"))

    @cached_property
    def _by_name(self) -> dict[str, list[Place]]:
        """As a call would name them: a class for its special methods, and `.name` for a property."""
        places = defaultdict(list)
        for path, outline in self.ledger.outlines.items():
            for each in outline.functions if path in self.ledger.marks else ():
                is_special = each.name.startswith("__") and each.name.endswith("__") and each.owners
                for name in each.owners[-1:] if is_special else (each.name, *[f".{each.name}"] * each.is_property):
                    places[name].append((path, each))
        bases = [pair for outline in self.ledger.outlines.values() for pair in outline.bases]
        for _ in range(_DEEPEST_CLASSES):
            for name, base in bases:
                places[name] += [each for each in places.get(base, ()) if each not in places[name]]
        return places

    def named(self, names: Iterable[str]) -> list[Place]:
        return [place for name in names for place in self._by_name.get(name, ())]

    @cached_property
    def caches(self) -> list[Place]:
        """The functions whose results can pass from one test to another."""
        outlines = (each for each in self.ledger.outlines.items() if each[0] in self.ledger.marks)
        # As in `get = cache(load)`: the files that do so, for each name.
        wrapping, found = defaultdict[str, set[str]](set), list[Place]()
        for path, outline in self.ledger.outlines.items():
            for name, callee in outline.handed:
                # A wrapper of the project's own is recognised by its code.
                if name in outline.mentions and CACHING.search(callee) and not self.named([callee]):
                    wrapping[name].add(path)
        for path, outline in outlines:
            for each in outline.functions:
                is_wrapped = wrapping[each.name] and not wrapping[each.name].isdisjoint(self.importers(path))
                if names := (each.name,) if is_wrapped else each.owners[-1:] if each.name == "__missing__" else ():
                    found.append((path, evolve(each, keeps=Keeping(frozenset(names), each.calls, (), True, False))))
                elif each.keeps:
                    found.append((path, each))
        return [place for place in found if self.callers(*place) and self._is_lasting(place[1])]

    def _is_lasting(self, function: Function) -> bool:
        owners, units = function.owners[-1:], self.ledger.units
        if not (function.keeps and function.keeps.on_instance) or self.importing_with(owners):
            return True
        makers = [*self.mentioning(owners), *self.named(owners)]
        is_shared = any(map(self._ran_by([name for name, unit in units.items() if unit.kind != "test"]), makers))
        return is_shared or any(each.keeps and not each.keeps.on_instance for _, each in makers)

    def cache_readers(self, changed: Collection[Place], units: set[str]) -> set[str]:
        """The units that may have been handed what `units` computed with the changed functions."""
        readers = set[str]()
        for path, function in self.caches if changed and units else ():
            keeps, users = function.keeps, self.callers(path, function)
            assert keeps is not None
            writers = self.ran(path, keeps.fills) if keeps.fills else users
            if not (both := writers & units) or not self._computes(path, function, changed, both):
                continue
            users = users.union(
                *(self.callers(*place) for place in self.mentioning(keeps.names) if place[1].name != "__init__")
            )
            # Imports come before the tests, so they only made the cache.
            later = (
                users if keeps.is_keyed and not (keeps.on_instance and "self" in function.mentions) else users - writers
            )
            readers |= {unit for unit in later if self.ledger.units[unit].kind in ("test", "shared")}
            if not (keeps.fills or keeps.on_instance) and self.importing_with(keeps.names):
                # It is known by other names too.
                readers.add("session")
        return readers

    def _computes(self, path: str, function: Function, changed: Collection[Place], writers: set[str]) -> bool:
        """Whether a chain of calls, all made by those who filled the cache, leads from it to a changed function."""
        outlines = self.ledger.outlines.values()
        assert function.keeps is not None
        if ANY in function.keeps.calls or any((path, function.first) == (at, each.first) for at, each in changed):
            return True
        # A decorator's wrapper calls what was handed to it, under another name.
        handed = {name for each in outlines for name, callee in each.handed if callee in function.owners}
        names = {*function.keeps.calls, *(handed if function.keeps.delegates else ())}
        seen, left, is_run = {(path, function)}, self.named(names), self._ran_by(writers)
        while left and seen.isdisjoint(changed):
            if (place := left.pop()) not in seen and is_run(place):
                seen.add(place)
                left += self.named(place[1].calls - names)
                names |= place[1].calls
        # A declared cache is seldom filled, so calls that the text does not show may count too.
        is_unseen = ANY in names or any(_IMPLICIT.fullmatch(each.name) for _, each in changed)
        return not seen.isdisjoint(changed) or (is_unseen and not function.keeps.fills)
