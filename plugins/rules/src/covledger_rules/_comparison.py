"""What became of each rule between two generations."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from attrs import frozen

from ._generations import Generation, Placed, Unit, in_order

Classification = Literal["superseded", "conflicted", "introduced", "removed", "changed"]
Pairs = dict[Placed, Placed]
"""The later rule -> the earlier."""


class Difference(NamedTuple):
    classification: Classification
    before: Placed | None
    after: Placed | None


@frozen
class Comparison:
    differences: list[Difference]
    unread: list[str]
    """Files that differ and were not read whole on one side, so that a rule may only seem to come or go."""


class _Unpaired:
    """The rules that only one side has, by path and line."""

    def __init__(self, gone: list[Placed], new: list[Placed]) -> None:
        self.gone, self.new = gone, new

    def pair(self, key: Callable[[Placed], Hashable]) -> Pairs:
        """Takes out those that are alone with their key on both sides."""
        if not (self.gone and self.new):
            return {}
        earlier = _alone(self.gone, key)
        pairs = {each: earlier[name] for name, each in _alone(self.new, key).items() if name in earlier}
        taken = set(pairs.values())
        self.gone = [each for each in self.gone if each not in taken]
        self.new = [each for each in self.new if each not in pairs]
        return pairs


def _alone(rules: Sequence[Placed], key: Callable[[Placed], Hashable]) -> dict[Hashable, Placed]:
    names = list(map(key, rules))
    found = dict(zip(names, rules, strict=True))
    for name in [name for name, count in Counter(names).items() if count > 1]:
        del found[name]
    return found


def _subject(each: Placed) -> Hashable:
    rule = each.rule
    return rule.owner or each.path, rule.traits.kind, rule.traits.reads or rule.traits.writes or rule.facts[0].label


def _differing(one: Generation, other: Generation) -> dict[str, Unit]:
    theirs = other.units
    return {path: unit for path, unit in one.units.items() if path not in theirs or theirs[path].file != unit.file}


def _lacking(units: Mapping[str, Unit], others: Mapping[str, Unit]) -> list[Placed]:
    """The rules that the same file of `others` does not have."""
    found = []
    for path, unit in units.items():
        known = others[path].by_key if path in others else {}
        found += [each for key, each in unit.by_key.items() if key not in known]
    return found


def _newly_conflicted(before: Generation, after: Generation, earlier: Pairs) -> Iterator[Difference]:
    for each in in_order({each for rules in after.claims.values() if len(rules) > 1 for each in rules}):
        if after.conflicts(each):
            unit = before.units.get(each.path)
            was = earlier.get(each) or (unit.by_key.get(each.key) if unit else None)
            if not (was and before.conflicts(was)):
                yield Difference("conflicted", was, each)


def compare(before: Generation, after: Generation) -> Comparison:
    old, now = _differing(before, after), _differing(after, before)
    units = *old.values(), *now.values()
    unread = {unit.file.path for unit in units if not unit.whole and unit.file.status != "unsupported"}
    left = _Unpaired(_lacking(old, now), arrived := _lacking(now, old))
    moved = left.pair(attrgetter("key"))
    moved |= left.pair(attrgetter("rule.traits.digest", "path", "rule.ordinal"))
    moved |= left.pair(attrgetter("rule.traits.digest"))
    left = _Unpaired(*([each for each in side if each.path not in unread] for side in (left.gone, left.new)))
    superseded = left.pair(lambda each: (each.path, _subject(each))) | left.pair(_subject)
    differences = [
        *(Difference("superseded", superseded[each], each) for each in in_order(superseded)),
        *_newly_conflicted(before, after, moved | superseded),
        *(Difference("introduced", None, each) for each in left.new),
        *(Difference("removed", each, None) for each in left.gone),
        *(Difference("changed", moved[each], each) for each in arrived if each in moved),
    ]
    return Comparison(differences, sorted(unread))
