"""What one stored run knows about its tests. Paths are from the checkout's top."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

RAN = ("passed", "failed", "error", "xfailed", "xpassed")


class KnownTest(NamedTuple):
    """A tuple, since one is made for each test of each run that is compared."""

    id: str
    """As its runner prints it, from its project's folder."""
    suite: str
    file: str | None
    outcome: str
    """One of `RAN`, `skipped` or `deselected`."""
    is_traced: bool = False
    """Its runner says what this very test ran."""


class Evidence(Protocol):
    def tests(self) -> Collection[KnownTest]: ...

    def lines(self, test: KnownTest) -> Mapping[str, Collection[int]]:
        """The lines that it ran, its own file's too, without imports and shared fixtures.

        For a runner that traces by file they are its whole file's, and for one that cannot trace there are none.
        """
