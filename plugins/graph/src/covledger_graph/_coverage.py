"""What the recorded coverage says of a function. It is judged by its body, since its first line runs on import."""

from collections.abc import Iterable, Sequence

from attrs import Factory, define

from covledger.api import line_ranges, span
from covledger.api.services import FileEvidence, Index, Measured, Query

from ._records import CALLABLE, Definition
from ._snapshots import Graph, Item
from ._views import Coverage, Node

FUNCTIONS = CALLABLE - {"test"}
_MOST_TESTS = 25
_UNJUDGED = "The coverage report has no line that runs only when some of these functions are called."


@define
class Verdict:
    reason: str | None = None
    """The code of the gap, if nothing can be said."""
    ran: set[int] = Factory(set)
    missed: set[int] = Factory(set)
    tests: set[str] = Factory(set)
    named: bool = False
    """Whether a snapshot names its tests."""
    snapshots: list[str] = Factory(list)

    def show(self, detail: bool) -> Coverage:
        if self.reason:
            return Coverage("unknown", self.reason)
        counts = len(self.ran), len(self.ran) + len(self.missed)
        return Coverage(
            "uncovered" if not self.ran else "partial" if self.missed else "covered",
            None,
            *counts,
            _ranges(self.missed) if detail and self.missed else None,
            len(self.tests) if self.named else None,
            sorted(self.tests)[:_MOST_TESTS] if detail and self.named else None,
            self.snapshots if detail else None,
        )


def _ranges(lines: set[int]) -> str:
    return ", ".join(span(*each) for each in line_ranges(lines))


class Join:
    """For one call."""

    def __init__(self, index: Index, graph: Graph, query: Query) -> None:
        self._index, self._graph, self._query = index, graph, query
        self._files: dict[str, FileEvidence] = {}
        self._verdicts: dict[int, Verdict] = {}

    def nodes(self, items: Sequence[Item], *, detail: bool = False) -> list[Node]:
        verdicts = self.judge(each for each in items if each.kind in FUNCTIONS)
        if detail and any(len(each.tests) > _MOST_TESTS for each in verdicts.values()):
            self._query.gap("tests_cut", f"A node names {_MOST_TESTS} tests at most. See graph_impact's tests_to_run.")
        return [
            self._graph.node(each, verdicts[each.id].show(detail) if each.id in verdicts else None) for each in items
        ]

    def judge(self, items: Iterable[Item]) -> dict[int, Verdict]:
        wanted = list(items)
        if paths := sorted({each.path for each in wanted} - self._files.keys()):
            self._files.update(self._index.recorded.coverage((p, self._graph.entries[p].blob) for p in paths))
        for item in wanted:
            if item.id not in self._verdicts and item.definition:
                self._verdicts[item.id] = self._judge(item.path, item.definition)
        return {each.id: self._verdicts[each.id] for each in wanted}

    def _judge(self, path: str, definition: Definition) -> Verdict:
        evidence, verdict = self._files[path], Verdict()
        if evidence.gap:
            self._query.gap(*evidence.gap)
        if not evidence.measured:
            return Verdict(evidence.gap[0] if evidence.gap else "coverage_missing")
        for measured in evidence.measured:
            self._add(verdict, definition, measured, self._graph.entries[path].language != "python")
        verdict.missed -= verdict.ran
        if not verdict.ran and not verdict.missed:
            self._query.gap("coverage_unjudged", _UNJUDGED)
            return Verdict("coverage_unjudged")
        if not verdict.ran and not any(m.snapshot.complete and not m.coverage.incomplete for m in evidence.measured):
            self._query.gap("coverage_partial", "Coverage is of some tests only, so others may run what it missed.")
            return Verdict("coverage_partial")
        return verdict

    @staticmethod
    def _add(verdict: Verdict, definition: Definition, measured: Measured, braced: bool) -> None:
        first, _, last, _ = definition.span
        counts = measured.coverage.lines
        # A closing line such as `});` also belongs to the code around it.
        lines = range(max(definition.body_line, first + 1), last + (not braced or last == definition.body_line))
        body = {line for line in lines if counts.get(line, -1) >= 0}
        ran = {line for line in body if counts[line]}
        # coverage.py derives a function's count from its lines, so a `def` on one line seems called once imported.
        own = [each for each in measured.coverage.functions or () if braced and each.line == first]
        calls = own[0].hits if len(own) == 1 and own[0].end_line in (None, last) else -1
        if calls == 0 and ran == {last}:
            # V8 counts a last line as run for the `;` after the function.
            ran = set()
        if body:
            tests = [each for each in measured.tests if ran and not ran.isdisjoint(each.lines)]
        elif calls >= 0:
            # On one line, only a count of its calls tells them from its definition.
            body, ran = {first}, {first} if calls else set()
            tests = [each for each in measured.tests if own[0].identity in each.functions]
        elif counts.get(first) == 0:
            body, tests = {first}, []
        else:
            return
        verdict.ran |= ran
        verdict.missed |= body - ran
        verdict.tests.update(name for each in tests for name in each.names)
        verdict.named |= measured.snapshot.names_tests
        verdict.snapshots.append(measured.snapshot.id)
