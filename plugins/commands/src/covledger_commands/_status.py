"""What a command's run adds to its status, at any stage."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from covledger.api import Context, CovledgerError, Line, Styled
from covledger.api.services import Section
from covledger_checks_api import CheckCount
from covledger_composite_api import Composites
from covledger_runs_api import Run

from ._artifacts import Artifact, Ingest, summarise
from ._cases import PENDING, ask_review, unmeasured
from ._catalogue import is_person
from ._checks import check_lines, check_warnings
from ._records import Execution, Request, Result, request_of, result_of

_REVIEW_WORDS = 380
_NO_RESULT = Result(artifacts=(), combined_snapshot_id=None, output_tail=(), state=None)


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


def describe(context: Context, run: Run, detailed: bool) -> Section:
    request, stored = request_of(run), result_of(run)
    result, is_subset = stored or _NO_RESULT, request.execution.mode == "incremental"
    ingest = summarise(result.artifacts, result.combined_snapshot_id) if stored else _not_ingested(run, request)
    warnings = [*result.notes, *artifact_warnings(result.artifacts)]
    if result.composite_error:
        warnings.append(f"There is no composite: {result.composite_error}")

    text: list[Line] = [f"Checkout: {run.order.checkout_path}"] if context.checkout.has_siblings() else []
    text += [Styled("dim", f"  | {line}") for line in result.output_tail]
    if result.output_tail:
        more = f"`covledger runs logs {run.id} TEXT`" if is_person(context) else "run_review with view logs"
        text.append(Styled("dim", f"{more} searches the whole output."))
    text += [Styled("warn", warning) for warning in warnings]
    text += check_lines(result.artifacts, subset=is_subset)
    if ingest.snapshot_ids:
        subset = ", of some tests only" if is_subset else ""
        text.append(f"Imported as snapshot {ingest.combined_snapshot_id or ingest.snapshot_ids[0]}{subset}.")

    # One review fits the budget: the most specific.
    case = composite = review = None
    if base := request.baseline:
        case = result.review or (unmeasured([f"The run was {run.status}."]) if run.terminal else PENDING)
    case_has_composite = base and base.composite_snapshot_id and case and case.data["status"] == "measured"
    if result.composite_snapshot_id and not case_has_composite and (composites := context.project.optional(Composites)):
        composite = composites.summary(result.composite_snapshot_id)
    if ingest.snapshot_ids and not (case or result.composite_snapshot_id):
        review = _review_change(context, run)
    text += [line for part in (composite, case, review) if part for line in part.text]

    extras = Extras(
        command_id=run.order.series,
        coverage_ingest=ingest,
        warnings=tuple(warnings),
        composite_snapshot_id=result.composite_snapshot_id,
        composite=composite and composite.data,
        incremental_review=case and case.data,
        checks={each.kind: each.checks for each in result.artifacts if each.checks} or None,
        arguments=request.arguments or None,
        execution=request.execution if detailed or is_subset else None,
        output_tail=result.output_tail or None,
        artifact_paths=result.artifacts if stored and detailed else None,
        coverage_review=review and review.data,
    )
    return Section(extras, text)


def _not_ingested(run: Run, request: Request) -> Ingest:
    configured = sum(bool(spec.coverage_format) for spec in request.artifacts)
    if not run.terminal:
        return Ingest("pending", configured, 0, 0, ())
    return Ingest("partial" if configured else "not_configured", configured, 0, 0, (), stale=0, skipped=configured)


def _review_change(context: Context, run: Run) -> Section:
    asked = {"repo_path": run.order.checkout_path, "measurement": {"run_id": run.id}}
    try:
        data, text = ask_review(context, asked, _REVIEW_WORDS, f"measurement.run_id {run.id} gives it")
    except CovledgerError as error:
        is_installed = error.code != "unknown-operation"
        return Section(None, [Styled("warn", f"The change is not reviewed: {error}")] if is_installed else [])
    return Section(data, text)


def artifact_warnings(artifacts: Sequence[Artifact]) -> Iterator[str]:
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
