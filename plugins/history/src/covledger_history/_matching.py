"""Pairing the entities that vanished between two snapshots with those that appeared."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from attrs import frozen

from covledger_evidence_api import Entity

from ._stored import Relation, Trust

_ALIKE, _SIMILAR, _SIMILAR_ELSEWHERE, _NAMESAKE, _REWRITTEN = 0.9, 0.6, 0.75, 0.4, 0.1
_INSIDE, _COVERED, _OWN_GRAMS = 0.5, 0.6, 6
# Short bodies resemble each other by chance.
_SHORT, _LEAST_MEMBERS = 20, 5
# A 3-gram that many bodies share finds no candidate, which keeps a large rewrite from taking quadratic time.
_COMMON, _MOST_CANDIDATES, _MOST_PAIRS = 50, 24, 250_000


@frozen
class Match:
    relation: Relation
    old: Entity
    new: Entity
    trust: Trust
    reason: str
    candidates: tuple[str, ...] = ()


def match(
    gone: Iterable[Entity], come: Iterable[Entity], renames: Mapping[str, str], text: Callable[[Entity], str]
) -> list[Match]:
    """`renames` is git's, from old path to new. `text` reads an entity's lines, which is slow."""
    matcher = _Matcher(gone, come)
    matcher.by_file(renames)
    matcher.by_name()
    matcher.by_body(lambda old, new: _ALIKE)
    matcher.by_name_alone()
    matcher.by_members()
    matcher.by_parts(splitting=True)
    matcher.by_parts(splitting=False)

    def least(old: Entity, new: Entity) -> float:
        """Tests share so much scaffolding that they need as much as strangers do."""
        return _SIMILAR if renames.get(old.path, old.path) == new.path and old.kind != "test" else _SIMILAR_ELSEWHERE

    matcher.by_body(least)
    matcher.by_text(text)
    return matcher.found


def _family(entity: Entity) -> str:
    return "function" if entity.kind == "method" else entity.kind


def _inner(entity: Entity) -> str:
    return entity.qualified_name.removeprefix(entity.path)


def _grouped(entities: Iterable[Entity], key: Callable[[Entity], object]) -> Mapping[object, list[Entity]]:
    groups = defaultdict(list)
    for entity in entities:
        groups[key(entity)].append(entity)
    return groups


def _owner(entity: Entity) -> str:
    return entity.qualified_name.removesuffix(f"::{entity.label}") if entity.kind != "file" else ""


class _Matcher:
    def __init__(self, gone: Iterable[Entity], come: Iterable[Entity]) -> None:
        def ordered(entities: Iterable[Entity]) -> dict[str, Entity]:
            return {each.id: each for each in sorted(entities, key=lambda e: (e.path, e.start_line, -e.end_line, e.id))}

        self.gone, self.come = ordered(gone), ordered(come)
        self.found: list[Match] = []
        self._members = _grouped(self.gone.values(), _owner)
        self._arrivals = _grouped(self.come.values(), lambda each: (_owner(each), each.kind, each.label))
        self._grams = functools.cache(lambda grams: frozenset(memoryview(grams).cast("I")))

    def _similarity(self, old: Entity, new: Entity) -> float:
        before, after = self._grams(old.grams), self._grams(new.grams)
        shared = len(before & after)
        return shared / (len(before) + len(after) - shared or 1)

    def _pair(self, old: Entity, new: Entity, trust: Trust, reason: str, rivals: tuple[str, ...] = ()) -> None:
        waiting = [(old, new, trust, reason, rivals)]
        while waiting:
            old, new, trust, reason, rivals = waiting.pop()
            if old.id not in self.gone or new.id not in self.come:
                continue
            del self.gone[old.id], self.come[new.id]
            renamed = old.label != new.label and old.kind != "file"
            self.found.append(Match("renamed_to" if renamed else "moved_to", old, new, trust, reason, rivals))
            if trust != "extracted":
                # Members too small to compare go where their owner went.
                members = _grouped(self._members.get(old.qualified_name, ()), lambda each: (each.kind, each.label))
                for olds in members.values():
                    news = self._arrivals.get((new.qualified_name, olds[0].kind, olds[0].label), ())
                    why = f"It keeps its name within {new.label}, which was {old.qualified_name}."
                    waiting += [(*both, trust, why, ()) for both in zip(olds, news, strict=False)]

    def by_file(self, renames: Mapping[str, str]) -> None:
        arrivals = _grouped(self.come.values(), lambda each: (each.path, each.kind, _inner(each)))
        for olds in _grouped(self.gone.values(), lambda each: (each.path, each.kind, _inner(each))).values():
            news = arrivals.get((renames.get(olds[0].path), olds[0].kind, _inner(olds[0])), ())
            for old, new in zip(olds, news, strict=False):
                self._pair(old, new, "extracted", "Git reports the file renamed.")

    def by_name(self) -> None:
        """The only one of a name to vanish, and the only one to appear."""
        for name in (_inner, lambda each: each.label):
            gone, come = (_grouped(side.values(), name) for side in (self.gone, self.come))
            for key, (old, *others) in gone.items():
                if others or len(come.get(key, ())) != 1 or _family(old) != _family(new := come[key][0]):
                    continue
                if (score := self._similarity(old, new)) >= (_NAMESAKE if name is _inner else _SIMILAR):
                    self._pair(old, new, "inferred", f"It keeps its name, and the bodies are {score:.0%} alike.")
                elif (
                    (name is _inner or old.path == new.path) and old.token_hash == new.token_hash and old.kind != "file"
                ):
                    self._pair(old, new, "inferred", "It keeps its name and its text.")

    def by_name_alone(self) -> None:
        """The same of what nothing resembles: it was too short to compare, or was rewritten as it moved."""
        gone, come = (_grouped(side.values(), _inner) for side in (self.gone, self.come))
        for name, (old, *others) in gone.items():
            if others or len(come.get(name, ())) != 1 or old.kind in ("file", "test"):
                continue
            if _family(old) == _family(new := come[name][0]):
                is_sure = not (old.grams and new.grams) or self._similarity(old, new) >= _REWRITTEN
                self._pair(old, new, "inferred" if is_sure else "ambiguous", "It keeps its name, which no other has.")

    def by_members(self) -> None:
        """A class that was renamed and reworked at once is known by its members' names."""
        olds, news = self._member_names(self.gone), self._member_names(self.come)
        for old, before in olds.items() if len(olds) * len(news) <= _MOST_PAIRS else ():
            alike = [
                new
                for new, after in news.items()
                if len(before & after) >= max(_LEAST_MEMBERS, _SIMILAR * len(before | after))
            ]
            if len(alike) == 1:
                self._pair(old, alike[0], "inferred", f"It keeps {len(before & news[alike[0]])} of its members' names.")

    @staticmethod
    def _member_names(side: Mapping[str, Entity]) -> dict[Entity, set[str]]:
        """Without those that any class may have."""
        members = _grouped((each for each in side.values() if each.kind in ("method", "field")), _owner)
        classes = (
            each for each in side.values() if each.kind in ("class", "struct") and each.qualified_name in members
        )
        return {
            each: {m.label for m in members[each.qualified_name] if not m.label.startswith("__")} for each in classes
        }

    def _overlapping(
        self, these: Mapping[str, Entity], those: Mapping[str, Entity]
    ) -> list[tuple[Entity, list[Entity]]]:
        holders: defaultdict[str, defaultdict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for other in those.values() if these else ():
            for gram in self._grams(other.grams):
                holders[_family(other)][gram].append(other.id)
        found = []
        for entity in these.values():
            counts, index = Counter[str](), holders[_family(entity)]
            for gram in index.keys() & self._grams(entity.grams):
                if len(index[gram]) <= _COMMON:
                    counts.update(index[gram])
            best = sorted(counts, key=lambda id: (-counts[id], id))[:_MOST_CANDIDATES]
            found.append((entity, [those[id] for id in best]))
        return found

    def by_body(self, least: Callable[[Entity, Entity], float]) -> None:
        scored = []
        for old, news in self._overlapping(self.gone, self.come):
            for new in news:
                unrelated = old.label != new.label and old.path != new.path and len(self._grams(old.grams)) < _SHORT
                if (score := self._similarity(old, new)) >= (_ALIKE if unrelated else least(old, new)):
                    rank = -score, _inner(old) != _inner(new), old.label != new.label, old.path != new.path
                    scored.append((rank, old, new))
        ties = defaultdict(list)
        for rank, old, new in scored:
            ties[rank, old.id].append(new.id)
            ties[rank, new.id].append(old.id)
        for rank, old, new in sorted(scored, key=lambda row: (row[0], row[1].start_line, row[2].start_line)):
            rivals = tuple(sorted({*ties[rank, old.id], *ties[rank, new.id]} - {old.id, new.id}))[:8]
            reason = f"The bodies are {-rank[0]:.0%} alike{', but others are as alike' * bool(rivals)}."
            self._pair(old, new, "ambiguous" if rivals else "inferred", reason, rivals)

    def by_text(self, text: Callable[[Entity], str]) -> None:
        """Functions too short to have 3-grams: renamed in place, and otherwise word for word."""

        def short(side: Mapping[str, Entity]) -> Mapping[object, list[Entity]]:
            return _grouped((each for each in side.values() if not each.grams and _family(each) == "function"), _owner)

        def words(entity: Entity) -> tuple[str, ...]:
            return tuple(word for word in re.findall(r"\w+|\S", text(entity)) if word != entity.label)

        arrivals = short(self.come)
        for owner, olds in short(self.gone).items():
            news = _grouped(arrivals.get(owner, ()), words)
            for key, (old, *others) in _grouped(olds if news else (), words).items():
                if not others and len(news.get(key, ())) == 1:
                    self._pair(old, news[key][0], "ambiguous", "Only the name differs, but the body is very short.")

    def by_parts(self, *, splitting: bool) -> None:
        wholes, pieces = (self.gone, self.come) if splitting else (self.come, self.gone)
        options = [(whole, near, self._divide(whole, near)[0]) for whole, near in self._overlapping(wholes, pieces)]
        for whole, near, _ in sorted((each for each in options if each[2]), key=lambda each: -each[2]):
            share, parts = self._divide(whole, [each for each in near if each.id in pieces])
            if share:
                del wholes[whole.id]
                reason = f"{len(parts)} bodies together hold {share:.0%} of {whole.label}."
                for part in parts:
                    del pieces[part.id]
                    others = tuple(each.id for each in parts if each is not part)[:8]
                    if splitting:
                        self.found.append(Match("split_into", whole, part, "ambiguous", reason, others))
                    else:
                        self.found.append(Match("merged_from", part, whole, "ambiguous", reason, others))

    def _divide(self, whole: Entity, near: Sequence[Entity]) -> tuple[float, list[Entity]]:
        """The share of `whole` that two or more parts cover, or 0. Near-copies of each other are not parts."""
        body = self._grams(whole.grams)
        left, parts = set(body), []
        for part in self._inside(body, near):
            shared = body & self._grams(part.grams)
            if len(own := left & shared) >= max(_OWN_GRAMS, len(shared) / 3):
                parts.append(part)
                left -= own
        share = 1 - len(left) / (len(body) or 1)
        return (share, parts) if len(parts) > 1 and share >= _COVERED else (0, [])

    def _inside(self, body: frozenset[int], near: Sequence[Entity]) -> Iterator[Entity]:
        for part in near:
            if len(body & (grams := self._grams(part.grams))) >= _INSIDE * len(grams):
                yield part
