"""Turns the log that watching.cjs writes into `trace` entries. The runner's main process has written the hits.

It is read after the run, because a child may report after the test file that started it has ended.
"""

import json
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import msgspec
from attrs import Factory, define, frozen

from covledger.api.services import TestJob

from ._reads import CODE, candidates, covering, expand, listings, settings
from ._settling import Entry, path_of


@frozen
class _Logged:
    unit: str | None
    reads: tuple[str, ...] = ()
    """Modules and the like, which may be logged long after they were read."""
    opened: tuple[str, ...] = ()
    """Reads through node:fs, in their order among the writes."""
    sought: tuple[str, ...] = ()
    """Where a module was looked for, without an extension."""
    wrote: tuple[str, ...] = ()
    made: tuple[str, ...] = ()
    """Writes that left nothing of what was there."""
    connects: tuple[str, ...] = ()
    listens: tuple[str, ...] = ()
    unmeasured: tuple[str, ...] = ()
    """Code that a child loaded."""
    searches: bool = False
    """Any new file may change what it loads."""
    native: bool = False
    opaque: bool = False
    spawned: str | None = None
    harmless: bool = False
    arrived: str | None = None
    complete: bool = False
    at: float | None = None
    threshold: bool = False
    unisolated: bool = False


@define
class _Seen:
    reads: set[str] = Factory(set)
    modules: set[str] = Factory(set)
    sought: set[str] = Factory(set)
    writes: set[str] = Factory(set)
    made: set[str] = Factory(set)
    connects: set[str] = Factory(set)
    listens: set[str] = Factory(set)
    unmeasured: set[str] = Factory(set)
    children: dict[str, float] = Factory(dict)
    """When each was started."""
    accounted: set[str] = Factory(set)
    """The children that reported, or that could run no code."""
    searches: bool = False
    native: bool = False
    opaque: bool = False
    ended: float | None = None

    def add(self, entry: _Logged) -> None:
        self.reads.update(entry.reads)
        self.modules.update(entry.reads)
        self.reads.update(path for path in entry.opened if self.made.isdisjoint(covering(path)))
        self.sought.update(entry.sought)
        self.writes.update(entry.wrote, entry.made)
        self.made.update(entry.made)
        self.connects.update(entry.connects)
        self.listens.update(entry.listens)
        self.unmeasured.update(entry.unmeasured)
        self.searches |= entry.searches
        self.native |= entry.native
        self.opaque |= entry.opaque
        if entry.spawned:
            self.children[entry.spawned] = entry.at or 0
        if done := entry.arrived or (entry.spawned if entry.harmless else None):
            self.accounted.add(done)
        if entry.complete:
            self.ended = entry.at

    def unseen_since(self, began: float) -> float | None:
        """When it first ran something whose reads and writes are not known."""
        if self.native:
            return began
        return min((at for child, at in self.children.items() if child not in self.accounted), default=None)


def plan_watch(job: TestJob, runner: Path | None, copies: Mapping[Path, Path], *, measures: bool) -> Entry:
    """The settings of watching.cjs."""
    root, log, environment = job.site.root.resolve(), job.scratch / "reads.log", job.site.environment
    log.touch()
    (job.scratch / "scripts").mkdir()
    # Such as fixtures, which git tracks although they are in a node_modules.
    parts = (f"/{path}".partition("/node_modules/") for path in job.site.files())
    kept = {Path(f"{root}{above}{modules}") for above, modules, _ in parts if modules}
    common = ["/tmp", "/var/tmp", "/dev/shm", *filter(None, map(environment.get, ("TMPDIR", "HOME")))]
    return {
        "root": str(root),
        "log": str(log),
        "also": [str(folder) for folder in (*kept, *copies.values()) if not (runner and runner.is_relative_to(folder))],
        "common": [os.path.realpath(folder) for folder in common],
        "ours": [str(folder.resolve()) for folder in (job.scratch.parent, job.site.cache)],
        "scripts": str(job.scratch / "scripts"),
        "measures": measures,
    }


def plan_trace(job: TestJob) -> Entry:
    shaped = [str(job.site.root.resolve() / path) for path in job.shaped]
    return {"journal": str(job.journal), "skip": list(job.skip), "shaped": shaped}


