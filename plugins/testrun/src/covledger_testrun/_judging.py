"""From a journal and an exit status to a result. A pass needs a test that ran and an orderly exit of 0."""

import heapq
import signal
from collections import Counter
from collections.abc import Sequence

from covledger.api import Exit, plural

from ._failures import Trimmer
from ._journal import FAILING, Entry, Journal
from ._records import STOPPED_SHORT, Attempts, Counts, Outcome, Plan, Result, Slow, Verdict

_MOST_DETAILED, _MOST_REMARKS, _LONGEST_REMARK, _LONGEST_TAIL = 200, 5, 600, 1500
_LETTERS = {"passed": "P", "failed": "F", "error": "E", "no_tests": "S", "timeout": "T", "crashed": "C"}


def judge(plan: Plan, journal: Journal, exit: Exit, tails: Sequence[str], trim: Trimmer) -> Result:
    listing, ended = plan.mode == "list", {entry.id for entry in journal.results}
    failing = _distinct_first([entry for entry in journal.results if entry.outcome in FAILING])
    selected = [id for id in journal.collected if id not in journal.deselected]
    not_run = [] if listing else [id for id in selected if id not in ended]
    counts = Counts(
        **Counter(str(entry.outcome) for entry in journal.results),
        total=len(selected) if listing else len(journal.results),
        collection_errors=len(journal.collection_errors),
        not_run=len(not_run) or None,
        deselected=len(journal.deselected.keys() - ended) or None,
    )
    outcome, remark = _outcome(journal, counts, exit, listing)
    short = outcome in STOPPED_SHORT
    again = [entry.id for entry in failing] + list(journal.collection_errors)
    again += (journal.running(parts=False) if short else []) + (not_run if plan.tool == "rerun_failed" else [])
    slowest = heapq.nlargest(5, (entry for entry in journal.results if entry.seconds), key=lambda e: e.seconds or 0)
    unexplained = short or (outcome == "error" and not (journal.collection_errors or journal.problems))
    tail = "\n".join(trim.conceal(end)[-_LONGEST_TAIL // len(tails) :] for end in tails)

    def remarks(texts: Sequence[str]) -> tuple[str, ...]:
        rest = [f"{len(texts) - _MOST_REMARKS} more are left out."] if len(texts) > _MOST_REMARKS else []
        return (*filter(None, (trim.text(text, _LONGEST_REMARK) for text in texts[:_MOST_REMARKS])), *rest)

    return Result(
        outcome=outcome,
        summary=counts,
        failures=tuple(
            trim.failure(e, "error" if e.outcome == "error" else "failure") for e in failing[:_MOST_DETAILED]
        ),
        collection_errors=tuple(
            trim.failure(entry, "collection_error")
            for entry in list(journal.collection_errors.values())[:_MOST_DETAILED]
        ),
        problems=remarks([*filter(None, [remark]), *journal.problems]),
        notes=remarks([*journal.notes, *_skips(journal, outcome)]),
        slowest=tuple(Slow(trim.id(entry.id), round(entry.seconds or 0, 3)) for entry in slowest),
        running=tuple(map(trim.id, journal.running()[:8])) if short else (),
        missing=tuple(map(trim.id, journal.missing)),
        flaky=tuple(trim.id(entry.id) for entry in journal.results if entry.retried and entry.outcome == "passed"),
        output_tail=(tail or None) if unexplained else None,
        unresolved=tuple(dict.fromkeys(map(trim.id, again))),
        listed=tuple(map(trim.id, selected)) if listing else (),
    )


def _distinct_first(failing: list[Entry]) -> list[Entry]:
    """So that one broken fixture's hundreds of errors do not hide the failure beside them."""
    seen, ranked = Counter[object](), list[tuple[int, Entry]]()
    for entry in failing:
        cause = [(each.message, (each.frames or ())[-1:]) for each in (entry.causes or ())[:1]]
        seen[key := repr(cause)] += 1
        ranked.append((seen[key] if cause else 1, entry))
    return [entry for _, entry in sorted(ranked, key=lambda each: each[0])]


def _outcome(journal: Journal, counts: Counts, exit: Exit, listing: bool) -> tuple[Outcome, str | None]:
    if exit.stopped:
        return exit.stopped, None
    code = exit.code or 0
    how = f"was killed by {_signal_name(-code)}" if code < 0 else f"exited with status {code}"
    if not journal.finished or code < 0:
        if journal.began or code < 0:
            return "crashed", f"The runner {how} before it had finished."
        return "error", None if journal.problems or journal.collection_errors else f"The runner {how} before any test."
    if counts.failed or counts.error:
        return "failed", None
    if counts.collection_errors or journal.problems:
        return "error", None
    if counts.not_run:
        return "error", f"The runner {how} and left {plural(counts.not_run, 'selected test')} not run."
    if counts.total == counts.skipped:
        return "no_tests", None
    if code:
        return "error", f"The runner {how}, although no test failed."
    return "listed" if listing else "passed", None


def _signal_name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), f"signal {number}")


def _skips(journal: Journal, outcome: Outcome) -> list[str]:
    reasons = dict.fromkeys(entry.reason for entry in journal.results if entry.reason)
    return [f"Skipped because: {reason}" for reason in list(reasons)[:2]] if outcome == "no_tests" else []


def _letter(result: Result) -> str:
    return "X" if result.outcome == "passed" and result.summary.xfailed else _LETTERS.get(result.outcome, "")


def attempts(test_id: str, results: Sequence[Result]) -> Attempts:
    pattern = "".join(map(_letter, results))
    passes, failures = pattern.count("P"), sum(map(pattern.count, "FXTC"))
    verdict: Verdict = "inconclusive"
    if passes and (failures or "E" in pattern or any(result.flaky for result in results)):
        verdict = "flaky"
    elif len(pattern) == len(results) > 1 and len(pattern) in (passes, failures):
        verdict = "stable_pass" if passes else "stable_fail"
    rate = round(1 - passes / ran, 3) if (ran := len(pattern) - pattern.count("S")) and (passes or failures) else None
    return Attempts(test_id, verdict, pattern, len(pattern), rate)
