"""From the ledgers and the change to a verdict."""

from collections.abc import Collection, Mapping, Sequence

from attrs import evolve, frozen

from covledger.api import Snapshot, clip, is_code, plural, some
from covledger.api.services import Suite

from ._advancing import Advance, Bench
from ._answer import Failing, Gap, Selected, ThinTest, Totals, Verdict, Verification
from ._blaming import Blamer
from ._change import Change
from ._evidence import RAN
from ._figures import Findings
from ._gaps import GapFinder, Gaps
from ._measuring import coverage_of, find_lost
from ._thin import find_thin

_MOST_BLAMED, _MOST_KEPT = 20, 500


@frozen
class Base:
    """What is stored of the base commit."""

    findings: Findings | None
    snapshot: Snapshot | None


def judge(
    bench: Bench,
    change: Change,
    advances: Sequence[Advance],
    unavailable: Mapping[Suite, str],
    now: Findings,
    base: Base,
    snapshot: Snapshot | None,
    flaky: Collection[str],
    doubts: Sequence[str],
) -> Verification:
    failures, problems = _failures(change, advances, now, flaky)
    # Tests that a crash or a broken file kept from running have not been dropped.
    complete = all(
        run.whole and all(f.kind != "collection_error" for f in run.failures) for each in advances for run in each.runs
    )
    complete &= not unavailable and all(f.kind != "collection_error" for each in advances for f in each.ledger.failures)
    thin, excused = _thin(bench, change, base.findings if complete else None, now if complete else None)
    idle_ids = {each.id for each in thin if each.state != "gone"}
    idle = [test for test in base.findings.tests() if test.id in idle_ids] if base.findings and idle_ids else []
    measurable = Findings(
        [each.ledger for each in advances if not each.unmeasured and all(run.whole for run in each.runs)]
    )
    finder = GapFinder(now, base.findings, idle, bench.text, lambda path: coverage_of(measurable, path))
    gaps = Gaps() if doubts else finder.find(change)
    unknown, notes = _doubts(bench, change, advances, unavailable, gaps)
    reasons = [*doubts, *unknown]
    verdict: Verdict = "tested"
    if failures or problems:
        verdict = "failing"
    elif gaps.found:
        verdict = "untested"
    elif thin:
        verdict = "thin"
    elif reasons:
        verdict = "unknown"
    compared = {"lost": base.snapshot and snapshot, "thin": base.findings and complete}
    unmeasured = [] if change.is_empty else [name for name, is_known in compared.items() if not is_known]
    if unmeasured and not base.findings and change.base.commit:
        what = "Lost coverage and thin runs" if "lost" in unmeasured else "Thin runs"
        notes.append(f"{what} are not measured: run verify once at the base, {change.base.commit[:8]}.")
    lost = (
        find_lost(bench.context, base.snapshot, snapshot, change)
        if base.snapshot and snapshot and not change.is_empty
        else []
    )
    answer = Verification(
        verdict=verdict,
        next=None,
        run_id=bench.turn.run.id,
        selection=_selection(advances),
        reasons=tuple(clip(each, 600) for each in (*problems, *reasons)),
        empty=change.is_empty,
        base=change.description,
        changed_lines=gaps.changed_lines,
        untested_lines=gaps.untested_lines,
        failure_count=max(len(failures), sum(len(each.ledger.failing_ids()) for each in advances)),
        not_measured=tuple(unmeasured),
        notes=(*gaps.notes, *excused, *notes),
        snapshot_id=snapshot.id if snapshot else None,
        coverage=_totals(snapshot) if snapshot else None,
        failures=tuple(failures),
        gaps=tuple(gaps.found[:_MOST_KEPT]),
        thin=tuple(thin[:_MOST_KEPT]),
        lost=tuple(evolve(each, ranges=each.ranges[:20]) for each in lost[:_MOST_KEPT]),
    )
    return evolve(answer, next=_next(answer))


def _totals(snapshot: Snapshot) -> Totals:
    totals = snapshot.totals
    return Totals(totals.covered_lines, totals.total_lines, totals.covered_branches, totals.total_branches)


