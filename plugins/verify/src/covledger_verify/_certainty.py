"""Whether a failure is the user's, or may come of running apart from the rest of the suite, or of being traced."""

import re
from collections.abc import Collection
from functools import cached_property

from attrs import define

from ._company import Neighbours
from ._ledger import Failure, Ledger
from ._python.following import Follower
from ._solitude import has_missed_the_change
from ._standing import Standing, is_alike
from ._start import Start

# A test that names one of these may measure what tracing alters.
_SENSES = """time monotonic perf_counter process_time time_ns monotonic_ns perf_counter_ns timeit default_timer now
    elapsed tracemalloc getrefcount setrecursionlimit weakref"""
_TRACER = ("gettrace", "settrace")
_TOO_SLOW = re.compile(r"(?i)time-?out|timed out|deadline")


def error_name(failure: Failure) -> str:
    return re.split(r"[\s:(]", failure.message, maxsplit=1)[0]


def is_same_failure(one: Failure, other: Failure) -> bool:
    """Values in a message may vary from run to run, and lines may have moved."""
    marks = [(each.kind, error_name(each), [path for path, _ in each.frames[-1:]]) for each in (one, other)]
    return one.id == other.id and marks[0] == marks[1]


def minds_tracer(ledger: Ledger) -> bool:
    """Whether loaded code asks for the trace function, and so may skip or pass just because it is traced."""
    outlines = (each for path, each in ledger.outlines.items() if path in ledger.marks)
    return any(
        "gettrace" in outline.mentions or any("gettrace" in each.mentions for each in outline.functions)
        for outline in outlines
    )


@define(slots=False)
class Evidence:
    """What is known after one traced run."""

    ledger: Ledger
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
        if self.apart is None or self.is_known(failure) or error_name(failure) in ("SyntaxError", "IndentationError"):
            return True
        selection, unit = self.apart.selector.selection, self.ledger.unit_of(failure.id)
        if self.ledger.traces != "python":
            return False
        if unit in self.ledger.tests and has_missed_the_change(self.apart.ledger, self.ledger, selection, unit):
            return False
        needed = self._neighbours.providers([unit], self.ran)
        has_tests = unit not in self.ledger.tests or needed.tests <= selection.units
        return has_tests and needed.files.isdisjoint(self.skipped_files)

    def would_fail_untraced(self, failure: Failure) -> bool:
        """Python's tracer only slows code down. JavaScript's instrumentation rewrites it."""
        if self.is_known(failure):
            return True
        if self.ledger.traces != "python" or _TOO_SLOW.search(failure.message):
            return False
        if failure.kind == "collection_error":
            return not self._minds_tracer
        was = self.before.tests.get(failure.id) if self.before else None
        shown = self.standing.failures.get(failure.id)
        has_borne_it = (was is not None and was.outcome == "passed") or (shown is not None and shown.is_sure)
        return has_borne_it and not self._may_sense_tracing(failure.id)

    def _may_sense_tracing(self, test: str) -> bool:
        if self.before and test in self.before.units and self.before.units[test].blind:
            return True
        follow, units = self._follow, self.ledger.with_shared(test)
        own = self.ledger.tests[test].file if test in self.ledger.tests else None
        places = [*follow.mentioning(_TRACER), *(each for each in follow.mentioning(_SENSES.split()) if each[0] == own)]
        return any(not units.isdisjoint(follow.callers(*place)) for place in places)

    @cached_property
    def _follow(self) -> Follower:
        return Follower(self.ledger)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.ledger)

    @cached_property
    def _minds_tracer(self) -> bool:
        return minds_tracer(self.ledger)
