"""How coverage differs between two snapshots. Lines are mapped through the diff, so a moved line is no regression."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Literal, get_args

from attrs import field, frozen

from covledger.api import (
    TEXT_ONLY,
    Cache,
    Context,
    FileCoverage,
    MetricDeltas,
    Metrics,
    Snapshot,
    Totals,
    line_ranges,
    some,
)

Status = Literal["regressed", "improved", "changed", "new", "removed"]
_STATUSES: tuple[Status, ...] = get_args(Status)


@frozen
class Region:
    """Lines of the newer text; for `removed`, of the older."""

    file_path: str
    status: Status
    start: int
    end: int
    line_count: int
    lost: bool = field(metadata=TEXT_ONLY)
    """It regressed, or takes fewer of its branches."""
    covered: bool | None = None
    """Of new lines."""


@frozen
class FileDelta:
    file_path: str
    baseline_total_lines: int | None
    current_total_lines: int | None
    baseline_covered_lines: int | None
    current_covered_lines: int | None
    line_rate_delta: float | None
    baseline_branch_rate: float | None
    current_branch_rate: float | None
    branch_rate_delta: float | None
    baseline_function_rate: float | None
    current_function_rate: float | None
    function_rate_delta: float | None
    baseline_region_rate: float | None
    current_region_rate: float | None
    region_rate_delta: float | None


@frozen
class Deltas:
    overall: MetricDeltas | None = None
    files: tuple[FileDelta, ...] = ()
    regions: tuple[Region, ...] = ()
    scope_problem: str | None = None
    """Why nothing was compared."""
    unmapped: tuple[str, ...] = ()
    """Files whose lines cannot be matched, since one side's text is unknown."""


@frozen
class Rates:
    line_rate: float | None = None
    branch_rate: float | None = None
    function_rate: float | None = None
    region_rate: float | None = None

    @classmethod
    def of(cls, totals: Totals | None) -> "Rates":
        if totals is None:
            return cls()
        metrics = Metrics.from_totals(totals)
        return cls(metrics.line_rate, metrics.branch_rate, metrics.function_rate, metrics.region_rate)


def _minus(new: float | None, old: float | None) -> float | None:
    return None if new is None or old is None else round(new - old, 6)


def _file_delta(path: str, old: Totals | None, new: Totals | None) -> FileDelta:
    was, now = Rates.of(old), Rates.of(new)
    return FileDelta(
        file_path=path,
        baseline_total_lines=old.total_lines if old else None,
        current_total_lines=new.total_lines if new else None,
        baseline_covered_lines=old.covered_lines if old else None,
        current_covered_lines=new.covered_lines if new else None,
        line_rate_delta=_minus(now.line_rate, was.line_rate),
        baseline_branch_rate=was.branch_rate,
        current_branch_rate=now.branch_rate,
        branch_rate_delta=_minus(now.branch_rate, was.branch_rate),
        baseline_function_rate=was.function_rate,
        current_function_rate=now.function_rate,
        function_rate_delta=_minus(now.function_rate, was.function_rate),
        baseline_region_rate=was.region_rate,
        current_region_rate=now.region_rate,
        region_rate_delta=_minus(now.region_rate, was.region_rate),
    )


_compared: Cache[Deltas] = Cache(8)
_scopes: Cache[str | None] = Cache(1024)


def scope_problem(context: Context, old: Snapshot, new: Snapshot) -> str | None:
    """Why a difference between the two might only be a difference in what ran."""
    return _scopes.get((old.id, new.id, context.options), lambda: _scope_problem(context, old, new))


def _scope_problem(context: Context, old: Snapshot, new: Snapshot) -> str | None:
    for snapshot in (old, new):
        if not snapshot.comparable:
            return f"The scopes differ: snapshot {snapshot.id} did not measure the whole project."
    store, excluded = context.project.snapshots, context.options.excluder()
    missing = store.dropped(old, new)
    present = context.checkout.source_ids(store.revision(new)) if missing else {}
    if missing := [path for path in missing if path in present and not excluded(path)]:
        return f"The scopes differ: snapshot {old.id} measured {some(missing)}, and {new.id} did not."
    return None


