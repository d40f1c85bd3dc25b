"""One suite's part in a verification. It runs more of the suite, step by step, until its results can be believed."""

from collections.abc import Collection, Sequence

from attrs import evolve

from covledger.api import CovledgerError, plural, some
from covledger.api.services import EarlyStop, Setup
from covledger_testrun_api import Ended, Suite, SuiteRun
from covledger_verify_api import Everything, Failure, Follower, Ledger, Scope, Selection, governs_tests

from .accepted import Accepted
from .bench import REFUSALS, Bench, Job, Measured
from .ledger.conditions import outdated
from .ledger.evidence import RAN
from .ledger.figures import Findings
from .ledger.standing import Shown, Standing, is_alike
from .ledger.traces import Traces
from .ledger.update import remember_idle, share_marks, with_results
from .selection.certainty import Evidence, is_same_failure
from .selection.company import Company, Neighbours
from .selection.old_failures import OldFailures
from .selection.solitude import has_run_less, lost_lines
from .selection.start import Start, find_start, reason

_UNFINISHED = {"timeout": "timed out", "crashed": "crashed"}
_RECHECKING = "the failures again, without coverage"
_MOST_CHECKED, _NEAR_SECONDS = 20, 1.0
# A run that is expected to take longer goes on only briefly after a new failure.
_LONG_SECONDS, _BRIEF_SECONDS = 0.5, 0.1


