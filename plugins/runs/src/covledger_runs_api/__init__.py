"""The queue of runs, and what a plugin implements to put its own kind of run through it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from attrs import frozen

if TYPE_CHECKING:
    from covledger.api import Context, Environment, Exit, Session
    from covledger.api.services import Section

RunStatus = Literal["queued", "running", "passed", "failed", "timeout", "cancelled", "interrupted"]


@frozen
class Order:
    """What to run."""

    executor: str
    """The `Service.name` of an `Executor`."""
    series: str
    """Runs of one series share a retention limit and idempotency keys."""
    name: str
    command: str
    """For people."""
    checkout_path: str
    cwd: str
    request: str
    """The executor's own JSON."""
    case: str = ""
    """An idempotency key holds only among runs of the same case."""
    idempotency_key: str | None = None
    timeout_seconds: float | None = None
    exclusive: tuple[str, ...] = ()
    """What it writes. Runs that share any of it take turns."""
    log_bytes: int | None = None
    """A smaller cap on each stream than the operator's."""


@frozen
class Run:
    id: str
    order: Order
    status: RunStatus
    queued_at: datetime
    started_at: datetime | None = None
    ended_at: datetime | None = None
    cancellation_requested_at: datetime | None = None
    branch: str | None = None
    commit_sha: str | None = None
    exit_code: int | None = None
    error: str | None = None
    truncated: bool = False
    """A log reached its cap."""
    result: str | None = None
    """The executor's own JSON."""
    marks: tuple[str, ...] = ()

    @property
    def terminal(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def exit_status(self) -> int:
        """For a command that has waited for it."""
        return {"passed": 0, "failed": 1, "timeout": 1}.get(self.status, 2)

    @property
    def duration_ms(self) -> int | None:
        return (
            round((self.ended_at - self.started_at).total_seconds() * 1000)
            if self.started_at and self.ended_at
            else None
        )


class Lookups(Protocol):
    """What the programs of a run have asked their environment for."""

    def names(self) -> frozenset[str]:
        """Set or not. One that any shell may have counts only if the project's own code asked."""

    def notes(self) -> list[str]:
        """About the variables that were wanted and withheld."""


class Turn(Protocol):
    """A run that is being executed."""

    run: Run
    environment: "Environment"
    scratch: Path
    """A private folder, removed afterwards."""
    progress: Callable[[], str]
    """Replace it to tell waiting callers more than the time."""

    def execute(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        seconds: float | None = None,
        *,
        output: Callable[[str], object] | None = None,
    ) -> "Exit":
        """Run a program into the logs, with `env` over the caller's, for `seconds` or the rest of the timeout.

        `output` is given each line as well, with no secret concealed.
        """

    def cancelled(self) -> bool: ...

    def output_tails(self) -> Sequence[str]:
        """The last 4,000 bytes of each stream that was written to by the latest `execute`."""

    def conceal(self, text: str) -> str:
        """Text without the caller's secrets, fit to store."""

    def conceal_id(self, id: str) -> str:
        """A test's id without the caller's secrets, and still unlike any other."""

    def reveal(self, id: str) -> str:
        """The reverse of `conceal_id`, for a runner."""

    def remove_secrets(self, cache: Path, spared: Collection[str] = ()) -> None:
        """Delete the files of a cache that hold a secret, but for those in the folders that match a `spared` glob."""

    def watch(self, context: "Context", command: str = "", *, always: bool = False) -> AbstractContextManager[Lookups]:
        """Hold the programs that are executed meanwhile to the caller's variables.

        It raises `variable-withheld` if the project or the shell `command` names a vital one, and `execute` does when a
        program looks one up. With nothing withheld, look-ups are recorded only if `always`.
        """


@frozen
class Ending:
    status: RunStatus
    exit_code: int | None
    result: str | None = None
    error: str | None = None
    write: "Callable[[Session], None] | None" = None
    """The executor's own rows, committed with the run's end."""
    marks: tuple[str, ...] = ()
    """What a list of runs should point out: `flaky` or `thin`."""


class Executor(Protocol):
    """Declare one as a `Service` under a class of your own."""

    def execute(self, turn: Turn) -> Ending:
        """Called once, on a run thread, perhaps by a later daemon than the one that took the order."""

    def describe(self, context: "Context", run: Run, detailed: bool) -> "Section":
        """What the run's status adds for this kind, at any stage."""


@frozen
class RunsForgotten:
    """An event: retention has removed these."""

    ids: tuple[str, ...]


class Runs(Protocol):
    """The queue, for a plugin's own kind of run."""

    def submit(self, order: Order, environment: "Environment") -> tuple[Run, bool]:
        """The run, which is on disk by now, and whether it is new rather than its idempotency key's earlier one."""

    def adopt(self, run: Run, write: "Callable[[Session], None]") -> None:
        """Store a run that has ended on another machine, with the rows that `write` adds."""

    def get(self, id: str) -> Run: ...

    def find(self, series: str | None = None, *, case: str | None = None, limit: int | None = None) -> list[Run]:
        """Newest first."""

    def active(self) -> list[Run]:
        """Oldest first."""

    def count(self) -> int: ...

    def wait(self, context: "Context", id: str, *, own: bool = False) -> Run:
        """The run when it ends, or when the caller can wait no longer. An `own` run is cancelled if the caller goes."""

    def cancel(self, id: str) -> Run:
        """Stop it, and wait a few seconds for its end. It raises for a run that has ended."""

    def describe(self, context: "Context", run: Run, *, detailed: bool = False, brief: bool = False) -> "Section":
        """Its status, as `run_review` gives it."""


class Variables(Protocol):
    """Which variables a project depends on."""

    def named(self, context: "Context", names: Collection[str]) -> list[str]:
        """Those of `names` that the checkout's code or configuration names."""

    def native(self, context: "Context", suffixes: Collection[str], names: Collection[str]) -> list[str]:
        """Those of `names` that the toolchain for files with these suffixes reads unseen."""

    def follows_locale(self, context: "Context", suffixes: Collection[str]) -> bool:
        """Whether its programs may speak the locale's language without asking for it."""
