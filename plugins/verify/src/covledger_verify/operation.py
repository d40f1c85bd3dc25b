"""`verify_change`, and `covledger verify`."""

import contextlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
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
    quote,
)

from . import EXECUTOR, Verifications
from .answer.records import Plan, Selected, Verification

if TYPE_CHECKING:
    from covledger_runs_api import Run

    from .executor import Verifier

_EXIT_CODES = {"tested": 0, "unconfirmed": 0, "unknown": 2}


def _own(text: str) -> Arg:
    """For the command alone."""
    return Arg(text, advertised=False)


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
    shard: Annotated[
        str | None, _own("Run only this part of the tests, such as 1/4, and leave a file for --merge.")
    ] = None
    merge: Annotated[bool, _own("Give the verdict from the files of all the shards.")] = False
    shard_dir: Annotated[str | None, _own("Where those files are. Default: covledger-shards.")] = None
    markdown: Annotated[bool, _own("Print a comment for a pull request.")] = False
    github: Annotated[bool, _own("Print GitHub Actions annotations.")] = False
    sarif: Annotated[bool, _own("Print SARIF 2.1.0.")] = False
    markdown_out: Annotated[str | None, _own("Write that comment to this file.")] = None
    sarif_out: Annotated[str | None, _own("Write SARIF to this file.")] = None
    junit_out: Annotated[str | None, _own("Write JUnit XML to this file.")] = None
    lcov_out: Annotated[str | None, _own("Write the coverage to this LCOV file, for an editor's gutter.")] = None
    code_quality_out: Annotated[str | None, _own("Write GitLab's code quality report to this file.")] = None

    @property
    def files(self) -> list[str]:
        """Those that it asks to have written."""
        named = self.markdown_out, self.sarif_out, self.junit_out, self.lcov_out, self.code_quality_out
        return list(filter(None, named))

    @property
    def printed(self) -> int:
        """How many documents it asks for on standard output."""
        return self.markdown + self.github + self.sarif


@frozen
class Nested:
    verification: Verification


def _verify(context: Context, request: Request) -> Answer[Verification]:
    from covledger_runs_api import Order, Runs
    from covledger_verify_api import lock_of

    runs, root = context.project.service(Runs), str(context.checkout.root)
    context.environment.require_inside(context.checkout.root)
    if request.run_id:
        if runs.get(request.run_id).order.executor != EXECUTOR:
            raise invalid_argument(f"The run {request.run_id} is no verification.", "Read it with run_review.")
        return show(context, runs.wait(context, request.run_id), request.cursor)
    if request.cursor:
        for run in runs.find(f"verify:{root}", limit=1):
            return show(context, run, request.cursor)
        raise CovledgerError("invalid-cursor", "There is no earlier run to go on with.", "Start without a cursor.")
    plan = _plan(context, request)
    # A wrong base is refused before any test runs.
    find_base(context, request.base)
    _supersede(context, f"verify:{root}")
    order = Order(
        executor=EXECUTOR,
        series=f"verify:{root}",
        name="verify",
        command="covledger verify"
        + " --full" * request.full
        + " --quick" * request.quick
        + " --no-mutants" * request.no_mutants
        + " --merge" * request.merge
        + (f" --shard {request.shard}" if request.shard else ""),
        checkout_path=root,
        cwd=root,
        request=json.dumps(asdict(plan)),
        timeout_seconds=request.timeout,
        exclusive=(lock_of(root),),
        log_bytes=128 << 10,
    )
    run = runs.wait(context, runs.submit(order, context.environment)[0].id, own=True)
    answer = show(context, run)
    if not (request.files or request.printed):
        return answer
    from .reports import write_reports

    document = write_reports(context, request, whole_answer(context, run))
    return evolve(answer, data=evolve(answer.data, document=document), trimmed=None)


def _plan(context: Context, request: Request) -> Plan:
    is_for_ci = request.shard or request.merge or request.shard_dir or request.files or request.printed
    if is_for_ci and context.surface != "cli":
        raise invalid_argument(
            "Shards and reports are files, which only the command writes.", "Run `covledger verify`."
        )
    modes = {"full": request.full, "quick": request.quick, "shard": request.shard, "merge": request.merge}
    if len(given := [name for name, value in modes.items() if value]) > 1:
        raise invalid_argument(f"{given[0]} and {given[1]} each say which tests run.", "Give one of them.")
    if request.printed > 1:
        raise invalid_argument(
            "Only one document can be printed.", "Write the others with --markdown-out or --sarif-out."
        )
    for name in request.files:
        if context.checkout.roles.is_code(name) and Path(name).exists():
            raise invalid_argument(f"{name} is code, which a report would overwrite.", "Name another file.")
    shard = None
    if request.shard is not None:
        found = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", request.shard)
        if not (found and 1 <= int(found[1]) <= int(found[2])):
            raise invalid_argument(f"{quote(request.shard)} is no shard.", "Give I/N, where I counts from 1 to N.")
        shard = int(found[1]), int(found[2])
    options = request.quick, request.no_mutants, shard, request.merge, request.shard_dir
    return Plan(request.base, request.full, request.python, *options)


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
        next="Verify again, and let it run to its end.",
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


def whole_answer(context: Context, run: "Run") -> Verification:
    import msgspec

    return msgspec.json.decode(run.result, type=Verification) if run.result else _unfinished(context, run)


def show(context: Context, run: "Run", cursor: str | None = None) -> Answer[Verification]:
    whole = whole_answer(context, run)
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
        "Call verify_change, with no arguments, after editing code and before saying that tests pass. Do what its "
        "`Next` says, and report its verdict as it is."
    ),
    essentials=("verdict", "pending", "run_id"),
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
            Flag("--shard", "shard", metavar="I/N"),
            Flag("--merge", "merge"),
            Flag("--shard-dir", "shard_dir", metavar="DIR", is_path=True),
            Flag("--markdown", "markdown"),
            Flag("--github", "github"),
            Flag("--sarif", "sarif"),
            Flag("--markdown-out", "markdown_out", metavar="FILE", is_path=True),
            Flag("--sarif-out", "sarif_out", metavar="FILE", is_path=True),
            Flag("--junit-out", "junit_out", metavar="FILE", is_path=True),
            Flag("--lcov-out", "lcov_out", metavar="FILE", is_path=True),
            Flag("--code-quality-out", "code_quality_out", metavar="FILE", is_path=True),
        ),
        document="document",
        watches=True,
        help="Run the tests that the change can affect, then the rest, and say what is untested. Exits 0 if tested or "
        "unconfirmed, 2 if unknown, else 1.",
    ),
)
