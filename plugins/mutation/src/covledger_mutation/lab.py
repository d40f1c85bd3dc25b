"""Runs trials on one suite, and makes sure that a failure is the mutant's doing."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from attrs import frozen

from covledger_mutation_api import Kind, Rig, Trial

from .effects import Effects
from .outcome import Failure, Outcome, read_outcome

# A trial that takes less is repeated twice where a slower one is repeated once.
_QUICK_SECONDS = 0.15
_CHANCES = 3
# A trial has looped if it computes for this much longer than its tests usually take.
_SLOWER, _SLACK_SECONDS = 5, 0.3


class OutOfTime(Exception):
    """The budget is spent, or the run has been cancelled."""


@frozen
class Fate:
    state: Literal["killed", "crashed", "looped", "survived", "refused", "timeout", "unsteady", "invalid"]
    """`killed` is by what a test observes. The last four say nothing of the tests."""
    test: str | None = None


class Lab:
    def __init__(
        self,
        rig: Rig,
        effects: Effects,
        log: Path,
        seconds_left: Callable[[], float],
        is_test: Callable[[str], bool],
        reveal: Callable[[str], str],
    ) -> None:
        """`reveal` turns a ledger's id, in which the caller's secrets are concealed, into the runner's."""
        self._reveal = cache(reveal)
        self._rig, self._log, self._seconds_left, self._is_test = rig, log, seconds_left, is_test
        self._effects = effects
        self.seconds: dict[str, float] = {}
        """Of each test that passes here with no mutant."""
        self.unusable: set[str] = set()
        self.kinds: dict[int, set[Kind]] = defaultdict(set)
        self.reached: dict[int, set[str]] = {}
        """Each site's tests."""
        self.at_load: set[int] = set()
        self.killers: dict[str, None] = {}
        """The tests that have been seen to fail for a mutant and for nothing else, the latest last."""
        self._steady: dict[tuple[str, ...], bool] = {}
        self._lengthened: set[str] = set()
        self._quick: set[str] = set()
        self._load_seconds = self._slowest = 0.0

    def control(self, tests: Sequence[str], *, is_fresh: bool, again: bool = False) -> None:
        """Learn what these tests reach and do, unless that is known."""
        left = [each for each in tests if each not in self.unusable and (again or each not in self.seconds)]
        for chance in range(_CHANCES):
            if not left:
                return
            outcome = self._run(left, None, is_fresh=is_fresh, is_control=True)
            self._learn(left, outcome)
            left = [each for each in left if each not in outcome.passed]
            if chance and not outcome.passed and outcome.seconds > _QUICK_SECONDS:
                break
        self.unusable.update(left)

    def _learn(self, tests: Sequence[str], outcome: Outcome) -> None:
        self.seconds |= outcome.passed
        self._slowest = max([self._slowest, *outcome.passed.values()])
        self._load_seconds = max(self._load_seconds, outcome.seconds - sum(outcome.passed.values()))
        self._effects.learn(outcome.effects)
        self.at_load |= outcome.at_load
        for site, reaching in outcome.reached.items():
            self.kinds[site] |= outcome.kinds[site]
            self.reached.setdefault(site, set()).update(tests if None in reaching else filter(None, reaching))

    def attempt(self, mutant: int, tests: Sequence[str], *, is_fresh: bool, makes_sure: bool = True) -> Fate:
        """They must have had their control. Unless it `makes_sure`, any failure is taken for a crash."""
        usable = dict.fromkeys(each for each in tests if each in self.seconds and each not in self.unusable)
        left = list(dict.fromkeys([*[each for each in reversed(self.killers) if each in usable][:_CHANCES], *usable]))
        fate = Fate("survived")
        while left:
            outcome = self._run(left, mutant, is_fresh=is_fresh)
            if stopped := _stopped(outcome):
                return stopped
            if (failure := _first_failure(left, outcome)) is None:
                break
            test = str(failure.test)
            if outcome.has_looped and self._is_quick(test, is_fresh):
                return Fate("looped", test)
            if outcome.has_looped:
                if not self._allow_longer(test):
                    return Fate("unsteady", test)
                continue
            if not makes_sure:
                return Fate("crashed", test)
            before = [each for each in outcome.passed if each != test]
            is_guilty = self._is_guilty(mutant, before, test, is_fresh, outcome.seconds)
            if is_guilty:
                self.killers.pop(test, None)
                self.killers[test] = None
                is_observed = not failure.is_fault and (failure.file is None or self._is_test(failure.file))
                return Fate("killed" if is_observed else "crashed", test)
            if is_guilty is None:
                fate = Fate("unsteady", test)
            left = [each for each in left if each != test and each not in outcome.passed]
        return fate

    def _is_quick(self, test: str, is_fresh: bool) -> bool:
        """With no mutant it stays far from its limit. Near it, chance would decide which run has looped."""
        if test not in self._quick:
            seconds = self._run([test], None, is_fresh=is_fresh).passed.get(test)
            if seconds is not None and seconds < (_SLACK_SECONDS + _SLOWER * self.seconds[test]) / 2:
                self._quick.add(test)
        return test in self._quick

    def _allow_longer(self, test: str) -> bool:
        """Once. It takes too long with no mutant too, as a benchmark does that chooses its own number of rounds."""
        if test in self._lengthened:
            return False
        self._lengthened.add(test)
        self.seconds[test] = _SLACK_SECONDS + _SLOWER * self.seconds[test]
        self._steady.pop((test,), None)
        return True

    def _is_guilty(self, mutant: int, before: list[str], test: str, is_fresh: bool, seconds: float) -> bool | None:
        """Whether the test fails every time with the mutant, and never without. `None` if it fails either way."""
        if test in self.killers and (not before or self._is_steady((*before, test), is_fresh, 1)):
            return True
        repeats = range(2 if seconds < _QUICK_SECONDS else 1)
        for company in dict.fromkeys([(test,), (*before, test)]):
            if any(self._passes(company, mutant, is_fresh) for _ in repeats):
                return False if company[1:] or not before else self._fails_after(mutant, before, test, is_fresh)
            if self._is_steady(company, is_fresh, len(repeats)):
                return True
        return False if any(self._passes((test,), mutant, is_fresh) for _ in range(_CHANCES)) else None

    def _is_steady(self, tests: tuple[str, ...], is_fresh: bool, repeats: int) -> bool:
        if tests not in self._steady:
            self._steady[tests] = all(self._passes(tests, None, is_fresh) for _ in range(repeats))
        return self._steady[tests]

    def _fails_after(self, mutant: int, before: list[str], test: str, is_fresh: bool) -> bool:
        """It passes alone, but may notice what the mutant has made those before it leave behind."""
        company = (*before, test)
        rounds = (mutant, mutant, None, None, mutant, None)
        return all(self._passes(company, each, is_fresh) == (each is None) for each in rounds)

    def _passes(self, tests: Sequence[str], mutant: int | None, is_fresh: bool) -> bool:
        outcome = self._run(tests, mutant, is_fresh=is_fresh)
        return _stopped(outcome) is None and _first_failure(tests, outcome) is None

    def _run(self, tests: Sequence[str], mutant: int | None, *, is_fresh: bool, is_control: bool = False) -> Outcome:
        if (left := self._seconds_left()) <= 0:
            raise OutOfTime
        # Any test may be the first to need a costly fixture.
        usual = sum(self.seconds.get(each, 0) for each in tests) + self._slowest
        busy = _SLACK_SECONDS + _SLOWER * usual + (3 * self._load_seconds if is_fresh else 0)
        seconds = left if is_control else min(2 + 10 * usual + 3 * self._load_seconds, left)
        allowed = None if is_control else self._effects.allowed
        self._log.write_bytes(b"")
        began, ids = time.monotonic(), {self._reveal(each): each for each in tests}
        with self._effects.undone():
            ending = self._rig.run(Trial(list(ids), mutant, self._log, allowed, is_fresh, busy, seconds))
        if ending != "ended" and self._seconds_left() <= 0:
            raise OutOfTime
        return read_outcome(self._log, ids, ending, time.monotonic() - began)


def _stopped(outcome: Outcome) -> Fate | None:
    if outcome.was_refused:
        return Fate("refused")
    if outcome.is_invalid:
        return Fate("invalid")
    return Fate("timeout") if outcome.ending == "timeout" and not outcome.has_looped else None


def _first_failure(tests: Sequence[str], outcome: Outcome) -> Failure | None:
    """A test that has not passed has crashed, or has not loaded."""
    unpassed = next((each for each in tests if each not in outcome.passed), None)
    for failure in outcome.failures:
        test = failure.test if failure.test in tests else unpassed or tests[-1]
        return Failure(test, failure.file, failure.is_fault)
    return Failure(unpassed or tests[-1], None, is_fault=True) if unpassed or outcome.has_looped else None
