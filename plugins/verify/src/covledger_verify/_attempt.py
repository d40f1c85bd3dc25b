"""One suite's part in a verification. It runs more of the suite, step by step, until its results can be believed."""

from collections.abc import Collection, Sequence

from attrs import evolve

from covledger.api import plural, some
from covledger.api.services import Ended, Setup, Suite, SuiteRun

from ._bench import Bench, Job, Measured
from ._certainty import Evidence, at_base
from ._company import company_of, has_run_less, lost_lines
from ._figures import Findings
from ._ledger import Failure, Ledger, Scope, Test
from ._merging import remember_idle
from ._selecting import Everything, Selection, reason
from ._standing import Shown, Standing
from ._start import Start, find_start
from ._traces import Traces

_UNFINISHED = {"timeout": "timed out", "crashed": "crashed"}
_ONLY_MEASURED = "it fails while coverage is measured, and passes without"


class Attempt:
    def __init__(
        self,
        bench: Bench,
        suite: Suite,
        setup: Setup,
        earlier: Sequence[Ledger],
        standing: Standing,
        base: Ledger | None,
    ) -> None:
        """`earlier` has the checkout's latest ledger first. `base` is the stored run of the change's base."""
        self.suite, self.setup, self.earlier, self.base = suite, setup, earlier, base
        self._bench, self._standing = bench, standing
        self.ledger = self._blank = bench.blank(suite, setup)
        self.reason = ""
        """Why those tests ran."""
        self.runs: list[SuiteRun] = []
        self.traces: list[Traces] = []
        self.steps_run = 0
        self.failed_step: str | None = None
        self.notes: list[str] = []
        self.unmeasured: str | None = None
        """Why it has no coverage."""
        self.is_measured_to_end = True
        self.passed_apart: set[str] = set()
        self._start: Start | None = None
        self._ran: Scope | None = None
        """The last run's."""
        self._is_plain = False
        """The results are those of a run without our instrumentation."""
        self._is_for_threshold = False
        self._known = "the whole suite"

    def begin(self, *, full: bool, quick: bool) -> None:
        """Run the tests that the change can affect, or all if that is as quick."""
        try:
            if full:
                raise Everything("--full was given")
            start = find_start(self._bench, self.suite, self._blank, self.earlier, self._standing.units, quick=quick)
            self._start = start
            selection = start.selector.selection
            if not selection.runs:
                self.ledger, self.reason = start.carried(self._blank), self._why_none(start)
            elif not quick and (why := start.why_whole(self.suite)):
                raise Everything(why)
            else:
                self._run_affected(start)
        except Everything as everything:
            self._run_whole(str(everything))
        self._settle()

    def _why_none(self, start: Start) -> str:
        if start.selector.selection.changed:
            return "no test can be affected by what changed"
        is_latest = start.ledger is self.earlier[0]
        return "nothing has changed since the last run" if is_latest else "these files have been run before"

    @property
    def is_whole(self) -> bool:
        return self.ledger.scope == "whole"

    @property
    def is_finished(self) -> bool:
        return not self.runs or self.runs[-1].whole

    @property
    def is_sound(self) -> bool:
        """The ledger tells of every test, so later runs can build on it."""
        if not (self.is_finished and self.is_measured_to_end) or self.unmeasured:
            return False
        # A failure outside any test or file is not known again unless everything runs.
        is_outside = any("conftest.py" in each.id for each in self.ledger.failures)
        return not is_outside and (not self.ledger.problems or self._is_for_threshold)

    def is_old(self, failure: Failure) -> bool:
        return at_base(self.base, failure) is not None

    @property
    def has_new_failure(self) -> bool:
        new = (each for each in self.ledger.failures if each.certainty != "doubtful" and not self.is_old(each))
        return any(new) or bool(self.ledger.problems or self.failed_step) or not self.is_finished

    def results(self) -> list[Ended]:
        """Each test's last."""
        return list({each.id: each for run in self.runs for each in run.results}.values())

    def check_gaps(self) -> None:
        """Make sure that the gaps do not come of the affected tests having run alone."""
        start = self._start
        if start is None or self.ledger.scope != "affected" or self._ran is None:
            return
        selection = start.selector.selection
        if has_run_less(start.ledger, self.ledger, selection):
            self._run_whole("the affected tests alone ran less than before")
        else:
            self._run_in_company(start, selection.units, whole_files=False)
        self._settle()

    def pay_debt(self) -> None:
        """A failure that only a whole run has shown stays until a whole run passes."""
        failing = {each.id: each for each in self.ledger.failures}
        of_whole = ((id, each) for id, each in self._standing.failures.items() if not each.stands_apart)
        hidden = [id for id, each in of_whole if not (id in failing and each.is_like(failing[id]))]
        if self._ran != "whole" and (self._standing.owed or hidden):
            self._run_whole(self._standing.owed or f"{some(hidden, 1)} failed in the last whole run")
            self._settle()

    @property
    def has_more_to_run(self) -> bool:
        is_left = not self.is_whole or self.ledger.has_threshold or any(step.argv for step in self.setup.steps)
        return is_left and not self.ledger.is_confirmed

    def confirm(self, known: str, waived: Collection[str]) -> None:
        """Run what is left of the project's own test command. `known` says what has been found so far."""
        if self.ledger.is_confirmed:
            return
        self._known = f"{known}; now the whole suite"
        is_plain_whole = self._is_plain and self._ran == "whole"
        is_untouched = not self.runs and self.is_whole and self._start and self._start.ledger.is_confirmed
        if self.ledger.has_threshold and not (is_plain_whole or is_untouched):
            self._run_plain((), "the project's coverage threshold is for the whole suite")
            self._is_for_threshold = True
        elif not self.is_whole:
            self._run_whole(self._why_confirm())
            self._settle()
        for step in self.setup.steps:
            if step.argv and step.command not in waived and not self.has_new_failure:
                self.steps_run += 1
                self.failed_step = self._bench.run_step(self.suite, step)
        self.ledger = evolve(self.ledger, is_confirmed=self.is_whole and not self.has_new_failure)

    def _why_confirm(self) -> str:
        if ran := len(self.results()):
            return f"{ran} that the change can affect, and then the whole suite"
        if self._start and self._start.unlisted and not self._start.selector.selection.changed:
            return self._start.unlisted
        return "the whole suite had not run on these files"

    def standing(self) -> Standing:
        """For the next verification."""
        before, ledger, is_partial = self._standing, self.ledger, self._ran != "whole"
        failures = {id: each for id, each in before.failures.items() if is_partial and not each.stands_apart}
        for each in ledger.failures:
            was = before.failures.get(each.id)
            if each.certainty == "doubtful" or (each.id in failures and not failures[each.id].is_like(each)):
                continue
            stood_apart = was is not None and was.stands_apart and each.id not in self.passed_apart
            stands_apart = is_partial or ledger.is_isolated or stood_apart
            failures[each.id] = Shown(each.message, each.certainty == "sure", stands_apart)
        owed = before.owed if is_partial else None
        if not (is_partial or self.is_finished):
            owed = f"the last whole run {_UNFINISHED.get(self.runs[-1].outcome, 'did not finish')}"
        elif self.ledger.problems and not self._is_for_threshold:
            owed = "the last run failed outside its tests"
        return evolve(before, failures=failures, units=frozenset(ledger.failing_units()), owed=owed)

    def _run_affected(self, start: Start) -> None:
        old, selection = start.ledger, start.selector.selection
        self._take(self._trace(start.job(self.suite), "the affected tests"), "affected")
        if self.is_sound and not self.ledger.failures:
            lost = {path: lost_lines(old, self.ledger, path) for path in old.marks.keys() - set(selection.changed)}
            if more := start.selector.follow_up(self.ledger, {path: lines for path, lines in lost.items() if lines}):
                # From the old ledger again, so that one merge holds all.
                selection.units |= more
                self._take(self._trace(start.job(self.suite), "the affected tests"), "affected")
        self.reason = reason(selection)
        is_repeat = not (selection.changed or start.unlisted) and self.ledger.failing_ids() == old.failing_ids()
        left_out = (unit for name, unit in self.ledger.units.items() if name not in self.traces[-1].units)
        if self.ledger.is_isolated and any(self.traces[-1].wrote(path) for unit in left_out for path in unit.reads):
            self.ledger.is_isolated = False
        if is_repeat or self.ledger.is_isolated:
            self.ledger.scope = old.scope

    def _run_in_company(self, start: Start, tests: Collection[str], *, whole_files: bool) -> None:
        selection = start.selector.selection
        company = company_of(self.ledger, tests, selection.units, whole_files=whole_files)
        job = start.job(self.suite, load_all=True)
        if not company and self._ran == "affected" and not start.job(self.suite).skipped_files:
            self.ledger.scope = self._ran = "company" if job.skip else "whole"
            return
        selection.units |= company
        job = start.job(self.suite, load_all=True)
        self._take(self._trace(job, "the affected tests, with those around them"), "company" if job.skip else "whole")
        self.reason = f"{reason(selection)}, and others that they may rely on"

    def _run_whole(self, why: str) -> None:
        if self._blank.traces:
            self._take(self._trace(Job(self._blank, Selection()), self._known), "whole")
        else:
            self._take(self._bench.measure(self.suite, self.setup, self._blank, self._known), "whole")
        self._is_plain, self.reason = bool(self.setup.coverage_problem), why

    def _trace(self, job: Job, doing: str) -> Measured:
        spared = [each.id for each in self.base.failures if each.certainty == "sure"] if self.base else []
        return self._bench.trace(self.suite, self._blank, job, spared, doing)

    def _take(self, measured: Measured, scope: Scope) -> None:
        self._note_passes()
        self.ledger, self.unmeasured, self.is_measured_to_end = measured.ledger, measured.problem, measured.run.whole
        self.ledger.scope = self._ran = scope
        self._is_plain = False
        self.runs.append(measured.run)
        self.traces.append(measured.traces)
        if self.earlier:
            remember_idle(self.earlier[0], self.ledger, lambda id: _functions_of(self.earlier[0], id))

    def _note_passes(self) -> None:
        if self.runs and self._ran != "whole":
            self.passed_apart.update(each.id for each in self.runs[-1].results if each.outcome == "passed")

    def _settle(self) -> None:
        """Run more, until a failure is known to be the user's or has gone."""
        while self.runs and not self._is_plain and self.runs[-1].outcome not in ("cancelled", "interrupted", "timeout"):
            ledger, is_apart = self.ledger, self._ran == "affected" and not self.ledger.is_isolated
            evidence = Evidence(
                ledger, self.traces[-1].retries, self._standing, self.base, self._start if is_apart else None
            )
            ledger.failures = tuple(evolve(each, certainty=evidence.certainty(each)) for each in ledger.failures)
            deciding = [each for each in ledger.failures if not self.is_old(each)] or ledger.failures
            if any(each.certainty == "sure" for each in deciding) or not (deciding or ledger.problems):
                return
            self._run_more(deciding, evidence)

    def _run_more(self, failures: Sequence[Failure], evidence: Evidence) -> None:
        units = {self.ledger.unit_of(each.id) for each in failures}
        if self.ledger.is_isolated and not self.ledger.problems:
            self._run_plain(units, self.reason)
        elif evidence.apart is None or self.ledger.problems or any(map(evidence.minds_tracing, failures)):
            self._run_plain((), self.reason if self._ran == "whole" else "a failure had to be checked in a whole run")
        elif any(map(evidence.needs_others, failures)):
            self._run_whole("the affected tests fail alone, with or without the change")
        else:
            self._run_in_company(evidence.apart, units, whole_files=True)

    def _run_plain(self, units: Collection[str], why: str) -> None:
        """Take the results from a run without tracing, and keep the traced run's coverage."""
        self._note_passes()
        run = self._bench.run_plain(self.suite, units, self._known if not units else "the failures, without coverage")
        ledger = evolve(self.ledger, tests=dict(self.ledger.tests), units=dict(self.ledger.units))
        failed_traced = {each.id for each in ledger.failures} | set(ledger.failed_tests())
        for each in run.results:
            ledger.tests[each.id] = evolve(ledger.tests.get(each.id, Test(None, "")), outcome=each.outcome)
        others = (each for each in ledger.failures if units and ledger.unit_of(each.id) not in units)
        ledger.failures = (
            *(Failure(each.id, each.kind, each.message, each.frames, "sure") for each in run.failures),
            *others,
        )
        ledger.problems = tuple(run.problems)
        if ledger.conditions:
            ledger.conditions = evolve(ledger.conditions, looked_up=ledger.conditions.looked_up.union(run.looked_up))
        if run.whole and (cleared := sorted(failed_traced - ledger.failing_ids())):
            for name in set(map(ledger.unit_of, cleared)) & ledger.units.keys():
                ledger.units[name] = evolve(ledger.units[name], opaque=True, blind=_ONLY_MEASURED)
            self.notes.append(
                f"Not counted: {plural(len(cleared), 'failure')} that a run without our instrumentation did not "
                f"repeat ({some(cleared, 1)}). Such a test minds being measured, or is flaky."
            )
        if not units:
            ledger.scope = self._ran = "whole"
        self.ledger, self.reason, self._is_plain = ledger, why, True
        self.runs.append(run)


def _functions_of(ledger: Ledger, id: str) -> tuple[tuple[str, str], ...]:
    ran = Findings([ledger]).lines_of(ledger, [ledger.unit_of(id)])
    return tuple(
        (path, name)
        for path, lines in ran.items()
        for shape in ledger.shapes.get(path, ())
        for name, first, last, _ in shape.functions
        if any(first < line <= (last or first) for line in lines)
    )
