"""The checks that only the owner of the stores can make: every store, and the selected project's runners."""

import os
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import frozen

from covledger.api import Answer, Context, CovledgerError, Operation, plural

from ._findings import Finding, from_error

if TYPE_CHECKING:
    from covledger.api.services import Setup, Step
    from covledger_testrun_api import Suite


@frozen
class NoArguments:
    pass


def _examine(context: Context, _: NoArguments) -> Answer[tuple[Finding, ...]]:
    stores = context.work(lambda step: list(_stores(context, step)))
    try:
        runners = list(_runners(context))
    except CovledgerError as error:
        runners = [Finding("runner", "skipped", f"Not checked. {error.cause}")]
    return Answer((*stores, *runners))


def _stores(context: Context, step: Callable[[str], None]) -> Iterator[Finding]:
    projects, sound, snapshots = context.projects, 0, 0
    if projects.damage:
        yield from_error("stores", projects.damage)
    unlisted = {} if projects.damage else projects.unlisted()
    yield from (from_error("stores", each, "warning") for each in unlisted.values())
    for entry in projects.registered():
        step(f"checking the store of {entry.repo_key}")
        try:
            with projects.visit(entry) as project:
                problems, count = project.problems(), len(project.snapshots.all())
        except CovledgerError as error:
            problems, count = [error], 0
        yield from (from_error("stores", each, about=entry.repo_key) for each in problems)
        if not problems:
            sound, snapshots = sound + 1, snapshots + count
        if not Path(entry.repo_key).is_dir():
            fix = f"Put it back, or delete its history with `covledger forget {entry.id}`."
            yield Finding("stores", "warning", f"The repository {entry.repo_key} has been deleted or moved.", fix)
    if sound:
        yield Finding("stores", "ok", f"Read {plural(sound, 'store')} whole, with {plural(snapshots, 'snapshot')}.")
    elif not (projects.registered() or projects.damage or unlisted):
        yield Finding("stores", "ok", "There are none yet.")


def _runners(context: Context) -> Iterator[Finding]:
    from covledger_testrun_api import Suites

    if not context.checkout.has_git:
        # A home folder, say, where every project below would be found, and its interpreter started.
        yield Finding("runner", "skipped", "Not checked outside a git repository.")
        return
    paths = context.checkout.contents().ids
    if (service := context.project.optional(Suites)) is None:
        yield Finding("runner", "skipped", "No loaded plugin runs tests.")
        return
    try:
        suites = service.find(context, paths)
    except CovledgerError as error:
        yield from_error("runner", error)
        return
    if not suites:
        fix = "Name the project with -C. For another language, use `covledger commands register` or `import`."
        yield Finding("runner", "warning", f"No runner recognises {context.checkout.root}.", fix, "no-runner")
    steps = dict[Finding, None]()
    for suite, setup in service.inspect_all(context, suites).items():
        yield from _suite(suite, setup)
        steps |= dict.fromkeys(_step(context, suite, each) for each in setup.steps)
    yield from steps


def _suite(suite: "Suite", setup: "Setup") -> Iterator[Finding]:
    yield Finding("suite", "ok", f"{suite.name} is like `{shlex.join(setup.command)}`: {'; '.join(suite.evidence)}.")
    if setup.problem:
        yield from_error("runner", setup.problem, about=suite.name)
        yield Finding("coverage", "skipped", f"Not checked, since {suite.name} cannot run.")
        return
    versions = ", ".join(f"{name} {version}" for name, version in setup.versions.items() if version)
    yield Finding("runner", "ok", f"{suite.name} runs with {setup.interpreter}{f': {versions}' if versions else ''}.")
    if setup.coverage_problem:
        yield from_error("coverage", setup.coverage_problem, about=suite.name)
    else:
        yield Finding("coverage", "ok", f"{suite.name} can be measured.")


def _step(context: Context, suite: "Suite", step: "Step") -> Finding:
    root = context.checkout.root
    folder = os.path.relpath(step.folder or root / suite.folder, root)
    name = f"`{step.command}`" + ("" if folder == "." else f" in {folder}")
    if step.argv is None:
        fix = "Run it yourself, and give the reason under `not_run` in .covledger.toml."
        return Finding("step", "warning", f"{name} is part of the test command, and verify will not run it.", fix)
    return Finding("step", "ok", f"{name} runs {'before' if step.is_build else 'after'} the tests.")


OPERATION = Operation(
    name="doctor_projects",
    summary="The part of `covledger doctor` that reads the stores and asks the selected project's runners.",
    input=NoArguments,
    output=tuple[Finding, ...],
    effect="read",
    handler=_examine,
    render=lambda findings: [each.detail for each in findings],
)
