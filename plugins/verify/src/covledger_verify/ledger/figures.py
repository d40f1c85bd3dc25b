"""A ledger's marks as coverage."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from itertools import compress

from covledger.api import FileCoverage, Function, NamedTests
from covledger_verify_api import Arc, Ledger, Marks, Shape, flags, join_arc, split_arc

from .evidence import KnownTest

_Ran = tuple[tuple[int, ...], tuple[tuple[int, str], ...]]


class FileFigures:
    def __init__(self, ledger: Ledger, path: str, ignored: frozenset[str] = frozenset()) -> None:
        marks = ledger.marks.get(path, Marks())
        self.ignored = ignored.intersection(marks.units) if ignored else ignored
        self.path, self.marks = path, marks.without(self.ignored) if self.ignored else marks
        self._shapes = ledger.shapes.get(path, ())
        self._ledger, self._by_arcs = ledger, ledger.traces_tests

    @cached_property
    def _line_of(self) -> list[int]:
        """For each mark, the line that it shows to have run, or 0."""
        pairs = map(split_arc, self.marks.table)
        if self._by_arcs:
            firsts = dict(self._shapes[0].first_lines) if self._shapes else {}
            # Every line that runs is the end of an arc, though a unit's first may have only one that leaves it.
            return [firsts.get(line, line) if (line := end if end > 0 else start) > 0 else 0 for start, end in pairs]
        starts = [[*shape.lines, *(region[0] for region in shape.regions)] for shape in self._shapes]
        return [starts[number][index] if index < len(starts[number]) else 0 for number, index in pairs]

    def lines(self, mask: int) -> set[int]:
        return set(compress(self._line_of, flags(mask))) - {0}

    def running(self, lines: Collection[int]) -> set[str]:
        """The units that ran any of them."""
        return self.marks.touching(int("".join("01"[line in lines] for line in reversed(self._line_of)) or "0", 2))

    def coverage(self) -> FileCoverage:
        marks = list(self.marks.of(self.marks.mask()))
        return (
            _from_arcs(self.path, self._shapes[0], marks)
            if self._by_arcs
            else _from_hits(self.path, self._shapes, set(marks))
        )

    @cached_property
    def _branch_of(self) -> list[tuple[int, str] | None]:
        """For each mark, the branch that it shows to have been taken."""
        pairs = map(split_arc, self.marks.table)
        if not self._by_arcs:
            keys = [dict(enumerate(shape.branches, len(shape.lines) + len(shape.regions))) for shape in self._shapes]
            return [keys[number].get(index) for number, index in pairs]
        shape = self._shapes[0]
        named, settle = {(line, int(to)): (line, to) for line, to in shape.branches}, _settler(shape)
        return [named.get(settle(arc) or (0, 0)) for arc in pairs]

    def named_tests(self, executable: Collection[int]) -> list[NamedTests]:
        kind, units = "test" if self._by_arcs else "file", self._ledger.units
        by_mask, groups = defaultdict[bytes, list[str]](list), defaultdict[_Ran, list[str]](list)
        for name, bits in self.marks.units.items():
            if units[name].kind == kind:
                by_mask[bits].append(name)
        line_of = [line if line in executable else 0 for line in self._line_of]
        for bits, names in by_mask.items():
            ran = flags(int.from_bytes(bits, "little"))
            lines = set(filter(None, compress(line_of, ran)))
            branches = set(filter(None, compress(self._branch_of, ran)))
            groups[tuple(sorted(lines)), tuple(sorted(branches))] += names
        return [NamedTests(tuple(sorted(names)), *ran, ()) for ran, names in sorted(groups.items()) if ran[0]]


def _first_line(shape: Shape) -> Callable[[int], int]:
    firsts = dict(shape.first_lines)
    return lambda line: firsts.get(line, line) if line >= 0 else -firsts.get(-line, -line)


def _settler(shape: Shape) -> Callable[[Arc], Arc | None]:
    """A traced arc as its coverage tool reports it, after the same two passes."""
    first, detours = _first_line(shape), dict(shape.detours)

    def step(arc: Arc | None) -> Arc | None:
        found = arc and detours.get(arc, arc)
        return (first(found[0]), first(found[1])) if found else None

    return lambda arc: step(step(arc))


def _from_arcs(path: str, shape: Shape, marks: list[int]) -> FileCoverage:
    raw, first = list(map(split_arc, marks)), _first_line(shape)
    ran, arcs = {first(line) for arc in raw for line in arc}, set(map(_settler(shape), raw))
    lines = {line: int(line in ran) for line in shape.lines}
    branches = {
        (line, to): int((line, int(to)) in arcs or (line in shape.waived and line in ran))
        for line, to in shape.branches
    }
    functions = []
    for name, start, end, _key in shape.functions:
        # Its body begins after its signature, which the import runs.
        if body := [line for line in range(start + 1, (end or start) + 1) if line in lines]:
            functions.append(Function(name, start, int(any(map(lines.get, body))), end))
    return FileCoverage(path, lines, branches=branches, functions=functions)


def _from_hits(path: str, shapes: tuple[Shape, ...], marks: set[int]) -> FileCoverage:
    file = FileCoverage(path)
    regions: dict[tuple[int, int, int, int], int] = {}
    branches: dict[tuple[int, str], int] = {}
    functions: dict[tuple[str, int, int | None, str | None], int] = {}
    for number, shape in enumerate(shapes):
        hit = (int(join_arc(number, index) in marks) for index in range(1 << 30))
        file.lines |= {key: ran or file.lines.get(key, 0) for key, ran in zip(shape.lines, hit, strict=False)}
        regions |= {key: ran or regions.get(key, 0) for key, ran in zip(shape.regions, hit, strict=False)}
        branches |= {key: ran or branches.get(key, 0) for key, ran in zip(shape.branches, hit, strict=False)}
        functions |= {key: ran or functions.get(key, 0) for key, ran in zip(shape.functions, hit, strict=False)}
    for (line, *_), ran in regions.items():
        file.lines[line] = ran or file.lines.get(line, 0)
    partial = {line for (line, *_), ran in regions.items() if not ran and file.lines[line]}
    file.partial = partial.union(*(shape.partial for shape in shapes))
    file.statements = {(first, last) for first, _, last, _ in regions if last > first}
    file.regions, file.branches = regions or None, branches
    file.functions = [Function(name, line, ran, end, key) for (name, line, end, key), ran in functions.items()]
    return file


class Findings:
    """The ledgers of one verification, as `Evidence`."""

    def __init__(self, ledgers: Collection[Ledger], ignored: Mapping[str, frozenset[str]] | None = None) -> None:
        """`ignored` has, for each suite, the tests whose marks do not count."""
        self._ignored = ignored or {}
        self.has_ignored = any(self._ignored.values())
        self.ledgers = {ledger.suite: ledger for ledger in ledgers}
        self._known: list[KnownTest] | None = None
        self._figures: dict[tuple[str, str], FileFigures] = {}

    def figures(self, ledger: Ledger, path: str) -> FileFigures:
        if (key := (ledger.suite, path)) not in self._figures:
            self._figures[key] = FileFigures(ledger, path, self._ignored.get(ledger.suite, frozenset()))
        return self._figures[key]

    def tests(self) -> list[KnownTest]:
        if self._known is None:
            self._known = list(self._tests())
        return self._known

    def _tests(self) -> Iterator[KnownTest]:
        for name, ledger in self.ledgers.items():
            is_traced = ledger.traces_tests
            yield from (KnownTest(id, name, test.file, test.outcome, is_traced) for id, test in ledger.tests.items())
            for file, ids in ledger.deselected.items():
                yield from (KnownTest(id, name, file or None, "deselected") for id in ids)

    def lines(self, test: KnownTest) -> Mapping[str, set[int]]:
        ledger = self.ledgers[test.suite]
        unit = ledger.unit_of(test.id)
        return self.lines_of(ledger, [unit] if ledger.traces_tests else ledger.with_shared(unit))

    def lines_of(self, ledger: Ledger, units: Collection[str]) -> dict[str, set[int]]:
        wanted = set(units)
        ran = ((path, marks) for path, marks in ledger.marks.items() if not marks.units.keys().isdisjoint(wanted))
        masks = {path: marks.mask(wanted) for path, marks in ran}
        return {path: self.figures(ledger, path).lines(mask) for path, mask in masks.items() if mask}


def unchecking(ledger: Ledger) -> frozenset[str]:
    """The tests that were skipped or may fail, where it is known what each ran. They would notice no fault there."""
    tests = ledger.tests.items() if ledger.traces_tests else ()
    return frozenset(id for id, test in tests if test.outcome in ("skipped", "xfailed", "xpassed"))
