"""The order of a verification's work: the affected tests, and only if they leave nothing to report, the rest."""

from collections.abc import Callable, Mapping, Sequence

from attrs import evolve

from covledger.api import CovledgerError, plural
from covledger_testrun_api import Suite
from covledger_verify_api import Verifying

from .answer.records import Plan, Verification
from .answer.remarks import Remarks
from .answer.verdict import Judge
from .attempt import Attempt
from .bench import REFUSALS, Bench
from .checks import Handle, run_checks
from .ledger.conditions import stamp_file
from .ledger.standing import Standing
from .options import NOT_RUN
from .writes import Writes, find_writes


class Stopped(Exception):
    """The run was cancelled, or the daemon is stopping."""


def require_going(bench: Bench) -> None:
    if bench.turn.cancelled() or bench.context.project.supervisor.closing.is_set():
        raise Stopped


class Work:
    def __init__(
        self,
        bench: Bench,
        plan: Plan,
        attempts: Sequence[Attempt],
        unavailable: Mapping[Suite, str],
        standings: Mapping[str, Standing],
    ) -> None:
        self._bench, self._plan = bench, plan
        self.attempts, self.unavailable = list(attempts), dict(unavailable)
        strays = {path for each in standings.values() for path in each.strays}
        self._strays = {path: stamp_file(bench.context.checkout.root / path) for path in strays}
        self.remarks = Remarks()
        self.writes, self._runs_seen = Writes(), 0

    def do(self, judge: Judge, tell: Callable[[Verification], None]) -> None:
        """`tell` is given what is known before the rest runs."""
        plan = self._plan
        self._begin()
        so_far = self._so_far(judge)
        if so_far and so_far.gaps:
            self.each(Attempt.check_gaps)
            so_far = self._so_far(judge)
        if self._is_decided() or (so_far and so_far.gaps):
            return
        self.remarks = run_checks(Handle(judge, self.attempts, plan.full), no_mutants=plan.no_mutants)
        require_going(self._bench)
        if plan.quick or self.remarks.is_untested:
            return
        known = _summary(so_far) if so_far else ""
        if so_far:
            tell(evolve(so_far, reasons=(f"So far: {known}.", *so_far.reasons)))
        waived = self._bench.context.options.of(NOT_RUN)
        self.each(lambda each: each.confirm(known, waived))

    def lend(self, judge: Judge, work: Callable[[Verifying], None]) -> None:
        """Run the affected tests, and then another plugin's work."""
        self._begin()
        if self.attempts and not self._is_decided():
            work(Handle(judge, self.attempts, self._plan.full))
            require_going(self._bench)

    def _begin(self) -> None:
        self.each(lambda each: each.begin(full=self._plan.full, quick=self._plan.quick), despite_failures=True)
        self.each(Attempt.pay_debt)

    def _so_far(self, judge: Judge) -> Verification | None:
        """The answer until now, if more may run."""
        if not any(each.has_more_to_run for each in self.attempts) or self._is_decided():
            return None
        return judge.judge(self.attempts, self.unavailable, self.writes)

    def each(self, step: Callable[[Attempt], None], *, despite_failures: bool = False) -> None:
        for each in list(self.attempts):
            if self._has_new_failure() and not despite_failures:
                break
            try:
                step(each)
            except CovledgerError as error:
                if error.code not in REFUSALS:
                    raise
                self.attempts.remove(each)
                self.unavailable[each.suite] = str(error)
            require_going(self._bench)

    def _has_new_failure(self) -> bool:
        return any(each.has_new_failure for each in self.attempts)

    def _is_decided(self) -> bool:
        return self._has_new_failure() or bool(self.check_writes().edited)

    def check_writes(self) -> Writes:
        runs = sum(len(each.runs) + each.side_runs for each in self.attempts)
        if runs != self._runs_seen:
            self.writes, self._runs_seen = find_writes(self._bench, self.attempts, self._strays), runs
        return self.writes


def _summary(so_far: Verification) -> str:
    ran = so_far.selection.ran
    tests = f"{plural(ran, 'affected test')} ran with no new failure" if ran else "no test is known to be affected"
    return f"{tests}, and no changed line is untested"
