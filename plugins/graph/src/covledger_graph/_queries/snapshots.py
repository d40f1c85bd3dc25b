"""Reading one snapshot, a few files at a time."""

import functools
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from covledger.api import plural, some
from covledger_evidence_api import Entity, EvidenceError, Shelf, evidence_id

from .._conventions import Conventions
from .._records import (
    REASONS,
    Definition,
    Entry,
    Extract,
    Link,
    Linked,
    Snapshot,
    Span,
    extract_key,
    mark,
    node_id,
    qualified,
    shown,
)
from .views import Coverage, Edge, Node, Source

T = TypeVar("T")
_CACHED = 6000
_SKIPPED = {
    "error": "did not parse in full, so some of their definitions and edges may be missing",
    "binary": "are named as source but are binary",
    "too_large": "are over 2 MiB, or past the first 25,000, and were not read",
}


class Records:
    """The shelf, with its most recently used records kept decoded."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf, self._lock = shelf, threading.Lock()
        self._kept: dict[str, Any] = {}

    def many(self, keys: Iterable[str], kind: type[T]) -> dict[str, T]:
        wanted = list(keys)
        with self._lock:
            found = {key: self._kept[key] for key in wanted if key in self._kept}
        found |= self.shelf.many([key for key in wanted if key not in found], kind)
        with self._lock:
            for key, value in found.items():
                self._kept.pop(key, None)
                self._kept[key] = value
            if len(self._kept) > _CACHED:
                self._kept = dict(list(self._kept.items())[-_CACHED * 3 // 4 :])
        return found

    def one(self, key: str, kind: type[T]) -> T:
        return self.many([key], kind)[key]


class Item(NamedTuple):
    """A node. A reference has no path."""

    id: int
    kind: str
    label: str
    path: str = ""
    definition: Definition | None = None

    @property
    def name(self) -> str:
        return qualified(self.path, self.definition.key) if self.definition else self.label

    @property
    def line(self) -> int:
        return self.definition.span[0] if self.definition else 0

    @property
    def short(self) -> str:
        return self.name.removeprefix(self.path + "::")


def items_of(path: str, extract: Extract, conventions: Conventions, ids: Sequence[int] = ()) -> Iterator[Item]:
    """`ids` saves working them out."""
    for index, each in enumerate(extract.definitions):
        kind = conventions.kind_at(path, each.key, each.kind)
        id = ids[index] if ids else node_id(path, each.key, kind)
        yield Item(id, kind, each.name or path.rpartition("/")[2], path, each)


def entity_of(item: Item, grams: bytes = b"") -> Entity:
    found = item.definition
    assert found
    lines = found.span[0], found.span[2], found.body_line
    return Entity(shown(item.id), item.kind, item.label, item.name, item.path, *lines, found.token_hash, grams)


class File(NamedTuple):
    extract: Extract
    linked: Linked


def community_id(label: str) -> str:
    return evidence_id("community", label)


class Graph:
    def __init__(self, records: Records, id: str, conventions: Conventions) -> None:
        self.conventions = conventions
        self.id, self.snapshot, self._records = id, records.one(id, Snapshot), records
        self.items: dict[int, Item] = {}
        """Those of the files loaded so far."""
        self._files: dict[str, File] = {}

    @functools.cached_property
    def entries(self) -> dict[str, Entry]:
        buckets = self._records.many(self.snapshot.buckets, dict[str, Entry])
        return dict(sorted(pair for bucket in buckets.values() for pair in bucket.items()))

    @functools.cached_property
    def labels(self) -> dict[str, str]:
        return self._records.shelf.get(self.snapshot.communities, dict[str, str]) or {}

    def load(self, paths: Iterable[str]) -> dict[str, File]:
        wanted = {path: self.entries[path] for path in paths if self.entries[path].linked}
        if new := {path: entry for path, entry in wanted.items() if path not in self._files}:
            extracts = self._records.many((extract_key(path, entry.blob) for path, entry in new.items()), Extract)
            linked = self._records.many((entry.linked for entry in new.values()), Linked)
            for path, entry in new.items():
                file = File(extracts[extract_key(path, entry.blob)], linked[entry.linked])
                items = items_of(path, file.extract, self.conventions, file.linked.ids)
                self.items.update((each.id, each) for each in items)
                self.items.update((id, Item(id, *about)) for id, about in file.linked.references.items())
                self._files[path] = file
        return {path: self._files[path] for path in wanted}

    def marked(self, text: str) -> list[str]:
        wanted = mark(text)
        return [path for path, entry in self.entries.items() if wanted in entry.marks]

    def links_to(self, id: int, wanted: Callable[[str], bool] = bool) -> Iterator[tuple[str, Link]]:
        keys = {path: self.entries[path].linked for path in self.marked(f">{id}") if wanted(path)}
        linked = self._records.many(keys.values(), Linked)
        return ((path, link) for path, key in keys.items() for link in linked[key].links if link.target == id)

    def _defined(self, paths: Iterable[str]) -> Iterator[Item]:
        return (self.items[id] for file in self.load(paths).values() for id in file.linked.ids)

    def _levels(self, name: str) -> Iterator[list[Item]]:
        if re.fullmatch("node:[0-9a-f]{16}", name):
            self.load(self.marked(str(id := int(name[5:], 16))))
            yield [self.items[id]] if id in self.items else []
        paths = [path for path in self.entries if name.startswith(path.lower())]
        yield [each for each in self._defined(paths) if each.name.lower() == name]
        paths = [path for path in self.entries if f"/{path.lower()}".endswith("/" + name)]
        named = [each for each in self._defined(self.marked(name)) if each.label.lower() == name]
        yield named + [each for each in self._defined(paths) if each.kind == "file"]
        # As people write them: `Class.method`, `Class::method` or `path::function`.
        last, tail = re.split(r"::|\.", name)[-1], name.replace("::", ".")
        ends = "." + tail, "/" + tail
        yield [each for each in self._defined(self.marked(last)) if each.name.lower().replace("::", ".").endswith(ends)]

    def find(self, name: str, references: Iterable[Item] = ()) -> Item:
        found = next(filter(None, self._levels(name.lower())), None)
        found = found or [each for each in references if each.label.lower() == name.lower()]
        if not found:
            skipped = self.entries.get(name.partition("::")[0])
            why = f" That file's status is {skipped.status}." if skipped and skipped.status != "indexed" else ""
            remedy = "graph_query searches for one, and history_lineage finds one that is gone."
            raise EvidenceError("not_found", f"No node has that id, name or path.{why} {remedy}")
        found = [each for each in found if name in (each.label, each.name)] or found
        # A class may share its name with its constructors.
        found = [each for each in found if each.kind != "constructor" or len(found) == 1] or found
        if len(found) > 1:
            listed = "; ".join(f"{shown(each.id)} ({each.name})" for each in found[:10])
            raise EvidenceError("ambiguous", f"{len(found)} nodes match. Give one's id: {listed}.")
        return found[0]

    def _source(self, path: str, span: Span) -> Source:
        return Source(path, *span, self._files[path].extract.lines.get(span[0], ""))

    def node(self, item: Item, coverage: Coverage | None = None) -> Node:
        id, kind, label, path, definition = item
        if definition is None:
            return Node(shown(id), kind, label, label, None, None, None, None, "extracted", [])
        language, community = self.entries[path].language, community_id(self.labels[path])
        sources = [self._source(path, definition.span)]
        return Node(
            shown(id), kind, label, item.name, path, item.line, language, community, "extracted", sources, coverage
        )

    def edge(self, link: Link) -> Edge:
        """Both its ends are loaded."""
        source, target = self.items[link.source], self.items[link.target]
        evidence = f"{source.short} {link.kind.replace('_', ' ')} {target.short}, {REASONS[link.reason][1]}."
        sources, rivals = [self._source(source.path, link.span)], [shown(each) for each in link.rivals[:8]]
        return Edge(
            link.id, shown(source.id), link.kind, shown(target.id), link.trust, link.span[0], evidence, sources, rivals
        )

    @functools.cached_property
    def gaps(self) -> list[tuple[str, str]]:
        found = []
        for status, what in _SKIPPED.items():
            if paths := [path for path, entry in self.entries.items() if entry.status == status]:
                code = "parse_error" if status == "error" else f"{status}_files"
                found.append((code, f"Files that {what} ({len(paths)}): {some(paths)}."))
        hidden = (path for path, entry in self.entries.items() if entry.status == "sensitive")
        if count := sum(map(self.conventions.roles.is_code, hidden)):
            found.append(("sensitive_files", f"{plural(count, 'source file')} in a folder for keys is never read."))
        unread = (path for path, entry in self.entries.items() if entry.status == "unsupported")
        if paths := list(filter(self.conventions.roles.is_code, unread)):
            found.append(
                ("unsupported_files", f"No language reads {plural(len(paths), 'source file')}: {some(paths)}.")
            )
        return found
