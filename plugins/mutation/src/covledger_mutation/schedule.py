"""The order of the trials on one suite. Every statement gets its most telling mutant before any gets a second."""

from collections.abc import Callable, Iterable, Sequence
from heapq import nsmallest

from .cases import UNREACHED, UNUSABLE, Case
from .lab import Fate, Lab
from .reach import Reach
from .subjects import Candidate

_MOST_TRIED, _MOST_AFTER_A_CRASH, _MOST_CRASHES = 10, 5, 6
ADVISED = ("boundary", "logic", "arithmetic", "comparison", "part")
"""The operators whose survivors are advice, the most useful first."""
_MOST_ADVICE, _MOST_EARLY = 3, 2
# Advice is paid for by the tests' stored times, so that the same change gets the same advice on a busy machine.
_ADVICE_SECONDS, _TRIAL_SECONDS, _LOAD_SECONDS = 0.5, 0.025, 0.15

Choose = Callable[[Case], Iterable[Candidate]]


class Schedule:
    def __init__(self, lab: Lab, reach: Reach, cases: Sequence[Case]) -> None:
        self._lab, self._reach, self._cases = lab, reach, cases
        self.finished: set[Case] = set()
        self._only_decides = False

    def check(self, *, advises: bool) -> None:
        """Each statement, until a test notices one fault in it."""
        self._only_decides = True
        loaded = [each for each in self._cases if not each.route.is_at_load]
        self._sweep(loaded, self._first_if_quick, deepest=1)
        # One sure gap settles the verdict, however soon the budget ends.
        suspects = (each for each in loaded if each.tried and (each.survivors or not each.fates))
        self._decide(nsmallest(_MOST_EARLY, suspects, key=lambda each: self._reach.seconds(each.route.tests)))
        self._sweep(loaded, self._first_if_quick)
        slow = dict.fromkeys(each for each in self._cases if self._is_slow(each))
        self._decide(quick := [each for each in self._cases if each not in slow])
        if advises and not any(each.telling_survivor for each in quick):
            self._advise(quick)
        self._decide(list(slow))

    def _is_slow(self, case: Case) -> bool:
        """Whether each trial must load the project anew."""
        return case.route.is_at_load or any(each.site in self._lab.at_load for each in case.valid[:1])

    def _first_if_quick(self, case: Case) -> Sequence[Candidate]:
        return () if self._is_slow(case) else case.valid[:1]

    def exhaust(self) -> None:
        """Every mutant."""
        for is_at_load in False, True:
            cases = [each for each in self._cases if each.route.is_at_load == is_at_load]
            self._sweep(cases, lambda case: case.valid)
            # Later tests may have come to parts of a statement that the first did not.
            for case in (each for each in cases if each.fitting is not None):
                case.fit(self._lab.kinds)
            self._sweep(cases, lambda case: case.valid)
            for case in cases:
                self._confirm(case)
                self.finished.add(case)

    def _decide(self, cases: Sequence[Case]) -> None:
        self._sweep(cases, lambda case: case.valid[:1])
        # A likely gap matters more than a statement whose first mutant has crashed.
        for case in sorted(cases, key=lambda each: not each.survivors):
            self._sweep([case], _further)
            self._confirm(case)
            self.finished.add(case)

    def _sweep(self, cases: Sequence[Case], choose: Choose, deepest: int | None = None) -> None:
        """Group by group, so that the tests of one file are loaded once for all the statements that they reach."""
        users: dict[tuple[str, ...], list[tuple[Case, int]]] = {}
        for depth in range(deepest or max((len(each.route.groups) for each in cases), default=0)):
            for case in (each for each in cases if depth < len(each.route.groups)):
                users.setdefault(case.route.groups[depth], []).append((case, depth))
        # A statement's mutants are known only once a group has come to it, so those before that get a second turn.
        for case, depth in [pair for own in users.values() for pair in own] * 2:
            while candidate := self._next(case, depth, choose):
                self._try(case, candidate, depth)

    def _next(self, case: Case, depth: int, choose: Choose) -> Candidate | None:
        if case.fitting is None:
            self._control(case, depth)
        waiting = (each for each in choose(case) if each not in case.fates and depth not in case.tried.get(each, ()))
        return next(waiting, None)

    def _control(self, case: Case, depth: int) -> None:
        lab, group, sites = self._lab, case.route.groups[depth], {each.site for each in case.subject.candidates}
        lab.control(group, is_fresh=case.route.is_at_load)
        if case.route.is_at_load and not depth and sites.isdisjoint(lab.reached):
            lab.control(group[:1], is_fresh=True, again=True)
        reaching = {test for site in sites for test in lab.reached.get(site, ())}
        if not lab.unusable.isdisjoint(group):
            case.doubt = UNUSABLE
        elif not case.route.is_at_load and any(self._reach.may_run_unseen(each) for each in {*group} - reaching):
            case.doubt = case.doubt or (UNREACHED if self._is_traced or reaching.isdisjoint(group) else None)
        if case.fitting is None and not sites.isdisjoint(lab.reached):
            case.fit(lab.kinds)

    @property
    def _is_traced(self) -> bool:
        return self._reach.ledger.traces_tests

    def _reaching(self, group: Sequence[str], candidate: Candidate) -> Sequence[str]:
        """A ledger of files does not say which of a file's tests come there, but the control does."""
        return group if self._is_traced else [each for each in group if each in self._lab.reached[candidate.site]]

    def _try(self, case: Case, candidate: Candidate, depth: int) -> None:
        self._control(case, depth)
        lab, tests = self._lab, self._reaching(case.route.groups[depth], candidate)
        is_fresh = case.route.is_at_load or candidate.site in lab.at_load
        fate = lab.attempt(
            candidate.number, tests, is_fresh=is_fresh, makes_sure=not (self._only_decides and case.is_checked)
        )
        case.tried.setdefault(candidate, set()).add(depth)
        if fate.state != "survived" or len(case.tried[candidate]) == len(case.route.groups):
            case.fates[candidate] = fate

    def _confirm(self, case: Case) -> None:
        """Before a gap is reported, some tests that have had no say get one."""
        if case.telling_survivor and case.state_of(case.valid[0]) == "crashed":
            self._look_past_crashes(case, case.valid[0])
        while case.telling_survivor and not case.is_confirmed:
            survivor = case.survivors[0]
            self._try_more_widely(case, survivor)
            case.is_confirmed = survivor in case.survivors

    def _try_more_widely(self, case: Case, survivor: Candidate) -> None:
        """A test that did not come there may have had the result from one that did, or from an earlier trial."""
        lab, route = self._lab, case.route
        if self._is_traced:
            groups = [(*route.tests, *route.near)] if route.near else []
        else:
            groups = [each for each in route.groups if not lab.reached[survivor.site].isdisjoint(each)]
        for group in () if self._is_slow(case) else groups:
            lab.control(group, is_fresh=False)
            fate = lab.attempt(survivor.number, group, is_fresh=not self._is_traced)
            if fate.state in ("killed", "crashed", "looped"):
                case.fates[survivor] = fate
                return

    def _look_past_crashes(self, case: Case, crasher: Candidate) -> None:
        """The tests after the one that it crashed in may observe it."""
        crashed, lab = {case.fates[crasher].test}, self._lab
        for group in case.route.groups:
            while len(crashed) <= _MOST_CRASHES:
                tests = [each for each in self._reaching(group, crasher) if each not in crashed]
                fate = lab.attempt(crasher.number, tests, is_fresh=self._is_slow(case))
                if fate.state == "killed":
                    case.fates[crasher] = fate
                    return
                if fate.state != "crashed":
                    break
                crashed.add(fate.test)

    def _advise(self, cases: Sequence[Case]) -> None:
        left, found, paid = _ADVICE_SECONDS, 0, set[Case]()
        wanted = [(case, each) for case in cases if case.is_checked for each in case.valid if _is_advised(case, each)]
        for case, candidate in sorted(wanted, key=lambda pair: ADVISED.index(pair[1].mutant.operator)):
            cost = _TRIAL_SECONDS + self._reach.seconds(case.route.tests) * (1 if case in paid else 2)
            if not self._is_traced:
                cost += _LOAD_SECONDS * (len(case.route.groups) - 1)
            if cost > left or found == _MOST_ADVICE or candidate.site in self._lab.at_load:
                continue
            left -= cost
            paid.add(case)
            self._sweep([case], lambda _, only=candidate: [only])  # type: ignore[misc]
            if case.fates.get(candidate) == Fate("survived") and not (case.doubt or case.advice):
                case.advice.append(candidate)
                found += 1


def _further(case: Case) -> Sequence[Candidate]:
    if case.is_checked or not case.valid:
        return ()
    first = case.valid[0]
    state = case.state_of(first)
    if any(each.state == "killed" for each in case.fates.values()):
        return case.parts
    if state == "survived":
        # No other fault of a condition shows where its opposite does not.
        return () if first.mutant.operator == "negation" else case.valid[:_MOST_TRIED]
    return case.valid[:_MOST_AFTER_A_CRASH]


def _is_advised(case: Case, candidate: Candidate) -> bool:
    subject, operator = case.subject, candidate.mutant.operator
    if operator not in ADVISED or subject.file.place(candidate.mutant.start)[0] not in subject.changed:
        return False
    return operator != "part" or len(subject.changed) < len(subject.breakable.lines)
