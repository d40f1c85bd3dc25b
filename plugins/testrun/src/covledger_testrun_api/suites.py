"""Running a checkout's detected test suites from within another kind of run."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from attrs import frozen

if TYPE_CHECKING:
    from covledger.api import Contents, Context, Runner, Session
    from covledger.api.services import EarlyStop, Setup, Step, TestJob
    from covledger_runs_api import Turn

    from .listing import Listed

SECRET = "a secret"


@frozen
class Suite:
    runner: "Runner"
    folder: str
    """From the checkout's top, with a final slash; empty for the top itself."""
    python: str | None = None
    evidence: tuple[str, ...] = ()
    """Why it is one."""
    start: int = 0
    """As `Site.start`."""
    label: str = ""
    """What tells it from others of its runner and folder."""
    listed: "Listed | None" = None
    options: tuple[tuple[str, str | None], ...] = ()
    """The arguments of `listed`, checked."""
    command: str | None = None
    """The text of a registered command, which runs as it is in every mode."""
    outputs: tuple[str, ...] = ()
    """What that writes, from the checkout's top."""

    @property
    def name(self) -> str:
        return f"{self.runner.name}:{self.folder}".rstrip(":/") + (f"#{self.label}" if self.label else "")


@frozen
class Failed:
    id: str
    kind: str
    message: str
    frames: tuple[tuple[str, int], ...] = ()
    """(path from the checkout's top, line), outermost first."""


@frozen
class Ended:
    id: str
    outcome: str
    seconds: float


@frozen
class SuiteRun:
    outcome: str
    """As `run_tests` gives it."""
    results: Sequence[Ended]
    not_run: int
    """How many selected tests have no result."""
    deselected: Collection[str]
    kept: Collection[str]
    failures: Sequence[Failed]
    """Of tests, of files that did not load, and of the test that hung or crashed."""
    problems: Sequence[str]
    notes: Sequence[str]
    whole: bool
    """The runner came to its end, and every selected test has a result."""
    journal: Path
    reports: Sequence[Path]
    looked_up: Collection[str] = ()
    """The variables that were looked up on the project's behalf, set or not."""
    doubt: str | None = None
    """Why a pass of it is not enough for `tested`."""
    conceal_id: Callable[[str], str] = str
    """Turns an id of the journal's traces into the one that `results` has, and that may be stored."""
    listed: Sequence[str] = ()
    """In `list` mode, the tests that would run, in their order."""


@frozen
class SuiteHistory:
    flaky: Collection[str]
    """Of the tests that ran."""
    write: Callable[["Session"], None]
    """Stores their outcomes."""


class Suites(Protocol):
    """The detected runners, from within another kind of run."""

    def find(self, context: "Context", paths: Collection[str]) -> Sequence[Suite]:
        """Those that the repository's options list, or else those that are detected or registered."""

    def inspect(self, context: "Context", suite: Suite, turn: "Turn | None" = None) -> "Setup":
        """Outside a run, it is for the caller's environment."""

    def inspect_all(
        self, context: "Context", suites: Sequence[Suite], turn: "Turn | None" = None
    ) -> Mapping[Suite, "Setup"]:
        """For suites that run together. None has a step that starts another, or that repeats another's build."""

    def run(
        self,
        context: "Context",
        turn: "Turn",
        suite: Suite,
        mode: Literal["run", "list", "coverage", "trace"],
        skip: Collection[str] = (),
        shaped: Collection[str] = (),
        *,
        tests: Sequence[str] = (),
        doing: str = "",
        early_stop: "EarlyStop | None" = None,
    ) -> SuiteRun:
        """The arguments are those of an exhaustive `TestJob`. `doing` goes before its progress.

        It raises `variable-withheld` if the project wants a variable that the tests must not go without.
        """

    def mutation_job(
        self,
        context: "Context",
        turn: "Turn",
        suite: Suite,
        tests: Sequence[str],
        variables: Mapping[str, str],
        launcher: Sequence[str],
    ) -> "TestJob":
        """One that `is_for_mutants`, whose programs get these variables and are started by way of `launcher`."""

    def run_step(self, context: "Context", turn: "Turn", suite: Suite, step: "Step") -> str | None:
        """Run one that has an `argv`, and say how it failed if it did.

        It raises `approval-required` for one that is held, and `runner-unavailable` for one that cannot start.
        """

    def stamps(self, context: "Context", turn: "Turn") -> Mapping[str, str]:
        """A keyed digest of each variable that the tests get, without PATH and a session's noise. It may be stored.

        An unusual locale adds entries of its own, whose names start with "the ".
        """

    def values(self, context: "Context", turn: "Turn") -> Mapping[str, str]:
        """What `stamps` are digests of, with `SECRET` for each secret. It must not be stored."""

    def used(
        self, context: "Context", suite: Suite, names: Collection[str], looked_up: Collection[str]
    ) -> Sequence[str]:
        """Those of `names`, which are keys of `stamps`, that the suite's results can depend on."""

    def history(
        self,
        context: "Context",
        turn: "Turn",
        before: "Contents",
        written: frozenset[str],
        runs: Mapping[Suite, Sequence[SuiteRun]],
    ) -> SuiteHistory: ...
