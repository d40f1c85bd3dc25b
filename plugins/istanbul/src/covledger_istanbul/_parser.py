"""Finding a report's coverage map, and walking the files."""

from collections.abc import Iterator

from msgspec import Raw

from covledger.api import FileCoverage, JsonKey, Report, read_json

from ._details import read_branches, read_functions
from ._shapes import ABSENT, File
from ._statements import read_statements

_RESULT_KEYS = ("coverageMap", "testResults", "numTotalTestSuites")


def parse(report: Report) -> Iterator[FileCoverage]:
    for name, raw in _coverage_map(report):
        # Tools add keys of their own, such as a schema's address. Only an object can be a file.
        if memoryview(raw)[0] != ord("{"):
            report.warn("An entry that is not a file's coverage is ignored", name)
            continue
        file = read_json(report, File, raw, f"the file {name}")
        if file.statement_map == ABSENT and file.data != ABSENT:
            file = read_json(report, File, file.data, f"the file {name}")
        if file.statement_map == ABSENT and file.lines != ABSENT:
            raise report.unusable(
                "an Istanbul summary, which holds totals and does not say which lines ran",
                "Add the `json` coverage reporter, and import the coverage-final.json that it writes.",
            )
        path = file.path or name
        if file.path is None and file.statement_map == file.statement_counts == ABSENT:
            report.warn("An entry that is not a file's coverage is ignored", name)
        elif report.wanted(path):
            coverage = read_statements(report, path, file)
            coverage.branches = read_branches(report, path, file)
            coverage.functions = read_functions(report, path, file)
            yield coverage


def _coverage_map(report: Report) -> list[tuple[str, Raw]]:
    members = _members(report)
    results = {name: raw for name, raw in members if name in _RESULT_KEYS}
    if not results:
        return members
    if results.get("coverageMap", ABSENT) == ABSENT:
        raise report.unusable(
            "a file of Jest or Vitest test results, which holds no coverage",
            "Run the tests with --coverage, and import this file or coverage/coverage-final.json.",
        )
    return _members(report, results["coverageMap"], "coverageMap")


def _members(report: Report, part: Raw | None = None, within: str | None = None) -> list[tuple[str, Raw]]:
    return [(name.text, raw) for name, raw in read_json(report, dict[JsonKey, Raw], part, within).items()]
