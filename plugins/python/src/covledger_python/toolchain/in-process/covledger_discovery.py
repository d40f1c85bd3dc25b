"""Reports what unittest's discovery could not load or find, and what a job leaves out."""

from __future__ import annotations

import sys
import unittest
from collections.abc import Collection
from types import ModuleType

from covledger_causes import describe
from covledger_job import Job, clip
from covledger_suites import prune


def watch_import(job: Job, unloaded: dict[str, BaseException], name: str) -> ModuleType:
    """For a loader's `_get_module_from_name`, by which discovery imports. unittest keeps only the text of a failure."""
    job.journal.record("started", id=name, part=True)
    try:
        __import__(name)
        return sys.modules[name]
    except BaseException as error:
        unloaded[name] = error
        raise
    finally:
        job.journal.record("ended", id=name)


def without_stand_ins(suite: unittest.TestSuite, unloaded: dict[str, BaseException]) -> unittest.TestSuite:
    """unittest makes up a test for each module that it could not load. Those go into `unloaded`."""

    def is_real(test: unittest.TestCase) -> bool:
        if type(test).__module__ != "unittest.loader":
            return True
        error = getattr(test, "_exception", None) or unittest.SkipTest("skipped when it was imported")
        unloaded.setdefault(test._testMethodName, error)
        return False

    prune(suite, is_real)
    return suite


def report_unloaded(job: Job, unloaded: dict[str, BaseException]) -> int:
    """Gives the number of errors. The others are modules that skip themselves."""
    record, errors = job.journal.record, 0
    for name, error in unloaded.items():
        if not isinstance(error, unittest.SkipTest):
            errors += 1
            record("collection_error", id=name, causes=describe(error, explain=job.mode == "explain"))
        elif job.mode == "list":
            record("note", message=clip(f"{name} is skipped as a whole: {error}"))
        else:
            record("result", id=name, outcome="skipped", seconds=0, reason=clip(str(error)))
    return errors


def report_absent(job: Job, absent: Collection[str]) -> bool:
    """Of the job's ids and selectors, these name nothing. Says whether every selector names something."""
    if missing := [name for name in job.tests if name in absent]:
        job.journal.record("missing", ids=missing)
    unknown = [name for name in job.selectors if name in absent]
    for name in unknown:
        job.journal.record("problem", message=f"No test, module or folder of this project is named {name!r}.")
    return not unknown


def leave_out_skipped(job: Job, suite: unittest.TestSuite, ids: dict[int, str]) -> dict[int, str]:
    """Take the tests of `job.skip` out of the suite, and give the ids of the rest."""
    if skip := set(job.skip):
        job.journal.record("kept", ids=[name for name in ids.values() if name in skip])
        prune(suite, lambda test: ids[id(test)] not in skip)
    return {key: name for key, name in ids.items() if name not in skip}
