"""How each test of a run ended."""

from collections.abc import Sequence
from typing import Protocol

from attrs import frozen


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
