"""What differs between two snapshots, by name, with the most telling first."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from attrs import frozen

from covledger_evidence_api import CodeFile, Entity

from ._changelogs import Changelogs
from ._changes import Changes
from ._git import PathChange, changed_paths
from ._past import Past
from ._stored import Place, place

Kind = Literal["removed", "renamed", "added", "changed", "moved"]
_ORDER: tuple[Kind, ...] = "removed", "renamed", "added", "changed", "moved"
_RENAME_LIMIT = 400


@frozen
class Difference:
    change: Kind
    place: Place
    is_core: bool
    formerly: str | None = None
    size: int = 0
    """The token 3-grams that only one side has."""


@frozen
class Differences:
    differences: Sequence[Difference]
    paths: Sequence[PathChange]
    entries: Sequence[str]
    edges: tuple[int, int]
    """Added and removed."""
    has_unread: bool


def differences_of(past: Past, changes: Changes, changelogs: Changelogs, before: str, after: str) -> Differences:
    graph, pairs = past.index.graph, past.index.graph.changes(before, after)

    def entities(files: Sequence[CodeFile | None]) -> dict[str, Entity]:
        parsed = [file for file in files if file and file.status in ("indexed", "error")]
        return {each.id: each for found in graph.entities(parsed) for each in found}

    old, new = entities([each for each, _ in pairs]), entities([each for _, each in pairs])
    found = [
        Difference(
            kind,
            place(each),
            graph.is_core(each.path),
            was.qualified_name if was else None,
            _size(each, was or old.get(each.id) if kind == "changed" else None),
        )
        for kind, each, was in _compared(changes, after, old, new)
    ]
    return Differences(
        sorted(_without_repeats(found), key=_rank),
        changed_paths(past.index, before, after, rename_limit=_RENAME_LIMIT),
        [entry for _, entry in changelogs.added(before, after)],
        graph.edge_changes(before, after),
        any(file and file.status == "error" for pair in pairs for file in pair),
    )


def _compared(
    changes: Changes, after: str, old: Mapping[str, Entity], new: Mapping[str, Entity]
) -> Iterator[tuple[Kind, Entity, Entity | None]]:
    line, gone = {sha: at for at, sha in enumerate(changes.chain(after))}, old.keys() - new.keys()
    for id, entity in new.items():
        if id in old:
            if old[id].token_hash != entity.token_hash:
                yield "changed", entity, None
            continue
        earlier = (each.change for each in changes.follow(id, line, line[after]).earlier) if gone else ()
        forebears = (each.old.id for each in earlier if each.old and each.relation in ("moved_to", "renamed_to"))
        if (was := next((old[each] for each in forebears if each in gone), None)) is None:
            yield "added", entity, None
            continue
        gone.remove(was.id)
        is_renamed = was.label != entity.label and entity.kind != "file"
        yield (
            "renamed" if is_renamed else "moved" if was.token_hash == entity.token_hash else "changed",
            entity,
            was,
        )
    yield from (("removed", old[id], None) for id in gone)


def _size(entity: Entity, was: Entity | None) -> int:
    return len(set(memoryview(entity.grams).cast("I")) ^ set(memoryview(was.grams if was else b"").cast("I")))


def _without_repeats(found: Sequence[Difference]) -> Iterator[Difference]:
    """What came, went or moved with its owner is no news, nor is an owner that changed by its members."""

    def owner(each: Difference) -> str:
        return each.place.qualified_name.rpartition("::")[0]

    owners = {*map(owner, found), *(each.place.path for each in found if each.place.kind != "file")}
    kinds = {
        each.place.qualified_name: each.change for each in found if each.place.kind != "file" or each.change == "moved"
    }
    for each in found:
        is_container = each.place.kind not in ("function", "method", "constructor", "test")
        if each.change == "changed":
            if not (is_container and each.place.qualified_name in owners):
                yield each
        elif kinds.get(owner(each)) != each.change and not (
            each.change == "moved" and kinds.get(owner(each)) == "renamed"
        ):
            yield each


def _rank(each: Difference) -> tuple[bool, bool, bool, int, int, str, int]:
    own = each.place.qualified_name.partition("::")[2]
    is_private = any(part.startswith("_") and not part.endswith("__") for part in own.split("::"))
    is_minor = is_private or each.place.kind in ("file", "field", "decision")
    return (
        not each.is_core,
        each.change == "moved",
        is_minor,
        _ORDER.index(each.change),
        -each.size,
        each.place.path,
        each.place.start_line,
    )
