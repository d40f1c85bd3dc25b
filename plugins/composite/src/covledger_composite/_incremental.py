"""The review task incremental: what one composite adds to another."""

from collections.abc import Mapping, Sequence

from attrs import evolve, field, frozen

from covledger.api import INLINE, Line, Listing, Project, Styled, Window, plural, some
from covledger.api.services import Finding, Limits, Section

from ._comparing import CATEGORIES, Delta, Diff, Pair
from ._summaries import Figures, Totals, blocked, brief, reasons


@frozen
class Attribution:
    status: str
    test_count: int | None
    affected_test_ids: Sequence[str]
    without_named_tests: Sequence[str] | None = None
    """Variants whose gain no test is named for."""


@frozen
class Run:
    id: str
    figures: Figures = field(metadata=INLINE)
    run_id: str | None
    inventory_hash: str
    mapping_version: str


@frozen
class Increment:
    status: str
    run: Run
    metric_deltas: Delta
    coverage_gain: Mapping[str, Mapping[str, int]]
    merge: Mapping[str, bool]
    component_deltas: Mapping[str, Delta]
    diff: Diff
    attribution: Attribution


@frozen
class IncrementSection:
    incremental: Increment


@frozen
class Union:
    totals: Totals = field(metadata=INLINE)
    composite_snapshot_ids: tuple[str, str]


def _attribute(project: Project, pair: Pair) -> tuple[list[str] | None, list[str]]:
    """The named tests that ran the first line of a newly covered region, and the variants that name none."""
    snapshots, gains, names, unnamed = project.snapshots, pair.changes["newly_covered"], set[str](), []
    children = [snapshots.get(each.snapshot_id) if each.snapshot_id else None for each in pair.new.evidence]
    if not any(child and child.test_count for child in children):
        return None, []
    wanted: list[dict[str, set[int]]] = [{} for _ in children]
    for gain, regions in zip(gains, pair.store.each_regions([each.new for each in gains]), strict=True):
        for index, path in gain.new.seen_in:
            wanted[index].setdefault(path, set()).update(regions[at][0] for at in gain.indices)
    for evidence, child, lines in zip(pair.new.evidence, children, wanted, strict=True):
        stored = snapshots.files(child) if child and child.test_count else {}
        files = [stored[path] for path in lines if path in stored]
        if len(files) < len(lines):
            unnamed.append(f"{evidence.component_id}/{evidence.package_variant}")
        for file, groups in zip(files, snapshots.tests(files), strict=True):
            names.update(n for group in groups if not lines[file.path].isdisjoint(group.lines) for n in group.names)
    return (sorted(names) if names or not unnamed else None), unnamed


def incremental(project: Project, pair: Pair, limits: Limits, *, compact: bool) -> Finding:
    old, new, (names, unnamed) = pair.old, pair.new, _attribute(project, pair)
    regions = Listing("regions", pair.rows(CATEGORIES), limits.max_regions)
    tests = Listing("tests", names or [], limits.max_test_ids)
    # One side with all of a component's evidence makes the union whole there.
    gaps = {name for name, counts in pair.united.items() if any(counts[2:])}
    totals = Totals.of(pair.united, gaps | (blocked(old) & blocked(new)))
    overall, components = pair.deltas(pair.united)
    run = Run(new.id, brief(new).totals.figures, new.run_id, new.inventory_hash, new.mapping_version)
    # One inventory has one set of regions and texts, so its union can only gain.
    gain = {"regions": {"newly_covered": pair.counts.newly_covered, "lost": 0, "added": 0, "removed": 0}}

    def show(window: Window) -> Section:
        rows, shown = window(regions), window(tests)
        known = None if names is None else len(names)
        who = Attribution("unavailable" if known is None else "measured", known, shown, unnamed or None)
        diff = pair.diff(rows, compact=compact)
        data = Increment("measured", run, overall, gain, {"exact": True}, components, diff, who)
        text: list[Line] = [
            f"Composite {new.id} adds {plural(overall.covered_regions_delta, 'region')} to {old.id}. "
            f"Together: {totals.figures}.",
            *(
                f"  {name}: {each}, {components[name].covered_regions_delta:+}"
                for name, each in totals.components.items()
            ),
            *pair.describe(rows),
        ]
        text += [f"Gained by {plural(len(names), 'test')}: {', '.join(shown)}"] if names and shown else []
        if pair.counts.newly_covered and (unnamed or names is None):
            whose = f" of {some(unnamed)}" if unnamed else ""
            text.append(Styled("dim", f"No tests are named in the reports{whose}."))
        return Section(IncrementSection(data), text)

    doubts, base = pair.doubts(), evolve(brief(old), totals=Totals.of(pair.before, blocked(old)))
    if not any(counts[0] or counts[1] for counts in pair.after.values()):
        doubts = doubts or reasons(new.blockers, new.id)
        return Finding("not_measured", _unmeasured, (), doubts, pair.notes(), sides=(brief(new), base))
    sides = Union(totals, (old.id, new.id)), base
    return Finding("limited" if doubts else "supported", show, [regions, tests], doubts, pair.notes(), sides=sides)


@frozen
class _Unmeasured:
    incremental: Mapping[str, str]


def _unmeasured(_: Window) -> Section:
    return Section(_Unmeasured({"status": "not_measured"}), ())
