"""A new ledger from a run's traces and what an earlier ledger still says."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from attrs import evolve

from covledger_testrun_api import Suite, SuiteRun
from covledger_verify_api import (
    MOVED,
    Edit,
    Failure,
    Follower,
    Ledger,
    Marks,
    Outline,
    Selection,
    Shape,
    Test,
    Unit,
    join_arc,
    mask_of,
    split_arc,
)

from .evidence import RAN
from .traces import Traces


def merge(
    old: Ledger,
    blank: Ledger,
    selection: Selection,
    suite: Suite,
    run: SuiteRun,
    traces: Traces,
    skipped: Collection[str],
    lasting: Callable[[str], set[int]],
    outlines: dict[str, Outline],
) -> Ledger:
    """`blank` describes the working tree. `skipped` are the test files that the runner was told to pass over."""
    new = evolve(blank, marks={}, outlines=outlines)
    if blank.conditions and old.conditions:
        new.conditions = evolve(blank.conditions, looked_up=old.conditions.looked_up.union(run.looked_up))
    carried = _merge_tests(old, new, suite, run, traces, set(skipped))
    new.units = _merge_units(old, new, selection, traces, carried, set(skipped))
    changed = set(selection.changed)
    new.shapes = {path: shapes for path, shapes in old.shapes.items() if path not in changed}
    hits = dict(traces.arcs)
    for path, found in traces.shapes.items():
        known = new.shapes.get(path, ())
        if fresh := [shape for id, shape in found.items() if id not in {each.id for each in known}]:
            new.shapes[path] = _with_shapes(known, fresh)
        for number, shape in enumerate(new.shapes[path]):
            for unit, indices in traces.hits.get(shape.id, {}).items():
                hits.setdefault(path, {}).setdefault(unit, []).extend(join_arc(number, index) for index in indices)
    # What a shared unit ran on other tests' behalf still counts, unless the change has touched it.
    renewed = {
        name
        for name, unit in traces.units.items()
        if unit.kind not in ("session", "import") or name in selection.replaced
    }
    altered = renewed | (old.units.keys() - new.units.keys())
    for path in old.marks.keys() | hits.keys():
        marks = old.marks.get(path) or Marks()
        if path not in hits and path not in changed and marks.units.keys().isdisjoint(altered):
            new.marks[path] = marks
            continue
        sticky = 0
        if new.traces_tests and not renewed.isdisjoint(marks.units) and (lines := lasting(path)):
            is_edited = path in selection.edits and not lines.isdisjoint(selection.edits[path].lines)
            sticky = 0 if is_edited else marks.within(lines)
        if path in changed:
            marks = _moved(marks, selection.edits[path], old, path) if path in selection.edits else Marks()
        if (merged := _merge_marks(marks, hits.get(path, {}), renewed, new.units, sticky)).units:
            new.marks[path] = merged
    new.is_isolated = new.traces == "files" and "unisolated" not in traces.events and (old is blank or old.is_isolated)
    new.has_threshold = old.has_threshold or "threshold" in traces.events
    new.copies, new.writes = old.copies | traces.copies, old.writes | traces.writes
    return new


def _with_shapes(known: tuple[Shape, ...], fresh: list[Shape]) -> tuple[Shape, ...]:
    """One that was moved to a new text gives way to the runner's own, whose parts are the same."""
    shapes = list(known)
    for shape in fresh:
        alike = (n for n, each in enumerate(shapes) if each.id == MOVED and each.size == shape.size)
        place = next(alike, len(shapes))
        shapes[place : place + 1] = [shape]
    return tuple(shapes)


def _merge_tests(old: Ledger, new: Ledger, suite: Suite, run: SuiteRun, traces: Traces, skipped: set[str]) -> set[str]:
    """Returns the tests that did not run."""
    carried = {id: test for id, test in old.tests.items() if test.file in skipped or id in run.kept}
    ran, counts = dict[str, Test](), Counter(each.id for each in run.results)
    for result in run.results:
        id, outcome = result.id, result.outcome
        unit = traces.units.get(new.unit_of(id))
        # Tests that share an id are one here, which has failed if any has.
        if id not in ran or not (ran[id].has_failed or outcome == "skipped"):
            file = unit.file if unit and unit.file else _file_of(id, suite, new)
            ran[id] = Test(file, outcome, result.seconds, count=counts[id])
    # In the order of the last whole run, which says what may depend on what.
    every = carried | ran
    new.tests = {id: every[id] for id in old.tests if id in every} | every
    new.deselected = {file: ids for file, ids in old.deselected.items() if file in skipped}
    files: dict[str, str] = {}
    for id in run.deselected:
        if (start := id.partition("::")[0]) not in files:
            files[start] = _file_of(start, suite, new) or ""
        if id not in new.tests:
            new.deselected.setdefault(files[start], []).append(id)
    new.failures = tuple(Failure(each.id, each.kind, each.message, each.frames) for each in run.failures)
    new.problems = tuple(run.problems)
    return carried.keys() - ran.keys()


def _file_of(id: str, suite: Suite, ledger: Ledger) -> str | None:
    return path if (path := suite.folder + id.partition("::")[0]) in ledger.ids else None


