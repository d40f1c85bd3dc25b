"""Whether a failure is the user's, or may come of running apart from the rest of the suite, or of being traced."""

import re
from collections.abc import Mapping

from attrs import frozen

from ._ledger import Certainty, Failure, Ledger
from ._standing import Standing
from ._start import Start


def at_base(base: Ledger | None, failure: Failure) -> Certainty | None:
    """How surely the base has this failure too, if it does."""
    if base is None:
        return None
    then = next((each for each in base.failures if each.id == failure.id), None)
    if then is None:
        return "likely" if failure.id in base.tests and base.tests[failure.id].has_failed else None
    is_same = (then.kind, _error_name(then)) == (failure.kind, _error_name(failure))
    return then.certainty if is_same and then.certainty != "doubtful" else None


def _error_name(failure: Failure) -> str:
    return re.split(r"[\s:(]", failure.message, maxsplit=1)[0]


@frozen
class Evidence:
    """What is known after one traced run."""

    ledger: Ledger
    retries: Mapping[str, str]
    standing: Standing
    base: Ledger | None
    apart: Start | None
    """Where the run started from, if it left out tests that those which ran may depend on."""

    def certainty(self, failure: Failure) -> Certainty:
        if at_base(self.base, failure) == "sure" or (
            self._is_untraced_too(failure) and self._is_in_company_too(failure)
        ):
            return "sure"
        return "doubtful" if self.minds_tracing(failure) or self.needs_others(failure) else "likely"

    def minds_tracing(self, failure: Failure) -> bool:
        return self.retries.get(failure.id) == "passes"

    def needs_others(self, failure: Failure) -> bool:
        """Whether it fails here even with all put back that has changed since it passed."""
        if self.apart is None or self.retries.get(failure.id) != "fails_before":
            return False
        selection, test = self.apart.selector.selection, self.apart.ledger.tests.get(failure.id)
        if test is None or test.outcome != "passed" or test.file in selection.changed:
            return False
        # A child process loads the new text whatever the retry does.
        if failure.id in self.ledger.units and self.ledger.units[failure.id].spawns:
            return False
        return all(path in selection.edits and not selection.edits[path].on_import for path in selection.changed)

    def _is_known(self, failure: Failure) -> bool:
        was = self.standing.failures.get(failure.id)
        return was is not None and was.is_sure and was.is_like(failure)

    def _is_untraced_too(self, failure: Failure) -> bool:
        if failure.id in self.retries:
            return not self.minds_tracing(failure)
        # Python's tracer does not rewrite the code that it loads.
        return self._is_known(failure) or (failure.kind == "collection_error" and self.ledger.traces == "python")

    def _is_in_company_too(self, failure: Failure) -> bool:
        if self.apart is None or self.retries.get(failure.id) == "passes_before" or self._is_known(failure):
            return True
        # It has been seen to fail alone as it does with the others.
        if (was := self.standing.failures.get(failure.id)) and was.is_sure and was.stands_apart:
            return True
        return failure.kind == "collection_error" and _error_name(failure) in ("SyntaxError", "IndentationError")
