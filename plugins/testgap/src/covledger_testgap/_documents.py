"""The score as JSON and as SARIF."""

import json
from collections.abc import Iterator

from attrs import asdict

from covledger.api import span
from covledger_testgap_api import Finding, Findings

from ._outcome import Outcome
from ._scoring import FileRisk

_WEIGHT = 0.1656
"""Test-gap's weight in a blend with other signals. Alone, it cancels out."""
_RULES = {
    "untested-line": "Changed code that no test ran",
    "partial-branch": "Changed code with a branch that no test took",
    "unmeasured-file": "A changed source that no report measures",
    "stale-report": "A source that is not the text that the report measured",
    "no-test": "A changed source with no line data and no test in the change",
}
_RULE_OF_STATE = {"unmeasured": "unmeasured-file", "incomplete": "unmeasured-file", "stale": "stale-report"}


def findings(outcome: Outcome) -> Findings:
    return Findings(_RULES, list(_placed(outcome)), outcome.failures, outcome.warnings)


def _placed(outcome: Outcome) -> Iterator[Finding]:
    for file in outcome.score.files:
        if rule := _RULE_OF_STATE.get(file.state):
            yield Finding(rule, "error", file.path, f"{_RULES[rule]}.")
        elif file.state == "no_data" and file.score >= outcome.thresholds.review:
            yield Finding("no-test", "warning", file.path, f"{_RULES['no-test']}.")
        for first, last, is_partial in file.gaps():
            place = f"{'Line' if first == last else 'Lines'} {span(first, last)}"
            if is_partial:
                yield Finding("partial-branch", "note", file.path, f"{place}: a branch was not taken.", (first, last))
            else:
                yield Finding("untested-line", "warning", file.path, f"{place}: not run by any test.", (first, last))


def scores(outcome: Outcome) -> str:
    found, base = outcome.score, outcome.scope.base
    document = {
        "schemaVersion": 1,
        "scope": outcome.scope.name,
        "base": base and base.commit,
        "riskScore": found.score,
        "verdict": found.verdict,
        "thresholds": {"review": outcome.thresholds.review, "block": outcome.thresholds.block},
        # No history is read, so nothing is calibrated.
        "calibration": {"confidence": 0, "totalCommits": 0, "incidentCommits": 0},
        "excludedPaths": outcome.excluded,
        "files": list(map(_file, found.files)),
        "changedLines": {"covered": _count(found.covered), "instrumented": found.instrumented},
        "totals": outcome.totals and asdict(outcome.totals),
        "waivers": [{"subject": each.subject, "reason": each.reason, "new": each.is_new} for each in found.waivers],
        "warnings": outcome.warnings,
        "failures": outcome.failures,
    }
    return json.dumps(document, indent=2, sort_keys=True)


def _file(file: FileRisk) -> dict[str, object]:
    return {
        "path": file.path,
        "riskScore": file.score,
        "signals": [{"name": "test-gap", "risk": file.risk, "weight": _WEIGHT, "detail": file.detail}],
        "coverage": {
            "state": file.state,
            "covered": _count(file.covered),
            "instrumented": file.instrumented,
            "uncoveredLines": file.uncovered,
            "partialLines": file.partial,
        },
    }


def _count(number: float) -> float:
    return int(number) if number == int(number) else number


def sarif(outcome: Outcome) -> str:
    return findings(outcome).sarif({"riskScore": outcome.score.score, "verdict": outcome.score.verdict})
