"""What is kept of one blob. Nothing here depends on its path, and all text is redacted."""

from typing import Literal

from msgspec import Struct

ANALYSER, VERSION = "rules", "2"
Form = Literal["if", "ternary", "assert", "arm", "default", "catch", "calculation", "transaction"]
Kind = Literal[
    "transaction",
    "calculation",
    "eligibility",
    "entitlement",
    "lifecycle",
    "exception",
    "routing",
    "mutation",
    "validation",
    "other",
]
Role = Literal["subject", "when", "guard", "then", "otherwise"]


class Span(Struct, array_like=True, frozen=True, gc=False):
    """Lines and columns start at 1, columns count bytes, and ends are exclusive."""

    start_byte: int
    end_byte: int
    line: int
    column: int
    end_line: int
    end_column: int


class Fact(Struct, array_like=True, gc=False):
    role: Role
    kind: str
    label: str
    """One line, without comments."""
    span: Span
    excerpt: str | None = None
    """The source's own text, where that is not the label."""


class Point(Struct, array_like=True, gc=False):
    """Code that a report may count."""

    line: int
    column: int
    end_line: int
    """0 for a part of a statement, of which line counts say nothing."""
    alone: bool
    """A hit on its first line can only be its own."""
    brace: tuple[int, int] | None = None
    """Where the block that it opens starts."""


class Probe(Struct, array_like=True, gc=False):
    """Where to look in a coverage report."""

    at: Point | None
    """The statement that holds the rule."""
    certain: bool = True
    """When that runs, the rule is evaluated."""
    head: tuple[int, int] = (0, 0)
    """The lines from the decision's start to its condition's end."""
    then: Point | None = None
    entered: bool = True
    """Only the condition's holding leads to `then`."""
    body: tuple[int, int] | None = None
    """The lines of what it guards, if they are apart from the head."""
    otherwise: tuple[Point, ...] = ()
    """If one of these ran, the condition failed."""
    exits: tuple[Point, ...] = ()
    """If there are some and none ran, it never failed."""
    branches: int = 0
    """How many a report counts on the head for this decision, or 0 if they cannot be told from others."""
    rank: tuple[int, int] = (0, 0)
    """Its place among the decisions of its form that start on its line, and their number."""
    chained: bool = False
    """It is evaluated exactly when its parent's condition fails."""
    waived: bool = False
    """A pragma makes reports call its branches taken."""


class Traits(Struct, array_like=True, gc=False):
    digest: str
    kind: Kind
    by_word: bool
    interest: int
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    calls: tuple[str, ...]
    """`f`, `.f` for a method of its own object, or `x.f`."""
    claims: tuple[tuple[str, str], ...]
    """(question, answer). Two rules conflict if they answer one question differently."""


class Rule(Struct, array_like=True, gc=False):
    form: Form
    line: int
    owner: str
    """`Class::method`, or empty at the top of the file."""
    holder: str
    """The class or type of the owner."""
    ordinal: int
    """Among the identical rules of its owner."""
    parent: int | None
    side: bool
    """Whether it is reached when its parent's condition holds, or fails."""
    facts: tuple[Fact, ...]
    caveats: tuple[str, ...]
    traits: Traits
    probe: Probe


class FileRules(Struct, array_like=True, gc=False):
    rules: list[Rule]
    digest: str
    """Of the rules and their places, not of the text, which may hold a guessable secret."""
    cut: bool = False
