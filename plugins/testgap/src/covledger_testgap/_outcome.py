"""What a command has found, and why it fails."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from covledger.api import Measurement, percent, plural, rate, some

from ._dropping import TotalChange
from ._request import Request
from ._scopes import Scope
from ._scoring import Score
from ._thresholds import Thresholds

_ORDER = ("proceed", "review", "block")


@frozen
class Outcome:
    scope: Scope
    score: Score
    thresholds: Thresholds
    excluded: Sequence[str]
    warnings: Sequence[str]
    failures: Sequence[str]
    """Empty unless the exit status is 1."""
    totals: TotalChange | None
    """For --no-drop."""

    def headline(self) -> str:
        if not self.score.files:
            return f"No change to score: {self.scope.description}."
        return f"{headline(self.score, has_failed=bool(self.failures))} Scope: {self.scope.description}."


def headline(found: Score, *, has_failed: bool = False) -> str:
    share = percent(rate(round(2 * found.covered), 2 * found.instrumented))
    if found.partial != "uncovered" and (partly := sum(len(each.partial) for each in found.files)):
        share += f", counting {partly} partly run as {found.partial}"
    lines = f"; {found.covered:g}/{found.instrumented} changed lines covered ({share})" if found.instrumented else ""
    # A limit can fail a change of low risk, and the answer must not then open with "Proceed".
    word = "Not met" if has_failed and found.verdict == "proceed" else found.verdict.capitalize()
    return f"{word}: risk {found.score:.0f} of 100 in {plural(len(found.files), 'file')}{lines}."


def failures(
    request: Request,
    found: Score,
    measurement: Measurement | None,
    totals: TotalChange | None,
    is_gate: bool,
) -> Iterator[str]:
    """`check` fails only on a limit that was asked for."""
    if not (found.files or totals) or not (is_gate or request.fail_under is not None or request.no_drop):
        return
    if measurement and not measurement.matched:
        yield "No path of the report is a file of this repository. Give its own report, or set path_map."
    if stale := found.paths("stale"):
        yield f"The report is stale for {some(stale)}. Run the tests again, or say what it measured with --commit."
    if unmeasured := found.paths("unmeasured"):
        yield f"No report measures {some(unmeasured)}. Add it to the coverage settings, or use --exclude."
    if cut := found.paths("incomplete"):
        yield f"The report is cut off or damaged where it lists {some(cut)}. Generate it again."
    if totals and totals.current.is_below(totals.baseline):
        yield f"Total line coverage fell from {totals.baseline} to {totals.current}."
    if request.fail_under is not None:
        if not measurement and (sources := found.paths("no_data")):
            yield f"There is no coverage report, so {some(sources)} cannot be held to --fail-under. Give --coverage."
        # Rounded only to undo the error of binary fractions.
        elif round(100 * found.covered - request.fail_under * found.instrumented, 6) < 0:
            yield f"Less than {request.fail_under:g}% of the changed lines are covered."
    elif is_gate and found.files and _ORDER.index(found.verdict) >= _ORDER.index(request.threshold):
        yield f"The verdict is {found.verdict}, and the threshold is {request.threshold}."
