"""Starts the project's test command through the Python toolchain."""

import re
import shlex
from pathlib import Path

from attrs import evolve

from covledger.api import CovledgerError, quote
from covledger.api.services import Setup, Site, Step, TestJob, TestsRan
from covledger_python_api import Pythons

from ._commands import Command
from ._detection import Project, find_project, functions_left_out

_MAIN = Path(__file__).parent / "in-process" / "covledger_django_main.py"
# For a caller who names this runner, and the settings by a flag or a variable.
_ASKED_FOR = Project(Command(None, ("test",), "it was asked for"), 1, ())


def inspect(site: Site) -> Setup:
    project, setup = find_project(site) or _ASKED_FOR, site.service(Pythons).inspect(site, "django")
    steps = [Step(f"pytest {file}") for file in functions_left_out(site, project) if not site.start]
    steps += (_step(site, setup.command[0], each) for each in project.checks)
    command = project.command
    if command.script:
        command = evolve(command, script=str(Path(command.folder, command.script)))
    return evolve(setup, command=(setup.command[0], *command.words), steps=tuple(steps))


def _step(site: Site, python: str, check: Command) -> Step:
    variables = {**check.variables, "PYTHONDONTWRITEBYTECODE": "1"}
    return Step(
        shlex.join(check.words), (python, *check.words), site.folder / check.folder, variables, only_checks=False
    )


def run(job: TestJob) -> TestsRan:
    project = find_project(job.site) or _ASKED_FOR
    for name, value in job.options:
        _check(job.site, name, value or "")
    command = project.command
    details = {
        "script": command.script,
        "arguments": command.arguments,
        "start": job.site.folder / command.folder,
        "variables": dict(command.variables),
    }
    return job.site.service(Pythons).run(job, _MAIN, apart=project.apart, details=details)


def _check(site: Site, name: str, value: str) -> None:
    if name == "--parallel" and not re.fullmatch(r"auto|[0-9]{1,3}", value):
        raise CovledgerError("flag-refused", f"{name} cannot take {quote(value)}.", "Give a number, or `auto`.")
    if name == "--settings" and not _is_own_module(site, value):
        cause = f"{name} cannot take {quote(value)}, which is no module of the project."
        raise CovledgerError("flag-refused", cause, "Give a dotted name, such as shop.settings.test.")


def _is_own_module(site: Site, module: str) -> bool:
    path = "/" + module.replace(".", "/")
    return any(f"/{file}".endswith((f"{path}.py", f"{path}/__init__.py")) for file in site.files())
