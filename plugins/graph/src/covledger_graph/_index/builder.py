"""Bringing the shelf up to a plan. A snapshot depends only on its commit, whatever was built before it."""

import hashlib
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen
from msgspec import Raw, Struct, field
from msgspec.msgpack import encode

from covledger_evidence_api import Draft, Indexing, evidence_id

from .._extraction.parsers import Parsers, Task
from .._links.linker import Linker
from .._links.world import Stored, World
from .._records import (
    BUCKETS,
    CATALOGUE,
    Catalogue,
    Entry,
    Extract,
    Linked,
    Snapshot,
    analysis_key,
    extract_key,
    grams_key,
    mark,
    marks,
    unit,
)
from .outline import Outliner, Tally
from .trees import Step, read_blobs, steps

_LIVE, _BATCH, _SWEEP_AFTER = "live", 200, 25


class Live(Struct):
    """The linker's state at the last commit that it built, from which a refresh goes on."""

    world: Stored = field(default_factory=Stored)
    tally: Tally = field(default_factory=Tally)
    reads: dict[str, bytes] = field(default_factory=dict)
    """Path -> marks of the facts that its linking read."""
    buckets: list[dict[str, Entry]] = field(default_factory=lambda: [{} for _ in range(BUCKETS)])
    keys: list[str] = field(default_factory=lambda: [""] * BUCKETS)
    truncated: bool = False


@frozen
class _Wanted:
    path: str
    blob: str
    analysers: set[str]


def bucket_of(path: str) -> int:
    return zlib.crc32(path.encode()) % BUCKETS


def build(job: Indexing, shelf: Draft, parsers: Parsers, version: str) -> None:
    last = shelf.get(CATALOGUE, Catalogue) or Catalogue()
    ids = {commit: evidence_id("snapshot", commit, version) for commit in job.plan.commits}
    gone = [id for commit, id in last.snapshots.items() if commit not in ids]
    # The head comes last, so that the next refresh goes on from it.
    new = sorted((commit for commit in ids if commit not in last.snapshots), key=job.plan.head.__eq__)
    shelf.drop(gone)
    if new:
        Builder(job, shelf, parsers).add(new, ids)
    # Finding what no snapshot uses means reading them all, so a refresh does it only now and then.
    if (unswept := last.unswept + len(gone)) >= _SWEEP_AFTER:
        _sweep(shelf, ids.values())
        unswept = 0
    shelf.put(CATALOGUE, Catalogue(ids, unswept))


def _sweep(shelf: Draft, ids: Iterable[str]) -> None:
    snapshots, live = shelf.many(ids, Snapshot), shelf.get(_LIVE, Live) or Live()
    buckets = {key for each in snapshots.values() for key in each.buckets} | set(live.keys)
    used = {CATALOGUE, _LIVE, *snapshots, *buckets}
    used.update(key for each in snapshots.values() for key in (each.references, each.communities))
    for keys in _batches(sorted(buckets)):
        for bucket in shelf.many(keys, dict[str, Entry]).values():
            used.update(key for path, entry in bucket.items() for key in (entry.linked, unit(path, entry.blob)))
    shelf.drop([key for key in shelf.names() if key not in used and key.rpartition(" ")[2] not in used])


def _batches(items: Sequence[str]) -> Iterator[Sequence[str]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))


