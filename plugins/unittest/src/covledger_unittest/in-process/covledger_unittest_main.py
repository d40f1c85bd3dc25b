"""Stands in for `python -m unittest`."""

from __future__ import annotations

import faulthandler
import os
import sys
import unittest
from functools import partial

import covledger_job
import covledger_trace
from covledger_unittest_choosing import choose
from covledger_unittest_output import Output
from covledger_unittest_results import Results

_NO_TESTS = 5


def main(job_file: str) -> int:
    job = covledger_job.load(job_file)
    flags = {name for name, _ in job.options}
    sys.argv = ["python -m unittest"]
    # Copies, since a test may close or replace the originals.
    console = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    faulthandler.enable(console)
    output = Output()

    covledger_trace.lead()
    chosen = choose(job)
    job.journal.record("collected", ids=list(chosen.ids.values()))
    failed = chosen.has_errors
    if job.mode != "list":
        runner = unittest.TextTestRunner(
            console,
            failfast="--failfast" in flags,
            buffer="--buffer" in flags,
            tb_locals="--locals" in flags,
            warnings=None if sys.warnoptions else "default",
            resultclass=partial(Results, job, chosen.ids, output),
        )
        failed = not runner.run(chosen.suite).wasSuccessful() or failed
    job.journal.record("finished")
    return 1 if failed else 0 if chosen.ids or chosen.has_skips else _NO_TESTS


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
