"""Running the other parts of a project's test command."""

import re
from pathlib import Path

from covledger.api import Context, CovledgerError, clip
from covledger.api.services import Step
from covledger_commands_api import Commands
from covledger_runs_api import Turn
from covledger_runs_api.approval import needs_a_person

from ._command_suites import CANNOT_START


def run_step(context: Context, turn: Turn, top: Path, step: Step) -> str | None:
    """How it failed, if it did. `top` is its project's folder."""
    assert step.argv
    folder = step.folder or top
    context.environment.require_inside(folder)
    if (step.is_build or not step.only_checks) and (held := _hold(context, step, folder)):
        raise held
    turn.progress = lambda: f"`{step.command}`"
    with turn.watch(context, step.command):
        exit = turn.execute(step.argv, step.variables, folder, turn.run.order.timeout_seconds)
    if exit.code == 0:
        return None
    printed = turn.conceal("\n".join(turn.output_tails())).replace(f"{context.checkout.root}/", "")
    said, remedy = clip(printed, 400).strip(), step.remedy or "Install it, or put it on the PATH."
    name = f"`{step.command}`, {'the build' if step.is_build else 'a step'} of the test command,"
    if step.cannot_start and (found := re.search(f"(?m)^.*(?:{step.cannot_start}).*", printed)):
        raise CovledgerError("runner-unavailable", f"{name} cannot start: {clip(found[0].strip(), 300)}", remedy)
    if exit.code in CANNOT_START:
        last = said.rpartition("\n")[2]
        raise CovledgerError("runner-unavailable", f"{name} lacks a program: {last}", remedy)
    how = f"was stopped ({exit.stopped})" if exit.stopped else f"exited with status {exit.code}"
    return f"{name} {how}. {said}".strip()


def _hold(context: Context, step: Step, folder: Path) -> CovledgerError | None:
    if commands := context.project.optional(Commands):
        return commands.hold(context, step.command, folder)
    if not needs_a_person(context):
        return None
    cause = f"`{step.command}` is held until a person approves it."
    return CovledgerError("approval-required", cause, "Enable the plugin `commands`, which records approvals.", 403)