class Builder:
    def __init__(self, job: Indexing, shelf: Draft, parsers: Parsers) -> None:
        self._job, self._shelf, self._parsers = job, shelf, parsers
        self._live = shelf.get(_LIVE, Live) or Live()
        self._world = World(self._live.world, parsers.conventions)
        self._outliner = Outliner(self._live.tally, parsers.conventions.is_core)
        self._kept = set(shelf.names())
        self._dirty = {index for index, key in enumerate(self._live.keys) if not key}

    def add(self, commits: Sequence[str], ids: dict[str, str]) -> None:
        start = {path: entry.blob for bucket in self._live.buckets for path, entry in bucket.items()}
        planned = list(steps(self._job.git, commits, start, self._live.truncated, self._parsers.reads))
        self._parse(planned)
        packages = self._package_names(planned)
        for done, step in enumerate(planned, 1):
            self._apply(step, packages)
            self._shelf.put(ids[step.commit], self._snapshot(step))
            self._job.progress("Graph snapshots", done, len(planned))
        self._shelf.put(_LIVE, self._live)

    def _parse(self, planned: Sequence[Step]) -> None:
        files = ((path, new.id) for step in planned for path, new in step.changed.items() if new and not new.skipped)
        wanted: dict[str, _Wanted] = {}
        for path, blob in dict.fromkeys(files):
            lacking = (a for a in self._job.analysers if analysis_key(a.name, path, blob) not in self._kept)
            names = {each.name for each in lacking if each.wants(path)}
            if names or extract_key(path, blob) not in self._kept:
                wanted.setdefault(unit(path, blob), _Wanted(path, blob, set())).analysers.update(names)
        texts = read_blobs(self._job.git, [each.blob for each in wanted.values()])
        tasks = (
            Task(each.path, each.blob, text, tuple(each.analysers))
            for each, text in zip(wanted.values(), texts, strict=True)
        )
        for done, (task, parsed) in enumerate(self._parsers.parse(tasks), 1):
            if (key := extract_key(task.path, task.blob)) not in self._kept:
                self._shelf.put(key, Raw(parsed.extract))
                self._shelf.put(grams_key(task.path, task.blob), Raw(parsed.grams))
            for name, data in parsed.analyses.items():
                self._shelf.put(analysis_key(name, task.path, task.blob), Raw(data))
            self._job.progress("Parsing", done, len(wanted))

    def _package_names(self, planned: Sequence[Step]) -> dict[tuple[str, str], str]:
        """(path, blob) -> name"""
        conventions = self._parsers.conventions
        changes = ((path, new.id) for step in planned for path, new in step.changed.items() if new)
        wanted = list({each for each in changes if conventions.is_manifest(each[0])})
        texts = read_blobs(self._job.git, [blob for _, blob in wanted])
        return {each: conventions.package_name(each[0], text) for each, text in zip(wanted, texts, strict=True)}

    def _entry(self, path: str) -> Entry | None:
        return self._live.buckets[bucket_of(path)].get(path)

    def _set(self, path: str, entry: Entry | None) -> None:
        self._dirty.add(index := bucket_of(path))
        if entry:
            self._live.buckets[index][path] = entry
        else:
            self._live.buckets[index].pop(path, None)

    def _apply(self, step: Step, packages: dict[tuple[str, str], str]) -> None:
        facts: set[str] = set()
        live, relink, named = self._live, set[str](), dict(self._live.world.packages)
        for paths in _batches(list(step.changed)):
            units = {p: extract_key(p, new.id) for p in paths if (new := step.changed[p]) and not new.skipped}
            extracts = self._shelf.many(units.values(), Extract)
            olds = self._shelf.many((e.linked for p in paths if (e := self._entry(p)) and e.linked), Linked)
            for path in paths:
                if (old := self._entry(path)) and old.linked:
                    self._outliner.count(path, olds[old.linked], -1)
                    del live.reads[path]
                new = step.changed[path]
                skipped = new.skipped if new else None
                extract = extracts[units[path]] if path in units else Extract(skipped or "unsupported")
                self._set(path, Entry(new.id, extract.status, extract.language) if new else None)
                facts |= self._world.put(path, extract.interface)
                live.world.packages.pop(path, None)
                if new and (name := packages.get((path, new.id))):
                    live.world.packages[path] = name
                if extract.interface:
                    relink.add(path)
        relink.update(live.reads if named != live.world.packages else self._readers(facts))
        for paths in _batches(sorted(relink)):
            self._link({path: entry for path in paths if (entry := self._entry(path))})

    def _readers(self, facts: set[str]) -> Iterator[str]:
        changed = {mark(each) for each in facts}
        if len(changed) < 8:
            return (path for path, read in self._live.reads.items() if any(each in read for each in changed))
        numbers = {int.from_bytes(each, sys.byteorder) for each in changed}
        return (path for path, read in self._live.reads.items() if not numbers.isdisjoint(memoryview(read).cast("I")))

    def _link(self, entries: dict[str, Entry]) -> None:
        extracts = self._shelf.many((extract_key(path, entry.blob) for path, entry in entries.items()), Extract)
        changed = []
        for path, entry in entries.items():
            extract, self._world.read = extracts[extract_key(path, entry.blob)], set()
            linked = Linker(self._world, path, extract).link()
            self._live.reads[path] = marks(self._world.read)
            if (key := self._keep(linked)) != entry.linked:
                labels = [each.name.lower() for each in extract.definitions]
                found = marks([*labels, *map(str, linked.ids), *{f">{link.target}" for link in linked.links}])
                self._set(path, Entry(entry.blob, entry.status, entry.language, key, found))
                self._outliner.count(path, linked, 1)
                if entry.linked:
                    changed.append((path, entry.linked))
        olds = self._shelf.many((key for _, key in changed), Linked)
        for path, key in changed:
            self._outliner.count(path, olds[key], -1)

    def _keep(self, value: object) -> str:
        """Stores it under its digest, so that snapshots share it."""
        data = encode(value)
        if (key := hashlib.sha256(data).hexdigest()[:20]) not in self._kept:
            self._kept.add(key)
            self._shelf.put(key, Raw(data))
        return key

    def _snapshot(self, step: Step) -> Snapshot:
        live, tally, outline = self._live, self._live.tally, self._outliner.outline()
        for index in self._dirty:
            live.keys[index] = self._keep(dict(sorted(live.buckets[index].items())))
        self._dirty, live.truncated = set(), step.truncated
        statuses = Counter[str](entry.status for bucket in live.buckets for entry in bucket.values())
        shared = self._keep(sorted(tally.references)), self._keep(tally.labels)
        counts = sum(tally.sizes.values()) + len(tally.references), tally.edges
        return Snapshot(live.keys, *shared, outline, dict(sorted(statuses.items())), *counts, step.truncated)
