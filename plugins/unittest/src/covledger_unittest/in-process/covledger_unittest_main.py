"""Stands in for `python -m unittest`."""

from __future__ import annotations

import sys
import unittest
from typing import NoReturn

import covledger_job
import covledger_trace
from covledger_output import Output
from covledger_results import Reporter
from covledger_unittest_choosing import choose

_NO_TESTS = 5


def _try_mutants(job: covledger_job.Job) -> NoReturn:
    import covledger_forks
    from covledger_cases import Cases

    chosen = choose(covledger_forks.begin(job))
    assert covledger_forks.current is not None
    covledger_forks.current.serve(Cases(chosen.suite, chosen.ids).run)
    covledger_forks.end()


def main(job_file: str) -> int:
    job = covledger_job.load(job_file)
    flags = {name for name, _ in job.options}
    sys.argv = ["python -m unittest"]
    if job.mode == "mutate":
        _try_mutants(job)
    output = Output()

    covledger_trace.lead()
    chosen = choose(job)
    job.journal.record("collected", ids=list(chosen.ids.values()))
    failed = chosen.has_errors
    if job.mode != "list":
        reporter = Reporter(job, chosen.ids, output)
        runner = unittest.TextTestRunner(
            output.console,
            failfast="--failfast" in flags,
            buffer="--buffer" in flags,
            tb_locals="--locals" in flags,
            warnings=None if sys.warnoptions else "default",
            resultclass=lambda *args, **kwargs: reporter.observe(unittest.TextTestResult(*args, **kwargs)),
        )
        failed = not runner.run(chosen.suite).wasSuccessful() or failed
    job.journal.record("finished")
    return 1 if failed else 0 if chosen.ids or chosen.has_skips else _NO_TESTS


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
