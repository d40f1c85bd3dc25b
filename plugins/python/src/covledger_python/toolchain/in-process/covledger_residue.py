"""Notices what a unit leaves behind in the project's modules and in the process, which a later test may rely on.

Only identities are compared, so none of the project's code runs, and a look at a module takes microseconds.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable
from itertools import chain
from operator import is_
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any

from covledger_state import COLLECTIONS, PLAIN, is_projects

PROCESS = "*"
"""Stands for the variables, the working folder and files."""
_MOST_HOLDERS = 300
# Of a larger one, such as a table of keywords, only the size is watched.
_LARGEST, _LARGEST_NAMESPACE = 60, 1000
# Their objects keep nothing from one test to the next.
_STATELESS_PACKAGES = """builtins typing typing_extensions types re enum logging pathlib decimal fractions datetime
    functools abc __future__ _thread _pytest dataclasses struct _struct operator zoneinfo"""
_STATELESS = frozenset(_STATELESS_PACKAGES.split())
OWN_VARIABLES = (b"COVLEDGER_UNIT", b"PYTEST_CURRENT_TEST")


class _Picture:
    """What a module's variables, its classes' attributes and the containers among them hold."""

    def __init__(self, module: ModuleType) -> None:
        self.module, self.is_opaque = module, False
        self.others: list[ModuleType] = []
        self._holders: list[tuple[Any, str]] = []
        """Each with the start of the names that are no test's doing."""
        self._views: list[Iterable[object]] = []
        self._large: list[Any] = []
        left, seen = deque[tuple[Any, str]]([(vars(module), "__")]), set[int]()
        while left and len(self._holders) < _MOST_HOLDERS:
            holder, ignored = left.popleft()
            if id(holder) not in seen:
                seen.add(id(holder))
                left.extend(self._take(holder, ignored))
        self._parts, self._sizes = self._look()
        self._meant_then = self._meant()

    def _take(self, holder: Any, ignored: str) -> list[tuple[Any, str]]:
        """Watch it, and give the holders inside it."""
        kind: Any = dict if isinstance(holder, dict) else type(holder)
        is_namespace = not self._holders or type(holder) is MappingProxyType
        if kind.__len__(holder) > (_LARGEST_NAMESPACE if is_namespace else _LARGEST):
            self._large.append(holder)
            return []
        self._holders.append((holder, ignored))
        self._views.append(holder if kind in COLLECTIONS else kind.values(holder))
        return list(filter(None, map(self._holder_of, _values(holder, ignored))))

    def _holder_of(self, value: Any) -> tuple[Any, str] | None:
        kind = type(value)
        if kind in PLAIN or kind is FunctionType:
            return None
        if kind is ModuleType:
            self.others.append(value)
        elif issubclass(kind, dict) or kind in COLLECTIONS:
            return value, "__"
        elif issubclass(kind, type):
            attributes = type.__dict__["__dict__"].__get__(value)
            return (attributes, _records_of(value)) if is_projects(str(attributes.get("__module__"))) else None
        elif is_projects(kind.__module__) and kind.__dictoffset__:
            self.is_opaque |= _records_of(kind) == "_"
            return object.__getattribute__(value, "__dict__"), _records_of(kind)
        elif not _is_stateless(kind):
            self.is_opaque = True
        return None

    def _look(self) -> tuple[list[object], list[int]]:
        return list(chain.from_iterable(self._views)), list(map(len, self._large))

    def is_same(self) -> bool:
        parts, sizes = self._look()
        return sizes == self._sizes and _are_identical(parts, self._parts)

    def differs_only_in_records(self) -> bool:
        """Such as a package's new part or `__slotnames__`, which Python keeps by itself."""
        return self._look()[1] == self._sizes and _are_identical(self._meant(), self._meant_then)

    def _meant(self) -> list[object]:
        return [part for each in self._holders for part in _values(*each) if type(part) is not ModuleType]


def _values(holder: Any, ignored: str) -> list[object]:
    if type(holder) in COLLECTIONS:
        return list(holder)
    named = list(dict.items(holder) if isinstance(holder, dict) else holder.items())
    return [value for name, value in named if not (type(name) is str and name.startswith(ignored))]


def _records_of(kind: type) -> str:
    """How the names begin under which Python, or a library's base class, keeps records of its own."""
    return "__" if all(is_projects(each.__module__) or _is_stateless(each) for each in kind.__mro__) else "_"


def _is_stateless(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in _STATELESS


def _are_identical(one: list[object], other: list[object]) -> bool:
    return len(one) == len(other) and all(map(is_, one, other))


class Residue:
    def __init__(self) -> None:
        self._pictures: dict[str, _Picture] = {}
        self._files: dict[int, str] = {}
        self._variables, self._folder = vars(os.environ)["_data"], os.getcwd
        self._process = self._look()

    def watch(self, file: str, module: ModuleType) -> bool:
        """From the end of its import. Says whether it holds a library's object, whose state cannot be seen."""
        self._files[id(module)] = file
        try:
            self._pictures[file] = _Picture(module)
        except Exception:
            return True
        return self._pictures[file].is_opaque

    def left_by(self, files: Iterable[str], own: str | None) -> list[str]:
        """What has changed since the last look, in the modules whose code ran and those that the `own` one names."""
        named = (self._files.get(id(each)) for each in self._pictures[own].others) if own in self._pictures else ()
        return [file for file in {*files, *named} if file in self._pictures and self._has_changed(file)]

    def has_process_changed(self) -> bool:
        """Its variables or its working folder, since the last look."""
        before, self._process = self._process, self._look()
        return before != self._process

    def _has_changed(self, file: str) -> bool:
        picture = self._pictures[file]
        try:
            if picture.is_same():
                return False
            has_changed = not picture.differs_only_in_records()
        except Exception:  # Another thread is altering it.
            has_changed = True
        self.watch(file, picture.module)
        return has_changed

    def _look(self) -> object:
        variables = self._variables.copy()
        for name in OWN_VARIABLES:
            variables.pop(name, None)
        try:
            return variables, self._folder()
        except OSError:
            return variables, None
