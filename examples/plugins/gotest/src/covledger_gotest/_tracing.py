"""What each package's tests ran and read, as covledger's traces.

A package's tests share one process, so each of its test files is given the trace of them all.
"""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from covledger.api import decode
from covledger.api.services import TestJob

from ._toolchain import OFFLINE, Package, ask_list

Block = tuple[int, ...]
"""Line, column, last line, column."""

_COMPILED = ("GoFiles", "CgoFiles", "CFiles", "CXXFiles", "HFiles", "SFiles", "SysoFiles", "EmbedFiles")
_PROFILED = re.compile(r"^(.+)/([^/]+):(\d+)\.(\d+),(\d+)\.(\d+) [1-9]\d* (\d+)$", re.MULTILINE)
_POSITION = re.compile(r"^\s*(\d+), (\d+), (0x[0-9a-f]+), // \[\d+\]$", re.MULTILINE)
_STATEMENTS = re.compile(r"^\s*(\d+), // \d+$", re.MULTILINE)


class Tracer:
    def __init__(self, job: TestJob, go: str, packages: list[Package]) -> None:
        """Raises ValueError with Go's own words."""
        self._job, self._go = job, go
        self._packages = {each.import_path: each for each in packages}
        self._listed = {each["ImportPath"]: each for each in ask_list(job.site, go, ["-deps", "-test", "-json"])}
        self._profile, self._log = job.scratch / "cover.out", job.scratch / "test.log"
        self._shaped = {job.site.root / path for path in job.shaped}
        self._written: set[str] = set()

    def arguments(self, package: Package) -> list[str]:
        """For `go test`. Only what the package links is measured, since Go 1.19 would link the rest too."""
        self._profile.unlink(missing_ok=True)
        self._log.unlink(missing_ok=True)
        linked = {each["ImportPath"].partition(" ")[0] for each in self._linked(package)}
        measured = ",".join(sorted({package.import_path, *linked} & self._packages.keys()))
        # The log is the one by which Go's own cache of results knows the files that tests open.
        own = ["-args", f"-test.testlogfile={self._log}"]
        return [f"-coverpkg={measured}", f"-coverprofile={self._profile}", package.import_path, *own]

    def trace(self, package: Package) -> None:
        """After its tests have run."""
        linked, folder = self._linked(package), self._job.site.folder / package.folder
        reads = {f"{folder}/", *self._opened(folder), *_test_data(folder)}
        for each in linked:
            reads.update(_inputs(each))
        fields = {
            "hits": dict(self._hits()),
            "reads": sorted(reads),
            # The log begins only after TestMain has set things up.
            "spawns": "TestMain" in package.tests,
            "opaque": not (linked and self._log.exists())
            or any("os/exec" in each.get("Imports", ()) for each in linked),
        }
        for file in package.files:
            self._write(event="trace", unit=file, kind="file", file=str(self._job.site.folder / file), **fields)

    def shape_the_rest(self) -> None:
        """The sources that no test links."""
        for path in self._packages:
            about = self._listed.get(path, {})
            for file in (Path(about["Dir"], name).resolve() for name in about.get("GoFiles", ())):
                if file not in self._shaped and (blocks := self._blocks_of(file)) is not None:
                    self._shape(file, dict.fromkeys(blocks, False))

    def _linked(self, package: Package) -> list[dict[str, Any]]:
        """What its tests are built from, without the standard library."""
        names = self._listed.get(f"{package.import_path}.test", {}).get("Deps", ())
        found = (self._listed.get(name, {}) for name in names)
        return [each for each in found if "Dir" in each and not each.get("Standard")]

    def _opened(self, folder: Path) -> Iterator[str]:
        for line in decode(self._log.read_bytes()).splitlines() if self._log.exists() else ():
            action, _, name = line.partition(" ")
            path = Path(os.path.normpath(folder / name))
            if action == "chdir":
                folder = path
            elif action in ("open", "stat") and path.is_relative_to(self._job.site.root):
                yield f"{path}/" if path.is_dir() else str(path)

    def _hits(self) -> Iterator[tuple[str, list[int]]]:
        files = defaultdict[Path, dict[Block, bool]](dict)
        profile = decode(self._profile.read_bytes()) if self._profile.exists() else ""
        for path, name, *place, count in _PROFILED.findall(profile):
            if package := self._packages.get(path):
                blocks, block = files[self._job.site.folder / package.folder / name], tuple(map(int, place))
                blocks[block] = blocks.get(block, False) or count != "0"
        return (self._shape(file, blocks) for file, blocks in files.items())

    def _blocks_of(self, file: Path) -> list[Block] | None:
        """From the tables that `go tool cover` appends to a source."""
        asked = self._job.site.ask([self._go, "tool", "cover", "-mode=set", "-var=covledger", str(file)], OFFLINE)
        if asked.returncode:
            return None
        tables, blocks = decode(asked.stdout).rpartition("var covledger = struct")[2], list[Block]()
        for (first, last, columns), count in zip(_POSITION.findall(tables), _STATEMENTS.findall(tables), strict=True):
            end, start = divmod(int(columns, 16), 1 << 16)
            if int(count):
                blocks.append((int(first), start, int(last), end))
        return blocks

    def _shape(self, file: Path, blocks: dict[Block, bool]) -> tuple[str, list[int]]:
        """Writes it, and gives its id and what ran. A region counts for its first line, so each line gets one."""
        regions, hits = list[Block](), list[int]()
        for (first, start, last, end), has_run in sorted(blocks.items()):
            for line in range(first, last + 1):
                if has_run:
                    hits.append(len(regions))
                regions.append((line, start if line == first else 0, line, end if line == last else 0))
        id = hashlib.sha256(repr((str(file), regions)).encode()).hexdigest()[:20]
        if id not in self._written:
            self._write(event="shape", path=str(file), id=id, regions=regions)
        self._written.add(id)
        self._shaped.add(file)
        return id, hits

    def _write(self, **entry: object) -> None:
        with (self._job.journal / "go.trace").open("a", encoding="utf-8") as journal:
            journal.write(json.dumps(entry) + "\n")


def _inputs(about: dict[str, Any]) -> Iterator[str]:
    """A package's files and the folders that list them. Those in the module cache are fixed by go.sum."""
    module = about.get("Module", {})
    if module.get("Replace", module).get("Version") and "/vendor/" not in about["Dir"]:
        return
    folder = Path(about["Dir"]).resolve()
    for file in (folder / name for kind in _COMPILED for name in about.get(kind, ())):
        yield from (str(file), f"{file.parent}/")
    if "GoMod" in module:
        yield module["GoMod"]


def _test_data(folder: Path) -> Iterator[str]:
    """It may be read before the log begins."""
    return (f"{path}/" if path.is_dir() else str(path) for path in (folder / "testdata").rglob("*"))
