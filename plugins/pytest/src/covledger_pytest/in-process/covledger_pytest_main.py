"""Stands in for `python -m pytest`, so that what fails before any plugin is loaded is reported too."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Generator
from typing import Any

import covledger_job
import pytest
from _pytest.assertion import rewrite
from covledger_bytecode import is_trusted, usual_place
from covledger_causes import headline
from covledger_pytest_causes import load_failure
from covledger_pytest_ids import Wanted, outermost
from covledger_pytest_needs import name_plugins


class Guard:
    """Sees what ends pytest without a session, or in spite of one."""

    def __init__(self, job: covledger_job.Job) -> None:
        self._job = job

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, None]:
        self._check((yield))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self) -> Generator[None, Any, None]:
        self._check((yield))

    def _check(self, outcome: Any) -> None:
        if not outcome.excinfo:
            return
        error = outcome.excinfo[1]
        conftest, causes = load_failure(error, self._job)
        if conftest:
            self._job.journal.record("collection_error", id=conftest, causes=causes)
        elif isinstance(error, pytest.UsageError):
            # argparse puts its usage text before the reason.
            reasons = "; ".join(str(each).rpartition(": error: ")[2].strip() for each in error.args)
            reasons = reasons.replace(self._job.folder + os.sep, "")
            self._job.journal.record("problem", message=covledger_job.clip(f"pytest refused to run: {reasons}"))
            name_plugins(self._job, "", reasons)
        else:
            reason = headline(error) + (f" ({headline(error.__cause__)})" if error.__cause__ else "")
            self._job.journal.record("problem", message=covledger_job.clip(f"pytest stopped on {reason}"))
            name_plugins(self._job, "", reason)


def reuse_rewritten() -> None:
    """pytest rewrites the assertions of tests and plugins, which takes long, and keeps that bytecode itself."""
    read = getattr(rewrite, "_read_pyc", None)

    def read_either(source: Any, cached: Any, *more: Any) -> Any:
        assert read is not None
        code = read(source, cached, *more) if is_trusted(cached, source) else None
        if code is None and (usual := usual_place(str(source), str(cached))):
            code = read(source, type(cached)(usual), *more)
        # After a folder has been moved, its bytecode still names the old place.
        return code if code is None or code.co_filename == str(source) else None

    if read:
        rewrite._read_pyc = read_either  # type: ignore[assignment]


def run(job_file: str, job: covledger_job.Job) -> int:
    # Joined to its flag, a value cannot be taken for another flag or for an @file of arguments.
    arguments = [name if value is None else f"{name}={value}" for name, value in job.options]
    arguments += {"list": ["--collect-only"], "explain": ["--tb=long"]}.get(job.mode, [])
    places = list(job.selectors)
    if job.tests:
        wanted = Wanted(job)
        if not wanted.places() and not places:
            job.journal.record("missing", ids=job.tests)
            return pytest.ExitCode.NO_TESTS_COLLECTED
        places = [] if wanted.is_everything() else places + wanted.places()
        arguments.append("--continue-on-collection-errors")
    places = outermost(places)
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *arguments, *places]
    # xdist hands these arguments to its workers. A pytest that a test starts gets none of them.
    ours = ["-p", "covledger_pytest_plugin", f"--covledger-job={job_file}", "--color=no"]
    return pytest.main([*ours, *arguments, *places], plugins=[Guard(job)])


def main(job_file: str) -> int:
    # pytest itself lasts as long as the process, so collections need not walk it.
    gc.freeze()
    job = covledger_job.load(job_file)
    reuse_rewritten()
    if job.mode == "mutate":
        import covledger_forks

        run(job_file, covledger_forks.begin(job))
        covledger_forks.end()
    status = run(job_file, job)
    job.journal.record("finished")
    # pytest has looked for leaks by now. The interpreter would walk every collected test again, only to exit.
    gc.freeze()
    return int(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
