"""What the checks of other plugins have found, in the answer's terms."""

from collections.abc import Sequence

from attrs import frozen

from covledger.api import Waiver, line_ranges, plural
from covledger_verify_api import Checked, Survivor, Unchecked

from .records import Fault, Gap, Remarked, Statements

_MOST_ADVICE = 3


@frozen
class Remarks:
    findings: tuple[Remarked, ...] = ()
    mutations: Sequence[Checked] = ()

    @property
    def is_untested(self) -> bool:
        return bool(self.gaps) or any(each.verdict == "untested" for each in self.findings)

    @property
    def is_unknown(self) -> bool:
        return any(each.verdict == "unknown" for each in self.findings)

    @property
    def gaps(self) -> list[Gap]:
        return [_gap(statement) for each in self.mutations for statement in each.unchecked]

    @property
    def advice(self) -> tuple[Fault, ...]:
        return tuple(_fault(survivor) for each in self.mutations for survivor in each.advice)[:_MOST_ADVICE]

    @property
    def waivers(self) -> list[Waiver]:
        return [waiver for each in self.mutations for waiver in each.waivers]

    @property
    def statements(self) -> Statements | None:
        if not self.mutations:
            return None
        not_judged = sum(sum(each.not_judged.values()) for each in self.mutations)
        return Statements(sum(each.checked for each in self.mutations), len(self.gaps), not_judged)

    @property
    def notes(self) -> list[str]:
        reasons = (reason for each in self.mutations for reason in each.not_judged.items())
        return [f"Not judged, {plural(count, 'statement')}: {why}." for why, count in reasons]


def _fault(survivor: Survivor) -> Fault:
    return Fault(survivor.path, survivor.line, survivor.original, survivor.replacement)


def _gap(statement: Unchecked) -> Gap:
    return Gap(
        statement.survivor.path,
        tuple(line_ranges(statement.lines)),
        statement.function,
        "not_checked",
        statement.test,
        survivor=_fault(statement.survivor),
        weakened=statement.is_weakened or None,
    )
