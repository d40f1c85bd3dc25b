"""`verify_latest`: what `verify` has said, whole, without running anything."""

import functools
import json
from typing import Annotated

from attrs import frozen

from covledger.api import Answer, Arg, Context, Operation, Route

from .answer.records import Tree, Verification
from .operation import whole_answer

_MOST_RUNS, _LONGEST_NAME = 50, 300


@frozen
class Request:
    run_id: Annotated[str | None, Arg("Default: the newest run of the working tree as it is now.")] = None


@frozen
class Latest:
    verification: Verification | None
    is_edited: bool = False
    """The checkout has been verified, but not as it is now."""
    asked_base: str | None = None
    headline: str = ""
    selection: str = ""
    gaps: tuple[str, ...] = ()
    thin: tuple[str, ...] = ()
    """These four are as the command words them."""


def _latest(context: Context, request: Request) -> Answer[Latest]:
    from covledger_runs_api import Runs

    from .answer import text

    runs, contents = context.project.service(Runs), functools.cache(context.checkout.contents)

    @functools.cache
    def digest(outputs: tuple[str, ...]) -> str:
        return contents().digest(frozenset(outputs).__contains__)

    def is_current(tree: Tree | None) -> bool:
        return tree is not None and tree.digest == digest(tree.outputs)

    series = f"verify:{context.checkout.root}"
    known = [runs.get(request.run_id)] if request.run_id else runs.find(series, limit=_MOST_RUNS)
    for run in (each for each in known if each.result and each.order.series.startswith("verify:")):
        answer = whole_answer(context, run)
        if request.run_id or is_current(answer.tree):
            latest = Latest(
                answer,
                asked_base=json.loads(run.order.request)["base"],
                headline=text.headline(answer),
                selection=text.about_selection(answer, _LONGEST_NAME),
                gaps=tuple(text.about_gap(gap, _LONGEST_NAME).lstrip(": ") for gap in answer.gaps),
                thin=tuple(map(text.about_thin, answer.thin)),
            )
            return Answer(latest, "verify")
    return Answer(Latest(None, is_edited=any(each.result for each in known)), "verify")


OPERATION = Operation(
    name="verify_latest",
    summary="Give verify's latest answer for the working tree as it is now, whole. It runs nothing.",
    input=Request,
    output=Latest,
    effect="read",
    handler=_latest,
    render=lambda latest: [latest.headline or "This working tree has not been verified."],
    routes=(Route("GET", "/api/verify/latest"),),
)
