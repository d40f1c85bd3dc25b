"""Stands in for `python manage.py test`. It runs that very script, and joins in when Django makes its test runner."""

from __future__ import annotations

import importlib.util
import os
import runpy
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import covledger_job
import covledger_trace
from covledger_django_failures import report_end
from covledger_django_runner import Listed, Session

_NO_TESTS = 5


class AfterImport:
    """Django is not imported here, since the script may first have to prepare the path or patch something."""

    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != self._name:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            self._then(module)

        spec.loader.exec_module = exec_module
        return spec  # type: ignore[no-any-return]


def start(job: covledger_job.Job) -> None:
    script, arguments, variables = job.details["script"], job.details["arguments"], job.details["variables"]
    os.chdir(job.details["start"])
    if added := [os.path.abspath(each) for each in variables.pop("PYTHONPATH", "").split(os.pathsep) if each]:
        sys.path[1:1] = added
        os.environ["PYTHONPATH"] += os.pathsep + os.pathsep.join(added)
    os.environ.update(variables)
    if settings := dict(job.options).get("--settings"):
        os.environ["DJANGO_SETTINGS_MODULE"] = settings
        # A script may set the variable whatever it holds.
        arguments += [f"--settings={settings}"] if arguments[:1] == ["test"] else []
    file = os.path.abspath(script) if script else None
    sys.argv, sys.path[0] = [script or "django", *arguments], os.path.dirname(file) if file else os.getcwd()
    if file:
        runpy.run_path(file, run_name="__main__")
    else:
        runpy.run_module("django", run_name="__main__", alter_sys=True)


def main(job_file: str) -> int:
    job = covledger_job.load(job_file)
    if job.mode == "mutate":
        import covledger_forks

        job = covledger_forks.begin(job)
    session = Session(job, job_file)
    sys.meta_path.insert(0, AfterImport("django.test.runner", session.join))
    covledger_trace.lead()
    ending: BaseException | None = None
    try:
        start(job)
    except Listed:
        pass
    except (Exception, SystemExit) as error:
        ending = error
    is_well = report_end(job, session, ending)
    if session.stage == "running":
        # It ended in the middle of the tests, and the one that was running is named.
        return 1
    is_well = (not session.has_suite or session.choice.close()) and is_well
    job.journal.record("finished")
    return 1 if not is_well else 0 if session.choice.has_tests else _NO_TESTS


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
