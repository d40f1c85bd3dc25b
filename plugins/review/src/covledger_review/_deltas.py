"""How coverage differs between two snapshots. Lines are mapped through the diff, so a moved line is no regression."""

from collections.abc import Callable, Iterator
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


def rates(totals: Totals | None) -> tuple[float | None, ...]:
    if totals is None:
        return (None,) * 4
    metrics = Metrics.from_totals(totals)
    return metrics.line_rate, metrics.branch_rate, metrics.function_rate, metrics.region_rate


def _minus(new: float | None, old: float | None) -> float | None:
    return None if new is None or old is None else round(new - old, 6)


def _file_delta(path: str, old: Totals | None, new: Totals | None) -> FileDelta:
    lines, branches, functions, regions = ((a, b, _minus(b, a)) for a, b in zip(rates(old), rates(new), strict=True))
    total = old.total_lines if old else None, new.total_lines if new else None
    covered = old.covered_lines if old else None, new.covered_lines if new else None
    return FileDelta(path, *total, *covered, lines[2], *branches, *functions, *regions)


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
    measured = store.files(new)
    missing = [path for path, file in store.files(old).items() if path not in measured and file.totals.total_lines]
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
    order = get_args(Status)
    return Deltas(
        overall=MetricDeltas.between(old.totals, new.totals),
        files=tuple(
            sorted(
                files,
                key=lambda file: (min(file.line_rate_delta or 0, 0), -(file.line_rate_delta or 0), file.file_path),
            )
        ),
        regions=tuple(
            sorted(
                regions,
                key=lambda region: (not region.lost, order.index(region.status), region.file_path, region.start),
            )
        ),
        unmapped=tuple(path for path, mapper in mappers.items() if mapper is None),
    )


def _same_line(line: int) -> int:
    return line


def _regions(old: FileCoverage, new: FileCoverage, new_line: Callable[[int], int | None]) -> Iterator[Region]:
    lines: dict[Status, list[int]] = {status: [] for status in get_args(Status)}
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
    lines["new"] = [line for line in new.lines if line not in kept]
    for status, found in lines.items():
        path = old.path if status == "removed" else new.path
        worse = set(found) if status == "regressed" else fewer if status == "changed" else set()
        for lost, part in ((True, worse), (False, set(found) - worse)):
            yield from (Region(path, status, start, end, end - start + 1, lost) for start, end in line_ranges(part))
