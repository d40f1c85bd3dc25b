"""Reports in, packed files out: parse, validate, match paths, merge."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path

from attrs import Factory, define, evolve, frozen

from .._errors import CovledgerError
from .._options import Options
from .._plugins.declarations import ReportFormat
from .._text import quote, some
from .matching import Match, Matcher, Reported
from .merging import Attribution, merge, merge_functions
from .model import MAX_LINE, UNRELIABLE, FileCoverage, Totals
from .opening import choose_format, no_measured_lines, open_report
from .packing import Packed, pack, unpack
from .report import Report, Warnings
from .sources import SourceTree, fold

_WRAPPED = range(2**64 - 2**32, 2**64 + 2**32)
_LOWER_BOUND = "Branch counts were merged without branch identities, so the covered figure is a lower bound"


@frozen
class ReportFile:
    path: Path
    name: str
    folder: str | None


@frozen
class Job:
    """Everything that reading needs, in a form that can be sent to a worker process."""

    reports: tuple[ReportFile, ...]
    formats: tuple[ReportFormat, ...]
    asked_format: str | None
    missing_plugins: str
    max_bytes: int
    options: Options
    only: frozenset[str] | None = None


@define
class Entry:
    """One file's records so far. Most files come once, so the first is packed soon to keep memory flat."""

    path: str
    format: str
    written_ns: int
    data: Packed | FileCoverage
    tests: Attribution = Factory(Attribution)
    checks: list[Callable[[bytes], bool | None]] = Factory(list)

    def opened(self) -> FileCoverage:
        if isinstance(self.data, Packed):
            self.data = unpack(self.path, self.data.shape, self.data.hits, self.data.totals)
        return self.data

    def packed(self) -> Packed:
        if isinstance(self.data, FileCoverage):
            self.data = pack(self.data)
        return self.data


@define
class Reading:
    files: dict[str, Entry] = Factory(dict)
    formats: list[str] = Factory(list)
    tests: set[str] = Factory(set)
    unmatched: list[str] = Factory(list)
    warnings: Warnings = Factory(Warnings)


def read_reports(job: Job, tree: SourceTree) -> Reading:
    reading, excluded = Reading(), job.options.excluder()
    for file in job.reports:
        entries = _parse(job, file, tree, reading)
        matches = Matcher(tree, file.folder, job.options.path_map).match(list(entries))
        for reported, entry in entries.items():
            path = _matched_path(reported, matches[reported], file.name, reading)
            if path is None or excluded(path) or (job.only is not None and path not in job.only):
                continue
            if known := reading.files.get(path):
                _absorb(known, entry, reading.warnings)
            else:
                entry.path = path
                reading.files[path] = entry
    return reading


def _absorb(known: Entry, entry: Entry, warnings: Warnings) -> None:
    if merge(known.opened(), entry.opened(), same_format=known.format == entry.format):
        warnings.add(_LOWER_BOUND, known.path)
    known.packed()
    known.tests.absorb(entry.tests)
    known.checks += entry.checks
    known.written_ns = min(known.written_ns, entry.written_ns)
    if known.format != entry.format:
        known.format = "mixed"


def _matched_path(reported: Reported, match: Match, report: str, reading: Reading) -> str | None:
    if len(match.paths) == 1:
        if match.installed_copy:
            message = "An installed copy of the project was mapped back to its sources"
            reading.warnings.add(message, f"{reported.path} as {match.paths[0]}")
        return match.paths[0]
    reading.unmatched.append(reported.path)
    if match.paths:
        message = "A path that fits several files is left out; path_map in .covledger.toml settles it"
        reading.warnings.add(message, f"{reported.path} fits {some(match.paths, 5)}")
    else:
        reading.warnings.add("A path that is no file of the repository is left out", f"{reported.path} in {report}")
    return None


def _parse(job: Job, file: ReportFile, tree: SourceTree, reading: Reading) -> dict[Reported, Entry]:
    entries: dict[Reported, Entry] = {}
    written_ns, previous = file.path.stat().st_mtime_ns, None
    with open_report(file.path, file.name, job.max_bytes) as (stream, head, transcoded):
        format = choose_format(file.name, head, job.formats, job.asked_format, job.missing_plugins)
        report = Report(file.name, stream, tree, file.folder, transcoded, warnings=reading.warnings)
        if job.only is not None:
            report.wanted = _name_filter(job.only)
        for record in _records(format, report):
            key = Reported(record.path, record.roots, record.candidates)
            if (entry := entries.get(key)) is None:
                entry = entries[key] = Entry(record.path, format.name, written_ns, record)
            elif merge(entry.opened(), record):
                report.warn(_LOWER_BOUND, record.path)
            if entry is not previous:
                # Records of one file usually come together, as a class and its inner classes do. Named tests do not.
                if previous and not previous.tests:
                    previous.packed()
                previous = entry
            if record.test or record.test_lines:
                entry.tests.observe(record)
                reading.tests.update(record.test_lines or (), [record.test] if record.test else ())
            if record.matches_source and len(entry.checks) < 8:
                entry.checks.append(record.matches_source)
    totals = Totals.sum(entry.packed().totals for entry in entries.values())
    if job.only is None and not any(entry.packed().has_lines for entry in entries.values()):
        raise no_measured_lines(file.name, "lists no executable line")
    _fill_kinds(entries, totals)
    if format.name not in reading.formats:
        reading.formats.append(format.name)
    return entries


