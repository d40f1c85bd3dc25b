"""`run_test`, and the newest artifact of a kind."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from attrs import astuple, evolve, field, frozen

from covledger.api import (
    INLINE,
    TEXT_ONLY,
    Answer,
    Arg,
    Budget,
    Command,
    Context,
    CovledgerError,
    Flag,
    Line,
    MaxBytes,
    MaxWords,
    Operation,
    Route,
    Styled,
    invalid_argument,
    quote,
)
from covledger_runs_api import Order, Run, Runs

from ._artifacts import Artifact, fingerprint
from ._cases import FixedBase, check_base
from ._catalogue import Catalogue, Registration, refusal
from ._executor import SERVICE, artifact_paths
from ._records import Execution, Request, encode, result_of
from ._reuse import Inputs
from ._shell import with_arguments

_LONGEST_KEY, _LONGEST_COMMAND = 200, 120_000


@frozen
class Case:
    mode: Annotated[
        Literal["full", "incremental"] | None,
        Arg("incremental: some tests only, so never the project's latest coverage. It is the default with arguments."),
    ] = None
    identity: str | None = None
    label: str | None = None


@frozen
class RunRequest:
    command_ref: Annotated[str, Arg("A registered command's id or name.")]
    arguments: Annotated[tuple[str, ...], Arg("Words for its {{args}}. Each is quoted.", 0, 1000, verbatim=True)] = ()
    wait: Annotated[bool, Arg("Answer when the run ends, or after 50 s at most.")] = False
    timeout_seconds: Annotated[int | None, Arg("Kill it after this long. Default: never.", 1, 86400)] = None
    idempotency_key: Annotated[str | None, Arg("A repeat with the same key and arguments gives the first run.")] = None
    reuse_if_unchanged: Annotated[
        bool | None, Arg("Default true: with no key, give the last run if it passed and no file has changed since.")
    ] = None
    execution: Case = Case()
    baseline: Annotated[FixedBase | None, Arg("A fixed base. The run's incremental_review says what it adds.")] = None
    detail_retention: Annotated[
        Literal["default", "incremental_base"], Arg("incremental_base keeps its snapshots from compaction.")
    ] = "default"
    detailed: Annotated[bool, Arg("Add the command, its paths and artifacts, and log figures.")] = False
    max_words: MaxWords = 600
    max_bytes: MaxBytes = 12000


@frozen
class Submitted:
    id: str
    submission_reused: bool
    reuse_reason: str | None = None
    status: object = field(default=None, metadata=INLINE)
    text: Sequence[Line] = field(default=(), metadata=TEXT_ONLY)


@frozen
class LatestRequest:
    kind: Annotated[str, Arg("The artifact's name in its command.")]
    command_ref: Annotated[str | None, Arg("Of this command's id or name.")] = None


@frozen
class LatestArtifact:
    run_id: str
    artifact: Artifact = field(metadata=INLINE)
    unchanged: bool
    """Whether the file is still as that run left it."""


def _run(context: Context, request: RunRequest) -> Answer[Submitted]:
    if len((request.idempotency_key or "").encode()) > _LONGEST_KEY:
        raise invalid_argument(f"idempotency_key is longer than {_LONGEST_KEY} bytes.", "Shorten it.")
    command, runs = Catalogue(context.project).get(request.command_ref), context.project.service(Runs)
    if held := refusal(context, command):
        raise held
    if command.pinned:
        context.select(command.checkout_path)
    if request.baseline:
        check_base(context, request.baseline, command.artifacts)
    order = _order(context, command, request)
    context.environment.require_inside(Path(order.cwd))
    reuses = context.surface != "rest" if request.reuse_if_unchanged is None else request.reuse_if_unchanged
    reason: str | None = "unchanged_checkout"
    if not reuses or order.idempotency_key or (run := _unchanged(context, order)) is None:
        run, new = runs.submit(order, context.environment)
        reason = None if new else "idempotency_key"
    if request.wait or context.must_wait:
        # A caller with a key can come back for the run after losing the connection.
        run = runs.wait(context, run.id, own=not order.idempotency_key)
    section = runs.describe(context, run, detailed=request.detailed)
    why = "no file has changed since" if reason == "unchanged_checkout" else "it has this idempotency key"
    text = [*[Styled("warn", f"Nothing new was run. This is an earlier run: {why}.")] * bool(reason), *section.text]
    submitted = Submitted(run.id, reason is not None, reason, section.data, text)
    code = run.exit_status if run.terminal or request.wait or context.must_wait else 0
    if not code and (result := result_of(run)) and not result.delivered:
        code = 1
    return evolve(context.fit(lambda _: submitted, Budget(request.max_words, request.max_bytes)), exit_code=code)


def _order(context: Context, command: Registration, request: RunRequest) -> Order:
    text, root = with_arguments(command.command, command.shell, request.arguments), context.checkout.root
    if len(text.encode()) > _LONGEST_COMMAND:
        raise invalid_argument(f"With its arguments the command is over {_LONGEST_COMMAND} bytes.", "Give fewer.")
    # Arguments most often choose tests, and a subset taken for the whole would show coverage as lost.
    mode = request.execution.mode or ("incremental" if request.arguments or request.baseline else "full")
    base = request.baseline and astuple(request.baseline)
    facts = mode, request.arguments, request.execution.identity, base, request.detail_retention
    case = hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
    execution = Execution(mode, request.execution.identity, request.execution.label, case)
    asked = Request(
        command.shell, request.arguments, execution, command.artifacts, request.baseline, request.detail_retention
    )
    cwd = str(root / command.folder)
    return Order(
        executor=SERVICE.name,
        series=command.id,
        name=command.name,
        command=text,
        checkout_path=str(root),
        cwd=cwd,
        request=encode(asked),
        case=f"{case} {root}",
        idempotency_key=request.idempotency_key,
        timeout_seconds=request.timeout_seconds,
        exclusive=tuple(map(str, artifact_paths(cwd, command.artifacts))),
    )


def _unchanged(context: Context, order: Order) -> Run | None:
    """The case's latest run, if running again would be given the same and has nothing left to do."""
    for run in context.project.service(Runs).find(order.series, case=order.case, limit=1):
        result, paths = result_of(run), [Path(path) for path in order.exclusive]
        if (
            result
            and result.delivered
            and result.state == Inputs.now(context, paths, context.environment).digest()
            and all(each.ingest_status in (None, "ingested") for each in result.artifacts)
            and all(each.checks.status in ("counted", "no_baseline") for each in result.artifacts if each.checks)
            and all(each.fingerprint == fingerprint(Path(each.path)) for each in result.artifacts)
        ):
            return run
    return None


