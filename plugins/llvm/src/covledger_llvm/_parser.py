"""Walking an export's files."""

from collections.abc import Iterator

from covledger.api import FileCoverage, Report, read_json

from ._branches import file_arms
from ._functions import read_functions
from ._lines import LineReader
from ._shapes import ABSENT, Document, Export, File
from ._totals import check_export, check_file, read_summary


def parse(report: Report) -> Iterator[FileCoverage]:
    lines = LineReader(report)
    for export in read_json(report, Document).data:
        yield from _read_export(report, export, lines)


def _read_export(report: Report, export: Export, lines: LineReader) -> Iterator[FileCoverage]:
    files = [read_json(report, File, raw, f"file {number}") for number, raw in enumerate(export.files, 1)]
    _require_segments(report, files)
    summaries = [read_summary(report, file.summary, file.filename) for file in files]
    totals = read_summary(report, export.totals, "the totals")
    check_export(report, totals, summaries)
    wanted = {file.filename for file in files if report.wanted(file.filename)}
    by_path = None if export.functions == ABSENT else read_functions(report, export.functions, wanted)
    # Stable rustc writes empty lists, so only a branch somewhere shows that they are measured.
    has_branches = bool(totals.branches and totals.branches.count)
    for file, summary in zip(files, summaries, strict=True):
        if file.filename not in wanted:
            continue
        # The format's version did not change with the rules for lines, but the same release added MC/DC.
        coverage = lines.read(file, since_llvm_18=file.mcdc_records != ABSENT)
        # A file that is listed again must not get its functions twice.
        details = None if by_path is None else by_path.pop(file.filename, None)
        if details is not None:
            coverage.functions, coverage.regions = details.instantiations, details.regions
        branches = details.branches() if details else {}
        # The file's own list is second best: it includes constant conditions, which the summary rightly leaves out.
        if not branches and (summary.branches is None or summary.branches.count):
            branches = file_arms(report, file)
        coverage.branches = branches if branches or has_branches else None
        check_file(report, coverage, summary, details)
        yield coverage


def _require_segments(report: Report, files: list[File]) -> None:
    lacking = [file.filename for file in files if file.segments == ABSENT]
    if lacking and len(lacking) == len(files):
        raise report.unusable(
            "an llvm-cov summary, which holds totals and no line data",
            "Run `llvm-cov export` or `cargo llvm-cov --json` without --summary-only.",
        )
    if lacking:
        raise report.malformed("it has no segments", f"the file {lacking[0]}")
