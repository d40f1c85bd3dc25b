"""A job in steps: build everything, list the tests, run the chosen binaries and then the doctests, and measure."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from attrs import asdict

from covledger.api import Exit
from covledger.api.services import TestJob, TestsRan
from covledger_verify_api.tracing import Trace, TraceWriter

from ._build import Crate, Messages, NotBuilt, Workspace, has_backdated_file, read_workspace
from ._cargo import Cargo
from ._causes import Cause
from ._choice import Choice
from ._graph import Graph
from ._options import OF_TARGETS, flags
from ._output import Output
from ._profiles import Profiles, write_lcov
from ._results import Outputs, Results
from ._targets import WHOLE, Target, find_targets
from ._toolchain import find_rust
from ._traces import Measurer

_MOST_ERRORS = 20


class _Stopped(Exception):
    def __init__(self, exit: Exit) -> None:
        self.exit = exit


def run(job: TestJob) -> TestsRan:
    try:
        ran = _Run(job).run()
    except _Stopped as stopped:
        return TestsRan(stopped.exit)
    except NotBuilt as error:
        # Cargo runs no test unless all of them build.
        job.record("collection_error", id=".", causes=list(map(asdict, error.causes[:_MOST_ERRORS])))
        ran = TestsRan(Exit(101))
    job.record("finished")
    return ran


class _Run:
    def __init__(self, job: TestJob) -> None:
        self._job, self._rust, self._writer = job, find_rust(job.site), TraceWriter(job)
        self._cargo, self._kinds = Cargo(job, self._rust), flags(job, OF_TARGETS)

    def run(self) -> TestsRan:
        job, workspace = self._job, read_workspace(self._rust)
        crates = self._build(workspace)
        measurer = self._measurer(workspace, crates)
        try:
            targets = list(find_targets(job.site, crates, doctests=not self._kinds))
            self._list([each for each in targets if each.has_harness and not each.is_doctests])
            choice = Choice(job, targets)
            results = Results(job, choice)
            ran = self._list_chosen(choice, results) if job.mode == "list" else self._run_chosen(choice, results)
        except _Stopped:
            if measurer:
                measurer.sweep()
            raise
        choice.report_absent()
        exit = Exit(101 if results.has_failed else 0)
        if measurer and job.mode == "trace":
            measurer.write(self._writer, ran)
        elif measurer:
            coverages = list(measurer.measure(ran).values())
            coverages.append(measurer.of_the_rest({path for each in coverages for path in each}))
            return TestsRan(exit, (write_lcov(coverages, job.scratch / "lcov.info"),))
        return TestsRan(exit)

    def _measurer(self, workspace: Workspace, crates: Sequence[Crate]) -> Measurer | None:
        if not self._cargo.measures:
            return None
        profiles = Profiles(self._job.site, self._rust.find_llvm(), Path(workspace.workspace_root))
        return Measurer(self._job, self._cargo, profiles, Graph(workspace, crates), crates)

    def _build(self, workspace: Workspace) -> list[Crate]:
        site, top, folder = self._job.site, Path(workspace.workspace_root), self._cargo.folder
        if has_backdated_file(site, folder):
            self._cargo.forget([each.name for each in workspace.packages])
        folder.mkdir(exist_ok=True)
        (folder / "covledger-built").touch()
        lock, messages = top / "Cargo.lock", Messages(site, top, [], {}, [])
        locked = lock.exists() and lock.read_bytes()
        exit = self._cargo.build(self._kinds, messages.add)
        if exit.stopped:
            raise _Stopped(exit)
        if self._job.mode == "trace" and lock.exists() and lock.read_bytes() != locked:
            self._writer.session(Trace(writes=[str(lock)]))
        if exit.code:
            raise messages.failure()
        return sorted(messages.crates, key=lambda each: (each.package, each.root, each.program))

    def _list(self, targets: Sequence[Target]) -> list[Target]:
        outputs = Outputs(dict.fromkeys(targets))
        self._start(dict.fromkeys(targets, ("--list",)), outputs)
        for target, output in outputs.of.items():
            # One that cannot even list its tests fails when it is run.
            target.names = None if output.status else output.listed
        return list(outputs.of)

    def _list_chosen(self, choice: Choice, results: Results) -> list[Target]:
        self._list([each for each in choice.targets if each.is_doctests])
        for target in choice.targets:
            results.listed(target, target.names or ([] if target.has_harness or target.is_doctests else [WHOLE]))
        return []

    def _run_chosen(self, choice: Choice, results: Results) -> list[Target]:
        for target in choice.targets:
            results.listed(target, choice.names(target) or ())
        outputs = Outputs({each: each.names for each in choice.targets}, results.ended)
        for are_doctests in (False, True):
            arguments = {each: choice.filters(each) for each in choice.targets if each.is_doctests == are_doctests}
            self._start(arguments, outputs, results.stopped)
        return list(outputs.of)

    def _start(
        self,
        arguments: Mapping[Target, Sequence[str]],
        outputs: Outputs,
        stopped: Callable[[Target, Output], None] | None = None,
    ) -> None:
        if not arguments:
            return
        exit = self._cargo.start(arguments, self._kinds, outputs.add)
        if exit.stopped:
            if stopped and outputs.running:
                stopped(outputs.running, outputs.of[outputs.running])
            raise _Stopped(exit)
        # Our shims hide the tests' statuses, so this is Cargo's own failure.
        said = "\n".join(outputs.said).strip()
        if exit.code and "no library targets found" not in said:
            raise NotBuilt([Cause(said or f"Cargo exited with status {exit.code}.", ())])
        if missed := [each for each in arguments if not (each.is_doctests or each in outputs.of)]:
            raise NotBuilt([Cause(f"Cargo did not start {missed[0].crate.program.name} through its runner.", ())])
