"""What each target ran and may have read. Its tests share a process, so each file gets the trace of them all."""

import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from covledger.api.services import TestJob
from covledger_verify_api.tracing import Covered, Trace, TraceWriter, UnseenReads

from ._build import Crate
from ._cargo import Cargo
from ._graph import Graph
from ._macros import macros_run
from ._profiles import Coverage, NotRead, Profiles, collect_strays
from ._targets import Target

_OPENS_FILES = re.compile(r"\bfs\b|\bFile\b|\bPath(?:Buf)?\b|\bCommand\b")
# A child that is killed writes no profile, and one with no environment may write it anywhere.
_LOSES_CHILDREN = re.compile(r"\benv_clear\(|\bkill(?:_on_drop)?\(|\bstart_kill\(")
_STARTS_CARGO = re.compile(
    r'\b(?:trybuild|escargot|compiletest_rs|macrotest|ui_test)::|\(\s*"(?:cargo|CARGO|rustc)"\s*\)'
)
# Files' times come from a coarser clock.
_CLOCK_SECONDS = 0.05


class Measurer:
    def __init__(self, job: TestJob, cargo: Cargo, profiles: Profiles, graph: Graph, crates: Sequence[Crate]) -> None:
        """Before the tests run."""
        self._job, self._site, self._cargo, self._profiles = job, job.site, cargo, profiles
        self._graph, self._crates, self._unseen = graph, crates, UnseenReads(job.site)
        self._since, self._unread = time.time() - _CLOCK_SECONDS, dict[Target, str]()

    def sweep(self) -> list[Path]:
        (folder := self._job.scratch / "strays").mkdir(exist_ok=True)
        return collect_strays(self._site.root, self._since, folder)

    def measure(self, targets: Sequence[Target]) -> dict[Target, Coverage]:
        strays = self.sweep()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return dict(zip(targets, pool.map(lambda each: self._of(each, strays), targets), strict=True))

    def _of(self, target: Target, strays: Collection[Path]) -> Coverage:
        kept, inputs = self._cargo.kept(target), self._graph.inputs(target)
        programs = [each.program for each in self._graph.programs(target)]
        own = [*kept.glob("*.profraw"), *(strays if programs else ())]
        if not (own or target.is_doctests):
            self._unread[target] = "its process ended with no profile"
        expansions = (each.notes.with_suffix(".profiles") for each in inputs if each.notes)
        macros = [each.program for each in inputs if each.kind == "proc-macro" and each.is_library]
        binaries = sorted(kept.glob("*.doctest")) if target.is_doctests else [target.crate.program]
        profiles = [*own, *(file for folder in expansions for file in folder.glob("*.profraw"))]
        try:
            found = dict(self._profiles.read(kept, profiles, [*binaries, *programs, *macros]))
        except NotRead as error:
            self._unread[target] = f"its profile cannot be read: {error}"
            return {}
        self._add_macros(target, found)
        return {path: each for path, each in found.items() if any(each.lines.values()) or not self._is_tool(path)}

    def _add_macros(self, target: Target, found: dict[Path, Covered]) -> None:
        # A doctest may be in any file that a crate includes.
        files = {file for crate in self._graph.inputs(target) for file in crate.files}
        texts = {file: target.text(file) for file in files if file.suffix in (".rs", ".md")}
        for macro, has_run in macros_run(texts, self._profiles.source, found, in_doctests=target.is_doctests).items():
            if self._profiles.is_wanted(macro.file) and (macro.file in found or not self._has_functions(macro.file)):
                lines = found.setdefault(macro.file, Covered()).lines
                # One that defines functions has counts of its own.
                if lines.keys().isdisjoint(macro.lines):
                    lines |= dict.fromkeys(macro.lines, has_run)

    def _has_functions(self, file: Path) -> bool:
        return bool(self._profiles.source(file).functions)

    def _is_tool(self, path: Path) -> bool:
        return self._site.roles.of(str(path.relative_to(self._site.root))) == "tool"

    def of_the_rest(self, known: Collection[Path]) -> Coverage:
        """The sources that no test links, and those with nothing to run."""
        found: dict[Path, Covered] = {}
        (kept := self._job.scratch / "rest").mkdir()
        for crate in (each for each in self._crates if each.kind != "custom-build"):
            files = {each for each in crate.files if each.suffix == ".rs" and self._profiles.is_wanted(each)}
            if rest := {each for each in files if not (each in known or each in found or self._is_tool(each))}:
                built = [each for each in crate.outputs if each.suffix != ".rmeta"][:1]
                has_code = any(b"fn " in each.read_bytes() for each in rest if each.is_file())
                try:
                    read = self._profiles.read(kept, (), built) if has_code and not crate.is_test else {}
                except NotRead:
                    read = {}
                found |= {each: read.get(each, Covered()) for each in rest}
        return found

    def write(self, writer: TraceWriter, targets: Sequence[Target]) -> None:
        until = time.time()
        for target, coverage in self.measure(targets).items():
            writer.process(target.title, sorted(target.files), self._trace(target, until), coverage)
        for path, covered in self.of_the_rest(writer.shaped).items():
            writer.shape(path, covered)

    def _trace(self, target: Target, until: float) -> Trace:
        inputs, root, package = self._graph.inputs(target), self._site.root, target.crate.package
        files = {file for crate in inputs for file in crate.files if file.is_relative_to(root)}
        texts = [target.text(file) for file in files if file.suffix == ".rs"]
        manifests = {each.package / "Cargo.toml" for each in inputs} | {target.crate.top / "Cargo.toml"}
        reads = {*map(str, files | manifests), str(target.crate.top / "Cargo.lock")}
        unmeasured = {str(file) for crate in self._graph.run_by_builds(inputs) for file in crate.files}
        # No read is seen, and a macro may hide one.
        if self._graph.has_outside_helpers(target.crate) or any(map(_OPENS_FILES.search, texts)):
            reads.update(self._uncompiled(package), [f"{package}/.env"])
            reads.update(name for text in texts for name in self._unseen.named_in(text, package))
        unmeasured.update(self._unseen.templates)
        own = "\n".join(target.text(file) for file in files if self._is_for_tests(file, target))
        if starts_cargo := bool(_STARTS_CARGO.search(own)):
            unmeasured.update(map(str, files), map(str, self._built_programs))
        elif _LOSES_CHILDREN.search(own):
            linked = (
                each for program in self._graph.programs(target) for each in self._graph.linked(program, with_dev=False)
            )
            unmeasured.update(str(file) for crate in linked for file in crate.files)
        return Trace(
            reads=reads,
            unmeasured=unmeasured,
            spawns=True,
            opaque=starts_cargo or target in self._unread or not all(each.notes for each in inputs),
            blind=self._unread.get(target),
            since=self._since,
            at=until,
        )

    def _is_for_tests(self, file: Path, target: Target) -> bool:
        """Its own files, and those of crates that help tests."""
        if file.suffix != ".rs" or target.is_doctests or not file.is_relative_to(self._site.root):
            return False
        return file in target.crate.files or "test" in str(file.relative_to(self._site.root).parent)

    @cached_property
    def _built_programs(self) -> set[Path]:
        return {file for crate in self._crates if crate.kind == "bin" for file in crate.files}

    def _uncompiled(self, package: Path) -> Iterator[str]:
        """What `spawns` does not stand for: prose and Rust as a test's input, and a new file of either."""
        for file in self._loose:
            if file.is_relative_to(package):
                yield from (str(file), f"{file.parent}/")

    @cached_property
    def _loose(self) -> list[Path]:
        compiled, roles = {file for crate in self._crates for file in crate.files}, self._site.roles
        paths = (path for path in self._site.files() if path.endswith(".rs") or roles.of(path) == "prose")
        return [file for path in paths if (file := self._site.root / path) not in compiled]
