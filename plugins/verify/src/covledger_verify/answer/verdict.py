"""From the suites' ledgers and the change to a verdict."""

from collections.abc import Collection, Mapping, Sequence

from attrs import evolve, frozen

from covledger.api import Assessment, FileCoverage, Observed, Snapshot, Waiver, assess, clip, plural, some
from covledger_testrun_api import Suite

from ..attempt import Attempt
from ..bench import Bench
from ..change import Change
from ..ledger.evidence import RAN
from ..ledger.figures import Findings, unchecking
from ..ledger.snapshot import coverage_of, find_lost
from ..thin.search import Layout, Readers, Thin, find_thin
from ..writes import Writes
from .blindness import Blindness
from .failures import find_failures
from .gaps import MOST_KEPT, GapFinder, is_seen
from .omissions import account
from .projects import Projects
from .records import Gap, Selected, ThinTest, Totals, Verdict, Verification
from .remarks import Remarks
from .steps import next_step

_MOST_FLAKY = 10
_NO_REMARKS = Remarks()
_REGISTER = (
    "Register the project's test command, with the coverage report and the JUnit file that it writes: "
    "`covledger commands register NAME COMMAND --report PATH --junit PATH`."
)


@frozen
class Base:
    """What is stored of the base commit."""

    findings: Findings | None
    snapshot: Snapshot | None


