"""Which statements of a source a diff really changes, and where it deletes some."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal

from attrs import Factory, define, frozen

from .._git.revisions import FileChange
from .._languages.catalogue import Source
from .._languages.statements import Statement, Statements

_MOST_MATCHED = 500
_CALL = re.compile(r"\s*(?:await )?[\w.$]+\(")


@frozen
class Deletion:
    """A place from which statements are gone, known by one that is still there."""

    witness: Statement
    stands: Literal["after", "before", "around"]


@define
class Edit:
    changed: list[Statement]
    """In the new text."""
    same: set[Statement] = Factory(set)
    """Those whose lines differ only in layout, comments or types."""
    deletions: list[Deletion] = Factory(list)


def find_edit(change: FileChange, before: Source | None, new: Statements) -> Edit:
    added = set(change.added_lines())
    edited = Edit([each for each in new.all if not added.isdisjoint(each.lines)])
    if before is None or (old := before.statements) is None:
        return edited
    touched = _touched(change, old, new)
    was, now = ([each for each in side.all if each not in touched] for side in (old, new))
    if len(was) != len(now):
        # The edit has made the grammar read the rest otherwise, so nothing is known to be the same.
        return edited
    olds_at, news_at = _stretches(old, touched), _stretches(new, touched)
    twins, gone = dict(zip(was, now, strict=True)), list[Statement]()
    # To move a brace is to move what stands beside it into another block.
    edit = Edit([twin for each, twin in twins.items() if _place(each) != _place(twin)])
    for stretch in sorted(olds_at.keys() | news_at.keys()):
        for olds, news, is_same in _align(olds_at.get(stretch, []), news_at.get(stretch, [])):
            if is_same:
                twins.update(zip(olds, news, strict=True))
                edit.same.update(news)
            else:
                edit.changed += news
                gone += _unreplaced(olds, news, twins)
    deletions = (_deletion(each, old, twins) for each in gone if _needs_a_test(each, before))
    edit.deletions = list(dict.fromkeys(filter(None, deletions)))
    return edit


def _touched(change: FileChange, old: Statements, new: Statements) -> set[Statement]:
    """Of both sides. One that has only gained lines, or only lost some, is touched on the other side too."""
    move, sharing, left = change.line_mapper(), defaultdict[int, list[Statement]](list), list[Statement]()
    added, lines_of = set(change.added_lines()), dict[Statement, list[int | None]]()
    for each in old.all:
        lines_of[each] = list(map(move, each.lines))
    for each in new.all:
        lines_of[each] = [None if line in added else line for line in each.lines]
    for each, lines in lines_of.items():
        for line in lines:
            (left if line is None else sharing[line]).append(each)
    touched = set[Statement]()
    while left:
        if (each := left.pop()) not in touched:
            touched.add(each)
            left += [other for line in lines_of[each] if line for other in sharing.pop(line, ())]
    return touched


def _stretches(statements: Statements, touched: Collection[Statement]) -> dict[int, list[Statement]]:
    """By how many untouched statements come before them, which is the same on both sides."""
    found, untouched = dict[int, list[Statement]](), 0
    for each in statements.all:
        if each in touched:
            found.setdefault(untouched, []).append(each)
        else:
            untouched += 1
    return found


def _align(
    olds: Sequence[Statement], news: Sequence[Statement]
) -> Iterator[tuple[Sequence[Statement], Sequence[Statement], bool]]:
    if not (olds and news):
        yield olds, news, False
        return
    before, after = ([_identity(each) for each in side] for side in (olds, news))
    if before == after or max(len(before), len(after)) > _MOST_MATCHED:
        yield olds, news, before == after
        return
    for kind, first, last, start, end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        yield olds[first:last], news[start:end], kind == "equal"


def _place(statement: Statement) -> tuple[int, int]:
    return statement.depth, statement.branch


def _identity(statement: Statement) -> Hashable:
    """With its place, since to move it into a block, or from one branch to the other, changes what it does."""
    return _place(statement), statement.code()


def _unreplaced(
    olds: Sequence[Statement], news: Sequence[Statement], twins: dict[Statement, Statement]
) -> list[Statement]:
    """Those in whose block nothing new stands. Each other gets what took its place as its twin."""
    blocks = defaultdict[tuple[Statement | None, int], list[Statement]](list)
    for each in news:
        blocks[each.parent, each.branch].append(each)
    gone = []
    for each in olds:
        parent = twins.get(each.parent) if each.parent else None
        if (parent or not each.parent) and (there := blocks.get((parent, each.branch))):
            twins[each] = there.pop(0) if there[1:] else there[0]
        else:
            gone.append(each)
    return gone


def _needs_a_test(gone: Statement, old: Source) -> bool:
    """Not a file's import, nor a whole definition, since whatever used it would fail."""
    if gone.kind == "function":
        return False
    if any(each.kind == "function" for each in gone.around()):
        return True
    if gone.kind == "import":
        return False
    return all(each.kind != "function" for each in gone.within()) or bool(_CALL.match(old.lines[gone.first - 1]))


def _deletion(gone: Statement, old: Statements, twins: dict[Statement, Statement]) -> Deletion | None:
    if (parent := gone.parent) and parent not in twins:
        return None
    block = [each for each in (parent.inner if parent else old.all) if each.block == gone.block]
    place = block.index(gone)
    after, before = (
        [twins[each] for each in side if each in twins and twins[each].kind == "statement"]
        for side in (block[place:], block[:place])
    )
    if after or before:
        return Deletion(after[0], "after") if after else Deletion(before[-1], "before")
    return Deletion(twins[parent], "around") if parent else None
