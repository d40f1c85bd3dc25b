"""What a language's plugin says of the ways to break its statements."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal

from attrs import frozen

if TYPE_CHECKING:
    from covledger.api import Source

Kind = Literal["bool", "number", "text", "bytes", "list", "mapping", "set", "empty", "none", "other"]
"""Of a value, as the tests were seen to compute it. `empty` is any collection with nothing in it."""

Operator = Literal[
    "value", "removal", "negation", "far", "zero", "constant", "boundary", "logic", "arithmetic", "comparison", "part"
]
"""The first three break a statement as a whole. `far` and `constant` do too, but may leave its effect as it was.

`zero` is for a bare number, which may be a flag of which only the truth matters.
"""


@frozen
class Mutant:
    start: int
    end: int
    """In the UTF-8 bytes of `Source.text`. Two spans of a file are apart, or one holds the other."""
    replacement: str
    """Written in the span's place, it gives a source that parses."""
    operator: Operator
    kind: Kind | None = None
    """It is tried only where the span's values are of this kind."""
    is_statement: bool = False
    """The span is a statement, and no expression."""


@frozen
class Breakable:
    """A statement that is worth a test. Arid ones, such as logging, are left out."""

    lines: tuple[int, ...]
    """Without those of the statements inside it."""
    function: str | None
    mutants: tuple[Mutant, ...]
    """The most telling first."""
    names: tuple[str, ...] = ()
    """Those by which other code gets at what it does, such as a constant's."""
    is_minor: bool = False
    """Good tests often leave it unchecked, so only `covledger mutate` breaks it."""
    is_made_of_parts: bool = False
    """All that goes into its value has mutants. If they all survive, a test has seen at most that there is a value."""


@frozen
class Breaking:
    """An extension, which a language's plugin yields."""

    name: str
    """The `family` of its languages."""
    find: Callable[["Source"], Iterable[Breakable]]
    assertion: str
    """A regular expression that finds an assertion in the text of a test's statement."""