def _name_filter(paths: frozenset[str]) -> Callable[[str], bool]:
    names = {fold(path.rpartition("/")[2]) for path in paths}
    return lambda path: fold(path.replace("\\", "/").rpartition("/")[2]) in names


def _fill_kinds(entries: dict[Reported, Entry], totals: Totals) -> None:
    """In a report that measures a kind anywhere, a file with none of it has zero, not "not measured"."""
    measured = [count is not None for count in totals.counts()]
    for entry in entries.values():
        packed = entry.packed()
        counts = packed.totals.counts()
        if counts.count(None) != measured.count(False):
            filled = [(count or 0) if wanted else None for count, wanted in zip(counts, measured, strict=True)]
            entry.data = evolve(packed, totals=Totals(counts[0] or 0, counts[1] or 0, *filled[2:]))


def _records(format: ReportFormat, report: Report) -> Iterator[FileCoverage]:
    try:
        for record in format.parse(report):
            _validate(record, report)
            yield record
    except (CovledgerError, MemoryError):
        raise
    except Exception as error:
        raise CovledgerError(
            "parser-failed",
            f"The {format.name} plugin failed on {report.name}: {type(error).__name__}: {quote(str(error), 200)}.",
            "Check that the file is whole; if it is, tell the plugin's authors.",
        ) from error


def _validate(record: FileCoverage, report: Report) -> None:
    if not record.path.strip():
        raise report.malformed("a file has no name", "a file record")
    numbers = [*record.lines, *(record.branch_counts or ()), *map(itemgetter(0), record.branches or ())]
    if numbers and not 0 < min(numbers) <= max(numbers) <= MAX_LINE:
        outside = drop_lines_past(record, MAX_LINE)
        report.warn(OUTSIDE_FILE, record.path, outside[0], count=len(outside))
    _mark_unreliable(record, report)
    if record.functions and len({function.identity for function in record.functions}) < len(record.functions):
        record.functions = merge_functions([], record.functions)
    for line, (taken, total) in list((record.branch_counts or {}).items()):
        if not 0 <= taken <= total <= MAX_LINE and record.branch_counts:
            report.warn("An impossible branch count is left out", record.path, line)
            del record.branch_counts[line]


def _mark_unreliable(record: FileCoverage, report: Report) -> None:
    def checked(hits: int, line: int) -> int:
        if hits < 0 or hits in _WRAPPED:
            kind = "A negative count" if hits < 0 else "A count near 2^64 (a wrapped negative)"
            report.warn(f"{kind} is marked unreliable: neither a hit nor a miss", record.path, line)
            return UNRELIABLE
        return hits

    def suspect(counts: list[int]) -> bool:
        return bool(counts) and (min(counts) < 0 or sum(counts) >= _WRAPPED.start)

    if suspect(list(record.lines.values())):
        record.lines = {line: checked(hits, line) for line, hits in record.lines.items()}
    if record.branches and suspect(list(record.branches.values())):
        record.branches = {key: checked(hits, key[0]) for key, hits in record.branches.items()}
    if record.regions and suspect(list(record.regions.values())):
        record.regions = {key: checked(hits, key[0]) for key, hits in record.regions.items()}
    if record.functions and suspect([function.hits for function in record.functions]):
        record.functions = [evolve(f, hits=checked(f.hits, f.line)) for f in record.functions]


OUTSIDE_FILE = "A line that is not in its file (line 0, or past the end) is left out"


def drop_lines_past(file: FileCoverage, last: int) -> list[int]:
    """Remove what lies outside lines 1 to `last`, and return the lines that did."""
    lines = {*file.lines, *(file.branch_counts or ()), *(line for line, _ in file.branches or ())}
    outside = {line for line in lines if not 0 < line <= last}
    file.lines = {line: hits for line, hits in file.lines.items() if line not in outside}
    if file.branches:
        file.branches = {key: hits for key, hits in file.branches.items() if key[0] not in outside}
    if file.branch_counts:
        file.branch_counts = {line: counts for line, counts in file.branch_counts.items() if line not in outside}
    if file.regions:
        file.regions = {key: hits for key, hits in file.regions.items() if 0 < key[0] <= last}
    if file.functions:
        file.functions = [function for function in file.functions if 0 <= function.line <= last]
    file.partial = set(file.partial) - outside
    return sorted(outside)
