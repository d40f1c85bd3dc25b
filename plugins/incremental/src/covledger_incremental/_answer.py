"""An incremental review, as data and as text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from attrs import frozen

from covledger.api import Line, MetricDeltas, Metrics, Styled, Totals, plural, span

from ._diffing import FAMILIES, Category
from ._summing import CATEGORIES, FileGain, Region, Sum

_SYMBOLS = dict(zip(CATEGORIES, "!+*-?~", strict=True))
_WORDS = {"regressed": "no longer covered", "newly_covered": "newly covered", "added": "newly measured"}


@frozen
class Selected:
    id: str
    suite: str
    scope: str
    covered_lines: int
    total_lines: int
    execution_identity: str | None = None
    execution_label: str | None = None
    run_id: str | None = None


@frozen
class Gain:
    """The covered count moves by `newly_covered - lost`, and the total by `added - removed`."""

    newly_covered: int
    lost: int
    """Covered in the base, on lines that have been edited or deleted since."""
    added: int
    removed: int


@frozen
class Merge:
    exact: bool
    strategy: Literal["union", "conservative_max_fallback"]
    families: Mapping[str, Literal["exact", "conservative_max_fallback"]]
    mapped_files: int | None = None
    unmapped_files: int | None = None


@frozen
class DetailSource:
    baseline: str
    current: str


@frozen
class CompactRegions:
    p: str
    r: Sequence[tuple[int, int, str]]


@frozen
class Diff:
    scope: Literal["selected_subset", "complete_snapshot"]
    counts: Mapping[str, Mapping[Category, int]]
    regions: Sequence[object]
    detail_source: DetailSource
    legend: Mapping[str, Category] | None = None


@frozen
class Attribution:
    status: Literal["measured", "unavailable"]
    test_count: int | None
    affected_test_ids: Sequence[str]
    without_named_tests: Sequence[str] | None = None
    """Selected snapshots that measure a file which gained and name no tests, where others do."""


@frozen
class Incremental:
    status: Literal["measured"]
    coverage_gain: Mapping[str, Gain]
    metric_deltas: MetricDeltas
    merge: Merge
    files: Sequence[FileGain]
    attribution: Attribution
    diff: Diff
    current_snapshot_ids: Sequence[str]
    run: Selected


@frozen
class NotMeasured:
    status: Literal["not_measured"] = "not_measured"


@frozen
class IncrementalSection:
    incremental: Incremental | NotMeasured


def gains(base: Totals, kept: Totals, union: Totals) -> dict[str, Gain]:
    was, left, now = ([count or 0 for count in each.counts()] for each in (base, kept, union))
    return {
        name: Gain(now[at + 1] - left[at + 1], was[at + 1] - left[at + 1], now[at] - left[at], was[at] - left[at])
        for at, name in zip((0, 2, 4, 6), FAMILIES, strict=True)
        if now[at] or was[at]
    }


def merge(total: Sum, families: Sequence[str]) -> Merge:
    return Merge(
        not total.inexact,
        "conservative_max_fallback" if total.inexact else "union",
        {name: "conservative_max_fallback" if name in total.inexact else "exact" for name in families},
        len(total.mapped) or None,
        len(total.unmapped) or None,
    )


def shown_regions(regions: Sequence[Region], representation: str | None) -> Sequence[object]:
    if representation == "audit":
        return regions
    if representation == "compact":
        files = _by_file(regions).items()
        return [CompactRegions(path, [(r.start, r.end, _SYMBOLS[r.status]) for r in own]) for path, own in files]
    return [{"path": path, **_by_category(own)} for path, own in _by_file(regions).items()]


def _by_file(regions: Sequence[Region]) -> dict[str, list[Region]]:
    files: dict[str, list[Region]] = {}
    for region in regions:
        files.setdefault(region.file_path, []).append(region)
    return files


def _by_category(regions: Sequence[Region]) -> dict[str, list[tuple[int, int, int]]]:
    groups: dict[str, list[tuple[int, int, int]]] = {}
    for region in regions:
        groups.setdefault(region.status, []).append((region.start, region.end, region.line_count))
    return groups


def legend(regions: Sequence[Region]) -> dict[str, Category]:
    return {_SYMBOLS[region.status]: region.status for region in regions}


def describe(found: Incremental, regions: Sequence[Region], base_id: str, union: Metrics) -> Iterator[Line]:
    singular = dict(zip(FAMILIES, ("line", "branch", "function", "region"), strict=True))
    new = [
        plural(gain.newly_covered, singular[name], name)
        for name, gain in found.coverage_gain.items()
        if gain.newly_covered
    ]
    # A stale report's counts are of other text, so they bound nothing.
    least = "" if found.merge.exact else "perhaps " if found.merge.unmapped_files else "at least "
    if new:
        yield Styled("good", f"Adds {least}{', '.join(new)} to the base {base_id}.")
    else:
        yield f"Adds nothing{'' if found.merge.exact else ' that can be shown'} to the base {base_id}."
    yield f"Together: {least}{union.describe()}."
    for path, own in _by_file(regions).items():
        for category, ranges in _by_category(own).items():
            if category in _WORDS:
                text = f"  {path}:{','.join(span(start, end) for start, end, _ in ranges)} {_WORDS[category]}"
                yield Styled("bad", text) if category == "regressed" else text
    for file in found.files:
        if not file.newly_covered_lines:
            yield f"  {file.file_path}: {plural(file.newly_covered_branches, 'branch', 'branches')} newly taken"
    if found.attribution.affected_test_ids:
        tests = found.attribution
        yield f"By {plural(tests.test_count or 0, 'named test')}: {', '.join(tests.affected_test_ids)}"
    lines = found.diff.counts.get("lines", {})
    if lines.get("regressed"):
        yield Styled("bad", f"By itself it no longer covers {plural(lines['regressed'], 'line')} that the base did.")
    if lines.get("not_observed"):
        yield Styled(
            "dim", f"{plural(lines['not_observed'], 'line')} of the base not observed here, which is no regression."
        )
