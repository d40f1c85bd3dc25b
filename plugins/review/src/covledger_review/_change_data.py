"""The change task's JSON, in its three representations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from attrs import frozen

from covledger.api import MetricDeltas, SnapshotSummary
from covledger_review_api import Outcome

from ._changed import Run
from ._deltas import FileDelta, Region
from ._source import SourceFile

CODE_SYMBOLS = {"covered": "+", "uncovered": "!", "branch_gap": "~", "non_executable": ".", "unmeasured": "?"}
CODE_LEGEND = {symbol: state for state, symbol in CODE_SYMBOLS.items()}
_REGION_SYMBOLS = {"new": "+", "improved": "+", "regressed": "!", "removed": "-", "changed": "~"}
REGION_LEGEND = {"+": "improved_or_new", "!": "regressed", "-": "removed", "~": "changed"}
_RATES = "baseline_rate/current_rate/delta"
FILE_LEGEND = {"p": "path", "l": "baseline_total/current_total/rate_delta", "b": _RATES, "f": _RATES, "r": _RATES}


@frozen
class Range:
    start: int
    end: int
    line_count: int
    function: str | None = None


@frozen
class ChangedFile:
    path: str
    uncovered: Sequence[Range]
    branch_gap: Sequence[Range]
    unmeasured: Sequence[Range]
    covered: Sequence[Range]
    non_executable: Sequence[Range]
    stale: bool | None = None


@frozen
class CompactRanges:
    p: str
    r: Sequence[tuple[int, int, str]]
    functions: Mapping[str, str] | None = None
    """A gap's first line -> its enclosing function."""
    stale: bool | None = None


@frozen
class FileRegions:
    path: str
    regressed: Sequence[tuple[int, int, int]]
    improved: Sequence[tuple[int, int, int]]
    changed: Sequence[tuple[int, int, int]]
    new: Sequence[tuple[int, int, int]]
    removed: Sequence[tuple[int, int, int]]


@frozen
class CompactDelta:
    p: str
    l: Sequence[float | None]  # noqa: E741 (the wire format's name)
    b: Sequence[float | None]
    f: Sequence[float | None]
    r: Sequence[float | None]


@frozen(kw_only=True)
class ChangedCode:
    status: Literal["measured", "no_source_changes", "unavailable", "no_baseline", "not_measured"]
    files: Sequence[ChangedFile | CompactRanges]
    line_counts: Mapping[str, int] | None = None
    """Of the whole change, whatever this page shows."""
    outcome: Outcome | None = None
    waived: int | None = None
    """How many findings the repository has accepted."""
    reason: str | None = None
    stale_files: Sequence[str] | None = None
    unmeasured_files: Sequence[str] | None = None
    unreadable_files: Sequence[str] | None = None
    non_code_files: int | None = None
    range_count: int
    baseline_commit: str | None
    current_commit: str | None
    legend: Mapping[str, str] | None = None


@frozen
class NextAction:
    kind: Literal["add_tests", "inspect_regression", "review_existing_gaps", "establish_baseline", "obtain_measurement"]
    reason: str


@frozen
class Base:
    kind: str
    description: str


@frozen(kw_only=True)
class Change:
    changed_code: ChangedCode
    status: Literal["measured", "no_baseline", "not_measured"]
    next_action: NextAction
    base: Base | None
    source: Sequence[SourceFile]
    regions: Sequence[FileRegions | CompactRanges | Region]
    files: Sequence[FileDelta | CompactDelta]
    overall: MetricDeltas | None
    region_legend: Mapping[str, str] | None = None
    file_legend: Mapping[str, str] | None = None
    baseline: SnapshotSummary | None = None
    current: SnapshotSummary | None = None


@frozen
class ChangeSection:
    change: Change


def changed_files(runs: Sequence[Run], stale: Sequence[str], compact: bool) -> Iterator[ChangedFile | CompactRanges]:
    for path in dict.fromkeys(run.path for run in runs):
        own, is_stale = (
            sorted((run for run in runs if run.path == path), key=lambda run: run.start),
            path in stale or None,
        )
        if compact:
            functions = {str(run.start): run.function for run in own if run.function}
            yield CompactRanges(
                path, [(r.start, r.end, CODE_SYMBOLS[r.state]) for r in own], functions or None, is_stale
            )
        else:
            ranges = {
                state: [Range(r.start, r.end, r.line_count, r.function) for r in own if r.state == state]
                for state in CODE_SYMBOLS
            }
            yield ChangedFile(path, **ranges, stale=is_stale)


def grouped_regions(regions: Sequence[Region], compact: bool) -> Iterator[FileRegions | CompactRanges]:
    for path in dict.fromkeys(region.file_path for region in regions):
        own = [region for region in regions if region.file_path == path]
        if compact:
            yield CompactRanges(path, [(r.start, r.end, _REGION_SYMBOLS[r.status]) for r in own])
        else:
            yield FileRegions(
                path, **{s: [(r.start, r.end, r.line_count) for r in own if r.status == s] for s in _REGION_SYMBOLS}
            )


def compact_delta(file: FileDelta) -> CompactDelta:
    return CompactDelta(
        file.file_path,
        (file.baseline_total_lines, file.current_total_lines, file.line_rate_delta),
        (file.baseline_branch_rate, file.current_branch_rate, file.branch_rate_delta),
        (file.baseline_function_rate, file.current_function_rate, file.function_rate_delta),
        (file.baseline_region_rate, file.current_region_rate, file.region_rate_delta),
    )
