"""One job: its choice of tests, its journal and its coverage."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from attrs import asdict

from covledger.api import Exit
from covledger.api.services import TestJob, TestsRan
from covledger_java_api import Module, Result

from ._causes import refused, thrown
from ._choice import choose, is_selected
from ._measurement import Measurer
from ._reports import write_lcov
from ._sources import Sources
from ._traces import Tracer

_NAME = re.compile(r"([^({\[]*)(?:\([^)]*\)|\{[^}]*\})?(.*)", re.DOTALL)
# What reports call a failure of the class itself.
_OF_THE_CLASS = ("", "initializationError", "executionError", "classMethod")


class Run:
    def __init__(self, job: TestJob, modules: Collection[Path]) -> None:
        self._job, self._sources = job, Sources(job.site, modules)
        self._wanted = [*job.selectors, *job.tests]
        self._ids, self._open, self._has_broken = Counter[str](), dict[str, str](), False
        self._owners = defaultdict[Path, set[str]](set)
        self.choice = None if job.mode == "list" else choose(job, self._sources)
        self._measurer = Measurer(job, self._sources) if self.choice and job.mode in ("coverage", "trace") else None
        self.agent = self._measurer.agent if self._measurer else None

    def started(self, owner: str) -> None:
        self._open[owner] = self._class_id(self._job.site.folder, owner)
        self._job.record("started", id=self._open[owner], part=True)

    def ended(self, owner: str) -> None:
        if id := self._open.pop(owner, None):
            self._job.record("ended", id=id)

    def _class_id(self, module: Path, owner: str) -> str:
        if (path := self._sources.file_of(module, owner)) is None:
            return owner
        names = owner.rpartition(".")[2].split("$")
        return "::".join([self._sources.id(path), *names[names[0] == path.stem :]])

    def add(self, result: Result) -> None:
        id = self._class_id(result.module, result.owner)
        if result.name not in (*_OF_THE_CLASS, result.owner):
            id += "::" + _NAME.sub(r"\1\2", result.name, count=1)
        self._owners[result.module].add(result.owner)
        has_failed = result.outcome in ("failed", "error")
        if self.choice and self.choice.named and not self._is_wanted(id):
            return
        # Overloads share a name, and a suite class may run a test again.
        self._ids[id] += 1
        if self._ids[id] > 1:
            id += f"[#{self._ids[id]}]"
        whole = self._job.mode == "explain"
        causes = [thrown(result.message, result.stack, result.module, self._sources, whole=whole)] if has_failed else []
        self._job.record("started", id=id)
        self._job.record(
            "result",
            id=id,
            outcome=result.outcome,
            seconds=result.seconds,
            reason=result.message if result.outcome == "skipped" and result.message else None,
            causes=list(map(asdict, causes)),
            retried=result.retried,
        )

    def _is_wanted(self, id: str) -> bool:
        """The failure of a class is that of the tests in it."""
        return any(is_selected(id, each) or is_selected(each, id) for each in self._wanted)

    def not_compiled(self, module: Path, said: str) -> None:
        self._has_broken = True
        cause = refused(said, whole=self._job.mode == "explain")
        self._job.record("collection_error", id=self._sources.id(module), causes=[asdict(cause)])

    def finish(self, exit: Exit, modules: Sequence[Module], *, is_complete: bool = True) -> TestsRan:
        job, reports = self._job, tuple[Path, ...]()
        if exit.stopped:
            return TestsRan(exit)
        for owner in list(self._open):
            self.ended(owner)
        if job.mode == "list":
            self._ids.update(id for id in self._written() if not self._wanted or self._is_wanted(id))
            job.record("collected", ids=list(self._ids))
        if not is_complete:
            job.record("doubt", message="A failure kept the build from some of its tests. Mend that first.")
        elif not self._has_broken:
            self._report_absent()
        if self._measurer and self.choice:
            measured = self._measurer.measure(modules, self._owners, self.choice.skipped)
            if job.mode == "trace":
                Tracer(job, self._sources, modules, measured).write(self._owners, is_built=not self._has_broken)
            elif measured.problem:
                job.record("note", message=measured.problem)
            else:
                reports = (write_lcov(job.scratch / "jacoco.lcov", measured, self._sources),)
        job.record("finished")
        return TestsRan(exit, reports)

    def _written(self) -> Iterator[str]:
        for path in (path for module in list(self._sources.files) for path in self._sources.tests_of(module)):
            tests = (each for each in self._sources.listing(path).tests if each.collected and each.is_due)
            yield from ("::".join([self._sources.id(path), *each.names]) for each in tests)

    def _report_absent(self) -> None:
        for wanted in self._wanted:
            if any(is_selected(id, wanted) or is_selected(wanted, id) for id in self._ids):
                continue
            if not self._job.tests:
                self._job.record("problem", message=f"{wanted} names no folder, test file or test that the build runs.")
            elif self._job.site.folder / wanted not in self._sources.files:
                self._job.record("missing", ids=[wanted])
