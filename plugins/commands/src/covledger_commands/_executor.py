"""Executing an approved command on a run thread, and what its run's status adds."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from attrs import frozen

from covledger.api import Contents, Context, CovledgerError, Environment, Line, Provenance, Service, Styled, clip
from covledger.api.services import CheckCount, Checks, Composites, Ending, Run, Runs, RunStatus, Section, Turn

from ._artifacts import Artifact, Ingest, fingerprint, import_reports, inspect, summarise
from ._cases import PENDING, FixedBase, KeptReview, review_case, unmeasured
from ._catalogue import ArtifactSpec
from ._checks import Watch, check_lines, check_warnings
from ._composing import compose, is_inventory

if TYPE_CHECKING:
    from covledger.api import Project

_TAIL_LINES = 6


@frozen
class Execution:
    mode: Literal["full", "incremental"]
    identity: str | None
    label: str | None
    fingerprint: str


@frozen
class Request:
    shell: str
    arguments: tuple[str, ...]
    execution: Execution
    artifacts: tuple[ArtifactSpec, ...]
    baseline: FixedBase | None = None
    retention: Literal["default", "incremental_base"] = "default"


@frozen
class Result:
    artifacts: tuple[Artifact, ...]
    combined_snapshot_id: str | None
    output_tail: tuple[str, ...]
    state: str | None
    """All that the run depended on, if it stayed the same throughout."""
    composite_snapshot_id: str | None = None
    composite_error: str | None = None
    review: KeptReview | None = None


@frozen
class Extras:
    command_id: str
    coverage_ingest: Ingest
    warnings: tuple[str, ...]
    composite_snapshot_id: str | None = None
    composite: object = None
    incremental_review: object = None
    checks: Mapping[str, CheckCount] | None = None
    """By the artifact's name."""
    arguments: tuple[str, ...] | None = None
    execution: Execution | None = None
    output_tail: tuple[str, ...] | None = None
    artifact_paths: tuple[Artifact, ...] | None = None
    coverage_review: object = None


def encode(record: Request | Result) -> str:
    import msgspec

    return msgspec.json.encode(record).decode()


def result_of(run: Run) -> Result | None:
    import msgspec

    return msgspec.json.decode(run.result, type=Result) if run.result else None


def _request_of(run: Run) -> Request:
    import msgspec

    return msgspec.json.decode(run.order.request, type=Request)


def artifact_paths(cwd: str, specs: Sequence[ArtifactSpec]) -> list[Path]:
    return [Path(os.path.normpath(Path(cwd) / spec.path)) for spec in specs]


def _is_output(context: Context, contents: Contents, artifacts: Sequence[Path]) -> Callable[[str], bool]:
    root = context.checkout.root
    inside = [path.relative_to(root).as_posix() for path in artifacts if path.is_relative_to(root)]
    folders = tuple(f"{path}/" for path in inside)
    return lambda path: (
        path in inside or (path.startswith(folders) and (path in contents.untracked or path not in contents.ids))
    )


def state(context: Context, contents: Contents, artifacts: Sequence[Path], environment: Environment) -> str:
    """A digest of the working tree without the run's own output, of its commit and branch, and of the environment."""
    status, tree = context.checkout.status(), contents.digest(_is_output(context, contents, artifacts))
    return hashlib.sha256(ascii((tree, status.head, status.branch, environment.digest())).encode()).hexdigest()


