"""The insight task: what to test next. Gaps in and near the change come first."""

import functools
from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from covledger.api import (
    CovledgerError,
    FileCoverage,
    Line,
    Listing,
    Roles,
    StoredFile,
    Window,
    line_ranges,
    plural,
    span,
)
from covledger.api.services import Finding, Section, Subject

from ._changed import Run, changed_lines
from ._claims import current_claim
from ._subject import is_reviewed
from ._views import source_views

_NEAR_LINES = 10
_COMPACT_REGIONS = 3
_GAPS_IN_TEXT = 5
_HEURISTIC = (
    "Gaps in the change, then near it, then sources before tests, by priority: 100 a line, 10 a branch, 5 a function."
)
Category = Literal["in_change", "near_change", "changed_file", "existing_gap"]
_CATEGORIES: tuple[Category, ...] = ("in_change", "near_change", "changed_file", "existing_gap")


@frozen
class Gap:
    start: int
    end: int
    line_count: int
    function: str | None = None


@frozen
class Item:
    file_path: str
    regions: Sequence[Gap | tuple[int, int, int]]
    category: Category
    severity: Literal["high", "medium"]
    title: str
    detail: str
    priority: int
    uncovered_lines: int
    uncovered_branches: int
    uncovered_functions: int
    region_count: int | None = None
    regions_truncated: bool | None = None


@frozen
class Summary:
    source: str
    item_count: int
    heuristic: str


@frozen
class Insight:
    status: Literal["measured", "not_measured"]
    items: Sequence[Item]
    summary: Summary


@frozen
class InsightSection:
    insight: Insight


@frozen
class _Target:
    file: StoredFile
    category: Category


def _missing(file: StoredFile) -> tuple[int, int, int]:
    """The lines, branches and functions that did not run."""
    totals = file.totals
    return (
        totals.total_lines - totals.covered_lines,
        (totals.total_branches or 0) - (totals.covered_branches or 0),
        (totals.total_functions or 0) - (totals.covered_functions or 0),
    )


def _priority(file: StoredFile) -> int:
    lines, branches, functions = _missing(file)
    return 100 * lines + 10 * branches + 5 * functions


def _rank(target: _Target, roles: Roles) -> tuple[object, ...]:
    return (
        _CATEGORIES.index(target.category),
        roles.is_test(target.file.path),
        -_priority(target.file),
        target.file.path,
    )


def run(subject: Subject) -> Finding:
    request, snapshot, store = subject.request, subject.snapshot, subject.context.project.snapshots
    claim, notes = current_claim(subject), list[str]()
    stored = store.files(snapshot) if snapshot else {}
    files = [f for p, f in stored.items() if p not in subject.stale and is_reviewed(subject, p) and _priority(f)]
    if claim.measured and (path := request.measurement.file_path) and path not in stored:
        claim.doubt("not_measured", f"The report does not measure {path}.")
    changes = _changes(subject, notes) if files else {}
    touched = [file for file in files if file.path in changes]
    categories = {each.path: _category(each, changes[each.path]) for each in store.coverage(touched)}
    ranked = sorted(
        (_Target(file, categories.get(file.path, "existing_gap")) for file in files),
        key=lambda target: _rank(target, subject.context.checkout.roles),
    )
    targets = Listing("targets", ranked, request.limits.max_files)
    gaps_of = functools.cache(lambda file: _gaps(subject, file, changes.get(file.path, ())))

    def show(window: Window) -> Section:
        most = _COMPACT_REGIONS if request.representation == "compact" else request.limits.max_regions
        shown = [(target, gaps_of(target.file)) for target in window(targets)]
        items = [_item(target, gaps, most, str(request.representation)) for target, gaps in shown]
        insight = Insight(
            "measured" if claim.measured else "not_measured", items, Summary("snapshot", len(ranked), _HEURISTIC)
        )
        headline = f"{plural(len(ranked), 'file')} with gaps{', the change first' if changes else ''}."
        text: list[Line] = [headline] if claim.measured else []
        text += [_describe(item, gaps[:most], len(gaps)) for item, (_, gaps) in zip(items, shown, strict=True)]
        return Section(InsightSection(insight), text)

    return Finding(claim.status, show, [targets], claim.reasons, notes)


