"""Adding a snapshot's files up by owner."""

from collections.abc import Sequence

from attrs import frozen

from covledger.api import CovledgerError, Listing, StoredFile, Window, percent, plural, rate, some
from covledger.api.services import ClaimStatus, Finding, Section, Subject

from ._codeowners import PLACES, CodeOwners


@frozen
class Share:
    owner: str
    covered_lines: int
    total_lines: int
    worst_file: str
    """That with the most untested lines."""

    def line(self) -> str:
        untested, share = self.total_lines - self.covered_lines, percent(rate(self.covered_lines, self.total_lines))
        most = f", most in {self.worst_file}" if untested else ""
        return f"{self.owner}: {share} of {plural(self.total_lines, 'line')}; {untested} untested{most}"


@frozen
class Owners:
    owners: Sequence[Share]


def run(subject: Subject) -> Finding:
    if (snapshot := subject.snapshot) is None:
        return Finding("not_measured", lambda _: Section(Owners(()), ()), reasons=["Import a report first."])
    rules, owned = _rules(subject), dict[str, list[StoredFile]]()
    for file in subject.context.project.snapshots.files(snapshot).values():
        if file.totals.total_lines and subject.request.measurement.file_path in (None, file.path):
            for owner in dict.fromkeys(rules.of(file.path) or ["(no owner)"]):
                owned.setdefault(owner, []).append(file)
    shares = [_share(owner, files) for owner, files in sorted(owned.items())]
    # covledger pages a listing to fit the caller's budget, so the most important come first.
    listing = Listing("owners", sorted(shares, key=lambda each: each.covered_lines - each.total_lines))

    def show(window: Window) -> Section:
        return Section(Owners(window(listing)), [each.line() for each in window(listing)])

    doubts: list[tuple[ClaimStatus, str]] = []
    if not shares:
        doubts.append(("not_measured", "The snapshot has no line of the files in question."))
    if subject.stale:
        doubts.append(("stale", f"Edited since the measurement: {some(sorted(subject.stale))}."))
    if snapshot.provenance.scope == "subset":
        doubts.append(("limited", "Only some tests ran, and others may cover more."))
    return Finding(doubts[0][0] if doubts else "supported", show, [listing], [reason for _, reason in doubts])


def _rules(subject: Subject) -> CodeOwners:
    sources = subject.context.checkout.sources()
    for place in PLACES:
        if (text := sources.read(place)) is not None:
            return CodeOwners(text)
    raise CovledgerError("no-codeowners", "The repository names no owners.", f"Write one of: {', '.join(PLACES)}.")


def _share(owner: str, files: list[StoredFile]) -> Share:
    worst = min(files, key=lambda each: (each.totals.covered_lines - each.totals.total_lines, each.path))
    covered, total = sum(each.totals.covered_lines for each in files), sum(each.totals.total_lines for each in files)
    return Share(owner, covered, total, worst.path)
