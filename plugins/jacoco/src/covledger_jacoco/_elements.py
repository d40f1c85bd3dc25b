"""What a `<package>` holds."""

from functools import lru_cache

from attrs import Factory, define

from covledger.api import FileCoverage, Function, Report, parse_count, quote

# The same few thousand spellings make up nearly every number of a report.
_count = lru_cache(maxsize=1 << 14)(parse_count)


def _ran(covered: int, missed: int) -> int:
    """1 or 0, since instructions are not executions. An impossible count is passed on for the host to judge."""
    if covered:
        return 1 if 0 < covered < 2**63 else covered
    return min(missed, 0)


@define
class Counters:
    _written: dict[str, tuple[str, str]] = Factory(dict)

    def add(self, attributes: dict[str, str]) -> None:
        self._written[attributes.get("type", "")] = attributes.get("missed", "0"), attributes.get("covered", "0")

    def read(self, kind: str) -> tuple[int, int] | None:
        """(missed, covered), unless the counter is absent or unreadable."""
        try:
            missed, covered = self._written[kind]
            return _count(missed), _count(covered)
        except (KeyError, ValueError):
            return None

    def count_code(self) -> bool:
        return any(self.read(kind) != (0, 0) for kind in self._written)

    def difference(self, kind: str, counted: tuple[int, int]) -> str | None:
        if kind not in self._written or self.read(kind) == counted:
            return None
        missed, covered = map(quote, self._written[kind])
        return f"{kind} missed={missed} covered={covered} against {counted[0]} and {counted[1]}"


@define
class Method:
    name: str
    descriptor: str
    line: str | None
    counters: Counters = Factory(Counters)

    def function(self, owner: str) -> Function:
        """Raises ValueError if it does not say where it starts or whether it ran."""
        counts = self.counters.read("METHOD") or self.counters.read("INSTRUCTION") or self.counters.read("LINE")
        if counts is None:
            raise ValueError("no readable counter")
        line = 0 if self.line is None else _count(self.line)
        return Function(self.name, line, _ran(counts[1], counts[0]), key=f"{owner}.{self.name}{self.descriptor}")


@define
class Class:
    name: str
    file_name: str
    methods: list[Method] = Factory(list)
    counters: Counters = Factory(Counters)


@define
class SourceFile:
    name: str
    path: str
    wanted: bool
    counters: Counters = Factory(Counters)
    functions: list[Function] = Factory(list)
    has_lines: bool = False
    has_instructions: bool = False
    lines: dict[int, int] = Factory(dict)
    _branches: dict[int, tuple[int, int]] | None = None
    _partial: set[int] = Factory(set)
    _repeats: list["SourceFile"] = Factory(list)

    def add_line(self, attributes: dict[str, str], report: Report) -> None:
        """Raises ValueError for bad line data. An omitted count is 0, as the DTD says."""
        self.has_lines = True
        self.has_instructions = self.has_instructions or "ci" in attributes or "mi" in attributes
        if not self.wanted:
            return
        get = attributes.get
        try:
            number, missed, covered = _count(get("nr", "")), _count(get("mi", "0")), _count(get("ci", "0"))
        except ValueError as error:
            raise ValueError(f"{error}, in the <line> numbered {quote(get('nr', ''))} for {self.path}") from None
        if number in self.lines:
            self._repeats.append(SourceFile(self.name, self.path, self.wanted))
            self._repeats[-1].add_line(attributes, report)
            return
        self.lines[number] = _ran(covered, missed)
        if missed > 0 and covered > 0:
            self._partial.add(number)
        if "mb" in attributes or "cb" in attributes:
            try:
                untaken, taken = _count(get("mb", "0")), _count(get("cb", "0"))
            except ValueError:
                report.warn("An unreadable branch count is left out", self.path, number)
                return
            if self._branches is None:
                self._branches = {}
            if taken or untaken:
                self._branches[number] = taken, taken + untaken

    def line_totals(self) -> tuple[int, int]:
        missed = list(self.lines.values()).count(0)
        return missed, len(self.lines) - missed

    def branch_totals(self) -> tuple[int, int]:
        fractions = (self._branches or {}).values()
        return sum(total - taken for taken, total in fractions), sum(taken for taken, _ in fractions)

    def records(self, path: str, candidates: tuple[str, ...] | None, roots: tuple[str, ...] = ()) -> list[FileCoverage]:
        """One record, and a further one for each line that was listed again, for the host to add up."""
        return [
            FileCoverage(
                path,
                part.lines,
                branch_counts=part._branches,
                functions=part.functions or None,
                partial=part._partial,
                roots=roots,
                candidates=candidates,
            )
            for part in (self, *self._repeats)
        ]


@define
class Package:
    name: str
    groups: tuple[str, ...]
    """Outermost first."""
    classes: list[Class] = Factory(list)
    files: list[SourceFile] = Factory(list)

    def assign_methods(self, report: Report) -> list[Class]:
        """Give each file its classes' methods, and return the classes that belong to none."""
        by_name = {file.name: file for file in self.files}
        by_stem: dict[str, list[SourceFile]] = {}
        for file in self.files:
            by_stem.setdefault(file.name.rpartition(".")[0], []).append(file)
        orphans = []
        for owner in self.classes:
            simple_name = owner.name.rpartition("/")[2]
            # Older reports do not name a class's file, which is then the one named after its outermost class.
            stem = simple_name.partition("$")[0]
            alike = by_stem.get(stem) or by_stem.get(stem.removesuffix("Kt"), [])
            home = by_name.get(owner.file_name) if owner.file_name or len(alike) != 1 else alike[0]
            if home is None:
                orphans.append(owner)
            elif home.wanted:
                for method in owner.methods:
                    try:
                        home.functions.append(method.function(simple_name))
                    except ValueError:
                        report.warn("An unreadable <method> is left out", f"{method.name} of {home.path}")
        return orphans