def _changes(subject: Subject, notes: list[str]) -> dict[str, list[Run]]:
    try:
        base = subject.baseline().revision
        runs = changed_lines(subject, base).runs if base else ()
    except CovledgerError as error:
        # A ranking is still of use where the default base cannot be found.
        if error.code not in ("no-git", "no-merge-base"):
            raise
        notes.append(f"The ranking ignores the change. {error.cause}")
        return {}
    changes: dict[str, list[Run]] = {}
    for each in runs:
        changes.setdefault(each.path, []).append(each)
    return changes


def _gap_lines(coverage: FileCoverage) -> list[int]:
    partial = {line for line, (taken, total) in coverage.branches_by_line().items() if taken < total}
    return [line for line, hits in coverage.lines.items() if hits == 0] or sorted(partial)


def _distance(start: int, end: int, runs: Sequence[Run]) -> int:
    return min((max(each.start - end, start - each.end, 0) for each in runs), default=0)


def _category(coverage: FileCoverage, runs: Sequence[Run]) -> Category:
    if any(each.state in ("uncovered", "branch_gap") for each in runs):
        return "in_change"
    near = any(_distance(start, end, runs) <= _NEAR_LINES for start, end in line_ranges(_gap_lines(coverage)))
    return "near_change" if near else "changed_file"


def _gaps(subject: Subject, file: StoredFile, runs: Sequence[Run]) -> list[Gap]:
    """A gap runs on across lines that are not code, but not into another function."""
    [coverage] = subject.context.project.snapshots.coverage([file])
    view = source_views(subject.context, subject.snapshot, subject.revision, [file.path], ()).get(file.path)
    by_function: dict[str | None, list[int]] = {}
    for line in _gap_lines(coverage):
        by_function.setdefault(view and view.function_at(line), []).append(line)
    between = set(range(max(coverage.lines, default=0))) - coverage.lines.keys()
    gaps = [
        Gap(start, end, sum(start <= line <= end for line in lines), function)
        for function, lines in by_function.items()
        for start, end in line_ranges(lines, between)
    ]
    near = functools.partial(_distance, runs=runs)
    return sorted(gaps, key=lambda gap: (min(near(gap.start, gap.end), _NEAR_LINES + 1), -gap.line_count, gap.start))


def _item(target: _Target, gaps: list[Gap], most: int, representation: str) -> Item:
    (lines, branches, functions), totals = _missing(target.file), target.file.totals
    counts = [(lines, "line", None), (branches, "branch", "branches"), (functions, "function", None)]
    counted = representation == "compact" or len(gaps) > most
    return Item(
        file_path=target.file.path,
        regions=[gap if representation == "audit" else (gap.start, gap.end, gap.line_count) for gap in gaps[:most]],
        category=target.category,
        severity="high"
        if target.category == "in_change" or totals.covered_lines * 2 < totals.total_lines
        else "medium",
        title=f"Test {(gaps and gaps[0].function) or target.file.path}",
        detail=f"{', '.join(plural(*count) for count in counts if count[0])} untested",
        priority=_priority(target.file),
        uncovered_lines=lines,
        uncovered_branches=branches,
        uncovered_functions=functions,
        region_count=len(gaps) if counted else None,
        regions_truncated=len(gaps) > most if counted else None,
    )


def _describe(item: Item, gaps: Sequence[Gap], count: int) -> str:
    named = gaps[:_GAPS_IN_TEXT]
    place = f"{item.file_path}:{','.join(span(gap.start, gap.end) for gap in named)}" if named else item.file_path
    if count > len(named):
        place += f" and {count - len(named)} more"
    first = f", first in {gaps[0].function}" if gaps and gaps[0].function else ""
    where = "" if item.category == "existing_gap" else f" [{item.category.replace('_', ' ')}]"
    return f"  {place}{where}: {item.detail}{first}"
