"""Changed lines that no test ran: why not, and which test comes nearest."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import SequenceMatcher

from attrs import Factory, define

from covledger.api import (
    FileChange,
    FileCoverage,
    Function,
    SourceView,
    is_code,
    is_setting,
    is_test,
    line_ranges,
    some,
)

from ._answer import Gap, Why
from ._change import Change
from ._evidence import KnownTest
from ._figures import FileFigures, Findings
from ._ledger import Ledger
from ._python.following import module_names, with_packages

_MOST_EXPLAINED = 200


@define
class Gaps:
    found: list[Gap] = Factory(list)
    changed_lines: int = 0
    untested_lines: int = 0
    unmeasured: list[str] = Factory(list)
    notes: list[str] = Factory(list)


@define
class GapFinder:
    now: Findings
    base: Findings | None
    idle: Collection[KnownTest]
    """The base's tests that are skipped or deselected now."""
    failing: Mapping[str, Collection[str]]
    """Each suite's tests that fail as they did at the base. `coverage` is without them."""
    text: Callable[[str], bytes | None]
    coverage: Callable[[str], tuple[Ledger, FileCoverage] | None]

    def find(self, change: Change) -> Gaps:
        gaps, pragmas, others = Gaps(), list[str](), list(change.revision.others)
        for each in change.files:
            if (path := each.path) is None or is_test(path):
                continue
            if not is_code(path) or (is_setting(path) and not self._is_loaded(path)):
                others.append(path)
            elif not each.readable or (text := self.text(path)) is None:
                gaps.unmeasured.append(path)
            elif lines := each.added_lines():
                measured = self.coverage(path)
                view = SourceView(path, text, measured[1] if measured else None)
                states = {line: view.state(line) for line in lines}
                pragmas += [f"{path}:{line}" for line in lines if view.has_pragma(line)]
                gaps.unmeasured += [path] * ("unmeasured" in states.values())
                gaps.changed_lines += sum(state != "non_executable" for state in states.values())
                gaps.untested_lines += sum(state in ("uncovered", "branch_gap") for state in states.values())
                if measured:
                    gaps.found += self._in_file(each, *measured, states, len(gaps.found) < _MOST_EXPLAINED)
        gaps.found.sort(key=lambda gap: -sum(end - start + 1 for start, end in gap.ranges))
        gaps.notes += [f"The change hides code from coverage: {some(pragmas, 2)}."] * bool(pragmas)
        gaps.notes += [f"Changed, but with no lines to measure: {some(sorted(others), 2)}."] * bool(others)
        return gaps

    def _is_loaded(self, path: str) -> bool:
        return any(path in each.marks and path in each.shapes for each in self.now.ledgers.values())

    def _in_file(
        self, change: FileChange, ledger: Ledger, coverage: FileCoverage, states: Mapping[int, str], explain: bool
    ) -> Iterator[Gap]:
        path, groups = coverage.path, dict[tuple[int, str] | None, tuple[Function | None, list[int]]]()
        is_loaded = any(coverage.lines.values()) or any(
            path in unit.reads for unit in ledger.units.values() if ledger.traces == "files"
        )
        functions = sorted(coverage.functions or (), key=lambda each: (-each.line, each.end_line or 0))
        for line in (line for line, state in states.items() if state in ("uncovered", "branch_gap")):
            around = (
                [each for each in functions if each.line <= line <= (each.end_line or each.line)] if is_loaded else []
            )
            # One gap for a function that never ran, whatever it holds.
            function = next((each for each in reversed(around) if not each.hits), next(iter(around), None))
            groups.setdefault(function.identity if function else None, (function, []))[1].append(line)
        blank = {line for line, state in states.items() if state == "non_executable"}
        figures = self.now.figures(self.now.ledgers[ledger.suite], path)
        for function, lines in groups.values():
            name = function.name if function and not function.name.startswith("(anonymous") else None
            missed = [line for line in lines if states[line] == "uncovered"]
            failing = sorted(figures.running(missed).intersection(self.failing[ledger.suite]))
            if failing := failing or ([] if is_loaded else self._unloaded_importers(ledger, path)):
                yield Gap(path, tuple(line_ranges(lines, blank)), name, "failing_test", failing[0])
                continue
            why: Why = "branch_not_taken" if function is None or function.hits else "function_never_called"
            why = why if is_loaded else "module_never_imported"
            idle = self._idle_test(change, ledger, function, lines, why) if explain else None
            nearest = idle or (self._nearest(ledger, figures, function, lines[0], why) if explain else None)
            # A report with no functions cannot tell an untaken branch from a function that was never called.
            why = why if ledger.traces or functions else "not_run"
            yield Gap(path, tuple(line_ranges(lines, blank)), name, "skipped_test" if idle else why, nearest)

    def _unloaded_importers(self, ledger: Ledger, path: str) -> list[str]:
        """The test files that import it, and that fail to load as they did at the base."""
        unloaded = (each for each in ledger.failures if each.kind == "collection_error" and each.frames)
        return [
            each.id
            for each in unloaded
            if each.id in self.failing[ledger.suite]
            and (outline := ledger.outlines.get(each.frames[0][0]))
            and not module_names(path).isdisjoint(with_packages(outline.imports))
        ]

    def _idle_test(
        self, change: FileChange, ledger: Ledger, function: Function | None, lines: list[int], why: Why
    ) -> str | None:
        """A test that no longer runs, and ran these lines or those that they replace."""
        hunks = [
            each
            for each in change.hunks
            if any(each.new_start <= line < each.new_start + each.new_count for line in lines)
        ]
        replaced = {line for each in hunks for line in range(each.old_start, each.old_start + each.old_count)}
        for test in self.idle:
            if self.base and change.old_path and (was := self.base.ledgers.get(test.suite)):
                figures = self.base.figures(was, change.old_path)
                ran = figures.lines(figures.marks.mask([was.unit_of(test.id)]))
                if function:
                    before = [each for shape in was.shapes.get(change.old_path, ()) for each in shape.functions]
                    ran &= {
                        n
                        for name, first, last, _ in before
                        if name == function.name
                        for n in range(first + 1, (last or first) + 1)
                    }
                if ran and (why != "branch_not_taken" or not ran.isdisjoint(replaced)):
                    return test.id
        for id, known in ledger.tests.items() if why != "branch_not_taken" else ():
            if any(
                path == change.path and (function is None or name == function.name) for path, name in known.formerly
            ):
                return id
        return None

    def _nearest(
        self, ledger: Ledger, figures: FileFigures, function: Function | None, line: int, why: Why
    ) -> str | None:
        """Of the tests that came closest before the gap, the one that does least else there."""
        kind, marks = "test" if ledger.traces == "python" else "file", figures.marks
        tests = {name for name in marks.units if ledger.units[name].kind == kind}
        if why == "function_never_called" and function and (caller := self._of_callers(ledger, function)):
            return caller
        if ran := figures.lines(marks.mask(tests)):
            start = function.line if function else 0
            closest = min(ran, key=lambda each: (not start <= each <= line, abs(each - line)))
            tests &= figures.running({closest})
            return min(tests, key=lambda name: (_has_not_passed(ledger, name), marks.mask([name]).bit_count(), name))
        stem = posixpath.basename(figures.path).partition(".")[0]
        by_file = {
            test.file: ledger.unit_of(id)
            for id, test in reversed(ledger.tests.items())
            if test.file and test.outcome == "passed"
        }
        folder = posixpath.dirname(figures.path)
        beside = {
            ledger.units[name].file
            for path, each in ledger.marks.items()
            if posixpath.dirname(path) == folder
            for name in each.units
        }
        best = max(
            by_file,
            key=lambda file: (stem in file, file in beside, SequenceMatcher(None, stem, file).quick_ratio()),
            default=None,
        )
        return by_file[best] if best else None

    def _of_callers(self, ledger: Ledger, function: Function) -> str | None:
        name = function.name.rpartition(".")[2]
        if name.startswith("__"):
            return None
        for path, outline in ledger.outlines.items():
            for each in (each for each in outline.functions if path in ledger.marks and name in each.mentions):
                running = self.now.figures(ledger, path).running(range(each.first, each.last + 1))
                if tests := sorted(unit for unit in running if unit in ledger.tests):
                    return min(tests, key=lambda test: _has_not_passed(ledger, test))
        return None


def _has_not_passed(ledger: Ledger, name: str) -> bool:
    return name in ledger.tests and ledger.tests[name].outcome != "passed"
