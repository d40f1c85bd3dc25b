"""Every stored change to an entity, and following one entity through them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from covledger.api import quote
from covledger_evidence_api import EvidenceError

from ._past import Past
from ._stored import Change, Place, Step, place

MOST_LINKS = 500
Line = Mapping[str, int]
"""Snapshots in order, each with its position."""


class Seen(NamedTuple):
    step: Step
    change: Change

    @property
    def place(self) -> Place:
        found = self.change.new or self.change.old
        assert found
        return found

    def sentence(self) -> str:
        old, new, here = self.change.old, self.change.new, self.place
        verb = {
            "added": "was added",
            "same_as": "changed",
            "removed_in": "was removed",
            "reintroduced_in": "was reintroduced",
            "moved_to": f"moved to {here.qualified_name}",
            "renamed_to": f"was renamed to {here.label if old and old.path == here.path else here.qualified_name}",
            "split_into": f"was split, in part into {here.qualified_name},",
            "merged_from": f"was merged into {here.qualified_name}",
        }[self.change.relation]
        doubt = " (uncertain)" if self.change.trust == "ambiguous" else ""
        return f"{(old or new or here).qualified_name} {verb} {self.step.when}{doubt}."


@frozen
class Followed:
    earlier: Sequence[Seen]
    """Oldest first, as is `later`."""
    later: Sequence[Seen]
    cut: bool


class Changes:
    def __init__(self, past: Past) -> None:
        self._past, steps = past, past.outline.steps
        stored = past.shelf.many((step.key for step in steps.values()), list[Change])
        self.by_step: dict[str, list[Seen]] = {}
        self.by_entity = defaultdict[str, list[Seen]](list)
        for sha, step in steps.items():
            self.by_step[sha] = [self._note(step, change) for change in stored.pop(step.key)]
        self.by_entity.default_factory = None
        self.by_id = {each.change.id: each for listed in self.by_step.values() for each in listed}

    def _note(self, step: Step, change: Change) -> Seen:
        # A return spans several steps, so no stored pair can know of it.
        if change.relation == "added" and change.new and change.new.id in self.by_entity:
            chain = set(self.chain(step.old))
            before = [each for each in self.by_entity[change.new.id] if each.step.new in chain]
            if before and (last := before[-1]).change.relation == "removed_in":
                trust = "ambiguous" if last.change.trust == "ambiguous" else change.trust
                change = change._replace(
                    relation="reintroduced_in", trust=trust, reason=f"It had been removed {last.step.when}."
                )
        seen = Seen(step, change)
        for id in {side.id for side in (change.old, change.new) if side}:
            self.by_entity[id].append(seen)
        return seen

    def chain(self, sha: str) -> list[str]:
        """The snapshots that lead to this one, oldest first."""
        found, steps = [sha], self._past.outline.steps
        while found[-1] in steps:
            found.append(steps[found[-1]].old)
        return found[::-1]

    def line(self, sha: str) -> Line:
        """Up to a snapshot, and on to the head. From a side branch, that is the main line since they parted."""
        own, main = self.chain(sha), self.chain(self._past.head)
        return {each: at for at, each in enumerate(dict.fromkeys(own + main if own[0] == main[0] else own))}

    @cached_property
    def at_head(self) -> Mapping[str, Place]:
        graph = self._past.index.graph
        files = [file for file in graph.files(self._past.head).values() if file.status in ("indexed", "error")]
        return {each.id: place(each) for found in graph.entities(files) for each in found}

    def history(self, id: str, line: Line) -> list[Seen]:
        found = (each for each in self.by_entity.get(id, ()) if each.step.new in line)
        return sorted(found, key=lambda each: line[each.step.new])

    def last_place(self, id: str, among: Iterable[Seen]) -> Place:
        return [side for each in among for side in (each.change.old, each.change.new) if side and side.id == id][-1]

    @cached_property
    def named(self) -> Sequence[Mapping[str, Sequence[str]]]:
        levels: list[defaultdict[str, list[str]]] = [defaultdict(list) for _ in range(3)]
        for id, seen in self.by_entity.items():
            found = self.last_place(id, seen[-1:])
            for level, name in zip(levels, (id, found.qualified_name, found.label), strict=True):
                level[name.casefold()].append(id)
        return levels

    def find_absent(self, name: str, line: Line, at: int) -> tuple[Place, Line, int]:
        """An entity that position `at` lacks, and the nearest position that has it, by preference an earlier one."""
        for level in self.named:
            found = {id: seen for id in level.get(name.casefold(), ()) if (seen := self.history(id, line))}
            if len(found) > 1:
                # Those that are one entity before and after a move are no real choice.
                onward = {
                    id
                    for id, (*_, (_, last)) in found.items()
                    if last.relation == "moved_to" and last.new and last.new.id != id and last.new.id in found
                }
                found = {id: seen for id, seen in found.items() if id not in onward} or found
            if len(found) > 1:
                shown = [f"{id} ({self.last_place(id, found[id]).qualified_name})" for id in sorted(found)[:10]]
                raise EvidenceError(
                    "ambiguous", f"{len(found)} entities had that name. Give one of: {', '.join(shown)}."
                )
            for id, seen in found.items():
                if earlier := [each for each in seen if line[each.step.new] <= at and _is(each.change.old, id)]:
                    return self.last_place(id, earlier), line, line[earlier[-1].step.new] - 1
                return self.last_place(id, seen[:1]), line, line[seen[0].step.new] - _is(seen[0].change.old, id)
        for level in self.named:
            for id in level.get(name.casefold(), ()):
                # Only another branch's releases have it.
                aside = self.line(sha := self.by_entity[id][-1].step.new)
                return self.find_absent(id, aside, aside[sha])
        hint = "history_search finds names; a reference to outside code has no history."
        raise EvidenceError("not_found", f"No snapshot has an entity {quote(name)}. {hint}")

    def follow(self, id: str, line: Line, at: int) -> Followed:
        """What the entity at position `at` came from, and what became of it. Its siblings are left out."""
        sides, cut = [], False
        for forwards in (False, True):
            found, waiting = dict[str, Seen](), [(id, at)]
            for current, position in waiting:
                for each in self._life(current, line, position, forwards):
                    if each.change.id in found:
                        continue
                    if len(found) >= MOST_LINKS // 2:
                        cut = True
                        break
                    found[each.change.id] = each
                    if (other := each.change.new if forwards else each.change.old) and other.id != current:
                        waiting.append((other.id, line[each.step.new] - (not forwards)))
            sides.append(sorted(found.values(), key=lambda each: (line[each.step.new], each.change.id)))
        return Followed(sides[0], sides[1], cut)

    def _life(self, id: str, line: Line, at: int, forwards: bool) -> Iterator[Seen]:
        """The changes of an id, away from `at`, until it passes to another: a later holder is another entity."""
        seen, ended = [each for each in self.history(id, line) if (line[each.step.new] > at) == forwards], None
        for each in seen if forwards else reversed(seen):
            change = each.change
            near = change.old if forwards else change.new
            if ended not in (None, each.step):
                return
            if change.relation in ("same_as", "removed_in", "reintroduced_in"):
                yield each
            elif _is(near, id):
                ended = each.step
                yield each
            elif forwards:
                return


def _is(side: Place | None, id: str) -> bool:
    return side is not None and side.id == id
