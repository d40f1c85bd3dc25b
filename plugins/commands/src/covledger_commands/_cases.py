"""A run against a fixed base: checking the base, and the incremental review that its end leaves."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from attrs import frozen

from covledger.api import Arg, Context, CovledgerError, ReviewTask, Styled, invalid_argument, mixed_selectors
from covledger_composite_api import Composites
from covledger_review_api import COVERAGE_REVIEW
from covledger_runs_api import Run

from ._catalogue import ArtifactSpec

# With the run's own status, it fits the default budget.
_WORDS = 470


@frozen
class FixedBase:
    kind: Literal["explicit"] = "explicit"
    snapshot_id: str | None = None
    composite_snapshot_id: Annotated[str | None, Arg("In place of snapshot_id, for a composite command.")] = None


@frozen
class KeptReview:
    data: Mapping[str, Any]
    """`status`, then what `coverage_review` gave."""
    text: Sequence[Styled]


def check_base(context: Context, base: FixedBase, artifacts: Sequence[ArtifactSpec]) -> None:
    """Now, rather than after a long run."""
    if base.snapshot_id and base.composite_snapshot_id:
        raise mixed_selectors("baseline.snapshot_id", "baseline.composite_snapshot_id")
    if "incremental" not in context.registry.declared(ReviewTask):
        remedy = context.registry.missing() or "Install the plugins review and incremental."
        raise CovledgerError("plugin-unavailable", "No loaded plugin reviews a run against a baseline.", remedy)
    if base.snapshot_id:
        context.project.snapshots.get(base.snapshot_id)
    elif not base.composite_snapshot_id:
        remedy = "Give snapshot_id or composite_snapshot_id, from a full run or an import."
        raise invalid_argument("baseline names no snapshot, and none is ever inferred.", remedy)
    elif not any(spec.composite for spec in artifacts):
        raise mixed_selectors("A command without composite descriptors", "baseline.composite_snapshot_id")
    else:
        context.project.service(Composites).summary(base.composite_snapshot_id)


def ask_review(
    context: Context, asked: Mapping[str, object], words: int, rest: str
) -> tuple[dict[str, Any], list[Styled]]:
    """The data and text of `coverage_review`. Its cursor is no use in a run's status, so `rest` says how to go on."""
    reply = context.call(COVERAGE_REVIEW.name, {**asked, "limits": {"max_words": words}})
    data, text = dict(reply.envelope["data"]), list(reply.lines)
    if left_out := (reply.envelope["page"] or {}).get("left_out"):
        data["left_out"], text[-1] = left_out, Styled("warn", f"There is more: coverage_review with {rest}.")
    return data, text


def review_case(context: Context, run: Run, base: FixedBase, *, measured: bool, problems: Sequence[str]) -> KeptReview:
    if not measured:
        return unmeasured(problems or ["The run left no coverage report."])
    asked = {
        "task": "incremental",
        "measurement": {"run_id": run.id},
        "baseline": {
            "kind": "explicit",
            "snapshot_id": base.snapshot_id,
            "composite_snapshot_id": base.composite_snapshot_id,
        },
    }
    rest = f"task incremental, measurement.run_id {run.id} and this baseline"
    try:
        data, text = ask_review(context, asked, _WORDS, rest)
    except CovledgerError as error:
        return unmeasured([str(error)])
    if problems and data["claim_status"] == "supported":
        data["claim_status"] = "limited"
    data["reasons"] = [*problems, *data.get("reasons", ())]
    status = "not_measured" if data["claim_status"] in ("not_measured", "invalid") else "measured"
    return KeptReview({"status": status, **data}, text)


def unmeasured(reasons: Sequence[str]) -> KeptReview:
    data = {"status": "not_measured", "claim_status": "not_measured", "reasons": list(reasons)}
    return KeptReview(data, [Styled("warn", f"What the run adds to its base is not measured. {reasons[0]}")])


PENDING = KeptReview({"status": "pending", "reasons": ["The run has not ended."]}, ())
