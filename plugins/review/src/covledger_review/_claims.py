"""How far an answer can be trusted."""

from collections.abc import Collection

from attrs import Factory, define

from covledger.api import some
from covledger.api.services import ClaimStatus, Subject

from ._subject import measured_revision

_WORST_FIRST: tuple[ClaimStatus, ...] = ("invalid", "not_measured", "stale", "limited", "supported")


@define
class Claim:
    _doubts: list[tuple[ClaimStatus, str]] = Factory(list)

    def doubt(self, status: ClaimStatus, reason: str) -> None:
        if reason not in self.reasons:
            self._doubts.append((status, reason))
            self._doubts.sort(key=lambda doubt: _WORST_FIRST.index(doubt[0]))

    @property
    def status(self) -> ClaimStatus:
        return self._doubts[0][0] if self._doubts else "supported"

    @property
    def reasons(self) -> list[str]:
        return [reason for _, reason in self._doubts]

    @property
    def measured(self) -> bool:
        return self.status not in ("invalid", "not_measured")


def measurement_claim(subject: Subject) -> Claim:
    """Whether there is a measurement of this project at all."""
    claim, snapshot = Claim(), subject.snapshot
    if snapshot is None:
        selector = subject.request.measurement
        narrowed = "".join(f" of the {k} {v}" for k, v in (("suite", selector.suite), ("branch", selector.branch)) if v)
        claim.doubt(
            "not_measured",
            f"This checkout has no snapshot{narrowed}. Run the tests with coverage, and import the report.",
        )
    elif not snapshot.file_count:
        claim.doubt("invalid", snapshot.warnings[0] if snapshot.unmatched_files else "Every reported file is excluded.")
    elif snapshot.unmatched_files > snapshot.file_count:
        claim.doubt("limited", snapshot.warnings[0])
    return claim


def current_claim(subject: Subject, paths: Collection[str] | None = None) -> Claim:
    """Whether the measurement still describes the reviewed sources: those in `paths`, or all."""
    claim, snapshot = measurement_claim(subject), subject.snapshot
    if snapshot is None or not claim.measured:
        return claim
    again = "Verify again." if snapshot.suite == "verify" else "Run the tests and import again."
    if stale := sorted(subject.stale if paths is None else subject.stale.intersection(paths)):
        verb = "is" if len(stale) == 1 else "are"
        claim.doubt("stale", f"{some(stale)} {verb} not the text that was measured. {again}")
    if snapshot.provenance.scope == "subset":
        claim.doubt("limited", "The snapshot is of some tests only, so others may cover what it missed.")
    if paths is None and (edited := _edited_tests(subject)):
        claim.doubt("limited", f"Tests changed after the measurement: {some(edited)}. {again}")
    return claim


def _edited_tests(subject: Subject) -> list[str]:
    checkout, then, now = subject.context.checkout, measured_revision(subject), subject.revision

    def compare() -> list[str]:
        differing = {path for path, _ in checkout.source_ids(then).items() ^ checkout.source_ids(now).items()}
        return sorted(
            path
            for path in differing
            if subject.context.checkout.roles.is_code(path) and subject.context.checkout.roles.is_test(path)
        )

    edited = [] if then == now else checkout.remember(("edited tests", then, now), compare)
    return [path for path in edited if path not in subject.stale]
