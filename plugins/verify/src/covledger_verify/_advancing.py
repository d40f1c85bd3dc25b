"""Bringing one suite's ledger up to the working tree, by running as little as is safe."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attrs import Factory, define, evolve, frozen

from covledger.api import Contents, Context, CovledgerError, FileCoverage, Revision, SourceTree
from covledger.api.services import Setup, Suite, SuiteRun, Suites, Turn

from ._figures import FileFigures, Findings
from ._ledger import Ledger, Outline, Shape, Unit
from ._merging import merge, remember_idle
from ._python.outlining import outline
from ._selecting import Everything, Selection, Selector, reason
from ._traces import Traces, read_traces

_LARGEST_OUTLINED = 1 << 20


def _nothing_lasts(path: str) -> set[int]:
    return set()


@define
class Advance:
    suite: Suite
    ledger: Ledger
    reason: str
    runs: list[SuiteRun] = Factory(list)
    is_sound: bool = True
    """The ledger tells of every test, so later runs can build on it."""
    unmeasured: str | None = None
    """Why it has no coverage."""


@frozen
class Bench:
    """What all the suites of one verification share."""

    context: Context
    turn: Turn
    contents: Contents
    suites: Sequence[Suite]

    def text(self, path: str) -> bytes | None:
        return SourceTree(self.context.checkout.root, [path]).read(path)

    def advance(self, suite: Suite, setup: Setup, earlier: Sequence[Ledger], *, full: bool) -> Advance:
        """`earlier` has the checkout's latest ledger first, and perhaps another that is nearer the working tree."""
        setting = {
            "interpreter or the installed packages": setup.fingerprint,
            "environment": self.turn.environment.digest(),
        }
        traces = None if setup.coverage_problem else suite.runner.traces
        blank = self._blank(suite, setting, traces)
        try:
            if full or not earlier:
                raise Everything("--full was given" if full else "this is the first run")
            advance = self._from_nearest(suite, blank, earlier)
        except Everything as everything:
            advance = self._traced(suite, blank, blank, Selection()) if traces else self._untraced(suite, setup, blank)
            advance.reason = str(everything)
        if earlier and advance.runs:
            remember_idle(earlier[0], advance.ledger, lambda id: _functions_of(earlier[0], id))
        return advance

    def _from_nearest(self, suite: Suite, blank: Ledger, earlier: Sequence[Ledger]) -> Advance:
        """If none will do, it raises `Everything` with the reason why the latest does not."""
        latest, why = earlier[0], ""
        # The latest stays first among equals.
        for ledger in sorted(earlier, key=self._distance) if len(earlier) > 1 else earlier:
            changed = self._changed(ledger)
            selector = Selector(ledger, suite, [each for each in self.suites if each != suite])
            try:
                _require_same(ledger, blank)
                if not changed and ledger is latest:
                    if ledger.commit != blank.commit:
                        ledger = evolve(ledger, commit=blank.commit, edits=blank.edits)
                    return Advance(suite, ledger, "nothing has changed since the last run")
                if blank.traces is None:
                    raise Everything(f"{suite.runner.name} does not say what each test ran")
                selector.select(changed, self._old_texts(ledger, changed).get, self.text, self.contents.ids)
            except Everything as everything:
                why = str(everything) if ledger is latest else why
                continue
            selector.complete(latest)
            return self._selected(suite, blank, ledger, selector)
        raise Everything(why)

    def _blank(self, suite: Suite, setting: dict[str, str], traces: str | None) -> Ledger:
        checkout, ids = self.context.checkout, self.contents.ids
        committed = checkout.source_ids(Revision(head := checkout.status().head))
        edited = (
            [path for path in ids if path.endswith(".py") and ids[path] != committed.get(path)]
            if traces == "python"
            else []
        )
        edits = {path: text for path in edited if (text := self.text(path)) is not None}
        return Ledger(suite.name, setting, head, dict(ids), self.contents.executable, edits, traces=traces)

    def _distance(self, ledger: Ledger) -> tuple[int, ...]:
        """The files that differ, and the distinct lines of Python among them."""
        changed = self._changed(ledger)
        texts = self._old_texts(ledger, changed) if len(changed) < 20 else {}
        sides = (
            (set(text.split(b"\n")), set((self.text(path) or b"").split(b"\n")))
            for path, text in texts.items()
            if path in changed
        )
        return len(changed), sum(len(old ^ new) for old, new in sides)

    def _changed(self, ledger: Ledger) -> set[str]:
        differing = {path for path, _ in ledger.ids.items() ^ self.contents.ids.items()}
        return differing | (ledger.executable ^ self.contents.executable)

    def _old_texts(self, ledger: Ledger, changed: Iterable[str]) -> dict[str, bytes]:
        committed = [path for path in changed if path.endswith(".py") and path not in ledger.edits]
        return self.context.checkout.texts(Revision(ledger.commit), committed) | ledger.edits

    def _selected(self, suite: Suite, blank: Ledger, old: Ledger, selector: Selector) -> Advance:
        selection = selector.selection
        if not selection.runs:
            same = evolve(old, commit=blank.commit, ids=blank.ids, executable=blank.executable, edits=blank.edits)
            return Advance(
                suite,
                same,
                "no test can be affected by what changed" if selection.changed else "these files have been run before",
            )
        advance = self._traced(suite, blank, old, selection, selector.lasting)
        lost = {path: _lost_lines(old, advance.ledger, path) for path in old.marks.keys() - set(selection.changed)}
        if advance.is_sound and (more := selector.follow_up(advance.ledger, {p: n for p, n in lost.items() if n})):
            # From the old ledger again, so that one merge holds all.
            selection.units |= more
            advance = self._traced(suite, blank, old, selection, selector.lasting)
        advance.reason = reason(selection)
        return advance

    def _traced(
        self,
        suite: Suite,
        blank: Ledger,
        old: Ledger,
        selection: Selection,
        lasting: Callable[[str], set[int]] = _nothing_lasts,
    ) -> Advance:
        skipped, skip = _to_skip(old, suite, selection)
        changed = set(selection.changed)
        with ThreadPoolExecutor(1) as beside:
            outlining = beside.submit(self._outlines, old, changed) if blank.traces == "python" else None
            run = self.context.project.service(Suites).run(
                self.context, self.turn, suite, "trace", skip, old.shapes.keys() - changed
            )
            blank = evolve(blank, outlines=outlining.result() if outlining else {})
        traces = read_traces(run.journal, self.context.checkout.root)
        new = merge(old, blank, selection, suite, run, traces, skipped, lasting)
        new.outside = old.outside | self._outside(traces)
        lacking = [
            id
            for id in (each.id for each in run.results)
            if (test := new.tests[id]).outcome == "passed" and test.file and new.unit_of(id) not in traces.units
        ]
        problem = traces.problem or (f"{lacking[0]} left no trace" if lacking else None)
        # A failure outside any test or file is not known again unless everything runs.
        is_sound = run.whole and not (problem or run.problems or any("conftest.py" in each.id for each in run.failures))
        return Advance(suite, new, "", [run], is_sound, problem and f"{suite.name} could not be traced: {problem}")

    def _outlines(self, old: Ledger, changed: set[str]) -> dict[str, Outline]:
        # Parsing holds the interpreter, which would keep the runner from being started.
        time.sleep(0.1)
        known = {path: each for path, each in old.outlines.items() if path not in changed}
        wanted = (path for path in self.contents.ids if path.endswith(".py") and path not in known)
        return known | {path: outline(path, (self.text(path) or b"")[:_LARGEST_OUTLINED]) for path in wanted}

    def _outside(self, traces: Traces) -> dict[str, str]:
        """Ignored files of the checkout, and modules that are neither in it nor installed."""
        prefix = f"{self.context.checkout.root}{os.sep}"
        own = str(self.context.project.folder), str(self.turn.scratch), sys.base_prefix
        unlisted = [
            path
            for path in traces.used
            if path.removeprefix(prefix) not in self.contents.ids and not path.endswith("/")
        ]
        # What the tests have just written is their own output.
        stamps = {
            path: _stamp(path, self.contents.taken_ns)
            for path in unlisted
            if not (path.startswith(own) or "/.git/" in f"{path}/")
        }
        return {
            path: stamp for path, stamp in stamps.items() if stamp and (stamp != "absent" or path.startswith(prefix))
        }

    def _untraced(self, suite: Suite, setup: Setup, blank: Ledger) -> Advance:
        run = self.context.project.service(Suites).run(
            self.context, self.turn, suite, "run" if setup.coverage_problem else "coverage"
        )
        traces, unmeasured = Traces(), str(setup.coverage_problem) if setup.coverage_problem else None
        try:
            for file in self.context.measure(run.reports, since=self.contents).files if run.reports else ():
                _add_report(traces, file.coverage())
        except CovledgerError as error:
            unmeasured = str(error)
        new = merge(blank, blank, Selection(), suite, run, traces, (), _nothing_lasts)
        unmeasured = unmeasured or (None if run.reports else f"{suite.name} gave no coverage report")
        return Advance(suite, new, "", [run], run.whole and not (run.problems or unmeasured), unmeasured)


