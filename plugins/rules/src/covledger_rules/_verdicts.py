"""Which ways tests took each rule, claiming only what a report proves. `None` always means that it cannot tell."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from attrs import frozen

from covledger.api import FileCoverage
from covledger_evidence_api import Judgement, Measured
from covledger_rules_api.syntax import Syntax

from ._model import Point, Probe, Rule

Tested = Literal["both_ways", "true_only", "false_only", "one_way", "never_run", "reached", "executed", "unknown"]
Checked = Literal["checked", "not_checked", "not_run", "not_judged"]
Known = bool | None
_CONDITIONAL = ("if", "ternary", "assert", "arm")
_ARC = re.compile(r"(?:0,jump to line )?(-?\d{1,9})|0,(?:return from|exit |jump to the function exit).*")
_ISTANBUL = re.compile(r"(if|cond-expr) (\d+)-(\S+) (\d+):(\d+)(#\d+)?")


@frozen
class _Ways:
    reached: Known = None
    held: Known = None
    failed: Known = None
    single: bool = False
    """Exactly one way was taken."""


def _any(values: Iterable[Known]) -> Known:
    seen = set(values)
    if True in seen:
        return True
    return False if seen == {False} else None


def _hit(count: int | None) -> Known:
    return None if count is None or count < 0 else count > 0


def _agreed(*values: Known) -> Known:
    seen = set(values) - {None}
    return seen.pop() if len(seen) == 1 else None


class _Report:
    def __init__(self, coverage: FileCoverage, syntax: Syntax) -> None:
        self._lines, self._counts = coverage.lines, coverage.branches_by_line()
        self._counting, self._blocks = syntax.counting, syntax.counts_blocks
        self._branches = defaultdict[int, dict[str, int]](dict)
        for (line, key), hits in (coverage.branches or {}).items():
            self._branches[line][key] = hits
        self._regions = sorted((coverage.regions or {}).items()) if self._blocks else []
        self._starts = defaultdict[tuple[int, int], list[Known]](list)
        for place, hits in () if self._blocks else (coverage.regions or {}).items():
            self._starts[place[:2]].append(_hit(hits))

    def ran(self, point: Point | None) -> Known:
        if point is None:
            return None
        place = point.line, point.column
        if self._regions:
            index = bisect.bisect(self._regions, place, key=lambda each: each[0][:2]) - 1
            return _hit(self._regions[index][1]) if index >= 0 and place < self._regions[index][0][2:] else None
        for start in filter(None, (point.brace, place)):
            if (found := _agreed(*self._starts.get(start, ()))) is not None:
                return found
        first = _hit(self._lines.get(point.line)) if point.end_line else None
        if first is False:
            return None if any(map(self._lines.get, range(point.line, point.end_line + 1))) else False
        return first if point.alone else None

    def ways(self, rule: Rule, parent: _Ways | None) -> _Ways:
        probe = rule.probe
        reached = self.ran(probe.at)
        reached = None if reached and not probe.certain else reached
        if rule.form not in _CONDITIONAL:
            return _Ways(reached)
        if reached is None and probe.chained and parent:
            reached = parent.failed
        held = self.ran(probe.then)
        held = None if held and not probe.entered else held
        failed = _any(map(self.ran, probe.otherwise)) or (False if _any(map(self.ran, probe.exits)) is False else None)
        told = _Ways() if probe.waived else self._named(rule) or self._counted(rule)
        if (told.held and held is False) or (told.failed and failed is False):
            # Branches that the lines deny were waived, or are another decision's.
            told = _Ways()
        held, failed = _any((held, told.held)) or _agreed(held, told.held), failed or _agreed(failed, told.failed)
        if held or failed or told.single:
            if told.single and held != failed:
                held, failed = (held, not held) if held is not None else (not failed, failed)
            return _Ways(True, held, failed, told.single)
        if reached is None and told.held is False and told.failed is False:
            reached = False
        return _Ways(False, False, False) if reached is False else _Ways(reached, held, failed)

    def _named(self, rule: Rule) -> _Ways | None:
        """From branches that say which way they are."""
        probe = rule.probe
        if self._counting == "arcs":
            return None if rule.form == "ternary" else _arcs(probe, self._branches.get(probe.head[0], {}))
        if self._counting == "istanbul":
            lines = [self._branches.get(line, {}) for line in range(probe.head[0], probe.head[1] + 1)]
            return _arms(rule, lines[0], {key: hits for line in lines for key, hits in line.items()})
        span = rule.facts[0].span
        here, key = self._branches.get(span.line, {}), f"{span.column}-{span.end_line}:{span.end_column}"
        if rule.form in ("if", "ternary") and f"{key} true" in here:
            return _Ways(None, _hit(here[f"{key} true"]), _hit(here.get(f"{key} false")))
        return None

    def _counted(self, rule: Rule) -> _Ways:
        """From a count alone, when it is the number that this decision makes and no other shares its lines."""
        probe = rule.probe
        if not probe.branches:
            return _Ways()
        lines = range(probe.head[0], probe.head[1] + 1)
        counts = [self._counts[line] for line in lines if line in self._counts]
        taken, total = sum(each[0] for each in counts), sum(each[1] for each in counts)
        # V8 counts ranges, not arms: on `} else if (a) {` it has one for the else and one for the block.
        ranges = self._counting == "istanbul" and (
            any(self._branches.get(line) for line in lines) or not (probe.at and probe.at.alone)
        )
        if total != probe.branches or ranges:
            return _Ways()
        return _Ways(None, True, True) if taken == total else _Ways(single=(taken, total) == (1, 2))


def _arcs(probe: Probe, branches: dict[str, int]) -> _Ways | None:
    """coverage.py names the line that a branch jumps to."""
    arcs = [(_ARC.fullmatch(key), _hit(hits)) for key, hits in branches.items()]
    if not probe.body or "0" in branches or not all(found for found, _ in arcs):
        return None
    inside, outside = list[Known](), list[Known]()
    for found, hit in arcs:
        is_inside = found and probe.body[0] <= int(found[1] or 0) <= probe.body[1]
        (inside if is_inside else outside).append(hit)
    # A further arc is an exception's or a generator's, and cannot be told from the condition's own.
    return _Ways(None, _any(inside), _agreed(*outside)) if inside else None


def _arms(rule: Rule, branches: dict[str, int], in_head: dict[str, int]) -> _Ways | None:
    """Istanbul lists a decision's true arm first. Its JSON gives their places; its LCOV, a block number."""
    wanted, (rank, peers) = {"if": "if", "ternary": "cond-expr"}.get(rule.form), rule.probe.rank
    placed = defaultdict[tuple[int, str], list[tuple[int, int, str, int]]](list)
    for key, hits in branches.items():
        if (found := _ISTANBUL.fullmatch(key)) and found[1] == wanted:
            placed[int(found[2]), found[3]].append((int(found[4]), int(found[5]), found[6] or "", hits))
    if placed and len(placed) == len({column for column, _ in placed}) == peers:
        arms = sorted(placed[sorted(placed)[rank]])
        return _Ways(None, _hit(arms[0][3]), _hit(arms[1][3])) if len(arms) == 2 else None
    numbered = [key.split(",") for key in in_head]
    if 0 < len(numbered) == rule.probe.branches and all(len(key) == 2 and key[0].isdecimal() for key in numbered):
        # A decision is numbered before the operators in its condition.
        block = min(int(key[0]) for key in numbered)
        if f"{block},1" in branches and f"{block},2" not in branches:
            return _Ways(None, _hit(branches.get(f"{block},0")), _hit(branches[f"{block},1"]))
    return None


