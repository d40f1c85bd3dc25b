"""What each package's tests ran and read. They share a process, so each test file is given the trace of them all."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path

from covledger.api.services import TestJob
from covledger_verify_api.tracing import Covered, Trace, TraceWriter, UnseenReads

from ._packages import Listed, Package, Packages
from ._profiles import Block, Profiles

_STARTS_PROGRAMS = re.compile(r'"os/exec"|/execabs"|\b(?:os\.StartProcess|syscall\.(?:Exec|ForkExec))\(')
_STARTS_GO = re.compile(r'"go"|gexec\.Build')
_STARTS_ITSELF = re.compile(r"os\.Args\[0\]|os\.Executable\(")


class Tracer:
    def __init__(self, job: TestJob, packages: Packages, profiles: Profiles) -> None:
        self._site, self._packages, self._profiles = job.site, packages, profiles
        self._writer, self._unseen = TraceWriter(job), UnseenReads(job.site)
        self._inputs, self._listed = cache(self._inputs_of), job.site.files()

    def write(self, packages: Iterable[Package]) -> None:
        """After their tests have run."""
        for package in packages:
            profile = self._profiles.of(package)
            covered = {file: self._covered(file, blocks) for file, blocks in (profile or {}).items()}
            trace = self._trace(package, is_measured=profile is not None)
            self._writer.process(f"package {package.folder}", package.files, trace, covered)
        for file, blocks in self._profiles.of_the_rest(self._writer.shaped).items():
            self._writer.shape(file, self._covered(file, blocks))

    def _covered(self, file: Path, blocks: Mapping[Block, bool]) -> Covered:
        covered, ordered = Covered(), sorted(blocks)
        for block in ordered:
            first, start, last, end, statements = block
            # A region counts for its first line, so each line gets one.
            for line in range(first, last + 1) if statements else ():
                covered.regions[line, start if line == first else 0, line, end if line == last else 0] = blocks[block]
        for function in self._packages.source(file).functions:
            place = bisect_left(ordered, (function.line,))
            if place < len(ordered) and ordered[place][0] <= function.last:
                covered.functions[function.name, function.line, function.last] = blocks[ordered[place]]
        return covered

    def _trace(self, package: Package, *, is_measured: bool) -> Trace:
        folder = self._site.folder / package.folder
        linked = self._packages.linked(package.import_path)
        inside = [each for each in linked if each.folder.is_relative_to(self._site.root)]
        own = [each for each in inside if each.plain_path.removesuffix("_test") in self._packages.local]
        sources = [self._packages.source(file) for file in {file for each in own for file in each.code}]
        log = self._profiles.file(package, "log")
        opened = set(_opened(log, folder))
        since, at = (self._time(package, kind) for kind in ("began", "ended"))
        writes = self._written(opened, since)

        starters = [each.text for each in sources if _STARTS_PROGRAMS.search(each.text)]
        may_start = bool(starters) or any("os/exec" in each.imports for each in linked)
        reads_unseen = may_start or any(each.cgo_files for each in linked) or any(s.works_at_start for s in sources)
        reads = {name for each in inside for name in self._inputs(each)} | {*_below(folder / "testdata")}
        reads.update(_named(path) for path in opened - writes if path.is_relative_to(self._site.root))
        unmeasured = set[str]()
        if reads_unseen:
            reads.update(name for each in sources for name in self._unseen.named_in(each.text, folder))
            unmeasured.update(self._unseen.templates)
        # Go logs the start of a program as the opening of its file, but not before the tests begin.
        programs = {path.name for path in opened if not path.is_relative_to(self._site.root)} if may_start else set()
        early = "\n".join(each.text for each in sources if each.works_at_start and each.text in starters)
        if "go" in programs or _STARTS_GO.search(early):
            unmeasured.update(self._all_sources)
        elif any(name.endswith(".test") for name in programs) or _STARTS_ITSELF.search(early):
            unmeasured.update(str(file) for each in own for file in each.code)
        return Trace(
            reads=reads,
            writes=list(map(str, writes)),
            unmeasured=unmeasured,
            spawns=reads_unseen,
            opaque=may_start or not (is_measured and log.exists()),
            blind=None if is_measured or since is None else "its process ended with no cover profile",
            since=since,
            at=at or 0,
        )

    def _time(self, package: Package, kind: str) -> float | None:
        file = self._profiles.file(package, kind)
        return file.stat().st_mtime if file.exists() else None

    def _written(self, opened: Iterable[Path], since: float | None) -> set[Path]:
        """The log does not tell writing from reading. A tracked file that changes meanwhile may be a person's edit."""
        root = self._site.root
        files = (path for path in opened if path.is_relative_to(root) and os.path.isfile(path))  # noqa: PTH113 (it never raises)
        if not (touched := {path for path in files if since and path.stat().st_mtime >= since}):
            return set()
        return touched - self._tracked

    @cached_property
    def _tracked(self) -> set[Path]:
        asked = self._site.ask(["git", "-C", str(self._site.root), "ls-files", "-z"])
        return {self._site.root / name for name in os.fsdecode(asked.stdout).split("\0")}

    @cached_property
    def _all_sources(self) -> list[str]:
        return [str(self._site.root / path) for path in self._listed if path.endswith(".go")]

    def _inputs_of(self, listed: Listed) -> set[str]:
        """A package's files, with those that an edit may bring into the build, and the folders that list them."""
        built = [*listed.code, *(listed.folder / name for name in (*listed.ignored_go_files, *listed.embed_files))]
        # Assembly, and C for cgo.
        others = (each for each in listed.folder.iterdir() if each.suffix != ".go")
        built += [each for each in others if self._site.roles.is_code(each.name) or each.suffix == ".s"]
        # A pattern may embed a whole tree.
        folders = {each for file in built for each in file.parents if each.is_relative_to(listed.folder)}
        manifests = filter(None, [listed.module.go_mod, listed.module.go_mod.removesuffix("mod") + "sum"])
        return {*map(str, built), *(f"{each}/" for each in folders), *manifests}


def _opened(log: Path, folder: Path) -> Iterator[Path]:
    for line in os.fsdecode(log.read_bytes()).split("\n") if log.exists() else ():
        action, _, name = line.partition(" ")
        if action == "chdir":
            folder = Path(os.path.normpath(folder / name))
        elif action in ("open", "stat"):
            yield Path(os.path.normpath(folder / name))


def _below(folder: Path) -> Iterator[str]:
    """Test data may be read before the log begins."""
    return map(_named, [folder, *folder.rglob("*")]) if folder.is_dir() else iter(())


def _named(path: Path) -> str:
    return f"{path}/" if os.path.isdir(path) else str(path)  # noqa: PTH112 (it never raises)
