"""Lines and regions, from a file's statements. These are the line data, so a fault in them refuses the report."""

from typing import TypeVar

from msgspec import Raw

from covledger.api import MAX_LINE, FileCoverage, Report, quote

from ._shapes import File, Span, load_map

T = TypeVar("T")


def read_statements(report: Report, path: str, file: File) -> FileCoverage:
    spans = _read_map(report, path, "statementMap", file.statement_map, Span, "a statement's place")
    counts = _read_map(report, path, "s", file.statement_counts, int, "a whole number")
    if unplaced := counts.keys() - spans.keys():
        example = f"statement {quote(min(unplaced))} of {path}"
        report.warn("A count for a statement that statementMap lacks is left out", example, count=len(unplaced))
    lines: dict[int, int] = {}
    regions: dict[tuple[int, int, int, int], int] = {}
    missed = set()
    for key, span in spans.items():
        position, hits = span.position(), counts.get(key)
        if position is None or hits is None:
            problem = "its start line is null or absent" if position is None else "it has no count in `s`"
            raise report.malformed(problem, f"statement {quote(key)} of {path}")
        if span.skip:
            continue
        line = position[0]
        lines[line] = _higher(lines[line], hits) if line in lines else hits
        if 0 < line <= MAX_LINE:
            regions[position] = _higher(regions[position], hits) if position in regions else hits
            if hits == 0:
                missed.add(line)
    return FileCoverage(
        path,
        lines,
        regions=regions,
        statements={(first, last) for first, _, last, _ in regions if last > first},
        # Such as `const f = () => g()`, where f is never called.
        partial={line for line in missed if lines[line] > 0},
    )


def _higher(a: int, b: int) -> int:
    """A negative count hides no hit, but a miss must not hide it: that statement may have run."""
    return max(a, b) or min(a, b)


def _read_map(report: Report, path: str, name: str, raw: Raw, shape: type[T], expected: str) -> dict[str, T]:
    try:
        members, odd = load_map(raw, shape)
    except ValueError:
        raise report.malformed(f"`{name}` is absent or is not an object", f"the file {path}") from None
    if odd:
        key, text = next(iter(odd.items()))
        raise report.malformed(
            f"{quote(b' '.join(text.split()), 120)} is not {expected}", f"{name}[{quote(key)}] of {path}"
        )
    return members
