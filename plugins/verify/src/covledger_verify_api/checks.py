"""How a plugin adds findings of its own to a verification."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal, Protocol

from attrs import frozen

from covledger.api import Assessment, Context
from covledger_testrun_api import Suite, SuiteRun


@frozen
class Remark:
    message: str
    location: str | None = None
    """`path:line`"""
    verdict: Literal["untested", "unknown"] | None = None
    """The best that the answer can then be. Without one it is advice."""


class Verifying(Protocol):
    """A verification whose affected tests have passed and left no gap."""

    @property
    def context(self) -> Context: ...

    @property
    def assessment(self) -> Assessment: ...

    @property
    def suites(self) -> Sequence[Suite]: ...

    def tests_running(self, suite: Suite, path: str, lines: Collection[int]) -> Sequence[str]:
        """The ids of the passing tests that ran any of these lines, or whose file did."""

    def run(self, suite: Suite, tests: Sequence[str]) -> SuiteRun:
        """Run these tests without coverage. Their results are the caller's, and are not stored."""


@frozen
class Check:
    """An extension. It is asked before the rest of the suites run."""

    name: str
    run: Callable[[Verifying], Iterable[Remark]]
