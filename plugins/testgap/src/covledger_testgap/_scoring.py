"""The risk of each changed file, and of the whole change."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from attrs import Factory, evolve, frozen

from covledger.api import Options, SourceView, is_code, is_setting, line_ranges

from ._commands import Partial, Verdict
from ._kinds import is_document, names_a_test

State = Literal["measured", "unmeasured", "incomplete", "stale", "no_data", "not_source"]

_UNTESTED, _WITH_TESTS, _BINARY = 0.7, 0.15, 0.1
_BLOCKING_FILE = 80
_CREDIT: Mapping[Partial, float] = {"covered": 1, "half": 0.5, "uncovered": 0}


@frozen
class Changed:
    path: str
    added: Sequence[int] = ()
    is_deleted: bool = False
    is_binary: bool = False
    is_untracked: bool = False

    @property
    def vouches(self) -> bool:
        """Whether it counts as a changed test. What a test run leaves behind, such as test-results.xml, must not."""
        return names_a_test(self.path) and (is_code(self.path) or not self.is_untracked)


@frozen
class Evidence:
    """What the reports say of the changed files."""

    views: Mapping[str, SourceView]
    """Of those that were measured as they are now."""
    stale: frozenset[str]
    blank: frozenset[str] = frozenset()
    """Sources that no report has, and that hold no code."""


@frozen
class FileRisk:
    path: str
    risk: float
    detail: str
    state: State = "not_source"
    covered: float = 0
    instrumented: int = 0
    uncovered: Sequence[int] = ()
    """The lines on which the report counts the changed statements."""
    partial: Sequence[int] = ()
    shown: Mapping[int, str] = Factory(dict)
    """The text of those lines, and of the changed lines that continue the uncovered ones."""
    unknown: Sequence[int] = ()
    """Changed code for which the report has no reliable count."""
    lists_nothing: bool = False
    """A source with added lines, which the report names and gives no line of."""

    @property
    def score(self) -> float:
        return round(100 * self.risk, 4)

    def gaps(self) -> list[tuple[int, int, bool]]:
        """(first line, last, whether it ran in part)"""
        missed = line_ranges(self.shown.keys() - set(self.partial))
        return sorted([*((a, b, False) for a, b in missed), *((a, b, True) for a, b in line_ranges(self.partial))])


@frozen
class Assessment:
    files: Sequence[FileRisk]
    """The riskiest first."""
    score: float
    verdict: Verdict

    @property
    def covered(self) -> float:
        return sum(each.covered for each in self.files)

    @property
    def instrumented(self) -> int:
        return sum(each.instrumented for each in self.files)

    def paths(self, state: State) -> list[str]:
        return [each.path for each in self.files if each.state == state]


def assess(changes: Sequence[Changed], evidence: Evidence | None, partial: Partial, options: Options) -> Assessment:
    """`evidence` is `None` where there is no report."""
    has_tests = any(each.vouches for each in changes)
    files = sorted((_rate(each, evidence, partial, has_tests) for each in changes), key=lambda f: (-f.risk, f.path))
    if not (scores := [each.score for each in files]):
        return Assessment((), 0, "proceed")
    score = round(min(100, 0.65 * scores[0] + 0.35 * sum(scores) / len(scores) + min(15, len(scores) - 1)), 4)
    blocks = score >= options.block_from or scores[0] >= _BLOCKING_FILE
    return Assessment(files, score, "block" if blocks else "review" if score >= options.review_from else "proceed")


def _rate(change: Changed, evidence: Evidence | None, partial: Partial, has_tests: bool) -> FileRisk:
    path = change.path
    view = evidence.views.get(path) if evidence else None
    is_stale = bool(evidence and path in evidence.stale) and not change.is_deleted
    found = (
        _count(view, change.added, partial) if view else FileRisk(path, 0, "", "stale" if is_stale else "not_source")
    )
    for applies, risk, detail in (
        (names_a_test(path), 0, "file is a test"),
        (is_document(path), 0, "documentation, not unit-testable"),
        (change.is_binary and not (view or is_code(path)), _BINARY, "binary asset, not unit-testable"),
        (change.is_deleted, 0, "file deleted"),
        (is_stale, _UNTESTED, "coverage report is stale"),
        (not view and (is_setting(path) or not is_code(path)), 0, "configuration or data, not unit-testable"),
    ):
        if applies:
            return evolve(found, risk=risk, detail=detail)
    if evidence and not view:
        return FileRisk(
            path, _UNTESTED, "not in coverage report", "no_data" if path in evidence.blank else "unmeasured"
        )
    if change.is_binary and evidence:
        return FileRisk(path, _UNTESTED, "changed lines unknown: git takes it for binary", "unmeasured")
    if view and view.is_incomplete and found.unknown:
        return evolve(found, risk=_UNTESTED, detail="coverage report is cut off", state="incomplete")
    if found.instrumented:
        share = found.covered / found.instrumented
        detail = f"{found.covered:g}/{found.instrumented} changed lines covered ({_whole_percent(share)}%)"
        return evolve(found, risk=1 - share, detail=detail)
    is_unlisted = view and not any(isinstance(view.counted_on(n + 1), int) for n in range(len(view.lines)))
    found = evolve(found, lists_nothing=bool(is_unlisted and change.added))
    if has_tests:
        return evolve(found, risk=_WITH_TESTS, detail="tests changed alongside", state="no_data")
    return evolve(found, risk=_UNTESTED, detail="code changed with no test in the changeset", state="no_data")


def _whole_percent(share: float) -> int:
    """Halves round up, but never to a false 100."""
    return min(math.floor(round(100 * share, 9) + 0.5), 100 if share == 1 else 99)


def _count(view: SourceView, added: Sequence[int], partial: Partial) -> FileRisk:
    """A statement counts once, however many of its lines have changed."""
    statements, unknown = dict[int, list[int]](), list[int]()
    state_of = {line: view.state(line) for line in added}
    for line, state in state_of.items():
        if state == "unmeasured":
            unknown.append(line)
        elif isinstance(counted := view.counted_on(line), int):
            statements.setdefault(counted, []).append(line)
    states = {first: {state_of[line] for line in lines} for first, lines in sorted(statements.items())}
    uncovered = [first for first, found in states.items() if "uncovered" in found]
    halves = [first for first, found in states.items() if "branch_gap" in found and "uncovered" not in found]
    covered = len(states) - len(uncovered) - len(halves) * (1 - _CREDIT[partial])
    lines = sorted({*uncovered, *halves, *(line for first in uncovered for line in statements[first])})
    shown = {line: view.lines[line - 1] for line in lines if line <= len(view.lines)}
    return FileRisk(view.path, 0, "", "measured", covered, len(states), uncovered, halves, shown, unknown)
