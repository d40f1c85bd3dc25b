"""One file's blocks, and the lines that follow from them."""

from attrs import Factory, define

from covledger.api import FileCoverage, Report

Position = tuple[int, int, int, int]

# Past this line a span is checked against the source, so that one wild number cannot fill the memory.
_LONG_FILE = 20_000


@define
class Blocks:
    path: str
    _counts: dict[Position, int] = Factory(dict)
    _statements: dict[Position, int] = Factory(dict)
    _clashing: set[Position] = Factory(set)
    _suspect: list[tuple[Position, int]] = Factory(list)
    """Negative and huge counts, which stay out of the sums here so that the host can judge each."""

    def add(self, position: Position, statements: int, hits: int, is_set: bool) -> None:
        known = self._statements.setdefault(position, statements)
        if known != statements:
            self._clashing.add(position)
            self._statements[position] = max(known, statements)
        if not 0 <= hits < 2**63:
            self._suspect.append((position, hits))
        elif is_set:
            self._counts[position] = max(self._counts.get(position, 0), hits)
        else:
            self._counts[position] = self._counts.get(position, 0) + hits

    def statement_totals(self) -> tuple[int, int]:
        """(covered, total), as `go tool cover` counts them."""
        ran = {position for position, hits in (*self._counts.items(), *self._suspect) if hits > 0}
        return sum(self._statements[position] for position in ran), sum(self._statements.values())

    def spanned(self, limit: int) -> int:
        """How many lines `records` would have to visit."""
        return sum(max(min(last, limit) - first, 0) for first, _, last, _ in self._statements)

    def records(self, path: str, candidates: tuple[str, ...] | None, limit: int, report: Report) -> list[FileCoverage]:
        self._warn_of_directives(report)
        records = []
        for counts in (self._counts, *({position: hits} for position, hits in self._suspect)):
            regions = {position: hits for position, hits in counts.items() if self._statements[position]}
            lines, partial = _lines(regions, limit)
            records.append(FileCoverage(path, lines, regions=regions, partial=partial, candidates=candidates))
        return records

    def _warn_of_directives(self, report: Report) -> None:
        foreign = not self.path.endswith(".go")
        moved = [
            at[0]
            for at in self._statements
            if foreign or 0 in (at[1], at[3]) or at[2:] < at[:2] or at in self._clashing
        ]
        if moved:
            message = "A block's position looks set by a //line directive, so it is unreliable"
            report.warn(message, self.path, min(moved), count=len(moved))

    def last_line(self, path: str, candidates: tuple[str, ...] | None, report: Report) -> int:
        if all(last <= _LONG_FILE for _, _, last, _ in self._statements):
            return _LONG_FILE
        sources = report.sources
        namesakes = candidates or sources.ending_with(path.replace("\\", "/").rpartition("/")[2])
        # One line too many is left, for the host to warn of.
        return max([_LONG_FILE, *((sources.read(name) or b"").count(b"\n") + 2 for name in namesakes)])


def _lines(regions: dict[Position, int], limit: int) -> tuple[dict[int, int], set[int]]:
    """Each line's highest count, and the lines shared by a block that ran and one that did not."""
    lines: dict[int, int] = {}
    partial = set()
    for (first, _, last, _), hits in regions.items():
        for line in range(first, max(first, min(last, limit)) + 1):
            known = lines.setdefault(line, hits)
            if known != hits:
                lines[line] = max(known, hits)
                if not (known and hits):
                    partial.add(line)
    return lines, partial