def _failures(
    change: Change, advances: Sequence[Advance], now: Findings, flaky: Collection[str]
) -> tuple[list[Failing], list[str]]:
    failures, problems = list[Failing](), list[str]()
    for each in advances:
        if each.ledger.failures:
            blamer = Blamer(now, each.ledger, change, flaky)
            failures += map(blamer.failing, each.ledger.failures[:_MOST_BLAMED])
        for run in each.runs:
            if run.outcome in ("error", "crashed"):
                problems += run.problems
    return failures, problems


def _thin(
    bench: Bench, change: Change, base: Findings | None, now: Findings | None
) -> tuple[list[ThinTest], list[str]]:
    if change.is_empty:
        return [], []

    def old_text(path: str) -> bytes | None:
        return bench.context.checkout.texts(change.base, [path]).get(path)

    code = [each for each in change.files if is_code(each.path or each.old_path or "")]
    found = find_thin(base, now, code, old_text, bench.text)
    excused = {"renamed": len(found.renamed), "removed with the code that it covered": len(found.removed_with_code)}
    notes = [f"Not thin: {plural(count, 'test')} {how}." for how, count in excused.items() if count]
    return [ThinTest(each.id, each.state, each.location) for each in found.thin], notes


def _doubts(
    bench: Bench, change: Change, advances: Sequence[Advance], unavailable: Mapping[Suite, str], gaps: Gaps
) -> tuple[list[str], list[str]]:
    """What keeps the change from being called tested, and what is only worth knowing."""
    reasons, notes = [each.unmeasured for each in advances if each.unmeasured], list[str]()
    paths = [*(each.path or each.old_path or "" for each in change.files), *change.revision.others]
    for suite, problem in unavailable.items():
        (reasons if any(path.startswith(suite.folder) for path in paths) or not advances else notes).append(problem)
    if not bench.suites:
        remedy = bench.context.registry.missing() or "Run its tests with register_test_command and run_test."
        reasons.append(f"No test runner was detected. {remedy}")
    for each in advances:
        notes += [note for run in each.runs for note in run.notes if not note.startswith("Not run from")][:2]
        if any(run.outcome == "timeout" for run in each.runs):
            reasons.append(f"{each.suite.name} was stopped at the time-out.")
    has_failed = any(each.ledger.failures or each.ledger.problems for each in advances)
    if advances and not any(test.outcome in RAN for each in advances for test in each.ledger.tests.values()):
        reasons += [] if reasons or has_failed else ["No test ran."]
    if gaps.unmeasured and not (reasons or has_failed):
        reasons.append(
            f"No runner measures {some(gaps.unmeasured)}. Bring it into the coverage settings, or list it under "
            "`exclude` in .covledger.toml."
        )
    return reasons, notes


def _selection(advances: Sequence[Advance]) -> Selected:
    ran = [(each, result.id) for each in advances for run in each.runs for result in run.results]
    carried = sum(
        len(each.ledger.tests.keys() - {result.id for run in each.runs for result in run.results}) for each in advances
    )
    files = {(each.suite.name, each.ledger.tests[id].file) for each, id in ran}
    reasons = {each.reason for each in advances}
    reason = "; ".join(reasons if len(reasons) < 2 else (f"{each.suite.name}: {each.reason}" for each in advances))
    total = len(ran) + carried + sum(each.runs[-1].not_run for each in advances if each.runs)
    return Selected(len(ran), total, reason or "there is no runner", carried, len(files))


def _next(answer: Verification) -> str | None:
    if answer.failures:
        first = answer.failures[0]
        place = first.changed_lines[0] if first.changed_lines else None
        where = (
            f"{place.path}:{place.ranges[0][0]}" if place and place.ranges else place.path if place else first.location
        )
        return f"Fix the first failure{f', starting at {where}' if where else ''}, then verify again."
    if answer.verdict == "untested":
        return _for_gap(answer.gaps[0])
    if answer.verdict == "thin":
        return f"Restore {plural(len(answer.thin), 'test')}, or tell the user why less is tested now."
    if answer.verdict == "tested":
        return "Make a change, then verify again." if answer.empty else "Nothing is left to test."
    return "Put right what is named above, then verify again."


def _for_gap(gap: Gap) -> str:
    where = f"{gap.path}:{gap.ranges[0][0]}"
    return (
        f"Let the skipped test run again, for {where}."
        if gap.why == "skipped_test"
        else f"Add a test for {where}, then verify again."
    )
