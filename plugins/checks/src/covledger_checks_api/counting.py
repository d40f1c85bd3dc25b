"""Counting the checks that a run emitted against those that a manifest expects."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol

from attrs import frozen


@frozen
class ShortScenario:
    scenario: str
    """Its key in the manifest."""
    expected: int
    emitted: int
    missing: tuple[str, ...]
    """The first few."""


@frozen
class CheckCount:
    """Small enough to store with a run, whatever the size of its results."""

    status: Literal["counted", "no_baseline", "skipped_stale", "missing", "failed", "skipped_run_status"]
    expected: int | None = None
    emitted: int | None = None
    short_count: int | None = None
    short: tuple[ShortScenario, ...] | None = None
    """The few scenarios that lack the most, of `short_count`."""
    problems: tuple[str, ...] | None = None
    """Why it failed, or the first few files that were skipped."""


@frozen
class Case:
    """A test's result in a JUnit file."""

    id: str
    """`class::name`."""
    outcome: Literal["passed", "failed", "error", "skipped", "not_loaded"]
    seconds: float | None = None
    message: str = ""
    """That of a failure or a skip."""
    details: str = ""
    """The start of the text that goes with it, which is most often a stack trace."""
    retried: bool = False


class Checks(Protocol):
    """The count of a run's checks against a manifest.

    `results` is a folder of conformance results or JUnit files, or one such file.
    """

    def stamps(self, results: Path) -> Mapping[Path, object]:
        """For each file that may hold results, a value that differs once it has been written again."""

    def count(
        self, results: Path, manifest: Path, before: Mapping[Path, object], spec_version: str | None
    ) -> CheckCount:
        """Of the files written since the stamps `before`. It writes nothing, and bad input is a status."""

    def cases(self, results: Path, before: Mapping[Path, object]) -> Sequence[Case]:
        """Those in the JUnit files written since the stamps `before`. It raises for one that is broken."""
