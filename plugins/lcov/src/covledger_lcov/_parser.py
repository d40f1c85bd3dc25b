"""Splitting a tracefile into sections, and reading one record at a time where the bulk reader declines."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from covledger.api import FileCoverage, Report, decode, quote

from ._bulk import read_bulk, read_header
from ._section import Section

_START = re.compile(rb"\s*+(?:#[^\n]*\n\s*+)*+(?:TN|SF|KF|VER):")
_AFTER_NOISE = re.compile(rb"\n[SK]F:.*\n[A-Z]+:")
_END = b"\nend_of_record\n"
_MOST_HELD = 32 << 20
# gcovr writes this label on every report.
_NOT_TESTS = ("", "GCOVR_report")


def detect(head: bytes) -> bool:
    return not head.lstrip().startswith((b"<", b"{")) and bool(_START.match(head) or _AFTER_NOISE.search(head))


def parse(report: Report) -> Iterator[FileCoverage]:
    reader = _Reader(report)
    for piece in _pieces(report):
        yield from reader.read(piece)
    yield from reader.close(ended=False)
    yield from reader.release()


def _pieces(report: Report) -> Iterator[bytes]:
    """Whole lines with LF endings, cut after each `end_of_record` and wherever a long stretch has none."""
    stream, rest = report.stream, b""
    while chunk := stream.read(1 << 20):
        data = rest + chunk + stream.readline(1 << 20)
        *sections, rest = (data.replace(b"\r\n", b"\n") if b"\r" in data else data).split(_END)
        for section in sections:
            yield section + _END
        if len(rest) > 1 << 23:
            lines, newline, rest = rest.rpartition(b"\n")
            if not newline:
                raise report.malformed("a line is longer than 8 MiB", quote(rest))
            yield lines + newline
    if rest:
        yield rest


class _Reader:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._line = 0
        self._test: str | None = None
        self._opening_test: str | None = None
        self._wanted = True
        self._section: Section | None = None
        self._held = defaultdict[str, list[tuple[int, str, bytes]]](list)
        self._held_bytes = 0

    def read(self, piece: bytes) -> Iterable[FileCoverage]:
        if self._section is not None or (header := read_header(piece)) is None:
            return self._read_lines(piece)
        test, path, body = header
        if test is not None:
            self._name_test(test)
        self._line += piece.count(b"\n")
        if not self._report.wanted(path):
            return ()
        if self._test is None or self._report.lenient:
            return self._read_section(path, body)
        # A report lists each test's files, and adding up is far cheaper with each file's tests together.
        self._held[path].append((self._line, self._test, body))
        self._held_bytes += len(piece)
        return self.release() if self._held_bytes > _MOST_HELD else ()

    def release(self) -> Iterator[FileCoverage]:
        place = self._line, self._test
        for path in list(self._held):
            for line, test, body in self._held.pop(path):
                self._line, self._test = line, test
                yield from self._read_section(path, body)
        (self._line, self._test), self._held_bytes = place, 0

    def _read_section(self, path: str, body: bytes) -> Iterable[FileCoverage]:
        """One that ends on the current line."""
        section = Section(path, self._report)
        if read_bulk(body, section):
            return (section.finish(self._test),)
        self._line -= body.count(b"\n")
        self._open(path)
        return self._read_lines(body[1:] + b"end_of_record")

    def _read_lines(self, piece: bytes) -> Iterator[FileCoverage]:
        for line in piece.removesuffix(b"\n").split(b"\n"):
            self._line += 1
            if b"\r" in line.strip():
                raise self._report.malformed("lines end in CR alone, not in LF or CRLF", f"line {self._line}")
            kind, colon, value = line.strip().partition(b":")
            if kind in (b"SF", b"KF", b"TN", b"end_of_record"):
                yield from self._boundary(kind, value)
            elif kind and not kind.startswith(b"#"):
                self._record(kind, value if colon else None, line)

    def _boundary(self, kind: bytes, value: bytes) -> Iterator[FileCoverage]:
        if kind == b"TN":
            self._name_test(value)
            return
        yield from self.close(ended=kind == b"end_of_record")
        if kind != b"end_of_record":
            self._open(decode(value).strip())

    def _name_test(self, value: bytes) -> None:
        name = sys.intern(decode(value).strip())
        self._test = None if name in _NOT_TESTS else name

    def _open(self, path: str) -> None:
        if not path:
            raise self._report.malformed("SF names no file", f"line {self._line}")
        self._section = Section(path, self._report)
        self._opening_test, self._wanted = self._test, self._report.wanted(path)

    def _record(self, kind: bytes, value: bytes | None, line: bytes) -> None:
        try:
            if self._section is not None:
                if self._wanted:
                    self._section.add(kind, value, line)
            elif kind in (b"DA", b"BRDA", b"FN", b"FNDA", b"FNL", b"FNA"):
                raise ValueError(f"a {decode(kind)} record comes before any SF, so it belongs to no file")
            elif kind != b"VER":
                self._report.warn("Text outside any LCOV section is ignored", f"line {self._line}")
        except ValueError as error:
            if not self._report.lenient:
                raise self._report.malformed(str(error), f"line {self._line}") from None
            self._report.warn("A malformed record is left out", f"line {self._line}")

    def close(self, *, ended: bool) -> Iterator[FileCoverage]:
        section, self._section = self._section, None
        if section is not None and self._wanted:
            if not ended:
                self._report.warn("A section has no end_of_record, so the report may be cut off", section.path)
            # With no end_of_record, a TN seen since this section opened is the next section's.
            yield section.finish(self._test if ended else self._opening_test, ended=ended)
