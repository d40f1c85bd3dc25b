"""One `<class>`: its own lines, its methods' copies of them, and the functions that the methods give."""

from attrs import Factory, define

from covledger.api import FileCoverage, Function, Report, parse_count

from ._totals import StatedTotals

# These take in field initialisers from all over their class, so their last line is not where they end.
_SCATTERED = frozenset({"<init>", "<clinit>", ".ctor", ".cctor"})


@define
class Lines:
    hits: dict[int, int] = Factory(dict)
    branches: dict[int, tuple[int, int]] = Factory(dict)
    repeats: list["Lines"] = Factory(list)
    """Lines that were listed again, kept apart for the host to add up."""

    def repeat(self) -> "Lines":
        self.repeats.append(Lines())
        return self.repeats[-1]

    def add_all(self, lines: list[int], counts: list[int], fractions: dict[int, tuple[int, int]]) -> None:
        """`fractions` is by the index in `lines`."""
        if len(set(lines)) == len(lines) and self.hits.keys().isdisjoint(lines):
            self.hits.update(zip(lines, counts, strict=True))
            self.branches.update((lines[index], fraction) for index, fraction in fractions.items())
            return
        for index, number in enumerate(lines):
            into = self.repeat() if number in self.hits else self
            into.hits[number] = counts[index]
            if index in fractions:
                into.branches[number] = fractions[index]

    def include(self, copy: "Lines") -> None:
        """Take from a method's copy only what these lines lack, so that nothing is counted twice."""
        if not copy.hits.items() <= self.hits.items():
            for number, hits in copy.hits.items():
                known = self.hits.setdefault(number, hits)
                if known <= 0 and hits not in (0, known):
                    self.repeat().hits[number] = hits
        for number, fraction in copy.branches.items():
            self.branches[number] = max(fraction, self.branches.get(number, fraction))
        for repeat in copy.repeats:
            self.include(repeat)


@define
class Method:
    name: str
    signature: str
    calls: str | None
    """The `hits` attribute, which Istanbul adds."""
    lines: Lines = Factory(Lines)
    problem: str | None = None

    def function(self) -> Function:
        """Raises ValueError if its count is unreadable."""
        if self.problem:
            raise ValueError(self.problem)
        counts = self.lines.hits
        first, last = min(counts), max(counts)
        if self.calls is not None:
            hits = parse_count(self.calls)
        elif (hits := counts[first]) <= 0:
            every = [count for lines in (self.lines, *self.lines.repeats) for count in lines.hits.values()]
            hits = max(every) if max(every) > 0 else min(every)
        # Tools that know only where a function starts write that one line.
        end = last if last > first and self.name not in _SCATTERED else None
        return Function(self.name, first, hits, end, self.name + self.signature if self.signature else None)


@define
class Class:
    path: str
    lines: Lines = Factory(Lines)
    methods: list[Method] = Factory(list)
    lists_lines: bool = False
    """It has a `<lines>` element of its own, even an empty one."""
    unknown_branches: set[int] = Factory(set)

    def finish(self, report: Report, totals: StatedTotals) -> list[FileCoverage]:
        """Raises ValueError for bad line data."""
        lines, own = self.lines, list(self.lines.hits.values())
        for method in self.methods:
            # Istanbul's one line is the declaration with the count of calls, and no statement need start there.
            if method.calls is not None and self.lists_lines and len(method.lines.hits) + bool(method.problem) == 1:
                continue
            if method.problem:
                raise ValueError(method.problem)
            lines.include(method.lines)
        if not self.path:
            if lines.hits:
                raise ValueError("the <class> that ends here has lines but no filename")
            return []
        if unknown := self.unknown_branches - lines.branches.keys():
            message = "A branching line has no readable fraction such as (1/2), so its branches are unknown"
            report.warn(message, self.path, min(unknown), count=len(unknown))
        parts = [lines, *lines.repeats]
        totals.add(self.path, own or list(lines.hits.values()), [part.hits for part in parts])
        records = [FileCoverage(self.path, part.hits, branch_counts=part.branches or None) for part in parts]
        records[0].functions = self._functions(report) or None
        return records

    def _functions(self, report: Report) -> list[Function]:
        functions = []
        for method in self.methods:
            try:
                if method.lines.hits or method.problem:
                    functions.append(method.function())
            except ValueError:
                report.warn("A <method> with an unreadable count is left out", f"{method.name} of {self.path}")
        return functions
