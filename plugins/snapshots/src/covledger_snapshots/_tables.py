"""The data set's tables and their rows, as docs/reference/export.md has them. Columns may be added, never changed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import asdict, fields, frozen

from covledger.api import FileCoverage, Snapshot, StoredFile, Totals
from covledger_runs_api import Run
from covledger_testrun_api import RecordedOutcome

Row = Mapping[str, object]

_MOST_HITS = 2**63 - 1
# DuckDB takes 2,048 rows at a time, so this bounds its memory.
_LINES_IN_A_ROW = 128


@frozen
class Table:
    name: str
    columns: Mapping[str, str]
    """Name -> DuckDB type. Where that is a list, a row stands for one row for each item."""


def _table(name: str, columns: str) -> Table:
    pairs = (column.split() for column in columns.split(","))
    return Table(name, {column: kind[0] if kind else "VARCHAR" for column, *kind in pairs})


_TOTALS = ", ".join(f"{field.name} BIGINT" for field in fields(Totals))
SNAPSHOTS = _table(
    "snapshots",
    f"""snapshot_key, snapshot_id, repository, created_at TIMESTAMPTZ, commit_sha, branch, dirty BOOLEAN, suite, scope,
    format, freshness, run_id, run_status, execution_label, file_count BIGINT, unmatched_files BIGINT,
    test_count BIGINT, carried_tests BIGINT, warning_count BIGINT, {_TOTALS}""",
)
FILES = _table("files", f"snapshot_key, path, source_id, freshness, {_TOTALS}")
LINES = _table(
    "lines",
    """snapshot_key, path, line INTEGER[], hits BIGINT[], covered BOOLEAN[], total_branches BIGINT[],
    covered_branches BIGINT[]""",
)
RUNS = _table(
    "runs",
    """run_id, repository, kind, name, status, queued_at TIMESTAMPTZ, started_at TIMESTAMPTZ, ended_at TIMESTAMPTZ,
    duration_ms BIGINT, commit_sha, branch, exit_code BIGINT""",
)
OUTCOMES = _table("test_outcomes", "run_id, test_id, attempt INTEGER, outcome, seconds DOUBLE, conditions")
TABLES = (SNAPSHOTS, FILES, LINES, RUNS, OUTCOMES)


def snapshot_rows(key: str, snapshot: Snapshot, repository: str | None) -> Iterator[Row]:
    """Warnings and the names of reports may hold absolute paths, so they stay behind."""
    known = asdict(snapshot, recurse=False) | asdict(snapshot.provenance) | asdict(snapshot.totals)
    known |= {"snapshot_key": key, "snapshot_id": snapshot.id, "repository": repository}
    known |= {"warning_count": len(snapshot.warnings)}
    yield {column: known[column] for column in SNAPSHOTS.columns}


def file_rows(key: str, files: Iterable[StoredFile]) -> Iterator[Row]:
    for file in files:
        about = {"snapshot_key": key, "path": file.path, "source_id": file.source_id, "freshness": file.freshness}
        yield about | asdict(file.totals)


def line_rows(key: str, files: Iterable[FileCoverage]) -> Iterator[Row]:
    for file in files:
        branches = file.branches_by_line()
        numbers = sorted(file.lines.keys() | branches.keys())
        for start in range(0, len(numbers), _LINES_IN_A_ROW):
            lines = numbers[start : start + _LINES_IN_A_ROW]
            hits = [
                None if n is None or n < 0 else n if n < _MOST_HITS else _MOST_HITS for n in map(file.lines.get, lines)
            ]
            pairs = list(map(branches.get, lines)) if branches else []
            yield {
                "snapshot_key": key,
                "path": file.path,
                "line": lines,
                "hits": hits,
                "covered": [None if count is None else count > 0 for count in hits],
                "total_branches": [pair and pair[1] for pair in pairs],
                "covered_branches": [pair and pair[0] for pair in pairs],
            }


def run_rows(run: Run, repository: str | None) -> Iterator[Row]:
    """A command's text, its folder and its errors may hold paths and secrets, so they stay behind."""
    known = asdict(run, recurse=False) | {"run_id": run.id, "repository": repository, "duration_ms": run.duration_ms}
    known |= {"kind": run.order.executor.partition(".")[0].removeprefix("covledger_"), "name": run.order.name}
    yield {column: known[column] for column in RUNS.columns}


def outcome_rows(run: Run, outcomes: Sequence[RecordedOutcome]) -> Iterator[Row]:
    # A test that is parametrized by its data files has their absolute paths in its id.
    root = run.order.checkout_path + "/"
    for each in outcomes:
        yield asdict(each, recurse=False) | {"run_id": run.id, "test_id": each.test_id.replace(root, "")}
