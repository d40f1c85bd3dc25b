"""The change page's answer in words. It is the verification's if there is one, and else the review's."""

from typing import Literal

from attrs import frozen

from covledger.api import plural, rate
from covledger_review_api import ChangedCode, Review

from ._calls import Latest

Tone = Literal["good", "bad", "warn", "plain", "busy"]
_WORDS: dict[str, tuple[Tone, str, str]] = {
    "not_measured": ("plain", "Not measured", "There is no usable coverage for this checkout yet."),
    "stale": ("warn", "Stale", "The code has changed since it was measured. Run the tests again."),
    "edited": ("warn", "Stale", "`covledger verify` has not judged this change as it is now."),
    "running": ("busy", "Verifying", "The tests are running."),
    "failing": ("bad", "Failing", "The run that measured this failed."),
    "untested": ("bad", "Untested", "No test runs part of this change."),
    "thin": ("warn", "Thin", ""),
    "unknown": ("warn", "Unknown", "Not all of this change could be measured."),
    "unconfirmed": ("warn", "Unconfirmed", ""),
    "tested": ("good", "Tested", ""),
    "ran": ("good", "Covered", "Every changed line ran."),
    "nothing": ("plain", "Nothing to test", "No line that coverage counts was added or edited."),
}


@frozen
class Verdict:
    tone: Tone
    headline: str
    detail: str
    covered: int
    total: int
    patch_rate: float | None
    """`None` while any changed line is not measured."""
    waived: int


def verdict(review: Review, latest: Latest) -> Verdict:
    code = review.change.changed_code if review.change else ChangedCode()
    covered, missed, partial, unknown = (
        code.line_counts.get(state, 0) for state in ("covered", "uncovered", "branch_gap", "unmeasured")
    )
    total, verification = covered + missed + partial + unknown, latest.verification
    answer = verification.verdict if verification else _answer(review, code, latest)
    tone, headline, detail = _WORDS[answer]
    gaps = f"{missed + partial} of {plural(total, 'changed line')} did not fully run." if missed or partial else ""
    if verification:
        # The page names the base beside it.
        said = latest.headline.removeprefix(f"{headline}: ").partition(" The base is ")[0]
        detail = said[:1].upper() + said[1:]
    elif answer == "failing":
        detail = f"{detail} {gaps}"
    elif answer == "untested" and gaps:
        detail = gaps
    waived = 0 if verification else code.waived
    # A run that hung or crashed has left no coverage of this tree.
    is_measured = verification.snapshot_id is not None if verification else answer not in ("edited", "running")
    is_known = is_measured and not unknown and review.claim_status != "stale"
    return Verdict(tone, headline, detail, covered, total, rate(covered, total) if is_known else None, waived)


def unchecked_lines(latest: Latest) -> dict[str, set[int]]:
    """Those that ran, and in which no test notices a fault."""
    found: dict[str, set[int]] = {}
    for gap in latest.verification.gaps if latest.verification else ():
        if gap.why == "not_checked":
            found.setdefault(gap.path, set()).update(n for start, end in gap.ranges for n in range(start, end + 1))
    return found


def _answer(review: Review, code: ChangedCode, latest: Latest) -> str:
    measured, is_edited = review.measurement, latest.is_edited
    if latest.running_id:
        return "running"
    if review.claim_status == "stale" or (is_edited and (measured is None or measured.suite == "verify")):
        return "edited" if is_edited else "stale"
    if review.claim_status in ("not_measured", "invalid"):
        return "not_measured"
    if measured and measured.run_status == "failed":
        return "failing"
    # A gap stands whatever else is in doubt.
    if code.outcome == "untested" or (code.outcome and review.claim_status == "supported"):
        return code.outcome
    return "unknown"