def write_traces(job: TestJob, planned: Collection[str], copies: Mapping[Path, Path]) -> dict[str, set[str]]:
    """`planned` holds the ids of the test files that were to run, one for each project that has the file.

    Returns the modules that each has loaded.
    """
    units: defaultdict[str | None, _Seen] = defaultdict(_Seen)
    complete, events = set(), set()
    files = set(map(path_of, planned))
    for entry in _entries(job.scratch / "reads.log"):
        # Where files share a process, those that are left out may still be loaded for what they set up.
        if entry.unit and path_of(entry.unit) not in files:
            continue
        units[entry.unit and path_of(entry.unit)].add(entry)
        if entry.complete:
            complete.add(entry.unit)
        if entry.threshold:
            events.add("threshold")
        if entry.unisolated:
            events.add("unisolated")
    for unit in (None, *planned):
        units[unit and path_of(unit)].opaque |= unit not in complete
    for seen in _heirs(units):
        seen.opaque = True
        events.add("unisolated")
    with (job.journal / "reads.trace").open("w", encoding="utf-8") as journal:
        for fields in (*({"event": event} for event in sorted(events)), *_traces(job, units, copies)):
            journal.write(json.dumps(fields) + "\n")
    return {unit: seen.modules for unit, seen in units.items() if unit}


def _heirs(units: Mapping[str | None, _Seen]) -> Iterator[_Seen]:
    """The test files that read, or listed the folder of, something that another one wrote."""
    writers: defaultdict[str, set[str]] = defaultdict(set)
    for unit, seen in units.items():
        for path in seen.writes if unit else ():
            for each in (path, f"{path.rstrip('/').rpartition('/')[0]}/**/"):
                writers[each].add(str(unit))
    for unit, seen in units.items() if writers else ():
        listed = (f"{path.partition('/**')[0].rstrip('/')}/**/" for path in seen.reads if path.endswith(("/", "/**")))
        keys = {*listed, *(key for path in seen.reads for key in covering(path))}
        if unit and any(writers[key] - {unit} for key in keys & writers.keys()):
            yield seen


def _traces(job: TestJob, units: Mapping[str | None, _Seen], copies: Mapping[Path, Path]) -> Iterator[Entry]:
    root, folder = job.site.root.resolve(), job.site.folder.resolve()
    began = (job.scratch / "plan.json").stat().st_mtime
    found = {read: set(expand(read, root)) for read in set().union(*(seen.reads for seen in units.values()))}
    everything = set[str]().union(*found.values())
    built = {path for path in everything if _built_since(began, path)}
    folders = listings(root, job.site.files())
    for unit, seen in units.items():
        reads = set[str]().union(*(found[read] for read in seen.reads), *map(candidates, seen.sought))
        if seen.searches:
            reads |= folders
        since = seen.unseen_since(began)
        opaque = seen.opaque or since is not None or not seen.connects <= seen.listens
        fields: Entry
        if unit is None:
            reads.update(settings(everything, root))
            fields = {"unit": "session", "kind": "session"}
            if loaded := _loaded(copies, everything):
                fields["copies"] = loaded
        else:
            file = os.path.normpath(folder / unit)
            reads.add(file)
            fields = {"unit": unit, "kind": "file", "file": file}
            opaque |= bool(reads & built) or any(_is_foreign(read, root) for read in seen.reads)
        if seen.unmeasured:
            fields["unmeasured"] = sorted(seen.unmeasured)
        if since is not None:
            fields |= {"since": since, "at": (unit and seen.ended) or time.time()}
        writes = sorted(path for path in seen.writes if path.startswith(f"{root}/") and not path.endswith("*"))
        spawns = since is not None
        yield {
            "event": "trace",
            **fields,
            "hits": {},
            "reads": sorted(reads),
            "writes": writes,
            "spawns": spawns,
            "opaque": opaque,
        }


def _entries(log: Path) -> Iterator[_Logged]:
    with log.open(encoding="utf-8", errors="replace") as file:
        for line in filter(str.strip, file):
            try:
                yield msgspec.convert(json.loads(line), _Logged)
            except (msgspec.ValidationError, RecursionError):
                yield _Logged(None, opaque=True)  # Something was read, and nobody knows what.
            except ValueError:
                continue  # Its writer was killed halfway through it.


def _loaded(copies: Mapping[Path, Path], reads: Collection[str]) -> dict[str, str]:
    def is_loaded(copy: Path) -> bool:
        return any(read.startswith(f"{copy}/") and not read.endswith("/package.json") for read in reads)

    return {str(source): str(copy) for source, copy in copies.items() if is_loaded(copy)}


def _is_foreign(read: str, root: Path) -> bool:
    """Whether it is in a temporary or home folder, where anything may have left it and no change is noticed."""
    inside = f"{read}/".startswith(f"{root}/")
    return not inside or ("/node_modules/." in read and read.count("/node_modules/") == 1)


def _built_since(began: float, path: str) -> bool:
    """Whether it is code that the run itself wrote, perhaps by a native bundler from sources that nobody saw."""
    try:
        return path.endswith(CODE) and Path(path).stat().st_mtime > began
    except OSError:
        return False
