"""A ledger: what each test of one suite ran, for one state of the working tree. Paths are from the checkout's top."""

from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from typing import Literal

from attrs import Factory, define, frozen

Arc = tuple[int, int]
Scope = Literal["affected", "company", "whole"]
"""Which tests have run on a tree: those that its change can affect, those around them too, or all in one run."""
MOVED = "moved"
"""The id of a shape that an analyst has moved to another text."""
_BITS = bytes.maketrans(b"01", b"\0\1")
_SECONDS_TO_LOAD = 0.1
_FAILED = ("failed", "error")


def join_arc(start: int, end: int) -> int:
    return (start << 32) + end


def split_arc(mark: int) -> Arc:
    end = ((mark + (1 << 31)) & 0xFFFFFFFF) - (1 << 31)
    return (mark - end) >> 32, end


def flags(mask: int) -> bytes:
    """A byte for each bit, lowest first, for `itertools.compress`."""
    return bin(mask)[:1:-1].encode().translate(_BITS)


def mask_of(places: Iterable[int], size: int) -> int:
    """With these bits set. To add up a number for each would take the square of their count."""
    digits = bytearray(b"0" * (size + 1))
    for place in places:
        digits[size - place] = ord("1")
    return int(digits, 2)


@frozen
class Shape:
    """What can be covered in a file."""

    id: str = ""
    lines: tuple[int, ...] = ()
    regions: tuple[tuple[int, int, int, int], ...] = ()
    branches: tuple[tuple[int, str], ...] = ()
    functions: tuple[tuple[str, int, int | None, str | None], ...] = ()
    first_lines: tuple[Arc, ...] = ()
    """With arcs: (line, the first line of its statement)."""
    detours: tuple[tuple[Arc, Arc | None], ...] = ()
    """With arcs: those that stand for another, or for none."""
    waived: tuple[int, ...] = ()
    """With arcs: lines whose branches need not all be taken."""
    partial: tuple[int, ...] = ()
    """For a whole run's report: lines that ran only in part."""

    @property
    def size(self) -> tuple[int, ...]:
        return tuple(map(len, (self.lines, self.regions, self.branches, self.functions)))


@frozen(eq=False)
class Marks:
    """What units ran in one file. A mark is an arc, or (a shape's number, an index into that shape)."""

    table: tuple[int, ...] = ()
    units: dict[str, bytes] = Factory(dict)
    """Each unit's marks, as a bit for each place in `table`."""

    def masks(self) -> Iterator[tuple[str, int]]:
        return ((unit, int.from_bytes(bits, "little")) for unit, bits in self.units.items())

    def mask(self, units: Iterable[str] | None = None) -> int:
        union = 0
        for bits in set(self.units.values()) if units is None else {self.units.get(unit, b"") for unit in units}:
            union |= int.from_bytes(bits, "little")
        return union

    def of(self, mask: int) -> Iterator[int]:
        return compress(self.table, flags(mask))

    def within(self, lines: Collection[int]) -> int:
        """The arcs that begin on these lines, and stay there or return."""
        arcs = map(split_arc, reversed(self.table))
        return int("".join("01"[start in lines and (end < 0 or end in lines)] for start, end in arcs) or "0", 2)

    def without(self, units: Collection[str]) -> "Marks":
        return Marks(self.table, {unit: bits for unit, bits in self.units.items() if unit not in units})

    def touching(self, mask: int) -> set[str]:
        return {unit for unit, own in self.masks() if own & mask} if mask else set()


@frozen
class Unit:
    """A test, a shared fixture, a test file or its collection, a module's import, or the rest of the session."""

    kind: str
    file: str | None = None
    uses: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()
    readers: frozenset[str] = frozenset()
    spawns: bool = False
    opaque: bool = False
    altered: bool = False
    """Of a shared fixture: a test leaves its value changed, so its users may depend on one another."""
    scripted: bool = False
    """It ran code that is in no module, such as a docstring's example, which may import and name anything."""
    blind: str | None = None
    """Why some of what it ran was not seen."""
    unmeasured: frozenset[str] = frozenset()
    """The files that it ran in a process which gives no coverage."""
    leaves: frozenset[str] = frozenset()
    """The modules whose state it left altered. `*` is the variables, the working folder or a file."""
    is_plain: bool = False
    """Of a shared fixture: its value is plain data, so `altered` tells all."""
    is_opaque_state: bool = False
    """Of an import: the module holds a library's object, whose state cannot be seen."""
    seconds: float = 0
    """Without the units inside it. 0 if its runner does not say."""


@frozen
class Test:
    file: str | None
    outcome: str
    seconds: float = 0
    formerly: tuple[tuple[str, str], ...] = ()
    """For one that no longer runs: (path, function) of what it ran when it did."""
    count: int = 1
    """How many of the runner's tests have its id."""

    @property
    def has_failed(self) -> bool:
        return self.outcome in _FAILED


@frozen
class Failure:
    id: str
    kind: str
    message: str
    frames: tuple[tuple[str, int], ...]
    is_sure: bool = False
    """It is known not to come of running apart from the rest, or of being traced."""


@frozen
class Keeping:
    """How a function keeps its results."""

    names: frozenset[str]
    """Whatever mentions one may get them."""
    calls: frozenset[str]
    """What computes them."""
    fills: tuple[int, ...]
    """The lines that store one. With none, the whole body runs only to fill the cache."""
    is_keyed: bool
    on_instance: bool
    """They live only as long as an instance of its class, or a call of its outer function."""
    delegates: bool = True
    """It may call a function that was handed to its decorator or class."""


