"""What a run of a command was asked, and what came of it. Both are stored as JSON with the run."""

from typing import Literal

from attrs import frozen

from covledger_runs_api import Run

from ._artifacts import Artifact
from ._cases import FixedBase, KeptReview
from ._catalogue import ArtifactSpec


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
    notes: tuple[str, ...] = ()
    rewritten: str | None = None
    """A digest of the names of the ignored code and settings that changed during the run."""

    @property
    def delivered(self) -> bool:
        """Whether the run left all that its command requires."""
        return all(each.delivered for each in self.artifacts) and not self.composite_error


def encode(record: Request | Result) -> str:
    import msgspec

    return msgspec.json.encode(record).decode()


def result_of(run: Run) -> Result | None:
    import msgspec

    return msgspec.json.decode(run.result, type=Result) if run.result else None


def request_of(run: Run) -> Request:
    import msgspec

    return msgspec.json.decode(run.order.request, type=Request)
