"""How each test of a run ended."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from attrs import frozen

if TYPE_CHECKING:
    from covledger.api import Session


@frozen
class RecordedOutcome:
    test_id: str
    attempt: int
    """From 1."""
    outcome: str
    seconds: float | None
    conditions: str | None
    """Equal for runs of the same sources, runner, packages, flags and environment. `None` if edited meanwhile."""


class Outcomes(Protocol):
    """How each test of a run ended."""

    def of_run(self, run_id: str) -> Sequence[RecordedOutcome]:
        """Empty for a run that is going on, that has been forgotten, or that no runner read."""

    def add(self, session: "Session", run_id: str, outcomes: Sequence[RecordedOutcome]) -> None:
        """Those of a run that was made elsewhere."""

    def contradicted(self, outcomes: Sequence[RecordedOutcome]) -> Sequence[str]:
        """The tests among them that have gone the other way under the same conditions."""
