"""What the suites of one verification share, and running one of them into a ledger."""

import posixpath
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attrs import evolve, field, frozen

from covledger.api import Contents, Context, CovledgerError, FileCoverage, Revision, Roles, SourceTree
from covledger.api.services import EarlyStop, Setup, Step
from covledger_runs_api import Turn
from covledger_testrun_api import Suite, SuiteRun, Suites
from covledger_verify_api import Analysis, Analyst, Ledger, Outline, Selection, Shape, Unit

from .ledger.conditions import conditions_of, find_programs, stamp_outside
from .ledger.traces import Traces, read_traces
from .ledger.update import drop_unimported, merge

REFUSALS = ("variable-withheld", "runner-unavailable", "cannot-start", "approval-required")
"""The codes of errors that keep one suite or step from running, and say nothing of the change."""


def _nothing_lasts(path: str) -> set[int]:
    return set()


def from_folder(path: str, folder: str) -> str:
    """As a runner in that folder names a file."""
    return path[len(folder) :] if path.startswith(folder) else posixpath.relpath(path, folder)


@frozen
class Job:
    """One traced run: the whole suite, or a part of it on top of an earlier ledger."""

    old: Ledger
    selection: Selection
    skipped_files: Collection[str] = ()
    skip: Collection[str] = ()
    """Those files and the other tests, as the runner names them."""
    lasting: Callable[[str], set[int]] = _nothing_lasts


@frozen
class Measured:
    ledger: Ledger
    run: SuiteRun
    traces: Traces
    problem: str | None
    """Why it has no coverage."""


