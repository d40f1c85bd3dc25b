"""Asking other plugins for their findings."""

import logging
from collections.abc import Collection, Sequence

from attrs import frozen

from covledger.api import Assessment, Context
from covledger_testrun_api import Suite, SuiteRun
from covledger_verify_api import Check

from .answer.records import Remarked
from .answer.verdict import Judge
from .attempt import Attempt
from .bench import Bench
from .ledger.figures import FileFigures

log = logging.getLogger("covledger")


def run_checks(bench: Bench, judge: Judge, attempts: Sequence[Attempt]) -> list[Remarked]:
    if not (checks := bench.context.registry.declared(Check).values()):
        return []
    assessment, found = judge.assess(attempts), list[Remarked]()
    for check in checks if assessment.outcome != "untested" else ():
        try:
            remarks = list(check.run(_Verifying(bench, assessment, {each.suite: each for each in attempts})))
        except Exception as error:
            log.exception("The check %s failed", check.name)
            found.append(Remarked(check.name, f"It could not finish: {error}", None, "unknown"))
        else:
            found += [Remarked(check.name, each.message, each.location, each.verdict) for each in remarks]
    return sorted(found, key=lambda each: each.verdict is None)


@frozen
class _Verifying:
    bench: Bench
    assessment: Assessment
    attempts: dict[Suite, Attempt]

    @property
    def context(self) -> Context:
        return self.bench.context

    @property
    def suites(self) -> Sequence[Suite]:
        return list(self.attempts)

    def tests_running(self, suite: Suite, path: str, lines: Collection[int]) -> Sequence[str]:
        ledger = self.attempts[suite].ledger
        units = FileFigures(ledger, path).running(lines)
        passing = (id for id, test in ledger.tests.items() if test.outcome == "passed")
        return [id for id in passing if not units.isdisjoint(ledger.with_shared(ledger.unit_of(id)))]

    def run(self, suite: Suite, tests: Sequence[str]) -> SuiteRun:
        if not tests:
            raise ValueError("no test was named")
        self.attempts[suite].side_runs += 1
        return self.bench.run_plain(suite, "a check's tests", tests)
