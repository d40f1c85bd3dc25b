"""Reports in, packed files out: parse, validate, match paths, merge."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from attrs import Factory, define, evolve, frozen

from .._errors import CovledgerError
from .._git.sources import SourceTree
from .._options import Options
from .._platform.children import in_two_processes
from .._plugins.declarations import Lookalike, ReportFormat
from .._text import some
from .attribution import Attribution
from .focusing import Filter, Focus, settle
from .matching import Match, Matcher, Reported
from .merging import merge
from .model import FileCoverage, Totals
from .opening import HEAD_BYTES, checked_size, choose_format, no_measured_lines, open_report, refuse_lookalike
from .packing import Packed, pack
from .report import Report, Warnings
from .validating import valid_records

_SPLIT_BYTES, _FILTERED_BYTES = 4 << 20, 1 << 16
_MOST_REPACKINGS = 2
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
    focus: Focus | None = None
    generated: frozenset[str] = frozenset()
    lookalikes: tuple[Lookalike, ...] = ()
    may_fork: bool = False
    """Only a worker may, since it has no other threads at work."""


@define(slots=False)
class Entry:
    """One file's records so far. Most files come once, so the first is packed soon to keep memory flat."""

    path: str
    format: str
    written_ns: int
    data: Packed | FileCoverage
    tests: Attribution = Factory(Attribution)
    checks: list[Callable[[bytes], bool | None]] = Factory(list)
    visits: int = 0
    copies: tuple[str, ...] = ()
    """Other files on this machine, which are what really ran."""

    def opened(self) -> FileCoverage:
        if isinstance(self.data, Packed):
            self.data = self.data.unpacked(self.path)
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
    matched: int = 0
    """Reported paths, with those that were not read or are excluded."""
    warnings: Warnings = Factory(Warnings)


def read_reports(job: Job, tree: SourceTree) -> Reading:
    reading, excluded = Reading(), job.options.excluder()
    for file in job.reports:
        for path, entry in _matched(job, file, tree, reading):
            if excluded(path):
                continue
            if known := reading.files.get(path):
                _absorb(known, entry, reading.warnings)
            else:
                entry.path = path
                reading.files[path] = entry
    return reading


def _matched(job: Job, file: ReportFile, tree: SourceTree, reading: Reading) -> Iterator[tuple[str, Entry]]:
    # A small report is read whole, so that a fault anywhere in it shows.
    wanted = Filter(job.focus if file.path.stat().st_size > _FILTERED_BYTES else None)
    entries = _parse(job, file, tree, reading, wanted)
    roots = next(iter(entries)).roots if entries else ()
    # Where every path is plainly the repository's, the unread ones are no evidence that anything needs.
    is_plain = not (roots or file.folder) and tree.paths >= wanted.skipped.union(each.path for each in entries)
    skipped = [] if is_plain else [Reported(path, roots) for path in wanted.skipped]
    matches = Matcher(tree, file.folder, job.options.path_map).match([*entries, *skipped])
    reading.unmatched += sorted(each.path for each in skipped if not matches[each].paths)
    reading.matched += len(wanted.skipped) - sum(not matches[each].paths for each in skipped)
    settled = settle(job.focus, entries, matches, reading.warnings) if job.focus else {}
    taken = set(settled.values())
    rest = {e: matches[e] for e in entries if e not in taken and settled.keys().isdisjoint(matches[e].paths)}
    _drop_namesakes(entries, rest, reading.warnings)
    found = [(_matched_path(each, match, file.name, reading), each) for each, match in rest.items()]
    reading.matched += len(entries) - sum(path is None for path, _ in found)
    for path, reported in (*found, *settled.items()):
        if path and reported:
            entry, copy = entries[reported], matches[reported].copy
            yield path, evolve(entry, copies=(copy,) if copy else (), checks=list(entry.checks))


def _drop_namesakes(entries: dict[Reported, Entry], matches: dict[Reported, Match], warnings: Warnings) -> None:
    """Two roots that lead to one file are shards from two machines, or a dependency with a file of the same name."""
    if all(match.support is None for match in matches.values()):
        return
    first: dict[tuple[str, ...], Reported] = {}
    for reported, match in sorted(matches.items(), key=lambda item: -(item[1].support or len(matches))):
        if len(match.paths) == 1 and (best := first.setdefault(match.paths, reported)) != reported and match.support:
            weaker = match.support < (matches[best].support or len(matches))
            if weaker and entries[reported].opened().lines.keys() != entries[best].opened().lines.keys():
                matches[reported] = Match(())
            else:
                warnings.add("Paths under different roots are added up as one file", f"{best.path} and {reported.path}")