def _latest_artifact(context: Context, request: LatestRequest) -> Answer[LatestArtifact]:
    for run in context.project.service(Runs).find():
        if run.order.executor == SERVICE.name and request.command_ref in (None, run.order.series, run.order.name):
            for each in result.artifacts if (result := result_of(run)) else ():
                if each.kind == request.kind and each.modified_by_run:
                    return Answer(LatestArtifact(run.id, each, each.fingerprint == fingerprint(Path(each.path))))
    cause = f"No retained run wrote an artifact {quote(request.kind)}."
    raise CovledgerError("file-not-found", cause, "`covledger commands` lists each command's artifacts.", 404)


def _artifact_text(latest: LatestArtifact) -> Iterator[Line]:
    yield f"{latest.artifact.path}, written by run {latest.run_id}."
    yield from () if latest.unchanged else [Styled("warn", "It has been changed or removed since.")]


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="run_test",
        summary=(
            "Queue a registered command. When it ends, its coverage reports are imported and the change is reviewed. "
            "With wait=true the answer comes when it ends; while `terminal` is false, call run_review with wait=true."
        ),
        input=RunRequest,
        output=Submitted,
        effect="execute",
        handler=_run,
        render=lambda submitted: submitted.text,
        toolsets=("coverage",),
        guidance=(
            "For any other test command: ask a person to approve its exact text, call register_test_command once with "
            "the reports that it writes, then run_test with wait=true. Never claim an approval that was not given."
        ),
        routes=(Route("POST", "/api/runs/profiled"),),
        command=Command(
            "commands run",
            (
                Flag("NAME", "command_ref"),
                Flag("ARGUMENT", "arguments"),
                Flag("--wait/--no-wait", "wait", "Wait for its end, which is the default."),
                Flag(
                    "--reuse/--no-reuse", "reuse_if_unchanged", "By default a pass is reused while no file has changed."
                ),
                Flag("--timeout", "timeout_seconds", metavar="SECONDS"),
                Flag("--key", "idempotency_key"),
                Flag("--mode", "execution.mode"),
                Flag("--base-snapshot", "baseline.snapshot_id", "Say what the run adds to this snapshot.", "ID"),
                Flag("--base-composite", "baseline.composite_snapshot_id", "The same for a composite.", "ID"),
                Flag("--retention", "detail_retention"),
                Flag("--detailed", "detailed"),
            ),
            {"wait": True, "max_words": 5000, "max_bytes": 2_000_000},
            rest="arguments",
            help="Run a registered command, import its reports and review the change. Its own flags go after --.",
        ),
    ),
    Operation(
        name="artifact_latest",
        summary="Show the newest artifact of a kind that a run wrote.",
        input=LatestRequest,
        output=LatestArtifact,
        effect="read",
        handler=_latest_artifact,
        render=_artifact_text,
        routes=(Route("GET", "/api/artifacts/latest"),),
        command=Command("commands artifact", (Flag("KIND", "kind"), Flag("--command", "command_ref", metavar="NAME"))),
    ),
)
