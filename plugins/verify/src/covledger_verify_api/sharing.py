"""Runs that leave their machine. A parcel is one verification of a commit, as bytes that only `verify` reads."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from attrs import frozen

if TYPE_CHECKING:
    from covledger.api import Context


class Parcels(Protocol):
    """A service of `verify`."""

    def has_ledgers(self, context: "Context", commit: str) -> bool: ...

    def adopt(self, context: "Context", commit: str, parcel: bytes, *, with_ledgers: bool) -> bool:
        """Store its run and snapshot, and say whether they are new. It raises `ValueError` for one that is unusable."""


@frozen
class Occasion:
    """One verification, as a shared store needs to know it."""

    context: "Context"
    base: str | None
    toolchain: str
    """Equal for equal suites, interpreters and packages. It is 12 hexadecimal digits."""
    is_default_branch: bool
    """HEAD is on it, and no pull request is being built."""


class Visit(Protocol):
    """Each method gives a note for the answer, if it has one. Neither raises for a store that fails."""

    def pull(self) -> str | None:
        """Called before any test runs, unless there is a run of the base already."""

    def push(self, commit: str, pack: Callable[[], bytes], *, is_news: bool) -> str | None:
        """Called after a verification of a commit with no edits. Unless it `is_news`, no test has run."""


@frozen
class Exchange:
    """An extension: a place where a team's parcels are kept."""

    name: str
    visit: Callable[[Occasion], Visit | None]