def compare(context: Context, old: Snapshot, new: Snapshot) -> Deltas:
    return _compared.get((old.id, new.id, context.options), lambda: _compare(context, old, new))


def _compare(context: Context, old: Snapshot, new: Snapshot) -> Deltas:
    if problem := scope_problem(context, old, new):
        return Deltas(scope_problem=problem)
    store = context.project.snapshots
    before, after, changes = store.files(old), store.files(new), store.changes(context.checkout, old, new)
    old_path = {path: changes[path].old_path if path in changes else path for path in after}
    pairs = [(before.get(old_path[path] or ""), file) for path, file in after.items()]
    pairs = [(was, now) for was, now in pairs if was is None or was.version != now.version or was.source_id is None]
    gone = [before[path] for path in sorted(before.keys() - old_path.values())]
    files = [
        _file_delta(now.path, was and was.totals, now.totals)
        for was, now in pairs
        if not was or was.totals != now.totals
    ]
    files += [_file_delta(file.path, file.totals, None) for file in gone]
    mappers = {now.path: was.line_mapper(now.source_id, changes.get(now.path)) for was, now in pairs if was}
    mapped = [(was, now) for was, now in pairs if was and mappers[now.path]]
    regions: list[Region] = []
    for was_covered, now_covered in zip(
        store.coverage([p[0] for p in mapped]), store.coverage([p[1] for p in mapped]), strict=True
    ):
        regions += _regions(was_covered, now_covered, mappers[now_covered.path] or _same_line)
    for covered in store.coverage([now for was, now in pairs if was is None and now.source_id]):
        regions += _regions(FileCoverage(covered.path), covered, _same_line)
    for covered in store.coverage(gone):
        regions += _regions(covered, FileCoverage(covered.path), _same_line)
    return Deltas(
        overall=MetricDeltas.between(old.totals, new.totals),
        files=tuple(sorted(files, key=_losses_then_gains)),
        regions=tuple(sorted(regions, key=_lost_first)),
        unmapped=tuple(path for path, mapper in mappers.items() if mapper is None),
    )


def _losses_then_gains(file: FileDelta) -> tuple[bool, float, str]:
    """Of each, the largest first."""
    delta = file.line_rate_delta or 0
    return delta >= 0, -abs(delta), file.file_path


def _lost_first(region: Region) -> tuple[bool, int, str, int]:
    return not region.lost, _STATUSES.index(region.status), region.file_path, region.start


def _same_line(line: int) -> int:
    return line


def _regions(old: FileCoverage, new: FileCoverage, new_line: Callable[[int], int | None]) -> Iterator[Region]:
    lines: dict[Status, list[int]] = {status: [] for status in _STATUSES}
    old_branches, new_branches, kept = old.branches_by_line(), new.branches_by_line(), set()
    fewer: set[int] = set()
    for line, was in old.lines.items():
        if (moved := new_line(line)) is None or moved not in new.lines:
            lines["removed"].append(line)
            continue
        kept.add(moved)
        if was < 0 or (now := new.lines[moved]) < 0:
            continue
        if bool(was) != bool(now):
            lines["improved" if now else "regressed"].append(moved)
        elif old_branches and new_branches and old_branches.get(line) != new_branches.get(moved):
            lines["changed"].append(moved)
            before, after = old_branches.get(line, (0, 0)), new_branches.get(moved, (0, 0))
            if after[0] < before[0] and after[1] == before[1]:
                fewer.add(moved)
    added = [line for line in new.lines if line not in kept]
    for ran, alike in groupby(sorted(added), key=lambda line: None if new.lines[line] < 0 else new.lines[line] > 0):
        yield from (Region(new.path, "new", a, b, b - a + 1, False, ran) for a, b in line_ranges(alike))
    for status, found in lines.items():
        path = old.path if status == "removed" else new.path
        worse = set(found) if status == "regressed" else fewer if status == "changed" else set()
        for lost, part in ((True, worse), (False, set(found) - worse)):
            yield from (Region(path, status, start, end, end - start + 1, lost) for start, end in line_ranges(part))
