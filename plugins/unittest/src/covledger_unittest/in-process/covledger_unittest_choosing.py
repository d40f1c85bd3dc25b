"""Builds the suite that a job asks for, and reports what could not be loaded or found."""

from __future__ import annotations

import os
import re
import sys
import unittest
from fnmatch import fnmatchcase
from typing import NamedTuple

from covledger_discovery import leave_out_skipped, report_absent, report_unloaded, without_stand_ins
from covledger_job import Job
from covledger_suites import REPEAT, cases, is_related, lineage, number, prune
from covledger_unittest_loading import Loader


class Chosen(NamedTuple):
    suite: unittest.TestSuite
    ids: dict[int, str]
    """By the `id()` of each test, since two tests can be equal."""
    has_errors: bool
    has_skips: bool


def choose(job: Job) -> Chosen:
    loader, record = Loader(job), job.journal.record
    if job.selectors or job.tests:
        suite, absent = _load_named(job, loader)
    else:
        suite, absent = _load_folder(job, loader, job.folder), set()
    all_found = report_absent(job, absent)
    errors = report_unloaded(job, loader.unloaded)
    ids = number(cases(suite))
    if patterns := [value if "*" in value else f"*{value}*" for name, value in job.options if name == "-k" and value]:
        prune(suite, lambda test: any(fnmatchcase(test.id(), pattern) for pattern in patterns))
        kept = {id(test): ids[id(test)] for test in cases(suite)}
        record("deselected", ids=[name for key, name in ids.items() if key not in kept])
        ids = kept
    ids = leave_out_skipped(job, suite, ids)
    return Chosen(suite, ids, bool(errors) or not all_found, len(loader.unloaded) > errors)


def _load_folder(job: Job, loader: Loader, folder: str) -> unittest.TestSuite:
    given = dict(job.options).get("--pattern")
    suite = without_stand_ins(loader.load_folder(folder, given or "test*.py"), loader.unloaded)
    if not given and not suite.countTestCases() and not loader.unloaded:
        return without_stand_ins(loader.load_folder(folder, "*_test.py"), loader.unloaded)
    homes = {
        os.path.dirname(getattr(sys.modules.get(type(test).__module__), "__file__", None) or "")
        for test in cases(suite)
    }
    beside = [
        os.path.join(home, name) for home in sorted(homes) if home.startswith(folder) for name in os.listdir(home)
    ]
    if not given and (
        passed := [file for file in beside if re.fullmatch(r"(?!test).*_test\.py", os.path.basename(file))]
    ):
        name = os.path.relpath(passed[0], job.folder)
        job.journal.record("note", message=f"Discovery takes test*.py, so not {name}. `-p '*test*.py'` takes both.")
    return suite


def _load_named(job: Job, loader: Loader) -> tuple[unittest.TestSuite, set[str]]:
    """The suite for the selectors and ids, and those of them that name nothing."""
    wholes: dict[str, None] = {}
    names: dict[str, str] = {}
    for given in (*job.selectors, *job.tests):
        file, _, rest = given.partition("::")
        path = os.path.normpath(os.path.join(job.folder, file))
        is_path = given in job.selectors and (os.path.isdir(path) or (path.endswith(".py") and os.path.isfile(path)))
        if is_path and not rest:
            wholes[path] = None
        else:
            names[given] = f"{loader.name_of(path)}.{rest.replace('::', '.')}" if is_path else REPEAT.sub("", given)

    # Only discovery finds a repeat, which belongs to another module than the one in its id.
    repeats = {name for given, name in names.items() if REPEAT.search(given)}
    homes = {name: home for name in names.values() if name not in repeats and (home := loader.locate(name))}
    wholes.update((path, None) for path, whole in homes.values() if whole)
    suite, wanted = loader.suiteClass([]), set(names.values()) - repeats
    found: set[str] = set()
    for path in dict.fromkeys([*wholes, *(path for path, _ in homes.values())]):
        if any(path.startswith(folder + os.sep) for folder in wholes):
            continue
        part = _load_folder(job, loader, path) if os.path.isdir(path) else loader.load_file(path)
        without_stand_ins(part, loader.unloaded)
        if path not in wholes:
            prune(part, lambda test: not wanted.isdisjoint(lineage(test.id())))
        elif part.countTestCases():
            found.add(loader.name_of(path))
        suite.addTest(part)
    found |= {name for test in cases(suite) for name in lineage(test.id())} - repeats

    if rest_of_them := {name for name in names.values() if not _is_accounted_for(name, found, loader)}:
        suite.addTest(part := _search_everywhere(job, loader, rest_of_them))
        found |= {name for test in cases(part) for name in lineage(test.id())}
    return suite, {given for given, name in names.items() if not _is_accounted_for(name, found, loader)}


def _is_accounted_for(name: str, found: set[str], loader: Loader) -> bool:
    """A test in a module that was skipped or failed to load may well exist."""
    return name in found or any(is_related(name, module) for module in loader.unloaded)


def _search_everywhere(job: Job, loader: Loader, names: set[str]) -> unittest.TestSuite:
    """For tests that `load_tests` adds, such as doctests, whose ids do not say which module holds them."""
    before = dict(loader.unloaded)
    suite = _load_folder(job, loader, job.folder)
    # Modules that nobody asked for are not this run's concern.
    loader.unloaded = before
    prune(suite, lambda test: not names.isdisjoint(lineage(test.id())))
    return suite
