"""Executing a plan on a run thread."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from attrs import evolve

from covledger.api import Contents, Context, CovledgerError, Provenance, Runner, Service, some
from covledger.api.services import Section, TestsRan
from covledger_runs_api import Ending, Run, Runs, RunStatus, Turn

from ._answers import plan_of, show
from ._checking import is_selecting
from ._failures import BRIEF, FULL, Trimmer
from ._history import History, Observed, Setting
from ._job import Job, ProjectSite
from ._journal import Journal
from ._judging import attempts, judge
from ._records import Counts, Plan, Result
from ._steps import run_step
from ._text import render

if TYPE_CHECKING:
    from covledger.api import Project

_STATUSES: dict[str, RunStatus] = {
    "passed": "passed",
    "listed": "passed",
    "timeout": "timeout",
    "cancelled": "cancelled",
    "interrupted": "interrupted",
}


class TestRuns:
    def __init__(self, project: "Project") -> None:
        self._project = project

    def execute(self, turn: Turn) -> Ending:
        plan, context = plan_of(turn.run), self._project.context(turn.run.order.checkout_path, turn.environment)
        if (runner := context.registry.declared(Runner).get(plan.runner)) is None:
            cause = f"No loaded plugin has the runner {plan.runner}."
            raise CovledgerError("plugin-unavailable", cause, context.registry.missing() or "Install it again.")
        site = ProjectSite(context, Path(plan.folder), turn.environment, plan.python, turn)
        if (setup := runner.inspect(site)).problem:
            if turn.cancelled() or self._project.supervisor.closing.is_set():
                return Ending("cancelled" if turn.cancelled() else "interrupted", None)
            raise setup.problem
        builds = [step for step in setup.steps if step.is_build and step.argv]
        for step in builds:
            if failure := run_step(context, turn, site.folder, step):
                if turn.cancelled():
                    return Ending("cancelled", None)
                failed = Result(outcome="error", summary=Counts(), problems=(failure,))
                return Ending("failed", None, msgspec.json.encode(failed).decode())
        built = [f"Built first: {some([f'`{step.command}`' for step in builds])}."] if builds else []
        trim = Trimmer(context, site.folder, turn.conceal, turn.conceal_id, FULL if plan.mode == "explain" else BRIEF)
        before, results, seen = context.checkout.contents(), list[Result](), list[Observed]()
        for attempt in range(1, plan.attempts + 1):
            job = Job(site, plan, turn, attempt)
            journal = Journal(job.journal)
            turn.progress = (
                journal.progress if plan.attempts == 1 else lambda: f"{len(results)} of {plan.attempts} runs done"
            )
            with turn.watch(context) as lookups:
                ran = runner.run(job)
            journal.refresh().require_started(turn.conceal)
            judged = judge(plan, journal, ran.exit, turn.output_tails(), trim)
            results.append(evolve(judged, notes=(*built, *lookups.notes(), *judged.notes)))
            seen += [Observed(attempt, trim.id(e.id), str(e.outcome), e.seconds) for e in journal.results]
            if results[-1].outcome in ("cancelled", "interrupted") or not (journal.began or attempt > 1):
                break
        result = _combined(plan, results)
        if plan.mode == "coverage" and result.outcome in ("passed", "failed", "error") and result.summary.total:
            result = _measured(context, turn, plan, runner, result, ran, before)
        flags = tuple(option for option in plan.options if not is_selecting(runner, option[0]))
        setting = Setting(plan.runner, plan.folder, setup.fingerprint, flags, turn.environment.digest())
        history = History(context, turn.run.id, before, context.checkout.written_since(before), setting, seen)
        flaky = dict.fromkeys((*result.flaky, *history.flaky()))
        failures = tuple(evolve(each, flaky=True) if each.id in flaky else each for each in result.failures)
        stored = msgspec.json.encode(evolve(result, flaky=tuple(flaky), failures=failures)).decode()
        marks = ("flaky",) if flaky or (result.attempts and result.attempts.verdict == "flaky") else ()
        return Ending(_STATUSES.get(result.outcome, "failed"), ran.exit.code, stored, write=history.write, marks=marks)

    def describe(self, context: Context, run: Run, detailed: bool) -> Section:
        if not run.terminal:
            return Section(None, ())
        answer = show(context, run, None, in_status=True).data
        return Section(answer.nested(), list(render(answer)))


def _combined(plan: Plan, results: Sequence[Result]) -> Result:
    """Several attempts stand as the first that went wrong."""
    if plan.attempts == 1:
        return results[0]
    halted = results[-1].outcome in ("cancelled", "interrupted")
    shown = results[-1] if halted else next((each for each in results if each.outcome != "passed"), results[0])
    return evolve(shown, attempts=attempts(plan.selectors[0], results))


def _measured(
    context: Context, turn: Turn, plan: Plan, runner: Runner, result: Result, ran: TestsRan, before: Contents
) -> Result:
    if result.problems and not ran.reports:
        return result
    try:
        if not ran.reports:
            raise CovledgerError("no-measured-lines", "The run gave no coverage data.", "Check its coverage settings.")
        measurement = context.measure(ran.reports, since=before).of_sources(context.checkout.roles)
    except CovledgerError as error:
        outcome = "error" if result.outcome == "passed" else result.outcome
        return evolve(result, outcome=outcome, problems=(*result.problems, turn.conceal(str(error))))
    passed, counts = result.outcome == "passed", result.summary
    narrowed = plan.selectors or any(is_selecting(runner, name) for name, _ in plan.options)
    inner = Path(plan.folder).relative_to(context.checkout.root).as_posix()
    provenance = Provenance(
        suite=plan.runner if inner == "." else f"{plan.runner}:{inner}",
        scope="subset" if narrowed or counts.not_run or counts.collection_errors else "complete",
        run_id=turn.run.id,
        run_status="passed" if passed else "failed",
    )
    return evolve(result, snapshot_id=context.project.snapshots.add(measurement, context.checkout, provenance).id)


SERVICE = Service(TestRuns, TestRuns, needs=(Runs,))
