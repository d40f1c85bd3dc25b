"""The tests task: which named tests ran some lines."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from attrs import evolve, frozen

from covledger.api import Line, Listing, Window, line_ranges, plural, some, span
from covledger.api.services import Finding, Section, Subject
from covledger_review_api import SourceRange

from ._claims import current_claim
from ._source import asked_ranges, find_source

_HOW = "Import LCOV with TN: names, or coverage.py JSON written with contexts and --show-contexts."


@frozen
class RangeTests:
    file_path: str
    start: int
    end: int
    status: Literal["measured", "stale", "not_measured"]
    test_count: int | None
    tests: Sequence[str]
    """Those that ran most of the range come first."""
    unattributed: Sequence[tuple[int, int]] | None = None
    """Lines that ran outside any named test, as at import time."""


@frozen
class Tests:
    status: Literal["measured", "unavailable"]
    ranges: Sequence[RangeTests]


@frozen
class TestsSection:
    tests: Tests


def run(subject: Subject) -> Finding:
    ranges, snapshot = asked_ranges(subject.context, subject.request), subject.snapshot
    claim = current_claim(subject, [each.file_path for each in ranges])
    named = bool(snapshot and snapshot.test_count)
    if claim.measured and not named:
        claim.doubt("not_measured", f"The snapshot names no tests. {_HOW}")
    found = [_find(subject, each) for each in ranges] if named else []
    if absent := [each.file_path for each in found if each.status == "not_measured"]:
        claim.doubt("limited", f"The report does not measure {some(dict.fromkeys(absent))}.")
    listings = [
        Listing(f"tests_of_range_{n}", each.tests, subject.request.limits.max_test_ids)
        for n, each in enumerate(found, 1)
    ]

    def show(window: Window) -> Section:
        shown = [evolve(each, tests=window(listing)) for each, listing in zip(found, listings, strict=True)]
        text = [line for each in shown for line in _describe(each)]
        return Section(TestsSection(Tests("measured" if named else "unavailable", shown)), text)

    return Finding(claim.status, show, listings, claim.reasons)


def _find(subject: Subject, asked: SourceRange) -> RangeTests:
    path, store = asked.file_path, subject.context.project.snapshots
    view, file = find_source(subject, path).view, store.files(subject.snapshot).get(path) if subject.snapshot else None
    if view is None or file is None or path in subject.stale:
        return RangeTests(path, asked.start, asked.end, "stale" if file else "not_measured", None, ())
    ran = (line for line in range(asked.start, asked.end + 1) if view.state(line) in ("covered", "branch_gap"))
    counted = {line for line in map(view.counted_on, ran) if isinstance(line, int)}
    sizes, attributed = Counter[str](), set[int]()
    for group in next(store.tests([file])):
        if shared := counted.intersection(group.lines):
            attributed |= shared
            sizes.update(dict.fromkeys(group.names, len(shared)))
    names = sorted(sizes, key=lambda name: (-sizes[name], name))
    return RangeTests(
        path, asked.start, asked.end, "measured", len(names), names, line_ranges(counted - attributed) or None
    )


def _describe(found: RangeTests) -> list[Line]:
    where = f"{found.file_path}:{span(found.start, found.end)}"
    if found.test_count is None:
        return [f"{where} is {found.status.replace('_', ' ')}."]
    outside = ",".join(span(*each) for each in found.unattributed or ())
    head = (
        f"{where} ran in {plural(found.test_count, 'named test')}{f'; {outside} ran outside any' if outside else ''}."
    )
    return [head, *(f"  {name}" for name in found.tests)]
