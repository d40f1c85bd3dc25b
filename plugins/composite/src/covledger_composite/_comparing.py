"""Two composites of one inventory: their union, and region by region how they differ."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from attrs import evolve, field, frozen

from covledger.api import INLINE, CovledgerError, Line, Listing, Styled, Window, quote, rate
from covledger.api.services import Finding, Section

from ._names import state_of
from ._records import Composite, Counts, Source, add, count, union
from ._rows import RegionRow, Rows, with_path
from ._store import Store
from ._summaries import Totals, blocked, brief, reasons

CATEGORIES = ("regressed", "newly_covered", "removed", "added", "not_observed", "hit_count_only")
_SYMBOLS = dict(zip(CATEGORIES, "!+-*?~", strict=True))


@frozen
class Delta:
    covered_regions_delta: int
    total_regions_delta: int
    region_rate_delta: float | None

    @classmethod
    def between(cls, old: Counts, new: Counts) -> "Delta":
        was, now = rate(old[0], sum(old)), rate(new[0], sum(new))
        return cls(new[0] - old[0], sum(new) - sum(old), None if was is None or now is None else round(now - was, 6))


@frozen
class Categories:
    regressed: int
    newly_covered: int
    removed: int
    added: int
    not_observed: int
    hit_count_only: int


@frozen
class CompactRegions:
    p: str
    r: Sequence[tuple[int, int, str]]


@frozen
class Diff:
    scope: str
    counts: Mapping[str, Categories]
    regions: Sequence[RegionRow | CompactRegions]
    legend: Mapping[str, str] | None = None


@frozen
class Comparison:
    diff: Diff = field(metadata=INLINE)
    overall: Delta
    component_deltas: Mapping[str, Delta]


@frozen
class Difference:
    """The regions of one source that are in one category."""

    old: Source
    new: Source
    indices: Sequence[int]


def _category(old: int, new: int, subset: bool) -> str | None:
    """Only a whole run that measured a region can show that it regressed."""
    if new > 0:
        return "hit_count_only" if old > 0 else "newly_covered"
    if old < 0:
        return None if new < 0 else "added"
    if subset:
        return "not_observed" if old > 0 else None
    return "removed" if new < 0 else "regressed"


class Pair:
    def __init__(self, store: Store, old: Composite, new: Composite, path: str | None) -> None:
        remedy = "Run the full command again for a baseline with the current inventory."
        if old.mapping_version != new.mapping_version:
            versions = f"{quote(old.mapping_version)} and {quote(new.mapping_version)}"
            cause = f"The composites {old.id} and {new.id} have the mapping versions {versions}."
            raise CovledgerError("mapping-version-mismatch", cause, remedy)
        if old.inventory_hash != new.inventory_hash:
            hashes = f"{old.inventory_hash[:12]} and {new.inventory_hash[:12]}"
            cause = f"The composites {old.id} and {new.id} have the inventory hashes {hashes}, so their regions differ."
            raise CovledgerError("inventory-mismatch", cause, remedy)
        self.store, self.old, self.new, self.subset = store, old, new, new.scope == "subset"
        before, sources = {each.id: each for each in store.sources(old)}, with_path(store.sources(new), path)
        differing = [each for each in sources if each.values != before[each.id].values]
        self.changes: dict[str, list[Difference]] = {name: [] for name in CATEGORIES}
        united = {each.id: each.counts for each in sources}
        sides = store.each_values([before[each.id] for each in differing]), store.each_values(differing)
        for source, was, now in zip(differing, *sides, strict=True):
            united[source.id], found = count(union(was, now)), dict[str | None, list[int]]()
            for at, (a, b) in enumerate(zip(was, now, strict=True)):
                if a != b:
                    found.setdefault(_category(a, b, self.subset), []).append(at)
            for name in self.changes.keys() & found.keys():
                self.changes[name].append(Difference(before[source.id], source, found[name]))
        # By the newer's components on every side, since two commands may name them differently.
        own = {name: [each for each in sources if each.component == name] for name in new.components}
        self.before = {name: add(before[each.id].counts for each in mine) for name, mine in own.items()}
        self.after = {name: add(each.counts for each in mine) for name, mine in own.items()}
        self.united = {name: add(united[each.id] for each in mine) for name, mine in own.items()}
        self.counts = Categories(*(sum(len(each.indices) for each in self.changes[name]) for name in CATEGORIES))

    def rows(self, categories: Sequence[str]) -> Rows[RegionRow]:
        def make(name: str, each: Difference, part: slice) -> list[RegionRow]:
            old, new = each.old, each.new
            regions, was, now = self.store.regions(new), self.store.values(old), self.store.values(new)
            return [
                evolve(
                    RegionRow.of(new, regions[at], now[at]),
                    category=name,
                    baseline_state=state_of(was[at]),
                    baseline_hits=was[at] if was[at] >= 0 else None,
                )
                for at in each.indices[part]
            ]

        return Rows(
            [(len(each.indices), partial(make, name, each)) for name in categories for each in self.changes[name]]
        )

    def diff(self, rows: Sequence[RegionRow], *, compact: bool) -> Diff:
        diff = Diff("selected_subset" if self.subset else "complete_snapshot", {"regions": self.counts}, rows)
        if not compact:
            return diff
        files, legend = dict[str, list[tuple[int, int, str]]](), {}
        for row in rows:
            legend[symbol := _SYMBOLS[str(row.category)]] = str(row.category)
            files.setdefault(row.file_path, []).append((row.start_line, row.end_line, symbol))
        return evolve(diff, regions=[CompactRegions(*each) for each in files.items()], legend=legend)

    def deltas(self, now: Mapping[str, Counts]) -> tuple[Delta, Mapping[str, Delta]]:
        each = {name: Delta.between(self.before[name], counts) for name, counts in now.items()}
        return Delta.between(add(self.before.values()), add(now.values())), each

    def doubts(self) -> list[str]:
        # A few tests need not load every file.
        own = [each for each in self.new.blockers if not (self.subset and each.kind == "unmeasured")]
        doubts = reasons(own, self.new.id)
        if self.old.blockers:
            doubts.append(f"The baseline is incomplete, so a gain may not be new. {self.old.blockers[0].text}")
        if self.old.run_status == "failed":
            doubts.append("The baseline's run failed and may have stopped early, so a gain may not be new.")
        if self.new.run_status == "failed":
            doubts.append(f"The run behind {self.new.id} failed, so some of its tests may not have run.")
        return doubts

    def notes(self) -> list[str]:
        partial_base = ["The baseline measured only some tests."] if self.old.scope == "subset" else []
        return [*self.new.notes, *partial_base]

    def describe(self, rows: Sequence[RegionRow]) -> Iterator[Line]:
        counts = [(getattr(self.counts, name), name.replace("_", " ")) for name in CATEGORIES]
        text = f"Against the baseline: {', '.join(f'{n} {name}' for n, name in counts if n) or 'no region differs'}."
        yield Styled("bad", text) if self.counts.regressed else text
        yield from (row.line() for row in rows)


def compare(pair: Pair, most: int, *, only_regressions: bool = False) -> Finding:
    regions = Listing("regions", pair.rows(CATEGORIES[:1] if only_regressions else CATEGORIES), most)
    old, new = Totals.of(pair.before, blocked(pair.old)), Totals.of(pair.after, blocked(pair.new))
    doubts = pair.doubts()

    def show(window: Window) -> Section:
        rows = window(regions)
        text = [f"From {old.figures} to {new.figures}.", *pair.describe(rows)]
        return Section(Comparison(pair.diff(rows, compact=False), *pair.deltas(pair.after)), text)

    notes = pair.notes()
    if pair.subset:
        notes.append("The newer ran only some tests, so its figure is no loss.")
    sides = evolve(brief(pair.new), totals=new), evolve(brief(pair.old), totals=old)
    return Finding("limited" if doubts else "supported", show, [regions], doubts, notes, sides=sides)
