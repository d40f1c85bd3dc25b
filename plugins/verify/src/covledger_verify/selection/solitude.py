"""Signs that the affected tests went another way than before, which the change may explain, or their running alone."""

from bisect import bisect

from covledger_verify_api import Edit, Follower, Ledger, Selection

from ..ledger.figures import FileFigures


def has_missed_the_change(before: Follower, after: Follower, selection: Selection, test: str) -> bool:
    """Whether only functions have changed, and the test did not get as far as any of them."""
    edits = selection.edits
    if not all(path in edits and not edits[path].on_import for path in selection.changed):
        return False
    new = after.ledger
    units = new.with_shared(test)
    for path, edit in edits.items():
        changed = {(each.owners, each.name) for _, each in before.functions_at(path, edit.lines)}
        functions = (each for each in new.outlines[path].functions if (each.owners, each.name) in changed)
        if any(not units.isdisjoint(after.callers(path, each)) for each in functions):
            return False
    return True


def lost_lines(old: Ledger, new: Ledger, path: str) -> set[int]:
    """Of a file that has not changed."""
    if old.marks[path] is new.marks.get(path) or not old.traces_tests:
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