class CommandRuns:
    def __init__(self, project: "Project") -> None:
        self._project = project

    def execute(self, turn: Turn) -> Ending:
        request, order = _request_of(turn.run), turn.run.order
        context, paths = self._project.context(order.checkout_path), artifact_paths(order.cwd, request.artifacts)
        contents, before = context.checkout.contents(), [fingerprint(path) for path in paths]
        checks = self._project.optional(Checks) if any(spec.checks_manifest for spec in request.artifacts) else None
        watches = [Watch.begin(checks, *each) for each in zip(request.artifacts, paths, strict=True)]
        started_in = state(context, contents, paths, turn.environment)
        exit = turn.execute([request.shell, "-c", order.command], {}, Path(order.cwd))
        status: RunStatus = exit.stopped or ("failed" if exit.code else "passed")
        found = [
            inspect(spec, path, was, completed=not exit.stopped, is_input=is_inventory(spec, request.artifacts))
            for spec, path, was in zip(request.artifacts, paths, before, strict=True)
        ]
        found = [
            watch.counted(artifact, order.cwd, turn.conceal, completed=not exit.stopped)
            for watch, artifact in zip(watches, found, strict=True)
        ]
        provenance = Provenance(
            suite=order.name,
            scope="subset" if request.execution.mode == "incremental" else "complete",
            retention=request.retention,
            execution_identity=request.execution.identity or request.execution.fingerprint,
            execution_label=request.execution.label,
            run_id=turn.run.id,
            run_status=status,
        )
        context = self._project.context(order.checkout_path)
        artifacts, combined = import_reports(context, found, provenance, contents)
        parts = [] if exit.stopped else list(zip(request.artifacts, artifacts, strict=True))
        composite, refusal = compose(context, order.cwd, parts, provenance, contents)
        review = None
        if base := request.baseline:
            measured = composite if base.composite_snapshot_id else any(each.snapshot_id for each in artifacts)
            problems = [*filter(None, [refusal]), *_warnings([each for each in artifacts if each.coverage_format])]
            review = review_case(context, turn.run, base, measured=bool(measured), problems=problems)
        written = context.checkout.written_since(contents)
        steady = status == "passed" and all(map(_is_output(context, contents, paths), written))
        ends = [[clip(line.rstrip(), 200) for line in end.split("\n") if line.strip()] for end in turn.output_tails()]
        tail = () if status == "passed" else tuple(line for end in ends for line in end[-_TAIL_LINES:])
        result = Result(artifacts, combined, tail, started_in if steady else None, composite, refusal, review)
        is_full = request.execution.mode == "full"
        marks = ("thin",) * any(is_full and each.checks and each.checks.short_count for each in artifacts)
        return Ending(status, exit.code, encode(result), marks=marks)

    def describe(self, context: Context, run: Run, detailed: bool) -> Section:
        request, result = _request_of(run), result_of(run)
        configured = sum(bool(spec.coverage_format) for spec in request.artifacts)
        if result:
            ingest = summarise(result.artifacts, result.combined_snapshot_id)
        elif run.terminal:
            ingest = Ingest("partial" if configured else "not_configured", configured, 0, 0, (), 0, configured)
        else:
            ingest = Ingest("pending", configured, 0, 0, ())
        warnings = tuple(_warnings(result.artifacts)) if result else ()
        warnings += (f"There is no composite: {result.composite_error}",) if result and result.composite_error else ()
        text: list[Line] = [Styled("dim", f"  | {line}") for line in (result.output_tail if result else ())]
        if result and result.output_tail:
            for_person = context.surface in ("cli", "dashboard")
            more = f"`covledger runs logs {run.id} TEXT`" if for_person else "run_review with view logs"
            text.append(Styled("dim", f"{more} searches the whole output."))
        text += [Styled("warn", warning) for warning in warnings]
        artifacts = result.artifacts if result else ()
        text += check_lines(artifacts, subset=request.execution.mode == "incremental")
        review = None
        if ingest.snapshot_ids:
            subset = ", of some tests only" if request.execution.mode == "incremental" else ""
            text.append(f"Imported as snapshot {ingest.combined_snapshot_id or ingest.snapshot_ids[0]}{subset}.")
        composite_id = result and result.composite_snapshot_id
        composites = context.project.optional(Composites) if composite_id else None
        composite = composites.summary(composite_id) if composites and composite_id else None
        case = None
        if request.baseline:
            case = (result and result.review) or (
                unmeasured([f"The run was {run.status}."]) if run.terminal else PENDING
            )
        # One review fits the budget: the most specific.
        if case and case.data["status"] == "measured" and request.baseline and request.baseline.composite_snapshot_id:
            composite = None
        text += [*(composite.text if composite else ()), *(case.text if case else ())]
        if ingest.snapshot_ids and not (case or composite_id):
            review = _review(context, run, text)
        extras = Extras(
            command_id=run.order.series,
            coverage_ingest=ingest,
            warnings=warnings,
            composite_snapshot_id=composite_id or None,
            composite=composite and composite.data,
            incremental_review=case and case.data,
            checks={each.kind: each.checks for each in artifacts if each.checks} or None,
            arguments=request.arguments or None,
            execution=request.execution if detailed or request.execution.mode != "full" else None,
            output_tail=(result and result.output_tail) or None,
            artifact_paths=result.artifacts if result and detailed else None,
            coverage_review=review,
        )
        return Section(extras, text)


def _warnings(artifacts: Sequence[Artifact]) -> Iterator[str]:
    for each in artifacts:
        name = f"The artifact {each.kind}" + f" ({Path(each.path).name})" * (not each.path.endswith(f"/{each.kind}"))
        if each.checks:
            yield from check_warnings(name, each.checks)
        elif each.ingest_error:
            yield f"{name} could not be imported: {each.ingest_error}"
        elif each.ingest_status == "skipped_run_status":
            yield f"{name} was not imported, since the run was stopped."
        elif not each.exists and (each.required or each.coverage_format):
            yield f"{name} is missing{', so its coverage is not measured' * bool(each.coverage_format)}."
        elif not (each.modified_by_run or each.is_input) and (each.required or each.coverage_format):
            yield f"{name} is stale: this run did not write it{', so it is not imported' * bool(each.coverage_format)}."


def _review(context: Context, run: Run, text: list[Line]) -> object:
    asked = {"repo_path": run.order.checkout_path, "measurement": {"run_id": run.id}, "limits": {"max_words": 380}}
    try:
        reply = context.call("coverage_review", asked)
    except CovledgerError as error:
        if error.code != "unknown-operation":
            text.append(Styled("warn", f"The change is not reviewed: {error}"))
        return None
    page = reply.envelope["page"]
    left_out = page and page.get("left_out")
    text += reply.lines[:-1] if left_out else reply.lines
    if left_out:
        text.append(Styled("warn", f"There is more: coverage_review with measurement.run_id {run.id} gives it."))
    return reply.envelope["data"] | ({"left_out": left_out} if left_out else {})


SERVICE = Service(CommandRuns, CommandRuns, needs=(Runs,))
