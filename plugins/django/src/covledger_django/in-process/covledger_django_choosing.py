"""Narrows the suite that Django has built to what a job asks for."""

from __future__ import annotations

import os
import sys
import unittest
from collections import Counter
from collections.abc import Iterator

from covledger_discovery import leave_out_skipped, report_absent, report_unloaded, watch_import, without_stand_ins
from covledger_job import Job
from covledger_suites import REPEAT, cases, file_of, is_related, lineage, number, prune

START = "startup"
"""The id of a failure before any test is loaded. It stands for the whole suite."""


class Choice:
    """A project's script may build several suites, so what is missing is known only at the end."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.loaded: list[unittest.TestCase] = []
        """Before tags leave any out."""
        self.unloaded: dict[str, BaseException] = {}
        self.has_tests = self._has_errors = False
        self._seen: Counter[str] = Counter()
        self._found = {START}
        self._reported: set[str] = set()
        self._given = [] if START in (*job.selectors, *job.tests) else [*job.selectors, *job.tests]

    def can_import(self, label: str) -> bool:
        """Of a module that a label names, unittest would keep no traceback and only the last part of the name."""
        module = next((name for name in lineage(label) if _is_module(name)), None)
        try:
            if module and not os.path.exists(label):
                watch_import(self._job, self.unloaded, module)
        except Exception:
            return False
        return True

    def labels_beyond(self, suite: unittest.TestSuite) -> list[str]:
        """For the project's modules and folders that were asked for and that discovery passed over."""
        known = {name for test in (*cases(suite), *self.loaded) for name in self._names_of(test)}
        beyond = [name for name in map(self._name, self._given) if name not in known and not self._is_unloaded(name)]
        labels = (next(filter(_is_label, lineage(name)), "") for name in beyond)
        return [label for label in dict.fromkeys(labels) if label and label not in known]

    def narrow(self, suite: unittest.TestSuite) -> dict[int, str]:
        """Gives the ids of the tests that are left."""
        job, wanted = self._job, {self._name(given) for given in self._given}

        def is_wanted(test: unittest.TestCase) -> bool:
            return not wanted or not wanted.isdisjoint(self._names_of(test))

        ids = number(cases(without_stand_ins(suite, self.unloaded)), self._seen)
        present = {test.id() for test in cases(suite)}
        real = (test for test in self.loaded if type(test).__module__ != "unittest.loader")
        untagged = [test for test in real if test.id() not in present]
        self._found.update(name for test in (*cases(suite), *untagged) for name in self._names_of(test))
        job.journal.record("deselected", ids=[test.id() for test in untagged if is_wanted(test)])
        self.loaded = []
        prune(suite, is_wanted)
        ids = leave_out_skipped(job, suite, {id(test): ids[id(test)] for test in cases(suite)})
        unloaded = {
            module: error
            for module, error in self.unloaded.items()
            if module not in self._reported and any(not name or is_related(module, name) for name in wanted or [""])
        }
        self._reported.update(unloaded)
        self._has_errors |= bool(report_unloaded(job, unloaded))
        self.has_tests |= bool(ids or unloaded)
        job.journal.record("collected", ids=list(ids.values()))
        return ids

    def close(self) -> bool:
        """Says whether all that was asked for could be loaded and found."""
        names = ((given, self._name(given)) for given in self._given)
        absent = {given for given, name in names if name not in self._found and not self._is_unloaded(name)}
        return report_absent(self._job, absent) and not self._has_errors

    def _is_unloaded(self, name: str) -> bool:
        """A test in a module that was skipped or failed to load may well exist."""
        return any(is_related(name, module) for module in self.unloaded)

    def _name(self, given: str) -> str:
        """A selector or an id as a dotted name."""
        file, _, rest = given.partition("::")
        path = os.path.normpath(os.path.join(self._job.folder, file))
        if given in self._job.selectors and (os.path.isdir(path) or (path.endswith(".py") and os.path.isfile(path))):
            return ".".join(filter(None, [_dotted(path), *rest.split("::")]))
        return REPEAT.sub("", given)

    def _names_of(self, test: unittest.TestCase) -> Iterator[str]:
        """Its id need not follow its file's path, if the project adds folders to Python's."""
        yield from ("", *lineage(test.id()))
        if file := file_of(test):
            yield from lineage(".".join([_dotted(file), *test.id().split(".")[-2:]]))


def _dotted(path: str) -> str:
    """From the working folder, which itself has the empty name."""
    parts = os.path.relpath(path).removesuffix(".py").split(os.sep)
    return ".".join(part for part in parts if part not in (os.curdir, os.pardir, "__init__"))


def _is_label(name: str) -> bool:
    is_folder = all(map(str.isidentifier, name.split("."))) and os.path.isdir(name.replace(".", os.sep))
    return is_folder or _is_module(name)


def _is_module(name: str) -> bool:
    """Only the project's own are looked for, so that no name can load anything else."""
    is_plain = all(map(str.isidentifier, name.split(".")))
    return is_plain and any(os.path.isfile(os.path.join(top, *name.split(".")) + ".py") for top in ("", sys.path[0]))
