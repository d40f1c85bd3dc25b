"""Changed lines that no test ran: why not, and which test comes nearest."""

import posixpath
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from heapq import nlargest

from attrs import frozen

from covledger.api import Assessment, FileAssessment, FileChange, FileCoverage, Function, Piece, line_ranges
from covledger_verify_api import Follower, Ledger

from ..ledger.evidence import KnownTest
from ..ledger.figures import FileFigures, Findings, unchecking
from ..ledger.snapshot import coverage_of
from .records import Gap, Why

MOST_KEPT = 500
_MOST_EXPLAINED = 200


@frozen
class GapFinder:
    now: Findings
    counted: Findings
    """Without the tests that check nothing."""
    base: Findings | None
    idle: Collection[KnownTest]
    """The base's tests that are skipped or deselected now."""
    followers: Mapping[str, Follower]
    failing: Mapping[str, Collection[str]]
    """Each suite's tests that fail as they did at the base."""

    def find(self, assessment: Assessment) -> list[Gap]:
        """The largest first."""
        found = list[Gap]()
        for file in assessment.files:
            if pieces := [each for each in file.pieces if each.state in ("uncovered", "branch_gap")]:
                found += self._in_file(file, pieces, explain=len(found) < _MOST_EXPLAINED)
        return sorted(found, key=lambda gap: -sum(end - start + 1 for start, end in gap.ranges))

    def _in_file(self, file: FileAssessment, pieces: Sequence[Piece], *, explain: bool) -> Iterator[Gap]:
        blank = {line for line, state in file.lines.items() if state == "non_executable"}

        def lines_of(among: Iterable[Piece]) -> list[int]:
            return [line for each in among for line in each.lines if file.lines[line] in ("uncovered", "branch_gap")]

        if hidden := lines_of(each for each in pieces if each.cause == "hidden"):
            yield Gap(file.path, tuple(line_ranges(hidden, blank)), None, "excluded_without_reason", None)
        if not (rest := [each for each in pieces if each.cause != "hidden"]):
            return
        if (measured := coverage_of(self.counted, file.path)) is None or file.change is None:
            unloaded: Why = "never_loaded" if file.role == "template" else "module_never_imported"
            yield Gap(file.path, tuple(line_ranges(lines_of(rest), blank)), None, unloaded, None)
            return
        ledger, coverage = measured
        is_loaded = any(coverage.lines.values()) or (ledger.traces == "files" and is_seen(ledger, file.path))
        deletions = set(lines_of(each for each in rest if each.cause == "deletion"))
        groups = _by_function(coverage, lines_of(rest)) if is_loaded else [(None, lines_of(rest))]
        for number, (function, lines) in enumerate(nlargest(MOST_KEPT, groups, key=lambda each: len(each[1]))):
            why: Why = "branch_not_taken" if function is None or function.hits else "function_never_called"
            missed = [line for line in lines if file.lines[line] == "uncovered"]
            why, nearest = self._explained(
                file.change,
                ledger,
                function,
                lines,
                missed,
                why if is_loaded else "module_never_imported",
                explain and number < _MOST_EXPLAINED,
            )
            # A report with no functions cannot tell an untaken branch from a function that was never called.
            if why in ("branch_not_taken", "module_never_imported") and not (ledger.traces or coverage.functions):
                why = "not_run"
            name = function.name if function and not function.name.startswith("(anonymous") else None
            yield Gap(file.path, tuple(line_ranges(lines, blank)), name, why, nearest, deletions >= set(lines) or None)

    def _explained(
        self,
        change: FileChange,
        ledger: Ledger,
        function: Function | None,
        lines: list[int],
        missed: list[int],
        why: Why,
        explain: bool,
    ) -> tuple[Why, str | None]:
        """A better reason if there is one, and the test to name."""
        path = str(change.path)
        running = self.now.figures(ledger, path).running(missed)
        failing = sorted(running.intersection(self.failing[ledger.suite]))
        if why == "module_never_imported":
            failing += self._unloaded_importers(ledger, path)
        if failing:
            return "failing_test", failing[0]
        if excused := sorted(running & unchecking(ledger)):
            return "skipped_test" if ledger.tests[excused[0]].outcome == "skipped" else "expected_failure", excused[0]
        if not explain:
            return why, None
        if idle := self._idle_test(change, ledger, function, lines, why):
            return "skipped_test", idle
        return why, self._nearest(ledger, self.now.figures(ledger, path), function, lines[0], why)

    def _unloaded_importers(self, ledger: Ledger, path: str) -> list[str]:
        """The test files that import it, and that fail to load as they did at the base."""
        unloaded = (each for each in ledger.failures if each.kind == "collection_error" and each.frames)
        return [
            each.id
            for each in unloaded
            if each.id in self.failing[ledger.suite]
            and each.frames[0][0] in self.followers[ledger.suite].naming_it(path)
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
        kind, marks = "test" if ledger.traces_tests else "file", figures.marks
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


def is_seen(ledger: Ledger, path: str) -> bool:
    """Whether a test loaded or read it."""
    return path in ledger.marks or any(path == unit.file or path in unit.reads for unit in ledger.units.values())


def _by_function(coverage: FileCoverage, lines: Iterable[int]) -> list[tuple[Function | None, list[int]]]:
    """One gap for a function that never ran, whatever it holds."""
    functions = sorted(coverage.functions or (), key=lambda each: (-each.line, each.end_line or 0))
    groups = dict[tuple[int, str] | None, tuple[Function | None, list[int]]]()
    wanted = sorted(lines)
    holders: dict[int, list[Function]] = {line: [] for line in wanted}
    for each in functions:
        for line in wanted[bisect_left(wanted, each.line) : bisect_right(wanted, each.end_line or each.line)]:
            holders[line].append(each)
    for line, around in holders.items():
        function = next((each for each in reversed(around) if not each.hits), next(iter(around), None))
        groups.setdefault(function.identity if function else None, (function, []))[1].append(line)
    return list(groups.values())


def _has_not_passed(ledger: Ledger, name: str) -> bool:
    return name in ledger.tests and ledger.tests[name].outcome != "passed"