@frozen
class Bench:
    context: Context
    turn: Turn
    contents: Contents
    ignored: Mapping[str, str]
    suites: Sequence[Suite]
    is_commit: bool
    """The working tree has nothing that HEAD lacks."""
    _steps_run: dict[tuple[Path, str], str | None] = field(init=False, factory=dict)

    @property
    def service(self) -> Suites:
        return self.context.project.service(Suites)

    @property
    def roles(self) -> Roles:
        return self.context.checkout.roles

    def analyst(self, suite: Suite) -> Analyst:
        family = self.roles.family(next(iter(suite.runner.suffixes), ""))
        analysis = self.context.registry.declared(Analysis).get(family)
        return analysis.create() if analysis else Analyst()

    def text(self, path: str) -> bytes | None:
        return SourceTree(self.context.checkout.root, [path]).read(path)

    def changed(self, ledger: Ledger) -> set[str]:
        differing = {path for path, _ in ledger.ids.items() ^ self.contents.ids.items()}
        return differing | (ledger.executable ^ self.contents.executable)

    def is_named(self, path: str, among: Collection[str]) -> bool:
        """Whether any of those sources holds the file's name. Asking for its size or time leaves no trace."""
        name = posixpath.basename(path).encode(errors="replace")
        tree = SourceTree(self.context.checkout.root, among)
        return any(name in (tree.read(each) or b"") for each in among)

    def has_rewritten(self, traces: Traces) -> bool:
        """Whether a run has altered a tracked file, so that another run would not be of this tree."""
        written = traces.writes & (self.contents.ids.keys() - self.contents.untracked)
        return bool(written) and not written.isdisjoint(self.contents.differences(self.context.checkout.contents()))

    def old_texts(self, suite: Suite, ledger: Ledger, changed: Collection[str]) -> dict[str, bytes]:
        """Of those that the suite's analyst compares."""
        compares = self.analyst(suite).compares
        committed = [path for path in changed if compares(path) and path not in ledger.edits]
        edited = {path: text for path, text in ledger.edits.items() if path in changed}
        return self.context.checkout.texts(Revision(ledger.commit), committed) | edited

    def blank(self, suite: Suite, setup: Setup) -> Ledger:
        """The working tree's ledger before any test has run."""
        checkout, ids = self.context.checkout, self.contents.ids
        traces = None if setup.coverage_problem else suite.runner.traces
        committed = checkout.source_ids(Revision(head := checkout.status().head))
        edited = filter(self.analyst(suite).compares, (path for path in ids if ids[path] != committed.get(path)))
        edits = {path: text for path in edited if traces and (text := self.text(path)) is not None}
        return Ledger(
            suite.name,
            head,
            dict(ids),
            self.contents.executable,
            edits,
            traces=traces,
            conditions=conditions_of(setup, self.service.stamps(self.context, self.turn)),
            ignored=dict(self.ignored),
        )

    def trace(self, suite: Suite, blank: Ledger, job: Job, doing: str, stop: EarlyStop | None) -> Measured:
        old, changed, analyst = job.old, set(job.selection.changed), self.analyst(suite)
        with ThreadPoolExecutor(1) as beside:
            outlining = beside.submit(self._outlines, analyst, old, changed) if blank.traces_tests else None
            shaped = old.shapes.keys() - changed
            run = self.service.run(
                self.context, self.turn, suite, "trace", job.skip, shaped, doing=doing, early_stop=stop
            )
            outlines = outlining.result() if outlining else {}
        traces = read_traces(run.journal, self.context.checkout.root, run.conceal_id)
        new = merge(old, blank, job.selection, suite, run, traces, job.skipped_files, job.lasting, outlines)
        drop_unimported(new, traces, analyst.follower(new))
        new.outside = old.outside | stamp_outside(self.context, self.turn, self.contents, traces)
        if new.conditions and old.conditions:
            programs = old.conditions.programs | find_programs(self.turn, traces.programs)
            new.conditions = evolve(new.conditions, programs=programs)
        passed = (each.id for each in run.results if (test := new.tests[each.id]).outcome == "passed" and test.file)
        lacking = next((id for id in passed if new.unit_of(id) not in traces.units), None) if run.whole else None
        problem = traces.problem or (f"{lacking} left no trace" if lacking else None)
        return Measured(new, run, traces, problem and f"{suite.name} could not be traced: {problem}")

    def _outlines(self, analyst: Analyst, old: Ledger, changed: set[str]) -> dict[str, Outline]:
        # Parsing holds the interpreter, which would keep the runner from being started.
        time.sleep(0.1)
        known = {path: each for path, each in old.outlines.items() if path not in changed}
        unknown = (path for path in self.contents.ids if path not in known)
        wanted = (path for path in unknown if analyst.compares(path) and self.roles.is_code(path))
        return known | {path: analyst.outline(path, self.text(path) or b"") for path in wanted}

    def measure(self, suite: Suite, setup: Setup, blank: Ledger, doing: str) -> Measured:
        """The whole of a suite that cannot be traced."""
        mode = "run" if setup.coverage_problem else "coverage"
        run = self.service.run(self.context, self.turn, suite, mode, doing=doing)  # type: ignore[arg-type]
        traces, problem = Traces(), str(setup.coverage_problem) if setup.coverage_problem else None
        try:
            for file in self.context.measure(run.reports, since=self.contents).files if run.reports else ():
                _add_report(traces, file.coverage())
        except CovledgerError as error:
            problem = str(error)
        if not (problem or run.reports):
            problem = f"{suite.name} gave no coverage report"
        new = merge(blank, blank, Selection(), suite, run, traces, (), _nothing_lasts, {})
        return Measured(new, run, traces, problem)

    def run_plain(self, suite: Suite, doing: str, tests: Iterable[str] = (), skip: Collection[str] = ()) -> SuiteRun:
        """As the project's own command does. With neither `tests` nor `skip`, the whole suite."""
        return self.service.run(self.context, self.turn, suite, "run", skip, tests=sorted(tests), doing=doing)

    def run_step(self, suite: Suite, step: Step) -> str | None:
        """How it failed. The suites of a workspace share steps, which run once."""
        key = step.folder or self.context.checkout.root / suite.folder, step.command
        if key not in self._steps_run:
            self._steps_run[key] = self.service.run_step(self.context, self.turn, suite, step)
        return self._steps_run[key]


def _add_report(traces: Traces, file: FileCoverage) -> None:
    """A whole run's coverage, as if the session had traced it."""
    branches = dict(file.branches or {})
    branches |= {
        (line, str(n)): int(n < taken)
        for line, (taken, total) in (file.branch_counts or {}).items()
        for n in range(total)
    }
    functions = {(each.name, each.line, each.end_line, each.key): each.hits for each in file.functions or ()}
    regions = file.regions if file.regions and file.statements else {}
    shape = Shape(file.path, tuple(file.lines), tuple(regions), tuple(branches), tuple(functions))
    shape = evolve(shape, partial=tuple(file.partial))
    counts = [*file.lines.values(), *regions.values(), *branches.values(), *functions.values()]
    traces.shapes[file.path] = {shape.id: shape}
    traces.hits[shape.id] = {"session": [index for index, hits in enumerate(counts) if hits > 0]}
    traces.units["session"] = Unit("session")
