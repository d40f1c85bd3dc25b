"""`verify_latest`: what `verify` has said, whole, without running anything."""

import contextlib
import functools
import json
from typing import Annotated

from attrs import frozen

from covledger.api import Answer, Arg, Context, CovledgerError, Operation, Route, find_base

from .answer.records import Verification
from .operation import whole_answer

_MOST_RUNS, _LONGEST_NAME = 50, 300


@frozen
class Request:
    run_id: Annotated[str | None, Arg("Default: the newest run of the working tree as it is now.")] = None
    base: Annotated[str | None, Arg("Only a run with this base, unless it failed. Default: any.")] = None


@frozen
class Latest:
    verification: Verification | None
    is_edited: bool = False
    """The checkout has been verified, but not as it is now."""
    running_id: str | None = None
    """A verification of the checkout that has not ended."""
    asked_base: str | None = None
    headline: str = ""
    selection: str = ""
    gaps: tuple[str, ...] = ()
    thin: tuple[str, ...] = ()
    """These four are as the command words them."""
    has_only_run: bool = False
    """No mutant has shown that a test would notice a fault."""


def _latest(context: Context, request: Request) -> Answer[Latest]:
    from covledger_runs_api import Runs

    from .answer import text

    runs, contents = context.project.service(Runs), functools.cache(context.checkout.contents)

    @functools.cache
    def digest(outputs: tuple[str, ...]) -> str:
        return contents().digest(frozenset(outputs).__contains__)

    @functools.cache
    def base_now(ref: str | None) -> str | None:
        """What an answer's description of that base has in it."""
        with contextlib.suppress(CovledgerError):  # The branch has been deleted.
            found = find_base(context, ref)
            return found.revision.commit[:8] if found.revision and found.revision.commit else found.description
        return None

    def is_current(answer: Verification, ref: str | None) -> bool:
        if answer.tree is None or answer.tree.digest != digest(answer.tree.outputs):
            return False
        # After a merge or a commit the same files may be another change, but a test fails whatever the base is.
        base = base_now(request.base or ref)
        return answer.verdict == "failing" or (base is not None and base in (answer.base or ""))

    series = f"verify:{context.checkout.root}"
    known = [runs.get(request.run_id)] if request.run_id else runs.find(series, limit=_MOST_RUNS)
    running_id = next((each.id for each in known if not each.terminal), None)
    for run in (each for each in known if each.result and each.order.series.startswith("verify:")):
        answer, ref = whole_answer(context, run), json.loads(run.order.request)["base"]
        if request.run_id or is_current(answer, ref):
            latest = Latest(
                answer,
                running_id=running_id,
                asked_base=ref if request.run_id or base_now(ref) else None,
                headline=text.headline(answer),
                selection=text.about_selection(answer, _LONGEST_NAME),
                gaps=tuple(text.about_gap(gap, _LONGEST_NAME).lstrip(": ") for gap in answer.gaps),
                thin=tuple(map(text.about_thin, answer.thin)),
                has_only_run=answer.has_only_run,
            )
            return Answer(latest, "verify")
    return Answer(Latest(None, any(each.result for each in known), running_id), "verify")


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
