"""The review task `risk`: the same score, from a stored snapshot."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from covledger.api import Listing, Window, some, span
from covledger.api.services import ClaimStatus, Finding, Section, Subject

from ._outcome import headline
from ._request import Verdict
from ._scoring import Score, State, score
from ._text import summary

_MOST_RANGES = 20


@frozen
class File:
    path: str
    risk_score: float
    detail: str
    state: State
    uncovered: Sequence[tuple[int, int]]
    uncovered_count: int


@frozen
class Risk:
    verdict: Verdict
    risk_score: float
    covered_lines: int
    instrumented_lines: int
    files: Sequence[File]


@frozen
class RiskSection:
    risk: Risk | None


def run(subject: Subject) -> Finding:
    context, request, baseline = subject.context, subject.request, subject.baseline()
    if baseline.revision is None:
        reason = f"There is no baseline ({baseline.description}), so no change was scored."
        return Finding("limited", lambda _: Section(RiskSection(None), ()), reasons=[reason])
    found = score(context, subject.assess(baseline.revision), "covered", has_report=subject.snapshot is not None)
    files, doubts = Listing("files", found.files, request.limits.max_files), list(_doubts(subject, found))

    def show(window: Window) -> Section:
        shown, text = list[File](), [f"{headline(found)} The base is {baseline.description}."]
        for each in window(files):
            ranges = [(first, last) for first, last, is_partial in each.gaps() if not is_partial]
            shown.append(
                File(each.path, each.score, each.detail, each.state, ranges[:_MOST_RANGES], len(each.uncovered))
            )
            untested = f"; untested {some([span(first, last) for first, last in ranges], 8)}" if ranges else ""
            text.append(summary(each) + untested)
        return Section(
            RiskSection(Risk(found.verdict, found.score, int(found.covered), found.instrumented, shown)), text
        )

    status = doubts[0][0] if doubts else "supported"
    return Finding(status, show, [files], [reason for _, reason in doubts], baseline=baseline)


def _doubts(subject: Subject, found: Score) -> Iterator[tuple[ClaimStatus, str]]:
    """The worst first."""
    if (snapshot := subject.snapshot) is None:
        yield "not_measured", "There is no snapshot, so the score says only whether tests changed. Import a report."
        return
    if not snapshot.file_count:
        yield "invalid", "The snapshot has no file of this repository."
    if subject.stale:
        yield "stale", f"Not the text that was measured: {some(sorted(subject.stale))}. Run the tests and import again."
    if unmeasured := found.paths("unmeasured"):
        yield "limited", f"Changed code is not in the report, so it is not measured: {some(unmeasured)}."
    if unknown := [each.path for each in found.files if each.unknown]:
        yield "limited", f"Some changed lines of {some(unknown)} have no reliable count, and are not scored."
    if snapshot.provenance.scope == "subset":
        yield "limited", "The snapshot is of some tests only, so others may cover what it missed."
