"""`verify_change`, and `covledger verify`."""

import contextlib
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, cast

from attrs import asdict, evolve, frozen

from covledger.api import (
    Answer,
    Arg,
    Budget,
    Command,
    Context,
    CovledgerError,
    Cursor,
    Flag,
    Line,
    Listing,
    Operation,
    Route,
    Window,
    find_base,
    invalid_argument,
)

from . import Verifications
from .answer.records import Plan, Selected, Verification

if TYPE_CHECKING:
    from covledger_runs_api import Run

    from .executor import Verifier

_EXECUTOR = "covledger_verify.Verifications"
_EXIT_CODES = {"tested": 0, "unconfirmed": 0, "unknown": 2}


@frozen
class Request:
    base: Annotated[
        str | None, Arg("A branch, tag or commit; its merge base is used. Default: the default branch.")
    ] = None
    full: Annotated[bool, Arg("Run every test.")] = False
    quick: Annotated[bool, Arg("Run only the affected tests. The best verdict is then unconfirmed.")] = False
    no_mutants: Annotated[bool, Arg("Do not check that a test would notice a fault in the changed statements.")] = False
    timeout: Annotated[float, Arg("Seconds for each runner, after which its processes are killed.", 1, 86400)] = 1800.0
    python: Annotated[str | None, Arg("An interpreter's path, or uv. Default: the project's virtualenv.")] = None
    run_id: Annotated[str | None, Arg("Keep waiting for this earlier run, and start nothing.")] = None
    cursor: Cursor = None


@frozen
class Nested:
    verification: Verification


def _verify(context: Context, request: Request) -> Answer[Verification]:
    from covledger_runs_api import Order, Runs
    from covledger_verify_api import lock_of

    runs, root = context.project.service(Runs), str(context.checkout.root)
    context.environment.require_inside(context.checkout.root)
    if request.run_id:
        if runs.get(request.run_id).order.executor != _EXECUTOR:
            raise invalid_argument(f"The run {request.run_id} is no verification.", "Read it with run_review.")
        return show(context, runs.wait(context, request.run_id), request.cursor)
    if request.cursor:
        for run in runs.find(f"verify:{root}", limit=1):
            return show(context, run, request.cursor)
        raise CovledgerError("invalid-cursor", "There is no earlier run to go on with.", "Start without a cursor.")
    if request.full and request.quick:
        raise invalid_argument("full runs every test, and quick as few as it can.", "Give one of them.")
    # A wrong base is refused before any test runs.
    find_base(context, request.base)
    _supersede(context, f"verify:{root}")
    order = Order(
        executor=_EXECUTOR,
        series=f"verify:{root}",
        name="verify",
        command="covledger verify"
        + " --full" * request.full
        + " --quick" * request.quick
        + " --no-mutants" * request.no_mutants,
        checkout_path=root,
        cwd=root,
        request=json.dumps(asdict(Plan(request.base, request.full, request.python, request.quick, request.no_mutants))),
        timeout_seconds=request.timeout,
        exclusive=(lock_of(root),),
        log_bytes=128 << 10,
    )
    return show(context, runs.wait(context, runs.submit(order, context.environment)[0].id, own=True))


def _verifier(context: Context) -> "Verifier":
    return cast("Verifier", context.project.service(Verifications))


def _supersede(context: Context, series: str) -> None:
    """A run of files that have been edited since can only end as unknown, and may hang until its time-out."""
    from covledger_runs_api import Runs

    runs = context.project.service(Runs)
    for run in runs.active():
        under_way = _verifier(context).under_way.get(run.id) if run.order.series == series else None
        if under_way and under_way.is_outdated(context):
            under_way.is_superseded = True
            with contextlib.suppress(CovledgerError):  # It has just ended.
                runs.cancel(run.id)


def _unfinished(context: Context, run: "Run") -> Verification:
    """With what is known so far."""
    asked = json.dumps({"run_id": run.id, "repo_path": run.order.checkout_path})
    known = Verification(
        verdict="unknown",
        next="Verify again.",
        run_id=run.id,
        selection=Selected(0, 0, f"the run is {run.status}"),
        reasons=(run.error,) if run.error else (),
        checkout=run.order.checkout_path if context.checkout.has_siblings() else None,
    )
    if run.terminal:
        return known
    if under_way := _verifier(context).under_way.get(run.id):
        known = under_way.so_far or known
        if progress := under_way.bench.turn.progress():
            known = evolve(known, notes=(f"Running {progress}.",))
    return evolve(known, verdict="unknown", pending=True, next=f"Call verify_change with {asked} to keep waiting.")


def show(context: Context, run: "Run", cursor: str | None = None) -> Answer[Verification]:
    import msgspec

    whole = msgspec.json.decode(run.result, type=Verification) if run.result else _unfinished(context, run)
    failures, gaps = Listing("failures", whole.failures, 5), Listing("gaps", whole.gaps, 12)
    old = Listing("old_failures", whole.old_failures, 3)
    thin, lost = Listing("thin", whole.thin, 5), Listing("lost", whole.lost, 10)

    findings, waivers = Listing("findings", whole.findings, 5), Listing("waivers", whole.waivers, 10)

    def build(window: Window) -> Verification:
        return evolve(
            whole,
            failures=tuple(window(failures)),
            old_failures=tuple(window(old)),
            gaps=tuple(window(gaps)),
            thin=tuple(window(thin)),
            lost=tuple(window(lost)),
            findings=tuple(window(findings)),
            waivers=tuple(window(waivers)),
        )

    listings = failures, gaps, thin, findings, old, waivers, lost
    answer = context.fit(build, Budget(5000, 30_000, cursor, run.id), listings, suite="verify")
    return evolve(answer, exit_code=_EXIT_CODES.get(whole.verdict, 1))


def _render(answer: Verification) -> Iterable[Line]:
    from .answer.text import render

    return render(answer)


OPERATION = Operation(
    name="verify_change",
    summary=(
        "Say whether the current change is tested, in one call. It runs the tests that the change can affect, then the "
        "rest if all is well, and gives a verdict: failing, untested, thin (tests were skipped or removed), unknown, "
        "unconfirmed (with quick) or tested; with the failures and the changed lines that they ran, the untested "
        "lines, those in which no test notices a fault, and a next step. Only `tested` means tested. If `pending` is "
        "true, call again with run_id."
    ),
    input=Request,
    output=Verification,
    effect="execute",
    handler=_verify,
    render=_render,
    toolsets=("verify",),
    guidance=(
        "After editing code, and before saying that tests pass, call verify_change with no arguments and do what its "
        "`next` says. Report its verdict as it is."
    ),
    preload=("covledger_verify.executor",),
    routes=(Route("POST", "/api/verify"),),
    command=Command(
        "verify",
        (
            Flag("--base", "base", metavar="REF"),
            Flag("--full", "full"),
            Flag("--quick", "quick"),
            Flag("--no-mutants", "no_mutants"),
            Flag("--timeout", "timeout", metavar="SECONDS"),
            Flag("--python", "python", metavar="PATH"),
            Flag("--cursor", "cursor"),
        ),
        help="Run the tests that the change can affect, then the rest, and say what is untested. Exits 0 if tested or "
        "unconfirmed, 2 if unknown, else 1.",
    ),
)
