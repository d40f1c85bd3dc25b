"""A registered command as a suite: its JUnit files give the results, and its reports the coverage."""

import posixpath
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from covledger.api import Context, CovledgerError, Runner
from covledger.api.services import Setup, Site, TestJob, TestsRan
from covledger_checks_api import Case, Checks
from covledger_commands_api import Commands, TestCommand
from covledger_testrun_api import Suite

CANNOT_START = (126, 127)
"""A shell's statuses for a program that may not be executed, and for one that is not there."""


def registered(context: Context) -> Sequence[TestCommand]:
    commands = context.project.optional(Commands)
    return commands.test_commands(context) if commands else ()


def command_suite(context: Context, command: TestCommand) -> Suite:
    runner = Runner(
        f"command {command.name}",
        "A registered command",
        suffixes=(),
        detect=lambda _: None,
        inspect=partial(_inspect, command),
        run=partial(_run, command, context.project.optional(Checks)),
    )
    outputs = tuple(posixpath.normpath(command.folder + path) for path in (*command.reports, *command.others))
    evidence = ("it is registered with a coverage report",)
    return Suite(runner, command.folder, evidence=evidence, command=command.command, outputs=outputs)


def _inspect(command: TestCommand, _: Site) -> Setup:
    return Setup(command.shell, (command.shell, "-c", command.command), {}, command.id, command.hold)


def _run(command: TestCommand, checks: Checks | None, job: TestJob) -> TestsRan:
    reports, others = ([job.site.folder / path for path in paths] for paths in (command.reports, command.others))
    before = {path: _stamp(path) for path in reports}
    stamps = {path: checks.stamps(path) for path in others} if checks else {}
    said = list[str]()
    job.record("started", id=command.name, part=True)
    exit = job.execute([command.shell, "-c", command.command], output=partial(_keep_last, said))
    if exit.stopped:
        return TestsRan(exit)
    job.record("ended", id=command.name)
    cases = [case for path, was in stamps.items() if checks for case in checks.cases(path, was)]
    has_failures = any(case.outcome not in ("passed", "skipped") for case in cases)
    if exit.code in CANNOT_START and not has_failures:
        cause = f"The command {command.name} lacks a program: {' '.join(said[-2:])}"
        raise CovledgerError("runner-unavailable", cause, "Install it, or put it on the PATH.")
    for case in cases:
        _record(job, case)
    if exit.code and not has_failures:
        job.record("problem", message=f"The command {command.name} exited with status {exit.code}. " + "\n".join(said))
    elif not cases:
        doubt = f"The command {command.name} wrote no JUnit results, so it is not known which tests ran."
        again = f"covledger commands register {shlex.quote(command.name)} COMMAND --report PATH --junit PATH"
        job.record("doubt", message=f"{doubt} Register it again, with `{again}`.")
    elif silent := [path for path, was in stamps.items() if checks and _is_left_out(checks, path, was)]:
        doubt = f"The command {command.name} did not write {silent[0].name}, so some of its tests may not have run."
        job.record("doubt", message=f"{doubt} If it no longer does, register it again without.")
    job.record("finished")
    # A report of an earlier run, or some of several, must not pass for this run's coverage.
    is_written = all(_stamp(path) not in (None, before[path]) for path in reports)
    return TestsRan(exit, tuple(reports) if is_written else ())


def _is_left_out(checks: Checks, path: Path, before: Mapping[Path, object]) -> bool:
    """Whether a JUnit file, or a folder that held some, has no results of this run."""
    return any(each.suffix == ".xml" for each in (path, *before)) and checks.stamps(path).items() <= before.items()


def _keep_last(lines: list[str], line: str) -> None:
    if line.strip():
        lines[:] = [*lines[-5:], line.strip()[:200]]


def _record(job: TestJob, case: Case) -> None:
    causes = [{"message": "\n".join(dict.fromkeys(filter(None, [case.message, case.details]))) or "It gave no reason."}]
    if case.outcome == "not_loaded":
        job.record("collection_error", id=case.id, causes=causes)
    elif case.outcome in ("failed", "error"):
        job.record("result", id=case.id, outcome=case.outcome, seconds=case.seconds, causes=causes)
    else:
        reason = case.message or None
        job.record(
            "result", id=case.id, outcome=case.outcome, seconds=case.seconds, reason=reason, retried=case.retried
        )


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        about = path.stat()
    except OSError:
        return None
    return about.st_ctime_ns, about.st_size, about.st_ino
