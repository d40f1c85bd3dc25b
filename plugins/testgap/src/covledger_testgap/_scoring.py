"""An assessment as the risk of each changed file, and of the whole change."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from attrs import Factory, evolve, frozen

from covledger.api import Assessment, Context, FileAssessment, Waiver, line_ranges

from ._request import Partial, Verdict
from ._thresholds import THRESHOLDS

State = Literal["measured", "unmeasured", "incomplete", "stale", "no_data", "not_source"]

_UNTESTED, _WITH_TESTS, _BINARY = 0.7, 0.15, 0.1
_BLOCKING_FILE, _SNIFFED_BYTES = 80, 8000
_CREDIT: Mapping[Partial, float] = {"covered": 1, "half": 0.5, "uncovered": 0}
_UNKNOWN: Mapping[str, tuple[str, State]] = {
    "stale": ("coverage report is stale", "stale"),
    "unmeasured": ("not in coverage report", "unmeasured"),
    "unreadable": ("changed lines unknown: git takes it for binary", "unmeasured"),
    "incomplete": ("coverage report is cut off", "incomplete"),
}
_MARKS = {"deletion": "untested deletion", "hidden": "excluded with no reason"}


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
    causes: Mapping[int, str] = Factory(dict)

    @property
    def score(self) -> float:
        return round(100 * self.risk, 4)

    @property
    def explanation(self) -> str:
        """For people, who must not read 100% as every branch."""
        return f"{self.detail}, {len(self.partial)} only partly run" if self.partial and not self.risk else self.detail

    def gaps(self) -> list[tuple[int, int, bool]]:
        """(first line, last, whether it ran in part)"""
        missed = line_ranges(self.shown.keys() - set(self.partial))
        return sorted([*((a, b, False) for a, b in missed), *((a, b, True) for a, b in line_ranges(self.partial))])

    def mark(self, line: int) -> str:
        """Of a line that is shown."""
        return _MARKS.get(self.causes.get(line, "")) or ("partly run" if line in self.partial else "untested")


@frozen
class Score:
    files: Sequence[FileRisk]
    """The riskiest first."""
    score: float
    verdict: Verdict
    partial: Partial
    waivers: Sequence[Waiver]

    @property
    def covered(self) -> float:
        return sum(each.covered for each in self.files)

    @property
    def instrumented(self) -> int:
        return sum(each.instrumented for each in self.files)

    def paths(self, state: State) -> list[str]:
        return [each.path for each in self.files if each.state == state]


def score(context: Context, assessment: Assessment, partial: Partial, *, has_report: bool) -> Score:
    scored, checkout = [each for each in assessment.files if each.state != "excluded"], context.checkout
    # What a test run leaves behind, such as tests/results.xml, is no changed test.
    tests = (each for each in scored if each.role == "test")
    has_tests = any(checkout.roles.is_code(each.path) or each.path not in checkout.status().untracked for each in tests)
    risks = (_rate(each, checkout.root, partial, has_report=has_report, has_tests=has_tests) for each in scored)
    files = sorted(risks, key=lambda each: (-each.risk, each.path))
    if not (scores := [each.score for each in files]):
        return Score((), 0, "proceed", partial, assessment.waivers)
    total = round(min(100, 0.65 * scores[0] + 0.35 * sum(scores) / len(scores) + min(15, len(scores) - 1)), 4)
    limits = context.options.of(THRESHOLDS)
    blocks = total >= limits.block or scores[0] >= _BLOCKING_FILE
    verdict: Verdict = "block" if blocks else "review" if total >= limits.review else "proceed"
    return Score(files, total, verdict, partial, assessment.waivers)


def _rate(file: FileAssessment, root: Path, partial: Partial, *, has_report: bool, has_tests: bool) -> FileRisk:
    if file.role != "source" or file.is_deleted:
        return FileRisk(file.path, *_of_other(file, root))
    if file.is_unknown and not has_report:
        if has_tests:
            return FileRisk(file.path, _WITH_TESTS, "tests changed alongside", "no_data")
        return FileRisk(file.path, _UNTESTED, "code changed with no test in the changeset", "no_data")
    found = _count(file, partial)
    if file.state in _UNKNOWN:
        detail, state = _UNKNOWN[file.state]
        return evolve(
            found if state == "incomplete" else FileRisk(file.path, 0, ""), risk=_UNTESTED, detail=detail, state=state
        )
    if found.instrumented:
        share = found.covered / found.instrumented
        detail = f"{found.covered:g}/{found.instrumented} changed lines covered ({_whole_percent(share)}%)"
        return evolve(found, risk=1 - share, detail=detail)
    if found.unknown:
        return evolve(found, risk=_UNTESTED, detail="no changed line has a reliable count", state="unmeasured")
    return evolve(found, detail="nothing to run")


def _of_other(file: FileAssessment, root: Path) -> tuple[float, str]:
    if file.role == "test":
        return 0, "file is a test"
    if file.role == "prose":
        return 0, "documentation, not unit-testable"
    if not file.change.readable if file.change else _is_binary(root / file.path):
        return _BINARY, "binary asset, not unit-testable"
    if file.is_deleted or not (file.change or (root / file.path).exists()):
        return 0, "file deleted"
    return (
        0,
        "template, which no report measures" if file.role == "template" else "configuration or data, not unit-testable",
    )


def _is_binary(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        return b"\0" in stream.read(_SNIFFED_BYTES)


def _whole_percent(share: float) -> int:
    """Halves round up, but never to a false 100."""
    return min(math.floor(round(100 * share, 9) + 0.5), 100 if share == 1 else 99)


def _count(file: FileAssessment, partial: Partial) -> FileRisk:
    known = [each for each in file.pieces if each.state != "unmeasured"]
    missed = [each for each in known if each.state == "uncovered"]
    partly = [each.line for each in known if each.state == "branch_gap"]
    lines = sorted({*partly, *(line for each in missed for line in (each.line, *each.lines))})
    text = file.view.lines if file.view else []
    return FileRisk(
        path=file.path,
        risk=0,
        detail="",
        state="measured",
        covered=len(known) - len(missed) - len(partly) * (1 - _CREDIT[partial]),
        instrumented=len(known),
        uncovered=[each.line for each in missed],
        partial=partly,
        shown={line: text[line - 1] for line in lines if line <= len(text)},
        unknown=[line for line, state in file.lines.items() if state == "unmeasured"],
        causes={line: each.cause for each in known for line in each.lines},
    )
