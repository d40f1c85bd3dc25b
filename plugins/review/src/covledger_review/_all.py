"""The task all: change, history and insight under one budget."""

from attrs import field, frozen

from covledger.api import INLINE, Window
from covledger.api.services import Finding, Section, Subject

from . import _change, _history, _insight
from ._claims import Claim


@frozen
class Sections:
    parts: tuple[object, ...] = field(metadata=INLINE)


def run(subject: Subject) -> Finding:
    findings = [task.run(subject) for task in (_change, _history, _insight)]
    claim = Claim()
    for finding in findings:
        for reason in finding.reasons:
            claim.doubt(finding.status, reason)

    def show(window: Window) -> Section:
        sections = [finding.show(window) for finding in findings]
        return Section(
            Sections(tuple(each.data for each in sections)), [line for each in sections for line in each.text]
        )

    # Each task's main list comes before the change's deltas, so that a small budget still shows all three.
    listings = [finding.listings[0] for finding in findings] + list(findings[0].listings[1:])
    notes = dict.fromkeys(note for finding in findings for note in finding.notes)
    return Finding(claim.status, show, listings, claim.reasons, list(notes), findings[0].baseline)
