"""The union and the diff of every file, added up."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import get_args

from attrs import Factory, define, frozen

from covledger.api import Context, Snapshot, Totals, line_ranges

from ._diffing import FAMILIES, Category, classify
from ._facts import Facts
from ._sides import Laid, lay

CATEGORIES: tuple[Category, ...] = get_args(Category)


@frozen
class Region:
    file_path: str
    status: Category
    start: int
    end: int
    line_count: int


@frozen
class FileGain:
    file_path: str
    newly_covered_lines: int
    newly_covered_branches: int
    covered_lines: int
    total_lines: int


@define
class Sum:
    union: list[Totals] = Factory(list)
    kept: list[Totals] = Factory(list)
    """The base's, without what edits removed."""
    counts: Sequence[Counter[Category]] = Factory(lambda: [Counter() for _ in FAMILIES])
    regions: list[Region] = Factory(list)
    """In the newest text's lines; for a `removed` line that it no longer has, in the base's."""
    files: list[FileGain] = Factory(list)
    inexact: set[str] = Factory(set)
    mapped: list[str] = Factory(list)
    unmapped: list[str] = Factory(list)
    gone: list[str] = Factory(list)
    """The base's files that the newest text does not have."""
    gained_in: set[str] = Factory(set)
    """The paths, as the selected snapshots have them, of the files that gained."""
    tests: list[str] = Factory(list)
    """The named tests that ran something new, those with most first."""


def add_up(context: Context, base: Snapshot, selected: Sequence[Snapshot], *, complete: bool) -> Sum:
    total, gainers = Sum(), []
    for laid in lay(context, base, selected):
        if laid.exists and laid.base and laid.base is laid.current and not (laid.base.counted or laid.base.incomplete):
            total.union.append(laid.sides[0].file.totals)
            total.kept.append(laid.sides[0].file.totals)
            continue
        _diff(total, laid, complete)
        if not laid.exists:
            if laid.original is not None:
                total.gone.append(laid.path)
        elif _unite(total, laid):
            gainers.append(laid)
    total.regions.sort(key=lambda region: CATEGORIES.index(region.status))
    total.files.sort(key=lambda file: (-file.newly_covered_lines, -file.newly_covered_branches))
    total.tests = _attribute(context, gainers)
    return total


def _unite(total: Sum, laid: Laid) -> bool:
    """Whether the file gained anything."""
    union = laid.base.union(laid.current) if laid.base and laid.current else laid.base or laid.current
    now, kept = (facts.totals() if facts else None for facts in (union, laid.base))
    if strays := [side.file.totals for side in laid.sides if side.new_line is None]:
        total.unmapped.append(laid.path)
        now = _largest([*strays, *filter(None, [now])])
        kept = kept or next((side.file.totals for side in laid.sides if side.is_base), None)
        if len(laid.sides) > 1:
            total.inexact.update(name for name, size in zip(FAMILIES, now.counts()[::2], strict=True) if size)
    if any(side.new_line and not side.same_text for side in laid.sides):
        total.mapped.append(laid.path)
    if union and not union.branches_are_exact():
        total.inexact.add("branches")
    if union and union.incomplete:
        total.inexact.add("lines")
    assert now is not None
    was = kept or Totals.sum(())
    total.union.append(now)
    total.kept.append(was)
    lines, branches = now.covered_lines - was.covered_lines, (now.covered_branches or 0) - (was.covered_branches or 0)
    if lines or branches:
        total.files.append(FileGain(laid.path, lines, branches, now.covered_lines, now.total_lines))
    if any((a or 0) > (b or 0) for a, b in zip(now.counts()[1::2], was.counts()[1::2], strict=True)):
        total.gained_in.update(side.file.path for side in laid.sides if not side.is_base)
    return now != was and not strays


def _largest(sides: Iterable[Totals]) -> Totals:
    """The most that any side has: never more than the union would be."""
    columns = zip(*(side.counts() for side in sides), strict=True)
    lines, covered, *others = (max((n for n in column if n is not None), default=None) for column in columns)
    return Totals(lines or 0, covered or 0, *others)


def _diff(total: Sum, laid: Laid, complete: bool) -> None:
    if laid.exists and any(side.new_line is None for side in laid.sides):
        return
    found = classify(laid.base, laid.current, complete=complete) if laid.exists else [{}] * len(FAMILIES)
    for counts, categories in zip(total.counts, found, strict=True):
        counts.update({category: len(keys) for category, keys in categories.items()})
    for category, lines in found[0].items():
        _list(total, category, laid.path, lines)
    side = next((side for side in laid.sides if side.is_base), None)
    if side and laid.original and not (laid.exists and side.same_text):
        left = laid.base.totals() if laid.base and laid.exists else Totals.sum(())
        for counts, was, now in zip(total.counts, side.file.totals.counts()[::2], left.counts()[::2], strict=True):
            counts["removed"] += (was or 0) - (now or 0)
        gone = [line for line in laid.original.lines if not (laid.exists and side.new_line and side.new_line(line))]
        _list(total, "removed", side.file.path, gone)


def _list(total: Sum, category: Category, path: str, lines: Collection[int]) -> None:
    total.regions += [Region(path, category, start, end, end - start + 1) for start, end in line_ranges(lines)]


def _attribute(context: Context, gainers: Sequence[Laid]) -> list[str]:
    sides = [(laid, side) for laid in gainers for side in laid.sides if not side.is_base]
    sizes = Counter[str]()
    for (laid, side), groups in zip(
        sides, context.project.snapshots.tests([side.file for _, side in sides]), strict=True
    ):
        base, new_line = laid.base or Facts({}), side.new_line
        assert new_line, "a file gains only if all its sides can be matched"
        for group in groups:
            size = sum(base.lines.get(to, 0) <= 0 for line in group.lines if (to := new_line(line)))
            if side.same_text:
                size += _missed(group.functions, base.functions, ())
                size += _missed(group.branches, base.branches, base.counted)
            sizes.update(dict.fromkeys(group.names, size) if size else ())
    return sorted(sizes, key=lambda name: (-sizes[name], name))


def _missed(
    ran: Iterable[tuple[int, str]], base: Mapping[tuple[int, str], int] | None, unnamed: Collection[int]
) -> int:
    return sum((base or {}).get(key, 0) <= 0 for key in ran if key[0] not in unnamed)
