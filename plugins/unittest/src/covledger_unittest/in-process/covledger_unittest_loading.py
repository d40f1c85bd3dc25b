"""Finds and imports test modules. Names are looked up among the project's files, so none can load anything else."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
import unittest
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from types import ModuleType
from typing import Any

from covledger_discovery import watch_import
from covledger_job import Job
from covledger_suites import Suite

_TEST_FOLDERS = ("test", "tests")
_DATA_FOLDERS = ("fixtures", "data", "testdata", "node_modules", "__pycache__")


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


class Loader(unittest.TestLoader):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.suiteClass: Callable[..., unittest.TestSuite] = partial(Suite, job.journal)
        self.unloaded: dict[str, BaseException] = {}
        """Module -> what its import raised, which may be a skip."""
        self._job = job
        source = os.path.join(job.folder, "src")
        self._tops = [source, job.folder] if os.path.isdir(source) and not _is_package(source) else [job.folder]
        sys.path[:0] = [top for top in reversed(self._tops) if top not in sys.path]

    def locate(self, name: str) -> tuple[str, bool] | None:
        """The file or folder that holds a dotted name, and whether the name stands for all of it."""
        parts = name.split(".")
        for count in range(len(parts), 0, -1):
            if not all(parts[:count]) or any("/" in part or os.sep in part for part in parts[:count]):
                continue
            for top in reversed(self._tops):
                path, whole = os.path.join(top, *parts[:count]), count == len(parts)
                if whole and os.path.isdir(path) and (_is_package(path) or not os.path.isfile(path + ".py")):
                    return path, True
                for file in (os.path.join(path, "__init__.py"), path + ".py"):
                    if os.path.isfile(file):
                        return file, whole
        return None

    def name_of(self, path: str) -> str:
        relative = os.path.relpath(path, self._top_of(path)).removesuffix(".py")
        return relative.removesuffix(os.sep + "__init__").replace(os.sep, ".")

    def load_file(self, file: str, pattern: str | None = None) -> unittest.TestSuite:
        self._make_importable(os.path.dirname(file))
        name = self.name_of(file)
        try:
            module = self._get_module_from_name(name)
        except KeyboardInterrupt:
            raise
        except BaseException:
            return self.suiteClass([])
        if os.path.realpath(getattr(module, "__file__", None) or "") != os.path.realpath(file):
            self.unloaded[name] = ImportError(f"{name} is the name of another module, {module!r}")
            return self.suiteClass([])
        return self.loadTestsFromModule(module, pattern=pattern)

    def load_folder(self, folder: str, pattern: str) -> unittest.TestSuite:
        return self.suiteClass(list(self._search(folder, pattern, everywhere=folder != self._job.folder)))

    def _search(self, folder: str, pattern: str, everywhere: bool) -> Iterator[unittest.TestSuite]:
        """unittest's own discovery, which enters only packages, extended to `src` and to plain test folders."""
        if _is_package(folder) and folder not in self._tops:
            self._make_importable(folder)
            try:
                yield self.discover(folder, pattern, self._top_of(folder))
            except ImportError as error:
                self.unloaded[self.name_of(folder)] = error
            if not hasattr(sys.modules.get(self.name_of(folder)), "load_tests"):
                yield from self._search_stranded(folder, pattern)
            return
        for name in sorted(os.listdir(folder)):
            path = os.path.join(folder, name)
            if os.path.isfile(path):
                if name.endswith(".py") and name[:-3].isidentifier() and fnmatch(name, pattern):
                    yield self.load_file(path, pattern)
            elif not _may_hold_tests(path) or path in self._job.apart:
                continue
            elif _is_package(path) or path in self._tops or name in _TEST_FOLDERS:
                yield from self._search(path, pattern, everywhere=True)
            elif everywhere and name not in _DATA_FOLDERS and not os.path.islink(path):
                yield from self._search(path, pattern, everywhere)

    def _search_stranded(self, package: str, pattern: str) -> Iterator[unittest.TestSuite]:
        """Plain folders inside a package: `tests` is searched, and any other that has tests is mentioned."""
        for name in sorted(os.listdir(package)):
            path = os.path.join(package, name)
            if not _may_hold_tests(path) or name in _DATA_FOLDERS or os.path.islink(path) or path in self._job.apart:
                continue
            if _is_package(path):
                if not hasattr(sys.modules.get(self.name_of(path)), "load_tests"):
                    yield from self._search_stranded(path, pattern)
            elif name in _TEST_FOLDERS:
                yield from self._search(path, pattern, everywhere=True)
            elif any(fnmatch(each, pattern) for each in os.listdir(path)):
                place = os.path.relpath(path, self._job.folder)
                self._job.journal.record("note", message=f"unittest passes over {place}, which has no __init__.py.")

    def _top_of(self, path: str) -> str:
        return next((top for top in self._tops if (path + os.sep).startswith(top + os.sep)), self._job.folder)

    def _make_importable(self, folder: str) -> None:
        top = self._top_of(folder)
        if folder == top:
            return
        # As under `discover -s tests`, the modules of a plain folder import each other by their bare names.
        plain = folder
        while plain != top and _is_package(plain):
            plain = os.path.dirname(plain)
        if plain not in sys.path and set(os.path.relpath(plain, top).split(os.sep)) & set(_TEST_FOLDERS):
            sys.path.insert(0, plain)
        # A plain folder loses to any package of its name, such as the standard library's `test`.
        name = os.path.relpath(folder, top).split(os.sep)[0]
        if name in _TEST_FOLDERS and name not in sys.modules and not _is_package(os.path.join(top, name)):
            spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [os.path.join(each, name) for each in self._tops]
            sys.modules[name] = importlib.util.module_from_spec(spec)

    def _get_module_from_name(self, name: str) -> ModuleType:
        return watch_import(self._job, self.unloaded, name)

    def loadTestsFromModule(self, module: ModuleType, *args: Any, pattern: str | None = None) -> unittest.TestSuite:
        tests = super().loadTestsFromModule(module, *args, pattern=pattern)
        if tests is None:
            self.unloaded[module.__name__] = TypeError("load_tests returned None instead of a suite")
        return self.suiteClass([] if tests is None else [tests])


def _may_hold_tests(path: str) -> bool:
    return (
        os.path.isdir(path)
        and "." not in os.path.basename(path)
        and os.access(path, os.R_OK)
        and not os.path.exists(os.path.join(path, "pyvenv.cfg"))
    )