def _absorb(known: Entry, entry: Entry, warnings: Warnings) -> None:
    if merge(known.opened(), entry.opened(), same_format=known.format == entry.format):
        warnings.add(_LOWER_BOUND, known.path)
    known.packed()
    known.tests.absorb(entry.tests)
    known.checks += entry.checks
    known.copies += entry.copies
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


@define
class _Parsed:
    entries: dict[Reported, Entry] = Factory(dict)
    tests: set[str] = Factory(set)
    warnings: Warnings = Factory(Warnings)


def _parse(job: Job, file: ReportFile, tree: SourceTree, reading: Reading, asked: Filter) -> dict[Reported, Entry]:
    size = checked_size(file.path, file.name, job.max_bytes)
    with open_report(file.path) as (stream, _):
        head = stream.read(HEAD_BYTES)
    format = choose_format(file.name, head, job.formats, job.lookalikes, job.asked_format, job.missing_plugins)

    def parse(wanted: Callable[[str], bool]) -> _Parsed:
        with open_report(file.path) as (stream, transcoded):
            parsed = _Parsed()
            report = Report(file.name, stream, tree, size, file.folder, transcoded, wanted, parsed.warnings)
            report.lenient = bool(job.focus and job.focus.lenient)
            try:
                _collect(format, report, file.path.stat().st_mtime_ns, parsed)
            except CovledgerError as error:
                if not (report.lenient and error.code == "report-malformed" and (parsed.entries or asked.skipped)):
                    raise
                parsed.warnings.add("A report is malformed, and only what came before that is used", error.cause)
            return parsed

    if job.may_fork and not job.focus and format.splittable and size > _SPLIT_BYTES and (os.cpu_count() or 1) > 1:
        parts = in_two_processes(lambda half: parse(lambda path: hash(path) % 2 == half))
    else:
        parts = [parse(asked)]
    entries = {key: entry for part in parts for key, entry in part.entries.items()}
    for part in parts:
        reading.tests |= part.tests
    for part in parts[1:]:
        parts[0].warnings.absorb(part.warnings)
    reading.warnings.absorb(parts[0].warnings)
    if not asked.skipped and not any(entry.packed().has_lines for entry in entries.values()):
        refuse_lookalike(file.name, head, job.lookalikes, job.missing_plugins)
        raise no_measured_lines(file.name, "lists no executable line")
    _fill_kinds(entries)
    if format.name not in reading.formats:
        reading.formats.append(format.name)
    return entries


def _collect(format: ReportFormat, report: Report, written_ns: int, into: _Parsed) -> None:
    entry, place = None, None
    for record in valid_records(format, report):
        if place != (place := (record.path, record.roots, record.candidates)):
            # Records of one file usually come together, as a class and its inner classes do.
            if entry and entry.visits <= _MOST_REPACKINGS:
                entry.packed()
            if entry := into.entries.get(Reported(*place)):
                entry.visits += 1
        if entry is None:
            entry = into.entries[Reported(*place)] = Entry(record.path, format.name, written_ns, record)
        elif merge(entry.opened(), record):
            report.warn(_LOWER_BOUND, record.path)
        if record.test or record.test_lines:
            entry.tests.observe(record)
            into.tests.update(record.test_lines or (), (record.test,) if record.test else ())
        if record.matches_source and len(entry.checks) < 8:
            entry.checks.append(record.matches_source)
    for entry in into.entries.values():
        entry.packed()


def _fill_kinds(entries: dict[Reported, Entry]) -> None:
    """In a report that measures a kind anywhere, a file with none of it has zero, not "not measured"."""
    columns = zip(*(entry.packed().totals.counts() for entry in entries.values()), strict=True)
    measured = [column.count(None) < len(entries) for column in columns]
    for entry in entries.values():
        packed = entry.packed()
        counts = packed.totals.counts()
        if counts.count(None) != measured.count(False):
            filled = [(count or 0) if wanted else None for count, wanted in zip(counts, measured, strict=True)]
            entry.data = evolve(packed, totals=Totals(counts[0] or 0, counts[1] or 0, *filled[2:]))
