"""The check inside `verify`: would a test notice a fault in each changed statement?"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from attrs import evolve

from covledger.api import Waiver, plural
from covledger_testrun_api import Suite
from covledger_verify_api import Checked, Remark, Survivor, Unchecked, Verifying

from . import BUDGET
from .cases import OUT_OF_TIME, Case, Conclusion, best_of
from .evidence import leave
from .kept import Kept
from .reach import Reach
from .schedule import ADVISED, Schedule
from .subjects import Subject, Subjects
from .weakening import find_weakening
from .workshop import Workshop

_LEAST_SECONDS = 10
# No budget reaches further, and each costs time before any mutant runs.
_MOST_STATEMENTS, _MOST_COVERED = 1500, 100


def check(verifying: Verifying) -> Iterator[Checked | Remark]:
    return _Check(verifying).run()


class _Check:
    def __init__(self, verifying: Verifying) -> None:
        self._verifying, self._subjects = verifying, Subjects(verifying)
        self._reaches = {suite: Reach(verifying, suite) for suite in verifying.suites}
        one_run = sum(sum(each.ledger.costs().values()) for each in self._reaches.values())
        budget = verifying.context.project.settings.of(BUDGET) or max(_LEAST_SECONDS, one_run)
        self._deadline = time.monotonic() + budget
        self._not_judged, self._kept = Counter[str](), dict[Suite, Kept]()
        self._waivers: dict[Waiver, None] = {}
        self._weakening = find_weakening(verifying, self._subjects)

    def run(self) -> Iterator[Checked | Remark]:
        changed = self._changed()
        found = self._judge(list(changed))
        covered = [each for each in self._covered() if each not in changed]
        # Most rewritten tests are no weaker, so they get only a part of what is left.
        older = self._judge(covered[:_MOST_COVERED], parts=3 if changed else 1)
        leave(self._verifying, older | found)
        suspects = [subject for subject, each in older.items() if each.state == "unchecked" and each.is_final]
        lost = self._noticed_before(suspects)
        self._not_judged.update(each.why for each in found.values() if each.state == "not_judged")
        found |= {subject: older[subject] for subject in lost}
        unchecked = [
            self._unchecked(subject, conclusion, lost.get(subject))
            for subject, conclusion in found.items()
            if conclusion.state == "unchecked"
        ]
        checked = sum(each.state == "checked" for each in found.values())
        yield Checked(checked, unchecked, _advice(found), self._not_judged, list(self._waivers))
        if left := len(covered[_MOST_COVERED:]) + sum(not each.is_final for each in older.values()):
            said = f"Rewritten tests run {plural(len(covered), 'unchanged statement')}, and {left} were not judged."
            yield Remark(f"{said} `covledger mutate PATH` judges all of a file.")

    def _changed(self) -> dict[Subject, None]:
        subjects, found = self._subjects, []
        for path, lines in subjects.changed():
            if subjects.breaking(path) is None or not subjects.read(path).has_grammar:
                pieces = next(each.pieces for each in self._verifying.assessment.files if each.path == path)
                lacking = f"no plugin has mutants for .{path.rpartition('.')[2]} files"
                self._not_judged["its file is over 1 MB" if subjects.read(path).is_too_large else lacking] += len(
                    pieces
                )
            for subject, waiver in subjects.at(path, lines):
                if waiver and not subject.breakable.is_minor:
                    self._waivers[waiver] = None
                elif not subject.breakable.is_minor:
                    found.append(subject)
        spread = found[:: len(found) // _MOST_STATEMENTS + 1]
        self._not_judged += Counter({OUT_OF_TIME: len(found) - len(spread)})
        return dict.fromkeys(spread)

    def _covered(self) -> list[Subject]:
        """The statements that the weakened tests run, first those that few other tests do."""
        context, shares = self._verifying.context, dict[Subject, float]()
        is_excluded, left = context.options.excluder(), self._share(4)
        for suite, tests in self._weakening.tests.items():
            reach = self._reaches[suite]
            marks = reach.ledger.marks
            paths = (each for each in reach.files_used(tests) if each in marks and not is_excluded(each))
            for path in sorted(paths, key=lambda each: (len(marks[each].units), each)):
                if context.checkout.roles.needs_test(path) and (left() > 0 or not shares):
                    wanted = (
                        each for each, waiver in self._subjects.at(path) if not (waiver or each.breakable.is_minor)
                    )
                    shares |= {each: share for each in wanted if (share := reach.share_of(each, tests))}
        return sorted(shares, key=lambda each: -shares[each])

    def _judge(self, subjects: Sequence[Subject], parts: int = 1) -> dict[Subject, Conclusion]:
        """A statement is checked if it is in any suite, and unchecked only if it is in all that run it."""
        found: dict[Subject, Conclusion] = {}
        routes = {
            suite: own
            for suite, reach in self._reaches.items()
            if (own := {each: route for each in subjects if (route := reach.route(each))})
        }
        for done, (suite, own) in enumerate(routes.items()):
            weakened = self._weakening.tests.get(suite, frozenset())
            cases = [
                Case(subject, route, is_weakened=not weakened.isdisjoint(route.tests))
                for subject, route in own.items()
                if subject not in found or found[subject].state != "checked"
            ]
            for case, conclusion in self._in_suite(suite, cases, self._share(parts * (len(routes) - done))).items():
                found[case.subject] = best_of([conclusion, found.get(case.subject, conclusion)])
        return _without_unsure({each: found[each] for each in subjects if each in found})

    def _in_suite(self, suite: Suite, cases: Sequence[Case], left: Callable[[], float]) -> dict[Case, Conclusion]:
        verifying, reach = self._verifying, self._reaches[suite]
        kept = self._kept[suite] = self._kept.get(suite) or Kept(verifying.context, reach)
        found = {case: known for case in cases if not verifying.is_full and (known := kept.get(case))}
        if waiting := [each for each in cases if each not in found]:
            verifying.turn.progress = lambda: f"mutants of {len(waiting)} statements"
            found |= Workshop(verifying, suite, reach, left).judge(
                waiting, partial(Schedule.check, advises=any(each.subject.changed for each in waiting))
            )
        kept.store(found)
        if reach.ledger.traces_tests:
            return found
        # In a file that stays loaded, a survivor may owe its life to a value that an earlier pass has left.
        return {case: _unjudged(each) if _is_unsure(each) else each for case, each in found.items()}

    def _noticed_before(self, suspects: Sequence[Subject]) -> dict[Subject, str]:
        """Those in which a test noticed a fault before the change weakened it, with that test."""
        lost: dict[Subject, str] = {}
        for suite, tests in self._weakening.tests.items():
            reach = self._reaches[suite]
            if cases := [Case(each, route) for each in suspects if (route := reach.route(each, tests))]:
                # Without it, what the budget has gone to would be lost.
                self._deadline = max(self._deadline, time.monotonic() + _LEAST_SECONDS / 2)
                workshop = Workshop(
                    self._verifying, suite, reach, self._share(1), other_texts=self._weakening.old_texts
                )
                workshop.judge(cases, partial(Schedule.check, advises=False))
                fates = ((case.subject, fate) for case in cases for fate in case.fates.values())
                lost |= {subject: str(fate.test) for subject, fate in fates if fate.state == "killed"}
        return lost

    def _unchecked(self, subject: Subject, conclusion: Conclusion, test: str | None) -> Unchecked:
        for suite, tests in self._weakening.tests.items():
            if test is None and (route := self._reaches[suite].route(subject, tests)):
                test = route.tests[0]
        survivor, breakable = subject.survivor(subject.candidates[conclusion.shown]), subject.breakable
        return Unchecked(breakable.lines, breakable.function, survivor, test or conclusion.test, test is not None)

    def _share(self, among: int) -> Callable[[], float]:
        """Says how many seconds are left of an even share of the budget."""
        now = time.monotonic()
        end = now + (self._deadline - now) / among
        return lambda: 0 if self._verifying.turn.cancelled() else end - time.monotonic()


def _advice(found: Mapping[Subject, Conclusion]) -> list[Survivor]:
    """The most useful first."""
    pairs = [(subject, subject.candidates[place]) for subject, each in found.items() for place in each.advice]
    pairs.sort(key=lambda pair: ADVISED.index(pair[1].mutant.operator))
    return [subject.survivor(candidate) for subject, candidate in pairs]


def _without_unsure(found: Mapping[Subject, Conclusion]) -> dict[Subject, Conclusion]:
    """A gap that the budget left no time to make sure of is reported only if there is no surer one."""
    if not any(each.state == "unchecked" and each.is_final for each in found.values()):
        return dict(found)
    return {subject: _unjudged(each) if _is_unsure(each) else each for subject, each in found.items()}


def _is_unsure(conclusion: Conclusion) -> bool:
    return conclusion.state == "unchecked" and not conclusion.is_final


def _unjudged(conclusion: Conclusion) -> Conclusion:
    return evolve(conclusion, state="not_judged", why=OUT_OF_TIME)
