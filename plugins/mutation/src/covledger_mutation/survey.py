"""Every mutant of the change, or of chosen files, with no budget."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import Factory, define, frozen

from covledger.api import plural
from covledger_verify_api import Verifying

from .cases import Case, Conclusion, best_of, reason_for
from .evidence import leave
from .reach import Reach
from .records import State
from .schedule import Schedule
from .subjects import Candidate, Subject, Subjects
from .workshop import Workshop

_BEST_FIRST: tuple[State, ...] = ("killed", "crashed", "looped", "not_judged", "survived", "not_run")
_A_DAY = 86400.0


@frozen
class Result:
    subject: Subject
    candidate: Candidate
    state: State
    test: str | None = None
    why: str = ""
    """It was not judged."""
    is_shown: bool = False
    """It stands for a statement that is unchecked."""


@define
class Survey:
    results: dict[Candidate, Result] = Factory(dict)
    notes: list[str] = Factory(list)
    seconds: float = 0


def survey(verifying: Verifying, paths: Sequence[str]) -> Survey:
    found, subjects, began = Survey(), Subjects(verifying), time.monotonic()
    places = dict.fromkeys(paths) if paths else dict(subjects.changed())
    chosen = [pair for path, lines in places.items() for pair in subjects.at(path, lines)]
    wanted = [subject for subject, waiver in chosen if not waiver]
    conclusions: dict[Subject, list[Conclusion]] = {each: [] for each in wanted}
    for suite in verifying.suites:
        reach = Reach(verifying, suite)
        if cases := [Case(each, route) for each in wanted if (route := reach.route(each))]:
            verifying.turn.progress = lambda cases=cases: _progress(cases)  # type: ignore[misc]
            workshop = Workshop(verifying, suite, reach, lambda: 0 if verifying.turn.cancelled() else _A_DAY, True)
            for case, conclusion in workshop.judge(cases, Schedule.exhaust).items():
                conclusions[case.subject].append(conclusion)
                for result in _results(case, conclusion):
                    rivals = [found.results.get(result.candidate, result), result]
                    found.results[result.candidate] = min(rivals, key=lambda each: _BEST_FIRST.index(each.state))
    leave(verifying, {subject: best_of(each) for subject, each in conclusions.items() if each}, paths)
    for subject in (each for each in wanted if not conclusions[each]):
        found.results |= {each: Result(subject, each, "not_run") for each in _whatever_the_values(subject)}
    reasons = Counter(each.why for each in found.results.values() if each.state == "not_judged")
    found.notes += [f"Not judged, {plural(count, 'mutant')}: {why}." for why, count in reasons.items()]
    if waived := len(chosen) - len(wanted):
        found.notes.append(f"Waived: {plural(waived, 'statement')}.")
    found.seconds = time.monotonic() - began
    return found


def _progress(cases: Sequence[Case]) -> str:
    return f"mutants: {sum(len(each.fates) for each in cases)} judged"


def _results(case: Case, conclusion: Conclusion) -> Iterator[Result]:
    subject = case.subject
    if case.fitting is None:
        for candidate in _whatever_the_values(subject):
            yield Result(subject, candidate, "not_judged", why=conclusion.why)
    for candidate in case.valid:
        fate = case.fates.get(candidate)
        if fate and fate.state in ("killed", "crashed", "looped"):
            yield Result(subject, candidate, fate.state, fate.test)
        elif fate and fate.state == "survived" and not case.doubt:
            is_shown = conclusion.state == "unchecked" and subject.candidates[conclusion.shown] is candidate
            yield Result(subject, candidate, "survived", conclusion.test or case.route.tests[0], is_shown=is_shown)
        else:
            why = (fate and reason_for(fate)) or case.doubt or conclusion.why or "the runner stopped"
            yield Result(subject, candidate, "not_judged", why=why)


def _whatever_the_values(subject: Subject) -> list[Candidate]:
    return [each for each in subject.candidates if each.mutant.kind is None] or [subject.candidates[0]]
