"""What the recorded coverage says of a function. It is judged by its body, since its first line runs on import."""

from collections.abc import Iterable, Sequence

from attrs import Factory, define, frozen

from covledger.api import Function, line_ranges, span
from covledger_evidence_api import OLD_JUDGEMENT, Entity, FileEvidence, Index, Measured, Query
from covledger_graph_api.semantics import Semantics

from .._records import CALLABLE
from .snapshots import Graph, Item, entity_of
from .views import Checked, Coverage, Node

FUNCTIONS = CALLABLE - {"test"}
_MOST_TESTS = 25
_UNJUDGED = "The coverage report has no line that runs only when some of these functions are called."


@frozen
class Body:
    """What one measurement shows of one function."""

    lines: dict[int, bool]
    """Whether each ran. Empty if the report cannot tell."""
    counted: Function | None = None
    """The count of its calls, where that stands in for its lines."""

    @property
    def ran(self) -> set[int]:
        return {line for line, hit in self.lines.items() if hit}

    def tests(self, measured: Measured) -> set[str]:
        if self.counted:
            groups = [each for each in measured.tests if self.counted.identity in each.functions]
        else:
            ran = self.ran
            groups = [each for each in measured.tests if ran and not ran.isdisjoint(each.lines)]
        return {name for each in groups for name in each.names}


def body_of(function: Entity, semantics: Semantics, measured: Measured) -> Body:
    first, last, counts = function.start_line, function.end_line, measured.coverage.lines
    start, braced = max(function.body_line, first + 1), not semantics.is_indented
    # A closing line such as `});` also belongs to the code around it.
    end = last - 1 if braced and last != function.body_line else last
    lines = {line: counts[line] > 0 for line in range(start, end + 1) if counts.get(line, -1) >= 0}
    # Where a function's count is derived from its lines, one on a single line seems called once imported.
    listed = measured.coverage.functions or () if braced else ()
    own = [each for each in listed if first <= each.line < start and each.end_line in (None, last)]
    if lines:
        # V8 counts a last line as run for the `;` after the function.
        idle = own and all(each.hits == 0 for each in own) and Body(lines).ran == {last}
        return Body(dict.fromkeys(lines, False) if idle else lines)
    if len(own) == 1 and own[0].hits >= 0:
        # On one line, only a count of its calls tells them from its definition.
        return Body({first: own[0].hits > 0}, own[0])
    hits = counts.get(first, -1)
    return Body({first: hits > 0} if hits == 0 or (hits > 0 and not semantics.definitions_run) else {})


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
    is_whole: bool = False
    """A snapshot of all tests names them."""
    checked: Checked | None = None
    unchecked: set[int] = Factory(set)

    def show(self, most_tests: int) -> Coverage:
        """With no room for tests, it has no details."""
        detail = most_tests > 0
        if self.reason:
            return Coverage("unknown", self.reason)
        counts = len(self.ran), len(self.ran) + len(self.missed)
        return Coverage(
            "uncovered" if not self.ran else "partial" if self.missed else "covered",
            None,
            *counts,
            _ranges(self.missed) if detail and self.missed else None,
            len(self.tests) if self.named else None,
            sorted(self.tests)[:most_tests] if detail and self.named else None,
            self.snapshots if detail else None,
            self.checked,
            _ranges(self.unchecked) or None,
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
        most = self._query.most(_MOST_TESTS, for_each=0.4) if detail else 0
        if detail and any(len(each.tests) > most for each in verdicts.values()):
            self._query.gap("tests_cut", "Only some of its tests are named. See graph_impact's tests_to_run.")
        return [self._graph.node(each, verdicts[each.id].show(most) if each.id in verdicts else None) for each in items]

    def judge(self, items: Iterable[Item]) -> dict[int, Verdict]:
        wanted = list(items)
        if paths := sorted({each.path for each in wanted} - self._files.keys()):
            self._files.update(self._index.recorded.coverage((p, self._graph.entries[p].blob) for p in paths))
        for item in wanted:
            if item.id not in self._verdicts and item.definition:
                self._verdicts[item.id] = self._judge(entity_of(item))
        return {each.id: self._verdicts[each.id] for each in wanted}

    def _judge(self, function: Entity) -> Verdict:
        evidence, verdict, whole = self._files[function.path], Verdict(), False
        if evidence.gap:
            self._query.gap(*evidence.gap)
        if not evidence.measured:
            return Verdict(evidence.gap[0] if evidence.gap else "coverage_missing")
        semantics = self._graph.conventions.of(self._graph.entries[function.path].language or "").semantics
        for measured in evidence.measured:
            body = body_of(function, semantics, measured)
            if body.lines:
                verdict.ran |= body.ran
                verdict.missed.update(body.lines)
                verdict.tests |= body.tests(measured)
                verdict.named |= measured.snapshot.names_tests
                verdict.snapshots.append(measured.snapshot.id)
                verdict.is_whole |= measured.snapshot.complete and measured.snapshot.names_tests
                whole |= measured.snapshot.complete and not measured.coverage.incomplete
        verdict.missed -= verdict.ran
        if not verdict.ran and not verdict.missed:
            self._query.gap("coverage_unjudged", _UNJUDGED)
            return Verdict("coverage_unjudged")
        if not verdict.ran and not whole:
            self._query.gap("coverage_partial", "Coverage is of some tests only, so others may run what it missed.")
            return Verdict("coverage_partial")
        if verdict.ran:
            self._check(function, evidence, verdict)
        return verdict

    def _check(self, function: Entity, evidence: FileEvidence, verdict: Verdict) -> None:
        judgement = evidence.judgement
        own = [each for each in judgement.statements if function.body_line <= each.lines[-1] <= function.end_line]
        checked = {line for each in own if each.state == "checked" for line in each.lines}
        verdict.unchecked = {each.lines[0] for each in own if each.state == "not_checked"}
        is_all = all(each.state == "checked" for each in own) if judgement.is_whole else verdict.ran <= checked
        if verdict.unchecked or not checked:
            verdict.checked = "not_checked" if verdict.unchecked else "not_judged"
        else:
            verdict.checked = "checked" if is_all and not verdict.missed else "partly_checked"
        if own and evidence.is_judgement_old:
            self._query.gap(*OLD_JUDGEMENT)
