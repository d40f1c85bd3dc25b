"""Writing traces for a runner that translates its own reports. docs/reference/runners.md explains their keys."""

import hashlib
import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from attrs import Factory, asdict, define, frozen

from covledger.api.services import Site, TestJob

Region = tuple[int, int, int, int]
"""Line, column, last line, column."""

_FILE_NAME = re.compile(r'"([^"\\\s]{0,200}\.\w{1,12})"')


@define
class Covered:
    """What can be covered in one source, and whether it was."""

    lines: dict[int, bool] = Factory(dict)
    regions: dict[Region, bool] = Factory(dict)
    """Each counts for its first line."""
    branches: dict[tuple[int, str], bool] = Factory(dict)
    functions: dict[tuple[str, int, int], bool] = Factory(dict)
    """By name, line and last line."""


@frozen(kw_only=True)
class Trace:
    """What one process did. Paths are absolute."""

    reads: Collection[str] = ()
    writes: Collection[str] = ()
    unmeasured: Collection[str] = ()
    spawns: bool = False
    opaque: bool = False
    blind: str | None = None
    since: float | None = None
    at: float = 0


class TraceWriter:
    def __init__(self, job: TestJob) -> None:
        self._job, self._ids = job, set[str]()
        self.shaped = {job.site.root / path for path in job.shaped}
        """The sources whose shape is known, from an earlier run or this one."""

    def process(self, name: str, files: Iterable[str], trace: Trace, covered: Mapping[Path, Covered]) -> None:
        """What the test files of one process did, by their ids. `name` is the same in each run, and is no test's id."""
        hits = dict(self.shape(path, each) for path, each in covered.items())
        self._write(event="trace", unit=name, kind="shared", hits=hits, **asdict(trace))
        for file in files:
            path = os.path.normpath(self._job.site.folder / file)
            self._write(event="trace", unit=file, kind="file", file=path, uses=[name])

    def failed(self, message: str) -> None:
        """The run has no coverage, for this reason."""
        self._write(event="failed", message=message)

    def threshold(self) -> None:
        """The project's test command enforces a coverage threshold, which this run did not check."""
        self._write(event="threshold")

    def session(self, trace: Trace) -> None:
        self._write(event="trace", unit="session", kind="session", **asdict(trace))

    def shape(self, path: Path, covered: Covered) -> tuple[str, list[int]]:
        """Writes it, and gives its id and what ran."""
        parts = covered.lines, covered.regions, covered.branches, covered.functions
        lines, regions, branches, _ = keys = [sorted(each) for each in parts]
        id = hashlib.sha256(ascii((str(path), keys)).encode()).hexdigest()[:20]
        if id not in self._ids:
            keyed = [(*each, None) for each in sorted(covered.functions)]
            self._write(
                event="shape", path=str(path), id=id, lines=lines, regions=regions, branches=branches, functions=keyed
            )
        self._ids.add(id)
        self.shaped.add(path)
        ran = (has_run for each in parts for _, has_run in sorted(each.items()))
        return id, [index for index, has_run in enumerate(ran) if has_run]

    def _write(self, **entry: object) -> None:
        with (self._job.journal / "plugin.trace").open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry, default=sorted) + "\n")


class UnseenReads:
    """For a process whose reads are not seen. `spawns` has it run after a change to data, and these add the rest."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def named_in(self, text: str, folder: Path) -> Iterator[str]:
        """The prose and ignored files that a source names in quotes. `folder` is where its process starts."""
        for literal in set(_FILE_NAME.findall(text)):
            yield from self._prose.get(posixpath.basename(literal), ())
            path = os.path.normpath(folder / literal)
            if path.startswith(f"{self._site.root}/") and path not in self._listed and os.path.isfile(path):  # noqa: PTH113 (it never raises)
                yield path

    @cached_property
    def templates(self) -> list[str]:
        """For `unmeasured`: any of them may have been loaded, or not."""
        return [whole for whole, path in self._listed.items() if self._site.roles.of(path) == "template"]

    @cached_property
    def _listed(self) -> dict[str, str]:
        return {f"{self._site.root}/{path}": path for path in self._site.files()}

    @cached_property
    def _prose(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for whole, path in self._listed.items():
            if self._site.roles.of(path) == "prose":
                by_name[posixpath.basename(path)].append(whole)
        return by_name
