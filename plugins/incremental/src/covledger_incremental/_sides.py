"""Laying the base's files and the selected snapshots' over one text: that of the newest selected snapshot."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from attrs import frozen

from covledger.api import Context, Snapshot, StoredFile

from ._facts import Facts

_BATCH = 500


@frozen
class Side:
    """One snapshot's measurement of a file."""

    file: StoredFile
    is_base: bool
    same_text: bool
    new_line: Callable[[int], int | None] | None
    """`None` when its lines cannot be matched with the text's."""


@frozen
class Laid:
    path: str
    exists: bool
    sides: Sequence[Side]
    original: Facts | None
    """The base's, in its own lines."""
    base: Facts | None
    current: Facts | None
    """These two are in the text's lines, and leave out the sides that cannot be matched."""


def lay(context: Context, base: Snapshot, selected: Sequence[Snapshot]) -> Iterator[Laid]:
    store, newest = context.project.snapshots, max(selected, key=lambda each: each.number)
    ids = dict(context.checkout.source_ids(store.revision(newest)))
    # Without its commit, all that is known of the text is what the snapshot itself measured.
    known = bool(
        newest.commit_sha is None or (context.checkout.has_git and context.checkout.find_commit(newest.commit_sha))
    )
    ids |= {path: file.source_id for path, file in store.files(newest).items() if file.source_id}
    found = defaultdict[str, list[Side]](list)
    for index, snapshot in enumerate((base, *selected)):
        files = store.files(snapshot)
        differs = any(file.source_id and file.source_id != ids.get(path) for path, file in files.items())
        changes = store.changes(context.checkout, snapshot, newest) if differs else {}
        moves = {change.old_path: change for change in changes.values()}
        for old_path, file in files.items():
            change = moves.get(old_path)
            path = change.path if change and change.path else old_path
            text = ids.get(path, None if known else file.source_id)
            found[path].append(Side(file, index == 0, text == file.source_id, file.line_mapper(text, change)))
    paths = sorted(found)
    for start in range(0, len(paths), _BATCH):
        batch = paths[start : start + _BATCH]
        # Most files of a complete run are as the base has them, and are read once.
        alike = {p for p in batch if all(s.file == found[p][0].file and s.same_text and s.new_line for s in found[p])}
        details = store.coverage([side.file for path in batch for side in found[path][: 1 if path in alike else None]])
        for path in batch:
            exists = (
                path in ids
                or not known
                or any(side.file.path == path and not side.file.source_id and not side.is_base for side in found[path])
            )
            first = Facts.of(next(details))
            rest = [(side, first if path in alike else Facts.of(next(details))) for side in found[path][1:]]
            yield _laid(path, exists, [(found[path][0], first), *rest])


def _laid(path: str, exists: bool, sides: Sequence[tuple[Side, Facts]]) -> Laid:
    def joined(parts: Sequence[Facts]) -> Facts | None:
        return functools.reduce(Facts.union, parts) if parts else None

    fitting = [facts for side, facts in sides if side.same_text and side.new_line]
    target = joined(fitting) if len(fitting) < len(sides) else None
    placed = [
        (side, facts if side.same_text else facts.moved(side.new_line, target))
        for side, facts in sides
        if side.new_line
    ]
    return Laid(
        path,
        exists,
        [side for side, _ in sides],
        joined([facts for side, facts in sides if side.is_base]),
        joined([facts for side, facts in placed if side.is_base]),
        joined([facts for side, facts in placed if not side.is_base]),
    )
