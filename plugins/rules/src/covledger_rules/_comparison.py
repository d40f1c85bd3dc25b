"""What became of each rule between two generations."""

from collections.abc import Callable, Hashable, Iterable
from typing import Literal

from attrs import frozen

from ._generations import Generation, Placed, in_order

Classification = Literal["superseded", "conflicted", "introduced", "removed", "changed"]
Pairs = list[tuple[Placed, Placed]]


@frozen
class Difference:
    classification: Classification
    before: Placed | None
    after: Placed | None


@frozen
class Comparison:
    differences: list[Difference]
    unread: list[str]
    """Files that differ and were not read whole on one side, so that a rule may only seem to come or go."""


def _pair(gone: set[Placed], new: set[Placed], key: Callable[[Placed], Hashable]) -> Pairs:
    """Takes out those that are alone with their key on both sides."""
    if not (gone and new):
        return []
    alone: list[dict[Hashable, Placed | None]] = [{}, {}]
    for found, rules in zip(alone, (gone, new), strict=True):
        for each in rules:
            name = key(each)
            found[name] = None if name in found else each
    pairs = [(old, now) for name, old in alone[0].items() if old and (now := alone[1].get(name))]
    gone.difference_update(old for old, _ in pairs)
    new.difference_update(now for _, now in pairs)
    return pairs


def _subject(each: Placed) -> Hashable:
    rule = each.rule
    return rule.owner or each.path, rule.traits.kind, rule.traits.reads or rule.traits.writes or rule.facts[0].label


def compare(before: Generation, after: Generation) -> Comparison:
    sides = [
        [unit for path, unit in one.units.items() if path not in other.units or other.units[path].file != unit.file]
        for one, other in ((before, after), (after, before))
    ]
    unread = {unit.file.path for side in sides for unit in side if not unit.whole and unit.file.status != "unsupported"}
    old, now = ({_identity(each): each for unit in side for each in unit.rules} for side in sides)
    gone, new = {old[key] for key in old.keys() - now.keys()}, {now[key] for key in now.keys() - old.keys()}
    moved = _pair(gone, new, lambda each: (each.rule.traits.digest, each.rule.owner, each.rule.ordinal))
    moved += _pair(gone, new, lambda each: (each.rule.traits.digest, each.path, each.rule.ordinal))
    moved += _pair(gone, new, lambda each: each.rule.traits.digest)
    gone, new = ({each for each in side if each.path not in unread} for side in (gone, new))
    superseded = _pair(gone, new, lambda each: (each.path, _subject(each))) + _pair(gone, new, _subject)
    earlier = {now: old for old, now in (*moved, *superseded)}
    conflicted = []
    for each in in_order({each for rules in after.claims.values() if len(rules) > 1 for each in rules}):
        if after.conflicts(each):
            copies = before.copies.get(each.rule.traits.digest, ())
            was = earlier.get(each) or next((copy for copy in copies if copy.place == each.place), None)
            if not (was and before.conflicts(was)):
                conflicted.append(Difference("conflicted", was, each))

    def paired(name: Classification, pairs: Pairs) -> Iterable[Difference]:
        return (Difference(name, earlier[each], each) for each in in_order(now for _, now in pairs))

    differences = [
        *paired("superseded", superseded),
        *conflicted,
        *(Difference("introduced", None, each) for each in in_order(new)),
        *(Difference("removed", each, None) for each in in_order(gone)),
        *paired("changed", moved),
    ]
    return Comparison(differences, sorted(unread))


def _identity(each: Placed) -> Hashable:
    return each.rule.traits.digest, each.path, each.rule.owner, each.rule.ordinal