def judge(rules: Sequence[Rule], syntax: Syntax, measured: Sequence[Measured]) -> list[Tested]:
    if not measured:
        return ["unknown"] * len(rules)
    columns = []
    for each in measured:
        report, column = _Report(each.coverage, syntax), list[_Ways]()
        for rule in rules:
            column.append(report.ways(rule, None if rule.parent is None else column[rule.parent]))
        columns.append(column)
    whole = any(each.snapshot.complete and not each.coverage.incomplete for each in measured)
    return [_verdict(rule, ways, whole) for rule, *ways in zip(rules, *columns, strict=True)]


def _verdict(rule: Rule, ways: Sequence[_Ways], whole: bool) -> Tested:
    """A hit in any suite counts. A miss needs every suite to agree, and one of them to have run whole."""
    reached, held, failed = (_any(getattr(each, way) for each in ways) for way in ("reached", "held", "failed"))
    if not reached:
        return "never_run" if reached is False and whole else "unknown"
    if rule.form not in _CONDITIONAL:
        return "executed"
    if held and failed:
        return "both_ways"
    if whole and (held is False) != (failed is False):
        if held is False:
            return "false_only"
        return "true_only" if held else "reached"
    ran = [each for each in ways if each.reached is not False]
    return "one_way" if whole and len(ran) == 1 and ran[0].single else "reached"


def check(rule: Rule, tested: Tested, judgement: Judgement) -> Checked:
    """Whether a test would notice a fault in its condition and its effects."""
    has_otherwise = any(fact.role == "otherwise" for fact in rule.facts) and rule.form != "assert"
    is_missed = tested == "true_only" and has_otherwise
    if is_missed or tested in ("never_run", "false_only") or (tested == "one_way" and has_otherwise):
        return "not_run"
    lines = {line for fact in rule.facts for line in range(fact.span.line, fact.span.end_line + 1)}
    own = [each for each in judgement.statements if not lines.isdisjoint(each.lines)]
    if any(each.state == "not_checked" for each in own):
        return "not_checked"
    is_judged = any(rule.line in each.lines for each in own) or (own and rule.form not in _CONDITIONAL)
    return "checked" if is_judged and all(each.state == "checked" for each in own) else "not_judged"


def tests_at(point: Point | None, measured: Sequence[Measured]) -> list[str]:
    """The named tests that ran a statement."""
    if point is None or not point.alone:
        return []
    return sorted(
        {name for each in measured for group in each.tests if point.line in group.lines for name in group.names}
    )
