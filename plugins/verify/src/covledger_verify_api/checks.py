"""How a plugin adds findings of its own to a verification, or works on what one has measured."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, Protocol

from attrs import Factory, frozen

from covledger.api import Assessment, Change, Context, Waiver
from covledger_runs_api import Ending, Turn
from covledger_testrun_api import Suite, SuiteRun

from .analysis import Follower


@frozen
class Remark:
    message: str
    location: str | None = None
    """`path:line`"""
    verdict: Literal["untested", "unknown"] | None = None
    """The best that the answer can then be. Without one it is advice."""


@frozen
class Survivor:
    """A fault that no test noticed."""

    path: str
    line: int
    original: str
    replacement: str


@frozen
class Unchecked:
    """A statement that runs, and in which no test notices a fault."""

    lines: tuple[int, ...]
    function: str | None
    survivor: Survivor
    test: str
    """The one to strengthen."""
    is_weakened: bool = False
    """The change takes an assertion from that test, or loosens one."""


@frozen
class Checked:
    """What came of breaking a change's statements."""

    checked: int
    unchecked: Sequence[Unchecked] = ()
    advice: Sequence[Survivor] = ()
    not_judged: Mapping[str, int] = Factory(dict)
    """Why -> how many statements."""
    waivers: Sequence[Waiver] = ()


class Verifying(Protocol):
    """A verification whose affected tests have passed."""

    @property
    def context(self) -> Context: ...

    @property
    def turn(self) -> Turn: ...

    @property
    def change(self) -> Change: ...

    @property
    def assessment(self) -> Assessment: ...

    @property
    def suites(self) -> Sequence[Suite]: ...

    @property
    def is_full(self) -> bool:
        """Nothing may be taken from earlier runs."""

    def follow(self, suite: Suite) -> Follower:
        """With the suite's ledger, as it stands."""

    def units_running(self, suite: Suite, path: str, lines: Collection[int]) -> set[str]:
        """The ledger's units that ran any of these lines."""

    def tests_running(self, suite: Suite, path: str, lines: Collection[int]) -> Sequence[str]:
        """The ids of the passing tests that ran any of these lines, or whose file did."""

    def run(self, suite: Suite, tests: Sequence[str]) -> SuiteRun:
        """Run these tests without coverage. Their results are the caller's, and are not stored."""


@frozen
class Check:
    """An extension. It is asked once no gap is left, and before the rest of the suites run."""

    name: str
    run: Callable[[Verifying], Iterable[Remark | Checked]]
    uses_mutants: bool = False
    """`--no-mutants` leaves it out."""


@frozen
class Measured:
    ending: Ending
    """That of a quick verification. Its `write` stores the ledgers."""
    problem: str | None
    """The first new failure, or else what did not run or is not known."""


def lock_of(checkout_path: str) -> str:
    """For `Order.exclusive`, so that a run takes turns with that checkout's verifications."""
    return f"verify:{checkout_path}"


class Measuring(Protocol):
    """Bringing the ledgers up to date, from within another kind of run."""

    def measure(self, turn: Turn, base: str | None, python: str | None, work: Callable[[Verifying], None]) -> Measured:
        """Run the affected tests and, if none newly fails, `work` in place of the checks. Gaps do not prevent it."""
