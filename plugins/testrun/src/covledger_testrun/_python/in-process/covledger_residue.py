"""Notices what a unit leaves behind in the project's modules and in the process, which a later test may rely on.

Only identities are compared, so none of the project's code runs, and a look at a module takes microseconds.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable
from itertools import chain
from operator import is_
from types import FunctionType, ModuleType
from typing import Any

from covledger_state import COLLECTIONS, PLAIN, is_projects

PROCESS = "*"
"""Stands for the variables, the working folder and files."""
_MOST_HOLDERS, _LARGEST = 300, 1000
# Their objects keep nothing from one test to the next.
_STATELESS = """builtins typing typing_extensions types re enum logging pathlib decimal fractions datetime functools abc
    __future__ _thread _pytest dataclasses struct _struct operator zoneinfo"""
_OURS = (b"COVLEDGER_UNIT", b"PYTEST_CURRENT_TEST")


class _Picture:
    """What a module's variables, its classes' attributes and the containers among them hold."""

    def __init__(self, module: ModuleType) -> None:
        self.module, self.is_opaque = module, False
        self.others: list[ModuleType] = []
        self._small: list[Iterable[object]] = []
        self._large: list[Any] = []
        left, seen = deque[Any]([vars(module)]), set[int]()
        while left and len(self._small) < _MOST_HOLDERS:
            if id(holder := left.popleft()) not in seen:
                seen.add(id(holder))
                left.extend(self._take(holder))
        self._parts, self._sizes = self._look()

    def _take(self, holder: Any) -> list[object]:
        """Watch it, and give the holders inside it."""
        is_mapping = type(holder) not in COLLECTIONS
        kind: Any = dict if isinstance(holder, dict) else type(holder)
        if kind.__len__(holder) > _LARGEST:
            self._large.append(holder)
            return []
        self._small.append(kind.values(holder) if is_mapping else holder)
        named = list(kind.items(holder)) if is_mapping else [(None, each) for each in list(holder)]
        values = (value for name, value in named if not (type(name) is str and name.startswith("__")))
        return [inner for value in values if (inner := self._holder_of(value)) is not None]

    def _holder_of(self, value: Any) -> object:
        kind = type(value)
        if kind in PLAIN or kind is FunctionType:
            return None
        if kind is ModuleType:
            self.others.append(value)
        elif issubclass(kind, dict) or kind in COLLECTIONS:
            return value
        elif issubclass(kind, type):
            attributes = type.__dict__["__dict__"].__get__(value)
            return attributes if is_projects(str(attributes.get("__module__"))) else None
        elif is_projects(kind.__module__) and kind.__dictoffset__:
            return object.__getattribute__(value, "__dict__")
        elif kind.__module__.partition(".")[0] not in _STATELESS.split():
            self.is_opaque = True
        return None

    def _look(self) -> tuple[list[object], list[int]]:
        return list(chain.from_iterable(self._small)), list(map(len, self._large))

    def is_same(self) -> bool:
        parts, sizes = self._look()
        return sizes == self._sizes and _are_identical(parts, self._parts)

    def has_only_gained_modules(self) -> bool:
        """As a package does when a part of it is imported."""
        (parts, sizes), before = self._look(), self._parts
        now, then = ([each for each in side if type(each) is not ModuleType] for side in (parts, before))
        return sizes == self._sizes and _are_identical(now, then)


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
        changed = [file for file in {*files, *named} if file in self._pictures and self._has_changed(file)]
        before, self._process = self._process, self._look()
        return changed if before == self._process else [*changed, PROCESS]

    def _has_changed(self, file: str) -> bool:
        picture = self._pictures[file]
        try:
            if picture.is_same():
                return False
            has_changed = not picture.has_only_gained_modules()
        except Exception:  # Another thread is altering it.
            has_changed = True
        self.watch(file, picture.module)
        return has_changed

    def _look(self) -> object:
        variables = self._variables.copy()
        for name in _OURS:
            variables.pop(name, None)
        try:
            return variables, self._folder()
        except OSError:
            return variables, None
