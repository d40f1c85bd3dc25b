"""Whether a failure is the user's, or may come of running apart from the rest of the suite, or of being traced."""

import re
from collections.abc import Collection

from attrs import define

from covledger_verify_api import Failure, Follower, Ledger

from ..ledger.standing import Standing, is_alike
from .company import Neighbours
from .solitude import has_missed_the_change
from .start import Start

_TOO_SLOW = re.compile(r"(?i)time-?out|timed out|deadline")


def error_name(failure: Failure) -> str:
    return re.split(r"[\s:(]", failure.message, maxsplit=1)[0]


def is_same_failure(one: Failure, other: Failure) -> bool:
    """Values in a message may vary from run to run, and lines may have moved."""
    marks = [(each.kind, error_name(each), [path for path, _ in each.frames[-1:]]) for each in (one, other)]
    return one.id == other.id and marks[0] == marks[1]


@define
class Evidence:
    """What is known after one traced run."""

    follow: Follower
    neighbours: Neighbours
    before: Ledger | None
    """An earlier one, also traced."""
    standing: Standing
    apart: Start | None
    """Where the run started from, if it left out tests that those which ran may depend on."""
    skipped_files: Collection[str]
    ran: Collection[str]
    """The units of this run."""

    def is_known(self, failure: Failure) -> bool:
        was = self.standing.failures.get(failure.id)
        return was is not None and was.is_sure and is_alike(was.message, failure.message)

    def has_had_company(self, failure: Failure) -> bool:
        if self.apart is None or self.is_known(failure) or self.follow.is_fault_of_the_text(failure):
            return True
        selection, unit = self.apart.selector.selection, self.ledger.unit_of(failure.id)
        if not self.ledger.traces_tests:
            return False
        if unit in self.ledger.tests and has_missed_the_change(self.apart.follow, self.follow, selection, unit):
            return False
        needed = self.neighbours.providers([unit], self.ran)
        has_tests = unit not in self.ledger.tests or needed.tests <= selection.units
        return has_tests and needed.files.isdisjoint(self.skipped_files)

    def would_fail_untraced(self, failure: Failure) -> bool:
        """A tracer of single tests only slows code down. Other instrumentation rewrites it."""
        if self.is_known(failure):
            return True
        if not self.ledger.traces_tests or _TOO_SLOW.search(failure.message):
            return False
        if failure.kind == "collection_error":
            return not self.follow.minds_tracer()
        was = self.before.tests.get(failure.id) if self.before else None
        shown = self.standing.failures.get(failure.id)
        has_borne_it = (was is not None and was.outcome == "passed") or (shown is not None and shown.is_sure)
        return has_borne_it and not self._may_sense_tracing(failure.id)

    def _may_sense_tracing(self, test: str) -> bool:
        if self.before and test in self.before.units and self.before.units[test].blind:
            return True
        return self.follow.may_sense_tracing(test)

    @property
    def ledger(self) -> Ledger:
        return self.follow.ledger
