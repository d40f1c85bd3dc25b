"""The contract of the `review` plugin."""

from collections.abc import Mapping
from typing import Annotated, Literal

from attrs import field, frozen

from covledger.api import Arg, Call
from covledger.api.services import ClaimStatus

Outcome = Literal["untested", "unknown", "ran", "nothing"]


@frozen
class SourceRange:
    file_path: str
    start: Annotated[int, Arg("First line.", 1)]
    end: Annotated[int, Arg("Last line; at most 200 lines of one file.", 1)]


@frozen
class SourceOptions:
    """The arguments of the task `source`, which others read too."""

    ranges: Annotated[tuple[SourceRange, ...] | None, Arg("Lines for the source and tests tasks.", 1, 10)] = None
    include: Annotated[bool, Arg("Add the text around each gap to a change review.")] = False
    context_lines: Annotated[int, Arg("Lines around each included gap.", 0, 20)] = 3


@frozen
class Measured:
    id: str
    suite: str = ""
    run_id: str | None = None
    run_status: str | None = None


@frozen
class ChangedCode:
    line_counts: Mapping[str, int] = field(factory=dict)
    outcome: Outcome | None = None
    """`None` without a base or a measurement."""
    waived: int = 0


@frozen
class Change:
    changed_code: ChangedCode


@frozen
class Review:
    claim_status: ClaimStatus
    measurement: Measured | None = None
    change: Change | None = None


@frozen
class AnnotatedFile:
    snapshot_id: str | None
    metrics: object
    """`None` if the snapshot does not measure it."""


COVERAGE_REVIEW = Call("coverage_review", Review)
FILE_SOURCE = Call("file_source", AnnotatedFile)
