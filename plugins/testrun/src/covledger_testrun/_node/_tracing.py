"""Turns the log that watching.cjs writes into `trace` entries. The runner's main process has written the hits.

It is read after the run, because a child may report after the test file that started it has ended.
"""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec
from attrs import Factory, define, frozen

from covledger.api.services import TestJob

from ._settling import Entry, path_of

# Resolvers and compilers read these in native code, or once for many test files.
_SETTINGS = ("package.json", "tsconfig.json", "jsconfig.json")
_CODE = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_NOT_PROJECT = {"node_modules", ".git"}


@frozen
class _Logged:
    unit: str | None
    reads: tuple[str, ...] = ()
    opaque: bool = False
    spawned: str | None = None
    harmless: bool = False
    arrived: str | None = None
    complete: bool = False


@define
class _Seen:
    reads: set[str] = Factory(set)
    children: set[str] = Factory(set)
    accounted: set[str] = Factory(set)
    """The children that reported, or that could run no code."""
    opaque: bool = False

    def add(self, entry: _Logged) -> None:
        self.reads.update(entry.reads)
        self.opaque |= entry.opaque
        if entry.spawned:
            self.children.add(entry.spawned)
        if done := entry.arrived or (entry.spawned if entry.harmless else None):
            self.accounted.add(done)


def plan_trace(job: TestJob) -> Entry:
    root, log = job.site.root.resolve(), job.scratch / "reads.log"
    log.touch()
    shaped = [str(root / path) for path in job.shaped]
    return {"root": str(root), "log": str(log), "journal": str(job.journal), "skip": list(job.skip), "shaped": shaped}


def write_traces(job: TestJob, planned: Collection[str]) -> None:
    """`planned` holds the ids of the test files that were to run, one for each project that has the file."""
    root, folder = job.site.root.resolve(), job.site.folder.resolve()
    units: defaultdict[str | None, _Seen] = defaultdict(_Seen)
    complete = set()
    for entry in _entries(job.scratch / "reads.log"):
        units[entry.unit and path_of(entry.unit)].add(entry)
        if entry.complete:
            complete.add(entry.unit)
    for unit in (None, *planned):
        units[unit and path_of(unit)].opaque |= unit not in complete

    found = {read: set(_expand(read, root)) for read in set().union(*(seen.reads for seen in units.values()))}
    began = (job.scratch / "plan.json").stat().st_mtime_ns
    built = {path for paths in found.values() for path in paths if _built_since(began, path)}
    with (job.journal / "reads.trace").open("w", encoding="utf-8") as journal:
        for unit, seen in units.items():
            reads = set[str]().union(*(found[read] for read in seen.reads))
            if unit is None:
                reads.update(_settings(found, root))
                head = {"unit": "session", "kind": "session"}
            else:
                file = os.path.normpath(folder / unit)
                reads.add(file)
                head = {"unit": unit, "kind": "file", "file": file}
            opaque = seen.opaque or not seen.children <= seen.accounted or bool(unit and reads & built)
            fields = {"hits": {}, "reads": sorted(reads), "spawns": bool(seen.children), "opaque": opaque}
            journal.write(json.dumps({"event": "trace", **head, **fields}) + "\n")


def _entries(log: Path) -> Iterator[_Logged]:
    with log.open(encoding="utf-8", errors="replace") as file:
        for line in filter(str.strip, file):
            try:
                yield msgspec.convert(json.loads(line), _Logged)
            except (msgspec.ValidationError, RecursionError):
                yield _Logged(None, opaque=True)  # Something was read, and nobody knows what.
            except ValueError:
                continue  # Its writer was killed halfway through it.


def _expand(read: str, root: Path) -> Iterator[str]:
    """The files and listed folders behind one read, by the name that was used and by the one that a link leads to."""
    named, tree, folders_only = read.partition("/**")
    try:
        real = os.path.realpath(named)
    except ValueError:  # No file has such a name.
        return
    for path in {os.path.normpath(named), real}:
        if not Path(path).is_relative_to(root):
            continue
        if not os.path.isdir(path):  # noqa: PTH112 (it never raises)
            yield f"{path}/" if read.endswith("/") else path
        elif tree:
            for at, folders, files in os.walk(path):
                folders[:] = set(folders) - _NOT_PROJECT
                yield f"{at}/"
                yield from () if folders_only else (f"{at}{os.sep}{name}" for name in files)
        elif read.endswith("/"):
            yield f"{path}/"


def _built_since(began: int, path: str) -> bool:
    """Whether it is code that the run itself wrote, perhaps by a native bundler from sources that nobody saw."""
    try:
        return path.endswith(_CODE) and Path(path).stat().st_mtime_ns > began
    except OSError:
        return False


def _settings(reads: Iterable[str], root: Path) -> Iterator[str]:
    code = (Path(read) for read in reads if read.endswith(_CODE))
    folders = {at for folder in {file.parent for file in code} for at in (folder, *folder.parents)}
    files = (at / name for at in folders if at.is_relative_to(root) for name in _SETTINGS)
    return (str(file) for file in files if os.path.isfile(file))  # noqa: PTH113