def _require_same(ledger: Ledger, blank: Ledger) -> None:
    for what, digest in blank.setting.items():
        if ledger.setting.get(what) != digest or ledger.traces != blank.traces:
            raise Everything(f"the {what} changed")
    for path, stamp in ledger.outside.items():
        if _stamp(path) != stamp:
            raise Everything(f"{path}, which git does not list, changed")


def _to_skip(old: Ledger, suite: Suite, selection: Selection) -> tuple[set[str], set[str]]:
    """The test files that need not be loaded, and those files and the other tests as the runner names them."""
    needed = (
        selection.files
        | set(selection.changed)
        | {test.file for id, test in old.tests.items() if old.unit_of(id) in selection.units}
    )
    needed |= {suite.folder + each.partition("::")[0] for each in selection.units}
    files = {unit.file for unit in old.units.values() if unit.kind == "file" and unit.file and unit.file not in needed}
    ids = {
        id for id, test in old.tests.items() if test.file not in files and id not in selection.units and id in old.units
    }
    names = {os.path.relpath(file, suite.folder or ".") for file in files}
    return files, (names | ids if old.traces == "python" else names)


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


def _lost_lines(old: Ledger, new: Ledger, path: str) -> set[int]:
    if old.marks[path] is new.marks.get(path) or old.traces != "python":
        return set()
    before, after = FileFigures(old, path), FileFigures(new, path)
    return before.lines(before.marks.mask()) - after.lines(after.marks.mask())


def _functions_of(ledger: Ledger, id: str) -> tuple[tuple[str, str], ...]:
    ran = Findings([ledger]).lines_of(ledger, [ledger.unit_of(id)])
    return tuple(
        (path, name)
        for path, lines in ran.items()
        for shape in ledger.shapes.get(path, ())
        for name, first, last, _ in shape.functions
        if any(first < line <= (last or first) for line in lines)
    )


def _stamp(path: str, before_ns: int | None = None) -> str:
    try:
        about = Path(path).stat()
    except OSError:
        return "absent"
    is_output = before_ns and about.st_mtime_ns > before_ns
    return "" if is_output or stat.S_ISDIR(about.st_mode) else f"{about.st_size} {about.st_mtime_ns}"
