"""From the suites' ledgers and the change to a verdict."""

from collections.abc import Collection, Mapping, Sequence

from attrs import evolve, frozen

from covledger.api import Snapshot, clip, is_code, plural, some
from covledger.api.services import Suite

from ._accounting import account
from ._answer import Gap, Selected, ThinTest, Totals, Verdict, Verification
from ._attempt import Attempt
from ._bench import Bench
from ._blindness import Blindness
from ._change import Change
from ._evidence import RAN
from ._failures import find_failures
from ._figures import Findings
from ._gaps import GapFinder, Gaps
from ._ledger import Ledger
from ._measuring import coverage_of, find_lost
from ._thin import find_thin
from ._writes import Writes

_MOST_KEPT = 500


@frozen
class Base:
    """What is stored of the base commit."""

    findings: Findings | None
    snapshot: Snapshot | None


@frozen
class Judge:
    bench: Bench
    change: Change
    base: Base
    quick: bool

    def judge(
        self,
        attempts: Sequence[Attempt],
        unavailable: Mapping[Suite, str],
        writes: Writes,
        snapshot: Snapshot | None = None,
        flaky: Collection[str] = (),
    ) -> Verification:
        change, base, checkout = self.change, self.base, self.bench.context.checkout
        answer = Verification(
            verdict="unknown",
            next="Verify again, and change no file until it has answered.",
            run_id=self.bench.turn.run.id,
            selection=_selection(attempts),
            empty=change.is_empty,
            base=change.description,
            checkout=str(checkout.root) if checkout.has_siblings() else None,
        )
        if writes.edited:
            return evolve(answer, reasons=(_edited(writes),))
        now = Findings([each.ledger for each in attempts])
        failures = find_failures(change, attempts, now, flaky)
        left_out, blindness = account(self.bench, change, attempts, unavailable), Blindness(now.ledgers.values())
        # Tests that a crash or a broken file kept from running have not been dropped.
        is_complete = not unavailable and all(map(_has_loaded_all, attempts))
        thin, excused = self._thin(now if is_complete else None)
        gaps = self._gaps(attempts, now, thin, left_out.unseen)
        found, blind = blindness.sort_out(gaps.found)
        reasons = [*self._doubts(attempts, gaps, failures.count > failures.old_count, left_out.reasons), *blind]
        verdict: Verdict
        if failures.count or failures.problems:
            verdict = "failing"
        elif found:
            verdict = "untested"
        elif thin:
            verdict = "thin"
        elif reasons:
            verdict = "unknown"
        elif self.quick or not all(each.ledger.is_confirmed for each in attempts):
            verdict = "unconfirmed"
        else:
            verdict = "tested"
        compared = {"lost": base.snapshot and snapshot, "thin": base.findings and is_complete}
        unmeasured = [] if change.is_empty else [name for name, is_known in compared.items() if not is_known]
        notes = [*failures.notes, *left_out.notes, *gaps.notes, *excused, *_notes(attempts)]
        if unmeasured and not base.findings and change.base.commit:
            what = "Lost coverage and thin runs" if "lost" in unmeasured else "Thin runs"
            notes.append(f"{what} are not measured: run verify once at the base, {change.base.commit[:8]}.")
        lost = []
        if base.snapshot and snapshot and not change.is_empty:
            every = find_lost(self.bench.context, base.snapshot, snapshot, change)
            lost = [
                each for each in every if not (blindness.hiding(each.path) or each.path.startswith((*left_out.unseen,)))
            ]
        answer = evolve(
            answer,
            verdict=verdict,
            reasons=tuple(clip(each, 600) for each in dict.fromkeys([*failures.problems, *reasons])),
            changed_lines=gaps.changed_lines,
            untested_lines=gaps.untested_lines if found else 0,
            failure_count=failures.count,
            old_failure_count=failures.old_count,
            not_measured=tuple(unmeasured),
            notes=tuple(notes),
            snapshot_id=snapshot.id if snapshot else None,
            coverage=_totals(snapshot) if snapshot else None,
            failures=tuple(failures.new),
            old_failures=tuple(failures.old),
            gaps=tuple(found[:_MOST_KEPT]),
            thin=tuple(thin[:_MOST_KEPT]),
            lost=tuple(evolve(each, ranges=each.ranges[:20]) for each in lost[:_MOST_KEPT]),
        )
        return evolve(answer, next=_next(answer))

    def _gaps(self, attempts: Sequence[Attempt], now: Findings, thin: list[ThinTest], unseen: list[str]) -> Gaps:
        idle_ids, base = {each.id for each in thin if each.state != "gone"}, self.base.findings
        idle = [test for test in base.tests() if test.id in idle_ids] if base and idle_ids else []
        measured = [each for each in attempts if each.is_measured_to_end and not each.unmeasured]
        passing = Findings(list(map(_without_old_failures, measured)))
        failing = {each.suite.name: _old_units(each) for each in attempts}
        files = [each for each in self.change.files if not (each.path or "").startswith(tuple(unseen))]
        finder = GapFinder(now, base, idle, failing, self.bench.text, lambda path: coverage_of(passing, path))
        return finder.find(evolve(self.change, files=files))

    def _thin(self, now: Findings | None) -> tuple[list[ThinTest], list[str]]:
        change = self.change
        if change.is_empty:
            return [], []

        def old_text(path: str) -> bytes | None:
            return self.bench.context.checkout.texts(change.base, [path]).get(path)

        code = [each for each in change.files if is_code(each.path or each.old_path or "")]
        found = find_thin(self.base.findings if now else None, now, code, old_text, self.bench.text)
        excused = {"renamed": len(found.renamed), "removed with the code that it covered": len(found.removed_with_code)}
        notes = [f"Not thin: {plural(count, 'test')} {how}." for how, count in excused.items() if count]
        return [ThinTest(each.id, each.state, each.location) for each in found.thin], notes

    def _doubts(self, attempts: Sequence[Attempt], gaps: Gaps, has_new_failure: bool, left_out: list[str]) -> list[str]:
        """What keeps the change from being called tested."""
        reasons = [*(each.unmeasured for each in attempts if each.unmeasured), *left_out]
        if not self.bench.suites:
            remedy = self.bench.context.registry.missing() or "Run its tests with register_test_command and run_test."
            reasons.append(f"No test runner was detected. {remedy}")
        for each in attempts:
            if each.runs and each.runs[-1].outcome == "timeout":
                reasons.append(f"{each.suite.name} was stopped at the time-out.")
        if reasons or has_new_failure or any(each.ledger.problems for each in attempts):
            return reasons
        if not any(test.outcome in RAN for each in attempts for test in each.ledger.tests.values()):
            return [] if any(each.ledger.failures for each in attempts) else ["No test ran."]
        if cut_short := [each.suite.name for each in attempts if not each.is_measured_to_end]:
            return [f"{some(cut_short)} passes, but does not come to its end while coverage is measured."]
        if gaps.unmeasured:
            return [
                f"No runner measures {some(gaps.unmeasured)}. Bring it into the coverage settings, or list it under "
                "`exclude` in .covledger.toml."
            ]
        return []


