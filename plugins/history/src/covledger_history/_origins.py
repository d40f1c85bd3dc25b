"""The commit that first defined an entity. Snapshots may be far apart, so this reads the commits themselves."""

import functools
import re
from collections.abc import Iterable, Sequence

from attrs import frozen

from covledger_evidence_api import Entity, Query

from . import _digging, _git
from ._matching import match
from ._past import Past
from ._stored import Place, Trust, place, weakest

_MOST_MOVES, _MOST_FILES, _MOST_KEPT = 20, 30, 256


@frozen
class Origin:
    sha: str
    place: Place
    """As it was then."""
    trust: Trust


class _LateError(Exception):
    pass


def _check(query: Query) -> None:
    query.check()
    if query.is_late():
        raise _LateError


class Origins:
    def __init__(self, past: Past) -> None:
        self._past, self._index = past, past.index
        self._found: dict[tuple[str, str], Origin | None] = {}
        self._text = functools.lru_cache(64)(functools.partial(_digging.read_blob, past.index))
        self._parsed = functools.lru_cache(64)(past.index.graph.parse)

    def of(self, query: Query, sha: str, entity: Place) -> Origin | None:
        """`None` if git does not show it, as in a shallow clone."""
        if (key := (sha, entity.id)) not in self._found:
            try:
                found = self._dig(query, sha, entity)
            except _LateError:
                query.gap(
                    "origin_unknown", "Its history is too long to search in one call, so snapshots stand in for it."
                )
                return None
            self._found = dict(list(self._found.items())[-_MOST_KEPT:]) | {key: found}
            return found
        return self._found.get(key)

    def _dig(self, query: Query, sha: str, entity: Place) -> Origin | None:
        trusts: list[Trust] = []
        for _ in range(_MOST_MOVES):
            if (first := self._first_with(query, sha, entity)) is None or not self._past.knows(first[0]):
                return None
            commit, entity = self._past.commit(first[0]), place(first[1])
            if not commit.parents:
                return Origin(commit.sha, entity, weakest(trusts)) if self._past.is_root(commit.sha) else None
            if self._find(sha := commit.parents[0], entity):
                return None
            if (move := self._move(query, sha, commit.sha, entity)) is None:
                return Origin(commit.sha, entity, weakest(trusts))
            entity = place(move[0])
            trusts.append(move[1])
        return None

    def _first_with(self, query: Query, sha: str, entity: Place) -> tuple[str, Entity] | None:
        """The oldest commit that has it under this name, in this file."""
        for each in _digging.touching(self._index, sha, entity.path, _names(entity)):
            _check(query)
            if found := self._find(each, entity):
                return each, found
        return None

    def _find(self, sha: str, entity: Place) -> Entity | None:
        text = self._text(sha, entity.path)
        if text is None or not all(name.encode() in text for name in _names(entity)):
            return None
        return next((e for e in self._parsed(entity.path, text) if e.qualified_name == entity.qualified_name), None)

    def _entities(self, query: Query, sha: str, paths: Iterable[str]) -> dict[str, Entity]:
        found: dict[str, Entity] = {}
        for path in paths:
            _check(query)
            if (text := self._text(sha, path)) is not None:
                found |= {each.id: each for each in self._parsed(path, text)}
        return found

    def _move(self, query: Query, old: str, new: str, entity: Place) -> tuple[Entity, Trust] | None:
        """From what it was before `new` moved or renamed it."""
        changes = _git.changed_paths(self._index, old, new, rename_limit=2000)
        renames = {each.old_path: each.path for each in changes if each.old_path}
        naming = _digging.paths_naming(self._index, old, new, _names(entity)[-1:])
        likely = [entity.path, *(path for path, to in renames.items() if to == entity.path)]
        others = [*(renames.keys() & naming), *(each.path for each in changes if each.status == "modified")]
        others = [path for path in others if path in naming] + [
            each.path for each in changes if each.status == "removed"
        ]
        paths = list(dict.fromkeys([*likely, *sorted(others, key=lambda path: _distance(path, entity.path))]))[
            :_MOST_FILES
        ]
        before = self._entities(query, old, paths)
        after = self._entities(query, new, dict.fromkeys(renames.get(path, path) for path in paths))
        gone, come = (
            [e for id, e in one.items() if id not in other] for one, other in ((before, after), (after, before))
        )

        def text(each: Entity) -> str:
            lines = _digging.read_text(self._index, new if each.id in after else old, each.path).splitlines()
            return "\n".join(lines[each.start_line - 1 : each.end_line])

        for each in match(gone, come, renames, text) if gone else ():
            is_same = each.relation == "moved_to" or (each.relation == "renamed_to" and each.trust != "ambiguous")
            if each.new.id == entity.id and is_same:
                return each.old, each.trust
        # A method that is given, word for word, to another class.
        own = next((text(each).split() for each in come if each.id == entity.id), None)
        twins = [each for each in gone if _names(place(each))[-1:] == _names(entity)[-1:] and text(each).split() == own]
        return (twins[0], "inferred") if len(twins) == 1 else None


def _names(entity: Place) -> Sequence[str]:
    """The words of its name and its owners' names. A file has none."""
    return re.findall(r"[A-Za-z0-9_]+", entity.qualified_name.removeprefix(entity.path))


def _distance(path: str, other: str) -> tuple[bool, bool]:
    return path.rpartition(".")[2] != other.rpartition(".")[2], path.rpartition("/")[0] != other.rpartition("/")[0]
