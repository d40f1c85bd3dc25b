"""Following names through a ledger's Python files: who imports a module, mentions a name, or reads a cache."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property, reduce
from itertools import repeat
from operator import or_

from attrs import evolve

from .._ledger import Function, Keeping, Ledger, Marks, split_arc
from .caching import ANY, CACHING

Place = tuple[str, Function]
_DEEPEST_CLASSES = 5
_IMPLICIT = re.compile(r"__(?!init|new)\w+__")


def module_names(path: str) -> set[str]:
    """Whichever folder is on `sys.path`."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return {".".join(parts[start:]) for start in range(len(parts))}


def with_packages(names: Iterable[str]) -> set[str]:
    return {
        ".".join(parts[:count]) for parts in (name.split(".") for name in names) for count in range(1, len(parts) + 1)
    }


class Follower:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._runners: dict[tuple[str, int, int], set[str]] = {}
        self._bits: dict[str, dict[int, int]] = {}

    def _mask(self, path: str, lines: Iterable[int]) -> int:
        if path not in self._bits:
            bits = defaultdict[int, int](int)
            for number, mark in enumerate(self._ledger.marks.get(path, Marks()).table):
                for line in split_arc(mark):
                    bits[line] |= 1 << number
            self._bits[path] = bits
        return reduce(or_, map(self._bits[path].get, lines, repeat(0)), 0)

    def ran(self, path: str, lines: Iterable[int]) -> set[str]:
        """The units that ran any of these lines."""
        return self._ledger.marks[path].touching(self._mask(path, lines)) if path in self._ledger.marks else set()

    def _ran_by(self, units: Collection[str]) -> Callable[[Place], bool]:
        """A test for functions that any of the units ran."""
        union = cache(lambda path: self._ledger.marks[path].mask(units))
        return lambda place: bool(union(place[0]) & self._mask(place[0], range(place[1].first, place[1].last + 1)))

    def callers(self, path: str, function: Function) -> set[str]:
        if (key := (path, function.first, function.last)) not in self._runners:
            self._runners[key] = self.ran(path, range(function.first, function.last + 1))
        return self._runners[key]

    @cached_property
    def _mentioning(self) -> dict[str, list[Place]]:
        places = defaultdict(list)
        for path, outline in self._ledger.outlines.items():
            for function in outline.functions if path in self._ledger.marks else ():
                for name in function.mentions:
                    places[name].append((path, function))
        return places

    def mentioning(self, names: Iterable[str]) -> list[Place]:
        return [place for name in names for place in self._mentioning.get(name, ())]

    def importing_with(self, names: Collection[str]) -> list[str]:
        """The loaded files whose import-time code mentions any of them."""
        outlines = self._ledger.outlines.items()
        return [path for path, each in outlines if path in self._ledger.marks and not each.mentions.isdisjoint(names)]

    def importers(self, path: str) -> set[str]:
        """The file, and all that may import it, directly or not."""
        imports, found, left = self._imports, {path}, [path]
        while left:
            names, package = module_names(each := left.pop()), each.removesuffix("__init__.py")
            new = [
                other
                for other, theirs in imports.items()
                if other not in found
                and (ANY in theirs or not theirs.isdisjoint(names) or (package != each and other.startswith(package)))
            ]
            found.update(new)
            left += new
        return found

    @cached_property
    def _imports(self) -> dict[str, set[str]]:
        return {
            path: with_packages(each.imports)
            for path, each in self._ledger.outlines.items()
            if path in self._ledger.marks
        }

    def functions_at(self, path: str, lines: Collection[int]) -> list[Place]:
        functions = self._ledger.outlines[path].functions if path in self._ledger.outlines else ()
        return [(path, each) for each in functions if any(each.first <= line <= each.last for line in lines)]

    @cached_property
    def _by_name(self) -> dict[str, list[Place]]:
        """As a call would name them: a class for its special methods, and `.name` for a property."""
        places = defaultdict(list)
        for path, outline in self._ledger.outlines.items():
            for each in outline.functions if path in self._ledger.marks else ():
                is_special = each.name.startswith("__") and each.name.endswith("__") and each.owners
                for name in each.owners[-1:] if is_special else (each.name, *[f".{each.name}"] * each.is_property):
                    places[name].append((path, each))
        bases = [pair for outline in self._ledger.outlines.values() for pair in outline.bases]
        for _ in range(_DEEPEST_CLASSES):
            for name, base in bases:
                places[name] += [each for each in places.get(base, ()) if each not in places[name]]
        return places

    def named(self, names: Iterable[str]) -> list[Place]:
        return [place for name in names for place in self._by_name.get(name, ())]

    @cached_property
    def caches(self) -> list[Place]:
        """The functions whose results can pass from one test to another."""
        outlines = (each for each in self._ledger.outlines.items() if each[0] in self._ledger.marks)
        # As in `get = cache(load)`: the files that do so, for each name.
        wrapping, found = defaultdict[str, set[str]](set), list[Place]()
        for path, outline in self._ledger.outlines.items():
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

    def called_by(self, unit: str) -> set[str]:
        """The files whose functions a unit ran."""
        is_run, marks = self._ran_by([unit]), self._ledger.marks
        outlines = (each for each in self._ledger.outlines.items() if each[0] in marks and unit in marks[each[0]].units)
        return {path for path, outline in outlines if any(is_run((path, each)) for each in outline.functions)}

    def _is_lasting(self, function: Function) -> bool:
        owners, units = function.owners[-1:], self._ledger.units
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
            readers |= {unit for unit in later if self._ledger.units[unit].kind in ("test", "shared")}
            if not (keeps.fills or keeps.on_instance) and self.importing_with(keeps.names):
                # It is known by other names too.
                readers.add("session")
        return readers

    def _computes(self, path: str, function: Function, changed: Collection[Place], writers: set[str]) -> bool:
        """Whether a chain of calls, all made by those who filled the cache, leads from it to a changed function."""
        outlines = self._ledger.outlines.values()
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
