"""`covledger mutate` on a run thread."""

from collections import Counter
from pathlib import Path

import msgspec
from attrs import evolve

from covledger.api import Context, Project
from covledger.api.services import Section
from covledger_runs_api import Ending, Run, Turn
from covledger_verify_api import Measuring

from . import elements
from .operation import Nested, show
from .records import Judged, Mutated, Plan
from .schedule import ADVISED
from .survey import Result, Survey, survey
from .text import render

_MOST_KEPT = 2000


class Mutator:
    def __init__(self, project: Project) -> None:
        self._project = project

    def execute(self, turn: Turn) -> Ending:
        plan, surveys = msgspec.json.decode(turn.run.order.request, type=Plan), list[Survey]()
        measured = self._project.service(Measuring).measure(
            turn, plan.base, plan.python, lambda verifying: surveys.append(survey(verifying, plan.paths))
        )
        if measured.ending.result is None:
            return measured.ending
        answer = Mutated(run_id=turn.run.id, problem=measured.problem or "No test ran.")
        for found in surveys:
            found.notes += filter(None, [measured.problem])
            # Only now, or a report in the checkout would count as an edit during the run.
            if plan.report:
                Path(plan.report).write_bytes(elements.encode(found.results.values()))
            answer = _summary(turn.run.id, found)
        has_passed = not (answer.problem or answer.unchecked_statements)
        result = msgspec.json.encode(answer).decode()
        return evolve(measured.ending, status="passed" if has_passed else "failed", result=result, marks=())

    def describe(self, context: Context, run: Run, detailed: bool) -> Section:
        if not run.terminal:
            return Section(None, ())
        answer = show(context, run).data
        return Section(Nested(answer), list(render(answer)))


def _summary(run_id: str, found: Survey) -> Mutated:
    results = found.results.values()
    counts, survivors = Counter(each.state for each in results), [each for each in results if each.state == "survived"]
    return Mutated(
        run_id=run_id,
        mutants=len(results),
        killed=counts["killed"] + counts["crashed"] + counts["looped"],
        survived=counts["survived"],
        not_run=counts["not_run"],
        not_judged=counts["not_judged"],
        unchecked_statements=sum(map(_is_gap, survivors)),
        seconds=round(found.seconds, 2),
        notes=tuple(found.notes),
        survivors=tuple(map(_judged, sorted(survivors, key=_usefulness)[:_MOST_KEPT])),
    )


def _is_gap(result: Result) -> bool:
    return result.is_shown and not result.subject.breakable.is_minor


def _usefulness(result: Result) -> int:
    operator = result.candidate.mutant.operator
    return -1 if _is_gap(result) else ADVISED.index(operator) if operator in ADVISED else len(ADVISED)


def _judged(result: Result) -> Judged:
    shown, operator = result.subject.survivor(result.candidate), result.candidate.mutant.operator
    return Judged(
        shown.path, shown.line, shown.original, shown.replacement, operator, result.test, _is_gap(result) or None
    )
