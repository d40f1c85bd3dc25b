"""Telling a request about composites from an ordinary one. Their plugin answers it."""

from attrs import evolve

from covledger.api import Context, CovledgerError, invalid_argument, mixed_selectors, quote
from covledger.api.services import ReviewRequest
from covledger_composite_api import Composites
from covledger_review_api import SourceOptions

from ._source import asked_ranges


def composite_request(context: Context, request: ReviewRequest) -> ReviewRequest | None:
    """With a run's id resolved to its composite, and its ranges checked. `None` for an ordinary request."""
    now, base = request.measurement, request.baseline
    if not (now.composite_snapshot_id or base.composite_snapshot_id):
        return None
    chosen = f"{'measurement' if now.composite_snapshot_id else 'baseline'}.composite_snapshot_id"
    ordinary = {
        "measurement.snapshot_id": now.snapshot_id,
        "measurement.snapshot_ids": now.snapshot_ids,
        "baseline.snapshot_id": base.snapshot_id,
        "baseline.ref": base.ref,
        "baseline.worktree_id": base.worktree_id,
        f"baseline.kind {base.kind}": base.kind not in (None, "explicit", "none"),
    }
    if given := [name for name, value in ordinary.items() if value]:
        raise mixed_selectors(given[0], chosen)
    if now.composite_snapshot_id and now.run_id:
        raise invalid_argument("measurement has both composite_snapshot_id and run_id.", "Give one of them.")
    if request.task == "source":
        request = evolve(request, of_tasks={"source": SourceOptions(tuple(asked_ranges(context, request)))})
    if now.composite_snapshot_id:
        return request
    if not now.run_id:
        raise invalid_argument(f"{chosen} needs a composite to compare.", "Give measurement.composite_snapshot_id.")
    if (id := context.project.service(Composites).of_run(now.run_id)) is None:
        cause = f"No composite is of the run {quote(now.run_id)}."
        raise CovledgerError("snapshot-not-found", cause, "run_review gives its state and its imports.", 404)
    return evolve(request, measurement=evolve(now, run_id=None, composite_snapshot_id=id))
