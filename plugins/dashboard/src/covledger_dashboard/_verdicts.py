"""Is this change tested? The change page's answer, which claims no more than the review does."""

from typing import Literal

from attrs import frozen

from covledger.api import plural, rate

from ._visits import Json


@frozen
class Verdict:
    tone: Literal["good", "bad", "warn", "plain"]
    headline: str
    detail: str
    covered: int = 0
    total: int = 0
    patch_rate: float | None = None
    """`None` while any changed line is not measured."""


def verdict(review: Json, verification: Json) -> Verdict:
    change, measured, status = review["change"], review["measurement"], review["claim_status"]
    counts = change["changed_code"].get("line_counts") or {}
    covered, missed, partial, unknown = (counts.get(k, 0) for k in ("covered", "uncovered", "branch_gap", "unmeasured"))
    total = covered + missed + partial + unknown
    figures = covered, total, None if unknown else rate(covered, total)
    if status in ("not_measured", "invalid"):
        return Verdict("plain", "Not measured", "There is no usable coverage for this checkout yet.", *figures)
    if status == "stale":
        return Verdict("warn", "Stale", "The code has changed since it was measured. Run the tests again.", *figures)
    gaps = f"{missed + partial} of {plural(total, 'changed line')} did not fully run."
    count = verification and verification["failure_count"]
    if count or measured.get("run_status") == "failed" or (verification and verification["verdict"] == "failing"):
        failed = f"{plural(count, 'test')} failed." if count else "The run that measured this failed."
        return Verdict("bad", "Failing", f"{failed} {gaps * bool(missed or partial)}", *figures)
    if missed or partial:
        return Verdict("bad", "Untested", gaps, *figures)
    if verification and verification["verdict"] == "thin":
        return Verdict("warn", "Thin", "The changed lines ran, but fewer tests ran than before.", *figures)
    if status != "supported" or unknown or (verification and verification["verdict"] == "unknown"):
        return Verdict("warn", "Unknown", "Not all of this change could be measured.", *figures)
    if verification and verification["verdict"] == "unconfirmed":
        return Verdict("warn", "Unconfirmed", "Only the affected tests have run. Verify without --quick.", *figures)
    if not total:
        return Verdict("plain", "Nothing to test", "No line that coverage counts was added or edited.")
    return Verdict(
        "good", "Tested", f"All {total} changed lines ran." if total > 1 else "The one changed line ran.", *figures
    )