def _edited(writes: Writes) -> str:
    return (
        f"{some(writes.edited)} changed during the run, so its results are of no one tree. If the tests write it "
        "themselves, have git ignore it, or have them write it in a temporary folder."
    )


def _has_loaded_all(attempt: Attempt) -> bool:
    unloaded = (each for each in attempt.ledger.failures if each.kind == "collection_error")
    return attempt.is_finished and attempt.is_measured_to_end and all(each in attempt.old for each in unloaded)


def _old_units(attempt: Attempt) -> set[str]:
    """The tests that fail as they did at the base, where it is known what each of them ran."""
    ledger = attempt.ledger
    return {each.id for each in ledger.failures if ledger.traces == "python" and each in attempt.old}


def _without_old_failures(attempt: Attempt) -> Ledger:
    """Such a test would fail whatever the change did, so it does not cover it."""
    ledger, old = attempt.ledger, _old_units(attempt)
    return evolve(ledger, marks={path: marks.without(old) for path, marks in ledger.marks.items()}) if old else ledger


def _notes(attempts: Sequence[Attempt]) -> list[str]:
    notes = []
    for each in attempts:
        said = dict.fromkeys(note for run in each.runs for note in run.notes if not note.startswith("Not run from"))
        if each.has_stopped_early:
            left = plural(each.runs[-1].not_run, "test")
            notes.append(f"{each.suite.name} stopped at the first failures, before {left}. `--full` runs them all.")
        notes += [*each.notes, *list(said)[:2]]
    return notes


def _totals(snapshot: Snapshot) -> Totals:
    totals = snapshot.totals
    return Totals(totals.covered_lines, totals.total_lines, totals.covered_branches, totals.total_branches)


def _selection(attempts: Sequence[Attempt]) -> Selected:
    ran, total, files = 0, 0, set[tuple[str, str | None]]()
    for each in attempts:
        tests = each.ledger.tests
        ids = {result.id for result in each.results()} & tests.keys()
        ran, total = ran + len(ids), total + len(tests)
        files.update((each.suite.name, tests[id].file) for id in ids)
    reasons = {each.reason for each in attempts}
    reason = "; ".join(reasons if len(reasons) < 2 else (f"{each.suite.name}: {each.reason}" for each in attempts))
    not_run = sum(each.runs[-1].not_run for each in attempts if each.runs)
    return Selected(ran, total + not_run, reason or "no runner could run them", total - ran, len(files))


def _next(answer: Verification) -> str | None:
    if answer.failures:
        first = answer.failures[0]
        place = first.changed_lines[0] if first.changed_lines else None
        where = (
            f"{place.path}:{place.ranges[0][0]}" if place and place.ranges else place.path if place else first.location
        )
        return f"Fix the first failure{f', starting at {where}' if where else ''}, then verify again."
    if answer.gaps:
        return _for_gap(answer.gaps[0])
    if answer.thin:
        return f"Restore {plural(len(answer.thin), 'test')}, or tell the user why less is tested now."
    if answer.old_failures and not answer.reasons:
        return "The change broke no test. Fix what already failed, or tell the user of it."
    if answer.verdict == "unconfirmed":
        return "Verify without --quick before you call it tested."
    if answer.verdict == "tested":
        return "Make a change, then verify again." if answer.empty else "Nothing is left to test."
    return "Put right what is named above, then verify again."


def _for_gap(gap: Gap) -> str:
    where = f"{gap.path}:{gap.ranges[0][0]}"
    if gap.why == "skipped_test":
        return f"Let the skipped test run again, for {where}."
    if gap.why == "failing_test":
        return f"Make {gap.nearest_test} pass, or add another test for {where}."
    return f"Add a test for {where}, then verify again."
