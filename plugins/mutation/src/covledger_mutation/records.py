"""What `covledger mutate` is asked, and what it answers. Both are stored as JSON with its run."""

from typing import Literal

from attrs import frozen

State = Literal["killed", "crashed", "looped", "survived", "not_run", "not_judged"]


@frozen
class Plan:
    paths: tuple[str, ...]
    """From the checkout's top. With none, it is the change."""
    base: str | None
    python: str | None
    report: str | None


@frozen
class Judged:
    path: str
    line: int
    original: str
    replacement: str
    operator: str
    test: str | None
    """The one to strengthen."""
    is_unchecked: bool | None = None
    """No test notices any fault in its statement."""


@frozen(kw_only=True)
class Mutated:
    run_id: str
    pending: bool | None = None
    problem: str | None = None
    """Why no mutant ran."""
    mutants: int = 0
    killed: int = 0
    """With those that crashed or looped."""
    survived: int = 0
    not_run: int = 0
    """No test comes there."""
    not_judged: int = 0
    unchecked_statements: int = 0
    seconds: float = 0
    """Spent on the mutants."""
    notes: tuple[str, ...] = ()
    survivors: tuple[Judged, ...] = ()
    """One of each unchecked statement comes first."""