class Attempt:
    def __init__(
        self,
        bench: Bench,
        suite: Suite,
        setup: Setup,
        earlier: Sequence[Ledger],
        standing: Standing,
        base: Ledger | None,
        accepted: Accepted,
    ) -> None:
        """`earlier` has the checkout's latest ledger first. `base` is the stored run of the change's base."""
        self.suite, self.setup, self.earlier = suite, setup, earlier
        self.base = base
        self.old = OldFailures(
            base, bench.context.checkout.root, self._outdated, lambda id: accepted.failure(self.ledger, id)
        )
        self._bench, self._standing, self.analyst = bench, standing, bench.analyst(suite)
        self.ledger = self._blank = bench.blank(suite, setup)
        self._follower = self.analyst.follower(self.ledger)
        self.reason = ""
        """Why those tests ran."""
        self.runs: list[SuiteRun] = []
        self.traces: list[Traces] = []
        self.side_runs = 0
        """Those besides `runs`, which give no test's result."""
        self.unsure: set[str] = set()
        """Failures beside a sure one that may come of how the tests were run."""
        self.failed_step: str | None = None
        self.doubts: list[str] = []
        """Each prevents `tested`."""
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
        self._known = "the whole suite"
        self._may_stop, self._received = False, ""
        self._job: Job | None = None
        """The last traced run's."""
        self._stopped: Job | None = None
        """The same, if it ended early at a failure."""

    def begin(self, *, full: bool, quick: bool) -> None:
        """Run the tests that the change can affect, or all if that is as quick."""
        # A commit's run is the base of later changes, which needs all its failures.
        self._may_stop = bool(self.earlier) and not (full or self._bench.is_commit)
        try:
            if full:
                raise Everything("--full was given")
            start = find_start(self._bench, self.suite, self._blank, self.earlier, self._standing.units, quick=quick)
            self._start = start
            selection = start.selector.selection
            if not selection.runs:
                self.ledger, self.reason = start.carried(self._blank), self._why_none(start)
            elif why := start.why_whole(self.suite, quick=quick):
                raise Everything(why)
            else:
                self._run_affected(start, quick=quick)
        except Everything as everything:
            self._run_whole(str(everything))
        self._settle()
        if self._received and self._ran != "whole":
            self.reason = self._received

    def run_part(self, job: Job | None) -> None:
        """Run what a shard has of the suite, or all of one that cannot be traced."""
        if job is None:
            self._run_whole("")
        else:
            self._take(self._trace(job, "a shard"), "affected")

    def receive(self, ledger: Ledger, reason: str) -> None:
        """Before `begin`: the whole suite has run elsewhere on these very files."""
        results = [Ended(id, test.outcome, test.seconds) for id, test in ledger.tests.items()]
        outcome = "failed" if ledger.failures else "passed"
        self.runs.append(SuiteRun(outcome, results, 0, (), (), (), (), (), True, self._bench.turn.scratch, ()))
        self.earlier, self._received = [ledger, *self.earlier], reason

    def _why_none(self, start: Start) -> str:
        if start.selector.selection.is_guess:
            return "no test is known to be affected by what changed"
        if start.selector.selection.changed:
            return "no test can be affected by what changed"
        if start.selector.situation.is_restated:
            return "only comments or types have changed"
        if start.ledger.is_foreign:
            return "the team has already run them on these files"
        is_latest = start.ledger is self.earlier[0]
        return "nothing has changed since the last run" if is_latest else "these files have been run before"

    @property
    def is_whole(self) -> bool:
        return self.ledger.scope == "whole"

    @property
    def is_finished(self) -> bool:
        return not self.runs or self.runs[-1].whole

    @property
    def has_stopped_early(self) -> bool:
        return self._stopped is not None and not self._is_plain

    @property
    def has_failed_to_start(self) -> bool:
        """No test ran, as when the runner refuses its configuration. That says nothing of what tests cover."""
        ledger = self.ledger
        return bool(ledger.problems or ledger.failures) and not any(
            each.outcome in RAN for each in ledger.tests.values()
        )

    @property
    def is_sound(self) -> bool:
        """The ledger tells of every test, so later runs can build on it."""
        if (
            not (self.is_finished and self.is_measured_to_end)
            or self.unmeasured
            or any(each.doubt for each in self.runs)
        ):
            return False
        # A failure outside any test or file is not known again unless everything runs.
        is_outside = any(self._is_set_up_file(each.id) for each in self.ledger.failures)
        return not is_outside and (not self.ledger.problems or (self._is_plain and self.ledger.has_threshold))

    def _is_set_up_file(self, id: str) -> bool:
        roles = self._bench.roles
        return self.ledger.traces_tests and roles.is_code(id) and roles.is_test(id) and not roles.holds_tests(id)

    def follow(self) -> Follower:
        if self._follower.ledger is not self.ledger:
            self._follower = self.analyst.follower(self.ledger)
        return self._follower

    def _neighbours(self) -> Neighbours:
        return Neighbours(self.follow(), self._bench.roles)

    def _outdated(self, ledger: Ledger) -> str | None:
        return outdated(self._bench.context, self._bench.turn, self.suite, ledger, self._blank)

    @property
    def has_new_conditions(self) -> bool:
        """Whether something besides the sources has changed, which explains a result that differs from the last."""
        if self._start:
            return bool(self._start.unlisted)
        return any(map(self._outdated, self.earlier[:1]))

    @property
    def has_new_failure(self) -> bool:
        is_new = any(each not in self.old for each in self.ledger.failures)
        return is_new or bool(self.ledger.problems or self.failed_step) or not self.is_finished

    def results(self) -> list[Ended]:
        """Each test's last."""
        return list({each.id: each for run in self.runs for each in run.results}.values())

    def check_gaps(self) -> None:
        """Make sure that the gaps do not come of the affected tests having run alone."""
        start = self._start
        if start is None or self.ledger.scope != "affected":
            return
        selection = start.selector.selection
        if selection.is_guess:
            self._run_whole("the likeliest tests left a gap, so the others were tried too")
        elif self._ran is None:
            return
        elif has_run_less(start.ledger, self.ledger, selection):
            self._run_whole("alone, the affected tests covered less than they did before")
        else:
            self._run_in_company(start, selection.units)
        self._settle()

    def pay_debt(self) -> None:
        """A failure that only a whole run has shown stays until a whole run passes."""
        failing = {each.id: each.message for each in self.ledger.failures}
        of_whole = ((id, each) for id, each in self._standing.failures.items() if not each.stands_apart)
        hidden = [id for id, each in of_whole if not is_alike(each.message, failing.get(id, ""))]
        if self._standing.owed and self._plain_reason:
            self._run_plain((), self._standing.owed)
        elif self._ran != "whole" and (self._standing.owed or hidden):
            self._run_whole(self._standing.owed or f"{some(hidden, 1)} failed in the last whole run")
            self._settle()
        elif self._ran != "whole" and (vanished := self._vanished()):
            self._run_whole(f"{some(vanished, 1)} failed on these very files, and passes alone")
            self._settle()

    def _vanished(self) -> list[str]:
        """The failures that have gone with no edit, perhaps only since the tests before them did not run."""
        if not self._start or self.ledger.is_isolated or self._start.selector.selection.changed:
            return []
        return sorted(self._start.ledger.failing_ids() - self.ledger.failing_ids())

    @property
    def _plain_reason(self) -> str | None:
        """Why only a whole run without tracing can confirm the suite, unless there has been one."""
        if self._is_plain and self._ran == "whole":
            return None
        if self.ledger.has_threshold:
            return "the project's coverage threshold is for the whole suite"
        return (
            "some code acts differently under coverage, so they ran without it"
            if self.follow().minds_tracer()
            else None
        )

    @property
    def has_more_to_run(self) -> bool:
        if self.ledger.is_confirmed:
            return False
        return not self.is_whole or bool(self._plain_reason) or any(step.argv for step in self.setup.steps)

    def confirm(self, known: str, waived: Collection[str]) -> None:
        """Run what is left of the project's own test command. `known` says what has been found so far."""
        if self.ledger.is_confirmed:
            return
        self._known = f"{known}; now the whole suite"
        is_untouched = not self.runs and self.is_whole and self._start and self._start.ledger.is_confirmed
        if self._plain_reason and not is_untouched:
            self._run_plain((), self._plain_reason)
        elif not self.is_whole:
            self._run_whole(self._why_confirm())
            self._settle()
        self._run_steps(waived)
        is_confirmed = self.is_whole and not (self.has_new_failure or self.doubts)
        self.ledger = evolve(self.ledger, is_confirmed=is_confirmed)

    def _run_steps(self, waived: Collection[str]) -> None:
        left_out: str | None = None
        for step in self.setup.steps:
            if not step.argv:
                left_out = step.command
            elif not (step.is_build or step.command in waived or self.has_new_failure):
                self.side_runs += 1
                try:
                    failure = self._bench.run_step(self.suite, step)
                except CovledgerError as error:
                    if error.code not in REFUSALS:
                        raise
                    self.doubts.append(str(error))
                    continue
                if failure and left_out:
                    # It may need what that one builds.
                    self.doubts.append(f"`{left_out}` did not run, which may be why {failure}")
                else:
                    self.failed_step = failure

    def _why_confirm(self) -> str:
        if ran := len(self.results()):
            return f"{ran} that the change can affect, and then the whole suite"
        if self._start and self._start.unlisted and not self._start.selector.selection.changed:
            return self._start.unlisted
        return "every test must pass before a change is called tested"

    def standing(self) -> Standing:
        """For the next verification."""
        before, ledger, is_apart = self._standing, self.ledger, self._ran != "whole"
        is_partial = is_apart or self.has_stopped_early
        failures = {id: each for id, each in before.failures.items() if is_partial and not each.stands_apart}
        for each in ledger.failures:
            if each.id in failures and not is_alike(failures[each.id].message, each.message):
                continue
            was = before.failures.get(each.id)
            stood_apart = was is not None and was.stands_apart and each.id not in self.passed_apart
            failures[each.id] = Shown(each.message, each.is_sure, is_apart or ledger.is_isolated or stood_apart)
        owed = before.owed if is_partial else None
        if not (is_partial or self.is_finished):
            owed = f"the last whole run {_UNFINISHED.get(self.runs[-1].outcome, 'did not finish')}"
        elif ledger.problems:
            owed = "the last run failed outside its tests"
        units = ledger.failing_units().union(before.units if self.has_stopped_early else ())
        return evolve(before, failures=failures, units=frozenset(units), owed=owed)

    def _run_affected(self, start: Start, *, quick: bool) -> None:
        old, selection = start.ledger, start.selector.selection
        if old.traces_tests:
            start.add_company(self.suite, quick=quick)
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
        if is_repeat or (self.ledger.is_isolated and not selection.is_guess):
            self.ledger.scope = old.scope

    def _run_in_company(self, start: Start, tests: Collection[str]) -> None:
        """With every test file imported, all that may have left them something, and a second's worth of others."""
        neighbours, selection = self._neighbours(), start.selector.selection
        company = neighbours.providers(tests).tests | neighbours.near(tests, _NEAR_SECONDS)
        has_run = company <= selection.units and not start.job(self.suite).skipped_files
        start.add(Company(company))
        job = start.job(self.suite, load_all=True)
        if not has_run:
            self._take(self._trace(job, "the affected tests, with those around them"), "company")
            self.reason = f"{reason(selection)}, and others that they may rely on"
        self.ledger.scope = self._ran = "company" if job.skip else "whole"

    def _run_whole(self, why: str) -> None:
        if self._blank.traces:
            self._take(self._trace(Job(self.with_analysis(), Selection()), self._known), "whole")
        else:
            self._take(self._bench.measure(self.suite, self.setup, self._blank, self._known), "whole")
        self._is_plain, self.reason = bool(self.setup.coverage_problem or self.suite.command), why

    def with_analysis(self) -> Ledger:
        """A blank ledger, but for what an earlier one has worked out from sources that are still the same."""
        known = self.ledger if self.traces else self._start.ledger if self._start else next(iter(self.earlier), None)
        if known is None or not (known.traces_tests and self._blank.traces_tests):
            return self._blank
        changed = self._bench.changed(known)
        outlines = {path: each for path, each in known.outlines.items() if path not in changed}
        is_stale = self._outdated(known) or any(governs_tests(self._bench.roles, path) for path in changed)
        shapes = {} if is_stale else {path: each for path, each in known.shapes.items() if path not in changed}
        return evolve(self._blank, outlines=outlines, shapes=shapes)

    def _trace(self, job: Job, doing: str) -> Measured:
        self._job, stop = job, self._early_stop(job)
        measured = self._bench.trace(self.suite, self._blank, job, doing, stop)
        run = measured.run
        self._stopped = job if stop and run.outcome == "failed" and run.not_run and not run.problems else None
        return measured

    def _early_stop(self, job: Job) -> EarlyStop | None:
        if not self._may_stop:
            return None
        latest = self.earlier[0]
        if job.skip and self._start:
            seconds = sum(self._start.follow.costs.get(name, 0) for name in job.selection.units)
        else:
            seconds = sum(latest.costs().values())
        if seconds < _LONG_SECONDS:
            return None
        # Without a base, a failure that has been shown may be an old one, which must not hide the rest for ever.
        expected = self.old.ids if self.old.are_known else {*self._standing.failures, *latest.failing_ids()}
        return EarlyStop(_BRIEF_SECONDS, frozenset(expected))

    def _take(self, measured: Measured, scope: Scope) -> None:
        self._note_passes()
        self.ledger, self.unmeasured, self.is_measured_to_end = measured.ledger, measured.problem, measured.run.whole
        self.ledger.scope = self._ran = scope
        self._is_plain, self.unsure = False, set()
        self.runs.append(measured.run)
        self.doubts += filter(None, [measured.run.doubt])
        self.traces.append(measured.traces)
        if self.earlier:
            share_marks(self.earlier[0], self.ledger)
            remember_idle(self.earlier[0], self.ledger, lambda id: _functions_of(self.earlier[0], id))

    def _note_passes(self) -> None:
        if self.runs and self._ran != "whole":
            self.passed_apart.update(each.id for each in self.runs[-1].results if each.outcome == "passed")

    def _settle(self) -> None:
        """Run more, until a failure is known to be the user's or has gone."""
        while not self._is_plain and (self.ledger.failures or self.ledger.problems) and self._may_run_again():
            ledger, evidence = self.ledger, self._evidence()
            suspects = [each for each in ledger.failures if each not in self.old] or ledger.failures
            checked = suspects[:_MOST_CHECKED]
            accompanied = [each for each in checked if self.old.was_sure(each) or evidence.has_had_company(each)]
            if sure := [each for each in accompanied if evidence.would_fail_untraced(each) or self.old.was_sure(each)]:
                ledger.failures = tuple(evolve(each, is_sure=each in sure) for each in ledger.failures)
                self.unsure = {each.id for each in checked if each not in accompanied}
                return
            if ledger.problems:
                self._run_plain((), self._why_checked())
            elif evidence.apart and not accompanied:
                self._run_in_company(evidence.apart, {ledger.unit_of(each.id) for each in suspects})
            else:
                self._check_untraced(accompanied)
                return

    def _may_run_again(self) -> bool:
        """A check that rewrites a tracked file when it fails would pass the second time."""
        is_stopped = not self.runs or self.runs[-1].outcome in ("cancelled", "interrupted", "timeout")
        return not (is_stopped or self._bench.has_rewritten(self.traces[-1]))

    def _evidence(self) -> Evidence:
        apart = self._start if self._ran == "affected" and not self.ledger.is_isolated else None
        before = self._start.ledger if self._start else next(iter(self.earlier), None)
        skipped = self._job.skipped_files if apart and self._job else ()
        return Evidence(
            self.follow(), self._neighbours(), before, self._standing, apart, skipped, self.traces[-1].units
        )

    def _why_checked(self) -> str:
        return self.reason if self._ran == "whole" else "a failure had to be checked in a whole run"

    def _check_untraced(self, failures: Sequence[Failure]) -> None:
        """One that comes again as it was is sure. Otherwise a whole run decides, unless each file runs isolated."""
        ledger = self.ledger
        if ledger.is_isolated:
            costs = ledger.costs()
            first = min((ledger.unit_of(each.id) for each in failures), key=lambda name: costs.get(name, 0))
            self._run_plain([first], self.reason)
            others = {ledger.unit_of(each.id) for each in self.ledger.failures}
            if others and first not in others:
                self._run_plain(others, self.reason)
            return
        if ledger.traces_tests:
            ids = {each.id for each in failures}
            needed = ids | self._neighbours().providers(ids).tests
            self.side_runs += 1
            # The suite is loaded as ever, since the project may wrap its tests in something that they need.
            again = self._bench.run_plain(self.suite, _RECHECKING, skip=ledger.tests.keys() - needed).failures
            repeats = [Failure(each.id, each.kind, each.message, each.frames) for each in again]
            if sure := [each for each in failures if any(_is_repeat(each, other) for other in repeats)]:
                ledger.failures = tuple(evolve(each, is_sure=each in sure) for each in ledger.failures)
                self.unsure = ids - {each.id for each in repeats}
                return
        self._run_plain((), self._why_checked())

    def _run_plain(self, units: Collection[str], why: str) -> None:
        """Take the results from a run without tracing, and keep the traced run's coverage."""
        self._note_passes()
        run = self._bench.run_plain(self.suite, _RECHECKING if units else self._known, tests=units)
        ledger, cleared = with_results(self.ledger, run, units)
        if self._stopped and self._ran and run.whole and all(each in self.old for each in ledger.failures):
            # The failure that stopped the traced run is gone, so the rest of its coverage is needed.
            self._may_stop = False
            self._take(self._trace(self._stopped, self._known), self._ran)
            ledger, cleared = with_results(self.ledger, run, units)
        self.ledger = ledger
        if cleared:
            self.notes.append(
                f"Not counted: {plural(len(cleared), 'failure')} that a run without our instrumentation did not "
                f"repeat ({some(cleared, 1)})."
            )
        if not units:
            self.ledger.scope = self._ran = "whole"
        self.reason, self._is_plain, self.unsure = why, True, set()
        self.runs.append(run)


def _is_repeat(failure: Failure, other: Failure) -> bool:
    return is_same_failure(failure, other) and failure.frames[-1:] == other.frames[-1:]


def _functions_of(ledger: Ledger, id: str) -> tuple[tuple[str, str], ...]:
    ran = Findings([ledger]).lines_of(ledger, [ledger.unit_of(id)])
    return tuple(
        (path, name)
        for path, lines in ran.items()
        for shape in ledger.shapes.get(path, ())
        for name, first, last, _ in shape.functions
        if any(first < line <= (last or first) for line in lines)
    )
