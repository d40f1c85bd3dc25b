"""A scenario's run, in the same terms whichever format it came from, and how it compares."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from attrs import frozen

Side = Literal["client", "server"]
Row = tuple[str, str]
"""A check's id and its status."""

COUNTING = frozenset({"SUCCESS", "FAILURE", "WARNING"})
STATUSES = COUNTING | {"SKIPPED", "INFO"}
NOT_LOADED = "NOT_LOADED"
"""The status of a row that stands for a test file or suite which failed to load: a failure, but no check."""


@frozen
class ScenarioRun:
    key: str
    """`client:`, `server:` or `junit:`, and then the scenario's name."""
    rows: Sequence[Row]
    origin: Path
    """Its checks.json, or the file or folder that its JUnit cases were found in."""

    @property
    def kind(self) -> str:
        return self.key.partition(":")[0]

    @property
    def name(self) -> str:
        return self.key.partition(":")[2]

    def count(self, *statuses: str) -> int:
        return sum(status in statuses for _, status in self.rows)


@frozen
class Coverage:
    expected: int
    emitted: int
    """Of the expected ids only."""
    missing: tuple[str, ...]
    unexpected: tuple[str, ...]


@frozen
class Compared:
    run: ScenarioRun
    coverage: Coverage | None
    """`None` without a baseline."""
