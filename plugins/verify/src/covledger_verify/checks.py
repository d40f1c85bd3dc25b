"""Asking other plugins for their findings."""

import logging
from collections.abc import Collection, Sequence
from functools import cached_property

from covledger.api import Assessment
from covledger_testrun_api import Suite, SuiteRun
from covledger_verify_api import Check, Checked, Follower, Remark

from .answer.records import Remarked
from .answer.remarks import Remarks
from .answer.verdict import Judge
from .attempt import Attempt
from .ledger.figures import Findings

log = logging.getLogger("covledger")


class Handle:
    """The `Verifying` that plugins are given."""

    def __init__(self, judge: Judge, attempts: Sequence[Attempt], is_full: bool) -> None:
        self.context, self.turn, self.change = judge.bench.context, judge.bench.turn, judge.change.whole
        self.suites, self.is_full = [each.suite for each in attempts], is_full
        self._judge, self._attempts = judge, {each.suite: each for each in attempts}
        self._findings = Findings([each.ledger for each in attempts])

    @cached_property
    def assessment(self) -> Assessment:
        return self._judge.assess(list(self._attempts.values()))

    def follow(self, suite: Suite) -> Follower:
        return self._attempts[suite].follow()

    def units_running(self, suite: Suite, path: str, lines: Collection[int]) -> set[str]:
        return self._findings.figures(self._attempts[suite].ledger, path).running(lines)

    def tests_running(self, suite: Suite, path: str, lines: Collection[int]) -> Sequence[str]:
        ledger, units = self._attempts[suite].ledger, self.units_running(suite, path, lines)
        passing = (id for id, test in ledger.tests.items() if test.outcome == "passed")
        return [id for id in passing if not units.isdisjoint(ledger.with_shared(ledger.unit_of(id)))]

    def run(self, suite: Suite, tests: Sequence[str]) -> SuiteRun:
        if not tests:
            raise ValueError("no test was named")
        self.note_run(suite)
        return self._judge.bench.run_plain(suite, "a check's tests", tests)

    def note_run(self, suite: Suite) -> None:
        """The tree is then looked at again, for edits that were made meanwhile."""
        self._attempts[suite].side_runs += 1


def run_checks(handle: Handle, *, no_mutants: bool) -> Remarks:
    declared = handle.context.registry.declared(Check).values()
    checks = [each for each in declared if not (no_mutants and each.uses_mutants)]
    if not checks or not handle.suites or handle.assessment.outcome == "untested":
        return Remarks()
    findings, mutations = list[Remarked](), list[Checked]()
    for check in checks:
        try:
            found = list(check.run(handle))
        except Exception as error:
            log.exception("The check %s failed", check.name)
            found = [Remark(f"It could not finish: {error}", verdict="unknown")]
        for each in found:
            if isinstance(each, Remark):
                findings.append(Remarked(check.name, each.message, each.location, each.verdict))
            else:
                mutations.append(each)
    if any(each.checked or each.unchecked or each.not_judged for each in mutations):
        handle.note_run(handle.suites[0])
    return Remarks(tuple(sorted(findings, key=lambda each: each.verdict is None)), mutations)
