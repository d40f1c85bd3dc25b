"""Line counts from a file's segments, by the rules of `llvm-cov show`."""

from itertools import groupby
from operator import attrgetter

from covledger.api import MAX_LINE, FileCoverage, Report, quote

from ._shapes import CLAMPED, File, Segment, load_list, unclamped

# No real code runs this far without a change of count. It bounds what one damaged line number can cost.
_LONGEST_STRETCH = 100_000
_LINES_ALLOWED = 1_000_000
_BYTES_FOR_A_FURTHER_LINE = 4


class LineReader:
    """Two segments can span any number of lines, so an export may expand only in proportion to its size."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._lines_left = _LINES_ALLOWED + report.size // _BYTES_FOR_A_FURTHER_LINE

    def read(self, file: File, *, since_llvm_18: bool) -> FileCoverage:
        lines: dict[int, int] = {}
        partial: set[int] = set()
        carried: Segment | None = None
        for line, group in groupby(self._segments(file), attrgetter("line")):
            segments = list(group)
            counts = [s.count for s in segments if s.is_entry and s.has_count and not s.is_gap]
            starts_missed = 0 in counts
            if carried and carried.has_count:
                counts.append(carried.count)
                if line - carried.line > 1:
                    lines.update(dict.fromkeys(self._stretch(file.filename, carried.line, line), carried.count))
            # A line that opens with a comment or with code under a false #if is not executable.
            executable = bool(counts) and not (segments[0].is_entry and not segments[0].has_count)
            if not executable and since_llvm_18:
                executable = any(s.is_entry and s.has_count for s in segments)
            if executable:
                # A negative count hides no hit, but a miss must not hide it.
                lines[line] = hits = (max(counts) or min(counts)) if counts else 0
                if starts_missed and hits > 0 and 0 < line <= MAX_LINE:
                    partial.add(line)
            carried = segments[-1]
        if carried and carried.has_count:
            message = "A file's last region has no end, so its later lines may be lost"
            self._report.warn(message, file.filename, carried.line)
        return FileCoverage(file.filename, lines, partial=partial)

    def _segments(self, file: File) -> list[Segment]:
        segments, odd = load_list(file.segments, Segment)
        if odd:
            problem = f"{quote(odd[0], 100)} is not a line, a column and a count as whole numbers, followed by flags"
            raise self._report.malformed(problem, f"the segments of {file.filename}")
        if clamped := [segment for segment in segments if segment.count == CLAMPED]:
            message = "A count of 2^63 - 1 is how llvm-cov writes a negative one, and is read as negative"
            self._report.warn(message, file.filename, clamped[0].line, count=len(clamped))
            for segment in clamped:
                segment.count = unclamped(segment.count)
        segments.sort(key=attrgetter("line", "column"))
        return segments

    def _stretch(self, path: str, after: int, before: int) -> range:
        first = max(after, 0) + 1
        lines = range(first, max(first, min(before, first + _LONGEST_STRETCH, MAX_LINE + 1)))
        if before - first > _LONGEST_STRETCH:
            self._report.warn(f"A region is cut short after {_LONGEST_STRETCH} lines with one count", path, after)
        self._lines_left -= len(lines)
        if self._lines_left < 0:
            problem = "its regions span far more lines than an export of this size can describe"
            raise self._report.malformed(problem, f"the segments of {path}")
        return lines