@frozen(eq=False)
class Function:
    """A function, for following names."""

    name: str
    first: int
    """Of its body."""
    last: int
    owners: tuple[str, ...]
    """The classes and functions around it."""
    mentions: frozenset[str]
    calls: frozenset[str] = frozenset()
    is_property: bool = False
    keeps: Keeping | None = None


@frozen
class Outline:
    """What selection needs to know of a source that has not changed."""

    imports: frozenset[str]
    """Dotted names. `*` is any."""
    mentions: frozenset[str]
    """By the code that runs on import, besides its import statements."""
    functions: tuple[Function, ...]
    handed: frozenset[tuple[str, str]]
    """(function, callee) where import-time code passes one to the other, as a decorator does."""
    has_effects: bool
    bases: frozenset[tuple[str, str]] = frozenset()
    """(class, one of its bases)"""


@frozen
class Conditions:
    """What results depend on besides files."""

    fingerprint: str
    versions: dict[str, str]
    """Of the interpreter and the packages."""
    variables: dict[str, str]
    """Name -> a digest from which the value cannot be read."""
    looked_up: frozenset[str] = frozenset()
    programs: dict[str, str] = Factory(dict)
    """Those that tests started by name -> the file that PATH led to, or nothing."""
    salt: str | None = None
    """Set while its digests, and those of its ledger's `outside`, are the ones that mean the same on any machine."""


@define
class Ledger:
    suite: str
    commit: str | None
    ids: dict[str, str]
    executable: frozenset[str]
    edits: dict[str, bytes]
    """The text of the sources that differ from the commit, where the analyst compares them."""
    outside: dict[str, str] = Factory(dict)
    """Files that the tests used and git does not list, from its top if they are in the checkout -> a digest."""
    units: dict[str, Unit] = Factory(dict)
    marks: dict[str, Marks] = Factory(dict)
    shapes: dict[str, tuple[Shape, ...]] = Factory(dict)
    outlines: dict[str, Outline] = Factory(dict)
    tests: dict[str, Test] = Factory(dict)
    deselected: dict[str, list[str]] = Factory(dict)
    """By file, or under "" where that is unknown."""
    failures: tuple[Failure, ...] = ()
    problems: tuple[str, ...] = ()
    traces: str | None = None
    """As its runner's. Without it, the marks are all the session's."""
    conditions: Conditions | None = None
    """`None` in the ledgers of release 0.1.0, which serve only as a base."""
    ignored: dict[str, str] = Factory(dict)
    """The checkout's ignored files, which a test may have consulted unseen."""
    scope: Scope = "affected"
    """It stays `whole` through a change, if all that was left out is isolated from it."""
    is_confirmed: bool = False
    """All that the project's own test command checks has been checked on this tree."""
    is_isolated: bool = False
    """Each test file runs apart from the others."""
    has_threshold: bool = False
    """The project holds its coverage to a threshold, which only an untraced run checks."""
    copies: dict[str, str] = Factory(dict)
    """A package's folder or file -> the installed copy that the tests loaded in its place."""
    writes: frozenset[str] = frozenset()
    """What tests have been seen to write. A folder ends in a slash."""
    is_foreign: bool = False
    """Its tests ran on another machine."""

    @property
    def traces_tests(self) -> bool:
        """Whether each test is a unit, whose marks are arcs. Otherwise a unit is a test file, or the whole suite."""
        return self.traces not in (None, "files")

    def unit_of(self, test: str) -> str:
        return test if self.traces_tests else test.partition("::")[0]

    def failed_tests(self) -> list[str]:
        return [id for id, test in self.tests.items() if test.outcome in _FAILED]

    def failing_ids(self) -> set[str]:
        """Of tests, and of files and fixtures. `failures` describes only the first of very many."""
        return {*self.failed_tests(), *(each.id for each in self.failures)}

    def failing_units(self) -> set[str]:
        """What must run to meet its failures again."""
        ids = self.failing_ids()
        if self.traces_tests and self.failures:
            # A failed teardown has the id of its class or module, whose tests have passed.
            around = tuple(f"{each.id}." for each in self.failures)
            ids.update(id for id in self.tests if id.startswith(around))
        return set(map(self.unit_of, ids))

    def costs(self) -> dict[str, float]:
        """The seconds that leaving out each test, or the loading of each test file, would save."""
        if self.traces_tests:
            costs = {name: unit.seconds for name, unit in self.units.items() if unit.kind in ("test", "file")}
            for name in costs.keys() - self.tests.keys():
                if loading := self.units.get(f"import:{self.units[name].file}"):
                    costs[name] += loading.seconds
            return costs
        costs = {}
        for id, test in self.tests.items():
            costs[self.unit_of(id)] = costs.get(self.unit_of(id), _SECONDS_TO_LOAD) + test.seconds
        return costs

    def bound_to(self, tests: set[str]) -> set[str]:
        """The other tests that share an altered fixture with these, or with one another in turn."""
        altered, found = {name for name, unit in self.units.items() if unit.altered}, set(tests)
        using = {id: used for id in (self.tests if altered else ()) if (used := altered & self.with_shared(id))}
        while taken := altered.intersection(name for id in found & using.keys() for name in using[id]):
            altered -= taken
            found.update(id for id, used in using.items() if used & taken)
        return found - tests

    def with_shared(self, unit: str) -> set[str]:
        """The unit, and the shared fixtures that it stands on."""
        found, left = {unit}, [unit]
        while left:
            uses = self.units[name].uses if (name := left.pop()) in self.units else ()
            new = [each for each in uses if each not in found and not each.startswith("import:")]
            found.update(new)
            left += new
        return found
