"""The records of one section."""

import math
from collections.abc import Collection
from operator import countOf

from covledger.api import FileCoverage, Function, Report, add_hits, decode, parse_count, quote

from ._checksums import Checksums

_TOTALS = (b"LF", b"LH", b"BRF", b"BRH", b"FNF", b"FNH")
_L, _B, _H = b"LBH"
# Conditions are not branches.
_UNUSED = (b"MCDC", b"MCF", b"MCH", b"MRF", b"MRH")


class Section:
    def __init__(self, path: str, report: Report) -> None:
        self.path = path
        self.lines: dict[int, int] = {}
        self.branches: dict[tuple[int, str], int] = {}
        self.functions: list[Function] = []
        self.stated: dict[bytes, int] = {}
        self._report = report
        self._called: dict[str, list[int]] = {}
        self._by_index: dict[bytes, Function] = {}
        self._aliases: list[tuple[bytes, int, str]] = []
        self._checksums: Checksums | None = None

    def add(self, kind: bytes, value: bytes | None, line: bytes) -> None:
        """Raises ValueError for bad line data. Any other odd record is left out with a warning."""
        if kind == b"DA":
            self._add_line(value or b"", line)
        elif kind in (b"BRDA", b"FN", b"FNDA", b"FNL", b"FNA", *_TOTALS):
            try:
                self._add_detail(kind, value or b"")
            except ValueError:
                self._report.warn(f"An unreadable {decode(kind)} record is left out", f"{quote(line)} for {self.path}")
        elif kind == b"VER":
            self._checksums = self._checksums or Checksums()
            self._checksums.version = value
        elif kind not in _UNUSED:
            self._report.warn(f"The unknown record type {quote(kind, 30)} is ignored", self.path)

    def _add_line(self, value: bytes, line: bytes) -> None:
        fields = value.split(b",", 2)
        try:
            number, hits = parse_count(fields[0]), parse_count(fields[1] if len(fields) > 1 else b"")
        except ValueError as error:
            raise ValueError(f"{error}, in the record {quote(line)} for {self.path}") from None
        known = self.lines.get(number)
        if known is not None and min(known, hits) < 0:
            self._report.warn("A negative count is not added to the line's other counts", self.path, number)
        self.lines[number] = add_hits(known or 0, hits)
        if len(fields) == 3:
            self._checksums = self._checksums or Checksums()
            self._checksums.add(number, fields[2])

    def _add_detail(self, kind: bytes, value: bytes) -> None:
        if kind == b"BRDA":
            number, block, rest = value.split(b",", 2)
            branch, taken = rest.rsplit(b",", 1)
            key = parse_count(number), decode(block + b"," + branch)
            hits = 0 if taken.strip() == b"-" else parse_count(taken)
            if not block.lstrip(b"ef").startswith(b"U"):
                self.branches[key] = add_hits(self.branches.get(key, 0), hits)
        elif kind == b"FN":
            start, name = value.split(b",", 1)
            end, comma, rest = name.partition(b",")
            has_end = bool(comma) and end.isdigit()
            self.functions.append(
                Function(decode(rest if has_end else name), parse_count(start), 0, int(end) if has_end else None)
            )
        elif kind == b"FNDA":
            count, name = value.split(b",", 1)
            self._called.setdefault(decode(name), []).append(parse_count(count))
        elif kind == b"FNL":
            index, start, *ends = value.split(b",")
            self._by_index[index] = Function("", parse_count(start), 0, parse_count(ends[0]) if ends else None)
        elif kind == b"FNA":
            index, count, name = value.split(b",", 2)
            self._aliases.append((index, parse_count(count), decode(name)))
        else:
            self.stated[kind] = parse_count(value)

    def finish(self, test: str | None, *, ended: bool = True) -> FileCoverage:
        if self._called or self._aliases:
            self._count_calls()
        if ended and len(self.functions) > 1 and self.stated.get(b"LF", 0) > len(self.lines):
            # llvm-cov adds its totals up by function, so a closure's lines count twice.
            self.stated = {name: total for name, total in self.stated.items() if name[0] != _L}
        if self.stated:
            self._compare_totals()
        return FileCoverage(
            self.path,
            self.lines,
            branches=self.branches or None,
            functions=self.functions or None,
            # A complete LF shows that only the closing line is missing.
            incomplete=self.stated.get(b"LF", 0 if ended else math.inf) > len(self.lines),
            test=test,
            matches_source=self._checksums.matches if self._checksums else None,
        )

    def _count_calls(self) -> None:
        named: dict[str, list[Function]] = {}
        for function in self.functions:
            named.setdefault(function.name, []).append(function)
        for name, counts in self._called.items():
            if name not in named:
                named[name] = [Function(name, 0, 0)]
                self.functions += named[name]
            # Functions that share a name get their counts in order.
            for index, hits in enumerate(counts):
                function = named[name][index % len(named[name])]
                function.hits = add_hits(function.hits, hits)
        for slot, hits, name in self._aliases:
            if (aliased := self._by_index.get(slot)) is None:
                self._report.warn("An FNA record with no FNL is left out", self.path)
            else:
                aliased.name, aliased.hits = min(aliased.name or name, name), add_hits(aliased.hits, hits)
        self.functions += [function for function in self._by_index.values() if function.name]

    def _compare_totals(self) -> None:
        for name, stated in self.stated.items():
            found: Collection[int] = (
                self.lines.values()
                if name[0] == _L
                else self.branches.values()
                if name[0] == _B
                else [function.hits for function in self.functions]
            )
            if stated != (counted := len(found) - (name[-1] == _H and countOf(found, 0))):
                example = f"{decode(name)}:{stated} against {counted} records for {self.path}"
                self._report.warn("A stated total disagrees with the records, which were counted", example)
                return
