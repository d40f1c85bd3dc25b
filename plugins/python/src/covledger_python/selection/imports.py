"""Which of a ledger's loaded Python files may import which."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

from covledger_verify_api import Ledger

from .caches import ANY

_REMEMBERED = 1 << 17


@lru_cache(_REMEMBERED)
def module_names(path: str) -> tuple[str, ...]:
    """Whichever folder is on `sys.path`."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return tuple(".".join(parts[start:]) for start in range(len(parts)))


@lru_cache(_REMEMBERED)
def with_packages(names: frozenset[str]) -> tuple[str, ...]:
    split = (name.split(".") for name in names)
    return tuple({".".join(parts[:count]) for parts in split for count in range(1, len(parts) + 1)})


def _closure(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
    found, left = set[str](), set(start)
    while left:
        found |= left
        left = {other for path in left for other in step(path)} - found
    return found


class ImportGraph:
    def __init__(self, ledger: Ledger) -> None:
        # A test file that failed to load may have run no line.
        unloaded = {each.frames[0][0] for each in ledger.failures if each.kind == "collection_error" and each.frames}
        outlines = ledger.outlines.items()
        self._imports = {path: each.imports for path, each in outlines if path in ledger.marks or path in unloaded}

    @cached_property
    def _askers(self) -> dict[str, list[str]]:
        """By the name that they ask for."""
        found = defaultdict(list)
        for path, names in self._imports.items():
            for name in with_packages(names):
                found[name].append(path)
        return found

    @cached_property
    def _bearers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._imports:
            for name in module_names(path):
                found[name].append(path)
        return found

    def naming(self, path: str) -> set[str]:
        return {other for name in module_names(path) for other in self._askers.get(name, ())}

    def importers(self, path: str) -> set[str]:
        """A module also brings about the import of the packages around it."""

        def step(each: str) -> Iterable[str]:
            package = each.removesuffix("__init__.py")
            inside = (other for other in self._imports if other.startswith(package)) if package != each else ()
            return self.naming(each).union(inside)

        return _closure([path, *self._askers.get(ANY, ())], step)

    def imported(self, paths: Iterable[str]) -> set[str]:
        def step(each: str) -> Iterable[str]:
            names, parts = with_packages(self._imports.get(each, frozenset())), each.split("/")
            around = ("/".join([*parts[:count], "__init__.py"]) for count in range(len(parts)))
            return [*(other for name in names for other in self._bearers.get(name, ())), *around]

        found = _closure(paths, step)
        return found.union(self._imports) if any(ANY in self._imports.get(each, ()) for each in found) else found
