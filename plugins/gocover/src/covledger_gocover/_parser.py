"""Reading a profile's lines. A file's blocks can come anywhere in it, so files are yielded at the end."""

import re
from collections.abc import Iterator
from functools import lru_cache

from covledger.api import FileCoverage, Report, decode, parse_count, percent, quote, rate

from ._blocks import Blocks
from ._modules import Modules

_POSITION = re.compile(rb"(\d{1,20})\.(\d{1,20}),(\d{1,20})\.(\d{1,20})")
_RUN_TOGETHER = re.compile(rb"^mode:|:\d+\.\d+,\d+\.\d+ ")
_MODES = (b"set", b"count", b"atomic")
_LONGEST_LINE, _FREE_LINES = 1 << 16, 2_000_000

_count = lru_cache(maxsize=1 << 12)(parse_count)


def parse(report: Report) -> Iterator[FileCoverage]:
    files, modules = _read(report), Modules(report)
    lines = covered_lines = statements = covered_statements = 0
    whole, lines_left = None not in files.values(), _FREE_LINES + report.size
    for name in list(files):
        if blocks := files.pop(name):
            path, candidates = modules.locate(blocks.path)
            limit = blocks.last_line(path, candidates, report)
            if (lines_left := lines_left - blocks.spanned(limit)) < 0:
                raise report.malformed("its blocks span far more lines than a profile of this size can describe", path)
            records = blocks.records(path, candidates, limit, report)
            counts = list(records[0].lines.values())
            lines, covered_lines = lines + len(counts), covered_lines + len(counts) - counts.count(0)
            covered, total = blocks.statement_totals()
            statements, covered_statements = statements + total, covered_statements + covered
            yield from records
    if whole and covered_lines * statements != covered_statements * lines:
        share = percent(rate(covered_statements, statements))
        example = f"{covered_statements} of {statements} statements, {share}"
        report.warn("The line percentage differs from Go's own, which counts statements", example)


def _read(report: Report) -> dict[bytes, Blocks | None]:
    """Each name's blocks, or `None` for a file that nobody asked about."""
    files: dict[bytes, Blocks | None] = {}
    is_set = False
    for number, raw in enumerate(iter(lambda: report.stream.readline(_LONGEST_LINE), b""), 1):
        # From the right, since a path may hold colons and spaces.
        name, _, rest = raw.strip().rpartition(b":")
        try:
            if name not in files:
                # Joined profiles keep their headers, and any byte-order mark before them.
                if name.removeprefix(b"\xef\xbb\xbf") == b"mode":
                    is_set = _mode(rest.strip()) == b"set"
                    continue
                if not raw.strip():
                    continue
                _block(rest)
                path = _path(name)
                files[name] = Blocks(path) if report.wanted(path) else None
            if blocks := files[name]:
                blocks.add(*_block(rest), is_set)
        except ValueError as error:
            raise report.malformed(f"{error}, in {quote(raw.strip(), 160)}", f"line {number}") from None
    return files


def _mode(name: bytes) -> bytes:
    if name not in _MODES:
        raise ValueError("the mode is none of set, count and atomic")
    return name


def _path(name: bytes) -> str:
    if _RUN_TOGETHER.search(name):
        raise ValueError("several records share a line, as when line feeds were lost or replaced")
    if not (path := decode(name).strip()):
        raise ValueError("a block names no file")
    return path


def _block(text: bytes) -> tuple[tuple[int, int, int, int], int, int]:
    """The position, the number of statements and the count."""
    fields = text.split()
    if len(fields) != 3 or not (found := _POSITION.fullmatch(fields[0])):
        raise ValueError("a block is cut off or not of the form `file:line.column,line.column statements count`")
    if (statements := _count(fields[1])) < 0:
        raise ValueError(f"{statements} is no number of statements")
    first, start, last, end = map(int, found.groups())
    return (first, start, last, end), statements, _count(fields[2])