@frozen
class Judge:
    bench: Bench
    change: Change
    base: Base = Base(None, None)
    quick: bool = False
    builds: Sequence[str] = ()
    """The commands that ran before the tests."""

    def unbuilt(self, failure: str) -> Verification:
        return evolve(
            self._blank(Selected(0, 0, "the build failed")),
            verdict="failing",
            reasons=(failure,),
            next="Fix the build, then verify again.",
        )

    def unmerged(self, why: str) -> Verification:
        blank = self._blank(Selected(0, 0, "the shards cannot be merged"))
        return evolve(
            blank, reasons=(why,), next="Run every shard on this commit, collect their files, and merge again."
        )

    def of_shard(self, attempts: Sequence[Attempt], shard: str) -> Verification:
        selection = evolve(_selection(attempts), reason="this shard's part of each suite")
        return evolve(self._blank(selection), shard=shard)

    def _blank(self, selection: Selected) -> Verification:
        checkout = self.bench.context.checkout
        return Verification(
            verdict="unknown",
            next="Verify again, and change no file until it has answered.",
            run_id=self.bench.turn.run.id,
            selection=selection,
            empty=self.change.is_empty,
            base=self.change.description,
            checkout=str(checkout.root) if checkout.has_siblings() else None,
        )

    def judge(
        self,
        attempts: Sequence[Attempt],
        unavailable: Mapping[Suite, str],
        writes: Writes,
        remarks: Remarks = _NO_REMARKS,
        snapshot: Snapshot | None = None,
        flaky: Collection[str] = (),
    ) -> Verification:
        change, base, answer = self.change, self.base, self._blank(_selection(attempts))
        if writes.edited:
            return evolve(answer, reasons=(_edited(writes),))
        now = Findings([each.ledger for each in attempts])
        failures = find_failures(change, self.bench.roles, attempts, now, flaky)
        left_out, blindness = (
            account(self.bench, change, attempts, unavailable),
            Blindness(each.follow() for each in attempts),
        )
        # Tests that a crash or a broken file kept from running have not been dropped.
        is_stalled = bool(failures.count or failures.problems) and any(each.has_failed_to_start for each in attempts)
        is_complete = not (unavailable or is_stalled) and all(map(_has_loaded_all, attempts))
        is_elsewhere = any(each.base and each.base.is_foreign and not each.old.is_current() for each in attempts)
        thin, waived, excused = self._thin(now if is_complete else None, is_elsewhere=is_elsewhere)
        assessment = self.assess(attempts, left_out.unseen)
        found, blind = blindness.sort_out([] if is_stalled else self._gaps(attempts, now, thin, assessment))
        waivers = [*assessment.waivers, *left_out.waivers, *failures.waivers, *waived]
        waivers += [each for each in remarks.waivers if each not in waivers]
        waivers.sort(key=lambda each: not each.is_new)
        reasons = [*self._doubts(attempts, assessment, failures.count > failures.old_count, left_out.reasons), *blind]
        verdict: Verdict
        if failures.count or failures.problems:
            verdict = "failing"
        elif found or remarks.is_untested:
            verdict = "untested"
        elif thin:
            verdict = "thin"
        elif reasons or remarks.is_unknown:
            verdict = "unknown"
        elif self.quick or not all(each.ledger.is_confirmed for each in attempts):
            verdict = "unconfirmed"
        else:
            verdict = "tested"
        compared = {"lost": base.snapshot and snapshot, "thin": base.findings and is_complete}
        unmeasured = [] if change.is_empty else [name for name, is_known in compared.items() if not is_known]
        notes = [
            *failures.notes,
            *remarks.notes,
            *left_out.notes,
            *_unmeasurable(assessment),
            *excused,
            *_notes(attempts),
        ]
        if self.builds:
            notes.insert(0, f"Built first: {some([f'`{each}`' for each in dict.fromkeys(self.builds)])}.")
        if unmeasured and not base.findings and change.base.commit:
            what = "tests were dropped" + ", or old code lost its tests" * ("lost" in unmeasured)
            why = f"there is no run of {change.base.commit[:8]} to compare with"
            notes.append(
                f"Cannot tell whether {what}: {why}. Verifying that commit, here or in the team's CI, gives one."
            )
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
            changed_lines=assessment.count("covered", "uncovered", "branch_gap", "unmeasured"),
            untested_lines=assessment.count("uncovered", "branch_gap") if found else 0,
            failure_count=failures.count,
            old_failure_count=failures.old_count,
            waiver_count=len(waivers),
            waivers=tuple(waivers[:MOST_KEPT]),
            statements=remarks.statements,
            advice=remarks.advice,
            findings=remarks.findings[:MOST_KEPT],
            not_measured=tuple(unmeasured),
            notes=tuple(notes),
            snapshot_id=snapshot.id if snapshot else None,
            coverage=_totals(snapshot) if snapshot else None,
            failures=tuple(failures.new),
            old_failures=tuple(failures.old),
            gaps=(*found, *remarks.gaps)[:MOST_KEPT],
            thin=tuple(thin[:MOST_KEPT]),
            flaky=tuple(flaky)[:_MOST_FLAKY] or None,
            lost=tuple(evolve(each, ranges=each.ranges[:20]) for each in lost[:MOST_KEPT]),
        )
        return evolve(answer, next=next_step(answer))

    def assess(self, attempts: Sequence[Attempt], unseen: Collection[str] = ()) -> Assessment:
        """`unseen` are folders of which the tests ran another copy."""
        counted, ledgers = _counted(attempts), [each.ledger for each in attempts]
        sees_all = all(each.traces and each.suite in counted.ledgers for each in ledgers) and bool(ledgers)

        def coverage(paths: Collection[str]) -> dict[str, FileCoverage]:
            return {path: found[1] for path in paths if (found := coverage_of(counted, path))}

        def is_loaded(path: str) -> bool | None:
            if any(is_seen(each, path) for each in ledgers):
                return True
            return False if sees_all else None

        change = self.change.whole.only(lambda path: not path.startswith(tuple(unseen)))
        return assess(self.bench.context, change, Observed(coverage, is_loaded=is_loaded))

    def _gaps(
        self, attempts: Sequence[Attempt], now: Findings, thin: list[ThinTest], assessment: Assessment
    ) -> list[Gap]:
        idle_ids, base = {each.id for each in thin if each.state != "gone"}, self.base.findings
        idle = [test for test in base.tests() if test.id in idle_ids] if base and idle_ids else []
        followers = {each.suite.name: each.follow() for each in attempts}
        failing = {each.suite.name: _old_units(each) for each in attempts}
        return GapFinder(now, _counted(attempts), base, idle, followers, failing).find(assessment)

    def _thin(self, now: Findings | None, *, is_elsewhere: bool) -> tuple[list[ThinTest], list[Waiver], list[str]]:
        """The findings, those that are accepted, and notes. `is_elsewhere`: the base ran on an unlike machine."""
        change, bench = self.change, self.bench
        if change.is_empty:
            return [], [], []

        def old_text(path: str) -> bytes | None:
            return bench.context.checkout.texts(change.base, [path]).get(path)

        families = {each.name: bench.roles.family(next(iter(each.runner.suffixes), "")) for each in bench.suites}
        layout = Layout(bench.contents.ids, change.paths, Projects(bench.contents.ids, bench.roles).of_code)
        base = self.base.findings if now else None
        readers = Readers(bench.context, families)
        found = find_thin(readers, layout, base, now, change.files, old_text, bench.text)
        caused = list(found.thin)
        if is_elsewhere and caused:
            written = {
                each.id for each in find_thin(readers, layout, None, now, change.files, old_text, bench.text).thin
            }
            caused = [each for each in caused if each.id in written or self._may_have_dropped(each)]
        thin, waivers = [], []
        for each in caused:
            if waiver := change.accepted.thin(each):
                waivers.append(waiver)
            else:
                thin.append(ThinTest(each.id, each.state, each.location, each.is_new or None))
        excused = {"renamed": len(found.renamed), "removed with the code that it covered": len(found.removed_with_code)}
        excused["that the team ran, with another toolchain or other variables"] = len(found.thin) - len(caused)
        return (
            thin,
            waivers,
            [f"Not counted as dropped: {plural(count, 'test')} {how}." for how, count in excused.items() if count],
        )

    def _may_have_dropped(self, test: Thin) -> bool:
        """Whether the change, and not the machine, may be why a test is left out."""
        roles, paths = self.bench.roles, self.change.paths
        if test.state == "gone":
            return test.location is None or test.location in paths
        return test.state == "deselected" and any(
            roles.is_configuration(path) or (roles.is_test(path) and not roles.holds_tests(path)) for path in paths
        )

    def _doubts(
        self, attempts: Sequence[Attempt], assessment: Assessment, has_new_failure: bool, left_out: list[str]
    ) -> list[str]:
        """What keeps the change from being called tested."""
        reasons = [*(each.unmeasured for each in attempts if each.unmeasured), *left_out]
        if not self.bench.suites:
            remedy = self.bench.context.registry.missing() or _REGISTER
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
        return _unknown(assessment)


