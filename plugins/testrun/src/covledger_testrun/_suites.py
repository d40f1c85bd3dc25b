"""The `Suites` service."""

import hashlib
import posixpath
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

from attrs import evolve

from covledger.api import Contents, Context, Session
from covledger.api.services import EarlyStop, RunnerStart, Setup, Step
from covledger_runs_api import Turn
from covledger_testrun_api import Ended, Failed, Suite, SuiteHistory, SuiteRun

from . import _stamps
from ._discovery import find_suites
from ._failures import BRIEF, Trimmer
from ._history import History, Observed, Setting
from ._job import Harnessed, Job, ProjectSite
from ._journal import FAILING, Journal
from ._judging import judge
from ._listed import lacking_variables
from ._records import STOPPED_SHORT, Failure, Plan
from ._steps import run_step
from ._unresolved import Unresolved


class DetectedSuites:
    def find(self, context: Context, paths: Collection[str]) -> list[Suite]:
        return find_suites(context, paths)

    def inspect(self, context: Context, suite: Suite, turn: Turn | None = None) -> Setup:
        setup = suite.runner.inspect(_site(context, turn, suite))
        flags = [word for option in suite.options for word in option if word]
        return evolve(
            setup,
            command=(*setup.command, *flags),
            fingerprint=setup.fingerprint + (hashlib.sha256(ascii(flags).encode()).hexdigest() if flags else ""),
            problem=setup.problem or lacking_variables(suite.listed, (turn or context).environment),
        )

    def inspect_all(self, context: Context, suites: Sequence[Suite], turn: Turn | None = None) -> dict[Suite, Setup]:
        root, setups = context.checkout.root, {suite: self.inspect(context, suite, turn) for suite in suites}
        covered = {RunnerStart(each.runner.name, root / each.folder, each.start) for each in suites}

        def place(suite: Suite, step: Step) -> tuple[Path, str]:
            return step.folder or root / suite.folder, step.command

        # One member's build comes after an earlier member's tests, which would take it for a check.
        able = ((suite, step) for suite, setup in setups.items() if not setup.problem for step in setup.steps)
        builds = {place(suite, step) for suite, step in able if step.is_build}

        def is_own(suite: Suite, step: Step) -> bool:
            return step.starts not in covered and (step.is_build or place(suite, step) not in builds)

        return {
            suite: evolve(setup, steps=tuple(step for step in setup.steps if is_own(suite, step)))
            for suite, setup in setups.items()
        }

    def run(
        self,
        context: Context,
        turn: Turn,
        suite: Suite,
        mode: Literal["run", "list", "coverage", "trace"],
        skip: Collection[str] = (),
        shaped: Collection[str] = (),
        *,
        tests: Sequence[str] = (),
        doing: str = "",
        early_stop: EarlyStop | None = None,
    ) -> SuiteRun:
        site = _site(context, turn, suite)
        plan = Plan("", suite.runner.name, "", str(site.folder), mode, skip=frozenset(skip), shaped=frozenset(shaped))
        attempt = len(list(turn.scratch.iterdir()))
        plan = evolve(plan, tests=tuple(tests), options=suite.options)
        job = Job(site, plan, turn, attempt, exhaustive=True, early_stop=early_stop)
        journal, trim = Journal(job.journal), Trimmer(context, site.folder, turn.conceal, turn.conceal_id, BRIEF)
        turn.progress = lambda: f"{doing}, {journal.progress()}" if doing else journal.progress()
        with turn.watch(context, suite.command or "", always=True) as lookups:
            ran = suite.runner.run(job)
        journal.refresh().require_started(turn.conceal)
        result = judge(plan, journal, ran.exit, turn.output_tails(), trim)
        failures = [_failed(each, suite) for each in (*result.collection_errors, *result.failures)]
        if result.outcome in ("timeout", "crashed"):
            said = "It was running at the time-out." if ran.exit.stopped else "The runner crashed in it."
            failures += [Failed(id, result.outcome, said) for id in result.running]
        tail = [result.output_tail[-400:]] if result.output_tail and not failures else []
        return SuiteRun(
            outcome=result.outcome,
            results=[Ended(trim.id(entry.id), str(entry.outcome), entry.seconds or 0) for entry in journal.results],
            not_run=result.summary.not_run or 0,
            deselected=list(map(trim.id, journal.deselected)) if turn.environment.secrets else journal.deselected,
            kept=list(map(trim.id, journal.kept)) if turn.environment.secrets else journal.kept,
            failures=failures,
            problems=(*result.problems, *tail),
            notes=(*lookups.notes(), *result.notes),
            whole=journal.finished and result.outcome not in STOPPED_SHORT and not result.summary.not_run,
            journal=job.journal,
            reports=ran.reports,
            looked_up=lookups.names(),
            doubt=journal.doubt,
            conceal_id=trim.id,
            listed=result.listed,
        )

    def mutation_job(
        self,
        context: Context,
        turn: Turn,
        suite: Suite,
        tests: Sequence[str],
        variables: Mapping[str, str],
        launcher: Sequence[str],
    ) -> Job:
        site = _site(context, turn, suite)
        plan = Plan("", suite.runner.name, "", str(site.folder), tests=tuple(tests), options=suite.options)
        attempt = len(list(turn.scratch.iterdir()))
        return Job(site, plan, turn, attempt, exhaustive=True, harness=Harnessed(variables, launcher))

    def run_step(self, context: Context, turn: Turn, suite: Suite, step: Step) -> str | None:
        return run_step(context, turn, context.checkout.root / suite.folder, step)

    def stamps(self, context: Context, turn: Turn) -> Mapping[str, str]:
        return _stamps.stamps(turn.environment)

    def values(self, context: Context, turn: Turn) -> Mapping[str, str]:
        return _stamps.values(turn.environment)

    def used(self, context: Context, suite: Suite, names: Collection[str], looked_up: Collection[str]) -> list[str]:
        return _stamps.used(context, suite, names, looked_up)

    def history(
        self,
        context: Context,
        turn: Turn,
        before: Contents,
        written: frozenset[str],
        runs: Mapping[Suite, Sequence[SuiteRun]],
    ) -> SuiteHistory:
        histories, unresolved = list[History](), list[Unresolved]()
        for suite, passes in runs.items():
            site = _site(context, turn, suite)
            fingerprint = suite.runner.inspect(site).fingerprint
            setting = Setting(suite.runner.name, str(site.folder), fingerprint, (), turn.environment.digest())
            seen = [
                Observed(attempt, each.id, each.outcome, each.seconds)
                for attempt, run in enumerate(passes, 1)
                for each in run.results
            ]
            histories.append(History(context, turn.run.id, before, written, setting, seen))
            failed = [each.test_id for each in seen if each.outcome in FAILING]
            ids = list(dict.fromkeys([*failed, *(each.id for each in passes[-1].failures)]))
            if not suite.command:
                unresolved.append(Unresolved(turn.run.id, str(site.folder), suite.runner.name, suite.python, ids))

        def write(session: Session) -> None:
            for history in histories:
                history.write(session)
            for failures in unresolved:
                failures.write(session)

        return SuiteHistory([id for history in histories for id in history.flaky()], write)


def _failed(failure: Failure, suite: Suite) -> Failed:
    own = (each for each in failure.frames if not posixpath.isabs(each.file))
    frames = tuple((posixpath.normpath(suite.folder + each.file), each.line or 1) for each in own)
    return Failed(failure.id, failure.kind, failure.message, frames)


def _site(context: Context, turn: Turn | None, suite: Suite) -> ProjectSite:
    return ProjectSite(
        context, context.checkout.root / suite.folder, (turn or context).environment, suite.python, turn, suite.start
    )