def _merge_units(
    old: Ledger, new: Ledger, selection: Selection, traces: Traces, carried: set[str], skipped: set[str]
) -> dict[str, Unit]:
    kept = carried if new.traces_tests else set(map(new.unit_of, carried))
    units = {
        name: unit for name, unit in old.units.items() if name in kept or (unit.kind == "file" and unit.file in skipped)
    }
    units |= traces.units
    for name, unit in old.units.items():
        is_lasting = unit.kind in ("session", "import") and name not in selection.replaced
        if is_lasting and (now := units.setdefault(name, unit)) is not unit:
            units[name] = evolve(
                now, uses=now.uses | unit.uses, reads=now.reads | unit.reads, readers=now.readers | unit.readers
            )
    left = [each for unit in units.values() for each in unit.uses]
    while left:
        if (name := left.pop()) not in units and name in old.units and name not in selection.replaced:
            units[name] = old.units[name]
            left += units[name].uses
    return units


def _moved(marks: Marks, edit: Edit, ledger: Ledger, path: str) -> Marks:
    """The same places in the new text. An arc of a changed statement becomes 0; only what runs again had it."""
    first = min(ledger.outlines[path].functions, key=lambda each: each.first, default=None)

    def line(number: int, other: int) -> int:
        # -1 is the module's own entry and exit, and also that of a function on the first line.
        if number == -1 and not (first and first.first <= other <= first.last):
            return -1
        return edit.mapping.get(abs(number), 0) * (1 if number > 0 else -1)

    arcs = ((line(start, end), line(end, start)) for start, end in map(split_arc, marks.table))
    return Marks(tuple(join_arc(start, end) for start, end in arcs), marks.units)


def _merge_marks(
    old: Marks, hits: Mapping[str, list[int]], renewed: set[str], live: Collection[str], sticky: int
) -> Marks:
    """`old` itself if nothing differs, so that what was worked out from it is used again."""
    places = {mark: number for number, mark in enumerate(old.table)} if hits else {}
    table = list(old.table)
    units = {name: mask for name, mask in old.units.items() if name in live and name not in renewed}
    for name, marks in hits.items():
        distinct = set(marks)
        for mark in sorted(distinct.difference(places)):
            places[mark] = len(table)
            table.append(mark)
        before = old.mask([name])
        mask = mask_of(map(places.__getitem__, distinct), len(table)) | (before & sticky if name in renewed else before)
        units[name] = mask.to_bytes((mask.bit_length() + 7) // 8, "little")
    return old if units == old.units else Marks(tuple(table), units)


def marks_from(hits: Mapping[str, list[int]]) -> Marks:
    return _merge_marks(Marks(), hits, set(), (), 0)


def drop_unimported(new: Ledger, traces: Traces, follow: Follower) -> None:
    """A module is imported only once, so the trace of a second importer does not show it. Its text does."""
    unseen = {name: unit.file or "" for name, unit in new.units.items() if unit.kind == "import"}
    unseen = {name: path for name, path in unseen.items() if name not in traces.units}
    while unseen:
        used = {name for unit in new.units.values() for name in unit.uses}
        doubtful = {name for name, path in unseen.items() if not _is_imported(path, name in used, follow)}
        if not doubtful:
            return
        for name in doubtful:
            del new.units[name], unseen[name]
        for path, marks in list(new.marks.items()):
            if not marks.units.keys().isdisjoint(doubtful):
                new.marks[path] = marks.without(doubtful)
                if not new.marks[path].units:
                    del new.marks[path]


def _is_imported(path: str, is_used: bool, follow: Follower) -> bool:
    ledger = follow.ledger
    if path not in ledger.ids and path not in ledger.marks:
        return False
    if is_used or (path in ledger.marks and len(ledger.marks[path].units) > 1):
        return path in ledger.ids
    return any(other != path and other in ledger.marks for other in follow.naming_it(path))


def share_marks(old: Ledger, new: Ledger) -> None:
    """Equal marks become one object, so that what was worked out from them is used again."""
    for path, marks in new.marks.items():
        if (was := old.marks.get(path)) and was is not marks and (was.table, was.units) == (marks.table, marks.units):
            new.marks[path] = was


def with_results(traced: Ledger, run: SuiteRun, units: Collection[str]) -> tuple[Ledger, list[str]]:
    """With the results of an untraced run of `units`, or of all. It also gives the failures that this has cleared."""
    ledger = evolve(traced, tests=dict(traced.tests), units=dict(traced.units), problems=tuple(run.problems))
    for each in run.results:
        ledger.tests[each.id] = evolve(ledger.tests.get(each.id, Test(None, "")), outcome=each.outcome)
    # A runner may have run more than it was asked to, if those share a process.
    again = {*units, *(ledger.unit_of(each.id) for each in run.results)}
    others = (each for each in traced.failures if units and ledger.unit_of(each.id) not in again)
    ledger.failures = (
        *(Failure(each.id, each.kind, each.message, each.frames, True) for each in run.failures),
        *others,
    )
    if ledger.conditions:
        ledger.conditions = evolve(ledger.conditions, looked_up=ledger.conditions.looked_up.union(run.looked_up))
    cleared = sorted(traced.failing_ids() - ledger.failing_ids()) if run.whole else []
    for name in set(map(ledger.unit_of, cleared)) & ledger.units.keys():
        why = "it fails while coverage is measured, and passes without"
        ledger.units[name] = evolve(ledger.units[name], opaque=True, blind=why)
    return ledger, cleared


def remember_idle(old: Ledger, new: Ledger, functions: Callable[[str], tuple[tuple[str, str], ...]]) -> None:
    """For tests that have stopped running, keep what they used to call."""
    for id, test in new.tests.items():
        if test.outcome == "skipped" and not test.formerly and (was := old.tests.get(id)):
            new.tests[id] = evolve(test, formerly=functions(id) if was.outcome in RAN else was.formerly)
