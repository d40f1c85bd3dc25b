"""What a run of a runner was asked, and what came of it. Both are stored as JSON with the run."""

from collections.abc import Mapping
from typing import Literal

from attrs import frozen

Outcome = Literal[
    "passed",
    "failed",
    "error",
    "no_tests",
    "listed",
    "timeout",
    "crashed",
    "cancelled",
    "interrupted",
    "queued",
    "running",
]
STOPPED_SHORT = ("timeout", "crashed", "cancelled", "interrupted")
Verdict = Literal["flaky", "stable_pass", "stable_fail", "inconclusive"]


@frozen
class Plan:
    tool: str
    runner: str
    interpreter: str
    folder: str
    mode: Literal["run", "list", "explain", "coverage", "trace"] = "run"
    python: str | None = None
    selectors: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    options: tuple[tuple[str, str | None], ...] = ()
    attempts: int = 1
    skip: frozenset[str] = frozenset()
    shaped: frozenset[str] = frozenset()
    shown: tuple[str, ...] = ()
    """The files or the part of a name that the answer is narrowed to."""
    notes: tuple[str, ...] = ()


@frozen
class Frame:
    file: str
    line: int | None
    in_: str | None
    code: str | None = None
    locals: Mapping[str, str] | None = None


@frozen
class Cause:
    phase: str | None
    message: str
    location: str | None
    traceback: str | None = None


@frozen
class Failure:
    id: str
    kind: Literal["failure", "error", "collection_error"]
    message: str
    location: str | None
    frames: tuple[Frame, ...]
    phase: str | None = None
    flaky: bool | None = None
    other_causes: tuple[Cause, ...] | None = None
    """Such as a teardown that failed too, or further subtests."""
    cause_count: int | None = None
    stdout: str | None = None
    stderr: str | None = None
    traceback: str | None = None


@frozen
class Counts:
    passed: int = 0
    failed: int = 0
    error: int = 0
    skipped: int = 0
    xfailed: int = 0
    xpassed: int = 0
    total: int = 0
    collection_errors: int = 0
    not_run: int | None = None
    """Selected, but the run ended before them."""
    deselected: int | None = None


@frozen
class Slow:
    id: str
    seconds: float


@frozen
class Attempts:
    test_id: str
    verdict: Verdict
    pattern: str
    """A letter for each run: Passed, Failed, eXpectedly failed, Error, Skipped or not run, Timeout, Crash."""
    runs: int
    failure_rate: float | None


@frozen
class Result:
    outcome: Outcome
    summary: Counts = Counts()
    failures: tuple[Failure, ...] = ()
    collection_errors: tuple[Failure, ...] = ()
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    slowest: tuple[Slow, ...] = ()
    running: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    output_tail: str | None = None
    unresolved: tuple[str, ...] = ()
    """What `rerun_failed` runs."""
    listed: tuple[str, ...] = ()
    attempts: Attempts | None = None
    snapshot_id: str | None = None