def _edited(writes: Writes) -> str:
    return (
        f"{some(writes.edited)} changed during the run, so the results may be of the old text or the new. "
        "If the tests write it themselves, have git ignore it, or have them write it in a temporary folder."
    )


def _has_loaded_all(attempt: Attempt) -> bool:
    unloaded = (each for each in attempt.ledger.failures if each.kind == "collection_error")
    return attempt.is_finished and attempt.is_measured_to_end and all(each in attempt.old for each in unloaded)


def _old_units(attempt: Attempt) -> set[str]:
    """The tests that fail as they did at the base, where it is known what each of them ran.

    Where only a file's or a process's is known, it stands for an accepted failure, which would otherwise earn `tested`.
    """
    ledger = attempt.ledger
    if ledger.traces_tests:
        return {each.id for each in ledger.failures if each in attempt.old}
    files = (ledger.unit_of(each.id) for each in ledger.failures if attempt.old.is_waived(each.id))
    shared = {name for file in files for name in ledger.with_shared(file)}
    return shared.union(name for name, unit in ledger.units.items() if not shared.isdisjoint(unit.uses))


def _counted(attempts: Sequence[Attempt]) -> Findings:
    """A test that fails already, or may, would do so whatever the change did, so it does not cover it."""
    measured = [each for each in attempts if each.is_measured_to_end and not each.unmeasured]
    ignored = {each.suite.name: unchecking(each.ledger) | _old_units(each) for each in measured}
    return Findings([each.ledger for each in measured], ignored)


def _unknown(assessment: Assessment) -> list[str]:
    unknown, reasons = [each.path for each in assessment.files if each.is_unknown], []
    if submodules := [path for path in unknown if path.endswith("/")]:
        reasons.append(f"Code is edited in the submodule {some(submodules)}. Verify it there, and commit it.")
    if unreadable := assessment.paths("unreadable"):
        reasons.append(f"The changed lines of {some(unreadable)} are not known: it is binary to git, or over 16 MB.")
    if large := [
        each.path for each in assessment.files if each.is_unknown and each.view and each.view.source.is_too_large
    ]:
        reasons.append(
            f"{some(large)} is over 1 MB, so its statements are not read, and the report has no count for some changed "
            "lines. If it is generated, give that as the reason under `exclude` in .covledger.toml."
        )
    if rest := [path for path in unknown if path not in (*submodules, *unreadable, *large)]:
        reasons.append(
            f"No runner measures {some(rest)}. Bring it into the build and the coverage settings. If no test here can "
            "measure it, as with a script, accept it with a reason under `untested` in .covledger.toml."
        )
    if unseen := assessment.paths("unseen"):
        reasons.append(f"Cannot tell whether a test loads {some(unseen)}, since a runner does not say what it reads.")
    return reasons


def _unmeasurable(assessment: Assessment) -> list[str]:
    others = [each.path for each in assessment.files if each.role in ("tool", "prose", "data") and not each.is_deleted]
    return [f"Changed, but with no lines to measure: {some(sorted(others), 2)}."] if others else []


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
        ran += sum(tests[id].count for id in ids)
        total += sum(test.count for test in tests.values())
        files.update((each.suite.name, tests[id].file) for id in ids)
    reasons = {each.reason for each in attempts}
    reason = "; ".join(reasons if len(reasons) < 2 else (f"{each.suite.name}: {each.reason}" for each in attempts))
    not_run = sum(each.runs[-1].not_run for each in attempts if each.runs)
    return Selected(ran, total + not_run, reason or "no runner could run them", total - ran, len(files))
