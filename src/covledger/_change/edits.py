"""Which statements of a source a diff really changes, and where it deletes some."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from attrs import Factory, define

from .._git.revisions import FileChange
from .._languages.statements import Statement, Statements

_MOST_MATCHED = 500


@define
class Edit:
    changed: list[Statement]
    """In the new text."""
    same: set[Statement] = Factory(set)
    """Those whose lines differ only in layout, comments or types."""
    deletions: list[Statement] = Factory(list)
    """For each place from which statements are gone, one that whatever comes there runs."""


def find_edit(change: FileChange, old: Statements | None, new: Statements) -> Edit:
    added = set(change.added_lines())
    edited = Edit([each for each in new.all if not added.isdisjoint(each.lines)])
    if old is None:
        return edited
    touched = _touched(change, old, new)
    was, now = ([each for each in side.all if each not in touched] for side in (old, new))
    if len(was) != len(now):
        # The edit has made the grammar read the rest otherwise, so nothing is known to be the same.
        return edited
    before, after = _stretches(old, touched), _stretches(new, touched)
    twins, gone = dict(zip(was, now, strict=True)), list[Statement]()
    # To move a brace is to move what stands beside it into a block, or out of one.
    edit = Edit([twin for each, twin in twins.items() if each.depth != twin.depth])
    for place in sorted(before.keys() | after.keys()):
        for olds, news, is_same in _align(before.get(place, []), after.get(place, [])):
            if is_same:
                twins.update(zip(olds, news, strict=True))
                edit.same.update(news)
            else:
                edit.changed += news
                gone += [] if news else olds
    edit.deletions = list(dict.fromkeys(filter(None, (_witness(each, old, twins) for each in gone))))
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


def _identity(statement: Statement) -> Hashable:
    """With its place, since to move it into a block, or from one branch to the other, changes what it does."""
    blocks = list(dict.fromkeys(each.block for each in statement.parent.inner)) if statement.parent else [0]
    return statement.depth, blocks.index(statement.block) if statement.parent else 0, statement.code()


def _witness(gone: Statement, old: Statements, twins: Mapping[Statement, Statement]) -> Statement | None:
    """A whole function or class needs none, since whatever called it would fail. Nor does an import."""
    parent = gone.parent
    if gone.kind != "statement" or (parent and parent not in twins):
        return None
    is_in_function = any(each.kind == "function" for each in gone.around())
    if not is_in_function and any(each.kind == "function" for each in gone.within()):
        return None
    block = [each for each in (parent.inner if parent else old.all) if each.block == gone.block]
    place = block.index(gone)
    neighbours = (twins[each] for each in (*block[place:], *block[:place][::-1]) if each in twins)
    return next((each for each in neighbours if each.kind == "statement"), twins[parent] if parent else None)
