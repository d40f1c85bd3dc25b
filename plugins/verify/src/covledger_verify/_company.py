"""A test's company: the others that are likeliest to have left something behind that it relies on."""

from bisect import bisect
from collections.abc import Collection

from ._figures import FileFigures
from ._ledger import Ledger
from ._python.editing import Edit
from ._selecting import Selection

_SECONDS = 1.0


def company_of(ledger: Ledger, tests: Collection[str], chosen: Collection[str], *, whole_files: bool) -> set[str]:
    """Tests that run before them, the closest first, for about a second. `whole_files` takes all of their own files."""
    order, costs = list(dict.fromkeys(map(ledger.unit_of, ledger.tests))), ledger.costs()
    last = max((number for number, name in enumerate(order) if name in tests), default=len(order))
    earlier = [name for name in order[:last] if name not in chosen and name in ledger.units]
    files = {ledger.units[name].file for name in tests if name in ledger.units}
    shared = {name for test in tests for name in ledger.with_shared(test)}
    related = {name for marks in ledger.marks.values() if not shared.isdisjoint(marks.units) for name in marks.units}

    def remoteness(name: str) -> tuple[bool, bool, bool, float]:
        unit = ledger.units[name]
        return unit.file not in files, shared.isdisjoint(unit.uses), name not in related, costs.get(name, 0)

    company, left = set[str](), _SECONDS
    for name in sorted(earlier, key=remoteness):
        if whole_files and ledger.units[name].file in files:
            company.add(name)
        elif costs.get(name, 0) <= left:
            company.add(name)
            left -= costs.get(name, 0)
    return company


def lost_lines(old: Ledger, new: Ledger, path: str) -> set[int]:
    """Of a file that has not changed."""
    if old.marks[path] is new.marks.get(path) or old.traces != "python":
        return set()
    return _lines_run(old, path) - _lines_run(new, path)


def has_run_less(old: Ledger, new: Ledger, selection: Selection) -> bool:
    """Whether the selected tests no longer reach a place that they did. The change may be why, or their solitude."""
    if any(lost_lines(old, new, path) for path in old.marks.keys() - set(selection.changed)):
        return True
    return any(_is_deserted(old, new, path, edit) for path, edit in selection.edits.items() if path in new.shapes)


def _is_deserted(old: Ledger, new: Ledger, path: str, edit: Edit) -> bool:
    before, after, mapping = _lines_run(old, path), _lines_run(new, path), edit.mapping
    missed = set(new.shapes[path][0].lines) - after
    if any(mapping.get(line) in missed for line in before):
        return True
    # A changed stretch is known on both sides by how many unchanged lines come before it.
    old_same, new_same = sorted(mapping), sorted(mapping.values())
    ran_before = {bisect(old_same, line) for line in before.difference(old_same)}
    ran_after = {bisect(new_same, line) for line in after.difference(new_same)}
    return not (ran_before - ran_after).isdisjoint(bisect(new_same, line) for line in missed.difference(new_same))


def _lines_run(ledger: Ledger, path: str) -> set[int]:
    figures = FileFigures(ledger, path)
    return figures.lines(figures.marks.mask())
