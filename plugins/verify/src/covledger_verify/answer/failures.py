"""A verification's failures as it reports them: the change's apart from the base's, and each cause once."""

from collections import Counter
from collections.abc import Collection, Sequence

from attrs import Factory, define, evolve

from covledger.api import Roles, Waiver, plural, some
from covledger_verify_api import Failure

from ..attempt import Attempt
from ..change import Change
from ..ledger.figures import Findings
from .blame import Blamer, unblamed
from .records import Failing

_MOST_SHOWN = 20


@define
class Failures:
    new: list[Failing] = Factory(list)
    old: list[Failing] = Factory(list)
    count: int = 0
    old_count: int = 0
    problems: list[str] = Factory(list)
    """What failed outside any test."""
    notes: list[str] = Factory(list)
    waivers: list[Waiver] = Factory(list)


def find_failures(
    change: Change, roles: Roles, attempts: Sequence[Attempt], now: Findings, flaky: Collection[str]
) -> Failures:
    found = Failures()
    for each in attempts:
        ledger = each.ledger
        waived = {one.id: waiver for one in ledger.failures if (waiver := change.accepted.failure(ledger, one.id))}
        found.waivers += waived.values()
        counted = [failure for failure in ledger.failures if failure.id not in each.unsure and failure.id not in waived]
        old = [failure for failure in counted if failure in each.old]
        new = [failure for failure in counted if failure not in old]
        blamer = Blamer(now, each.follow(), change, roles, set(flaky) - each.passed_apart) if new else None
        for failing in _grouped(new, [blamer.failing(one) for one in new[:_MOST_SHOWN]]) if blamer else ():
            found.new.append(evolve(failing, whole_only=failing.id in each.passed_apart or None))
        found.old += _grouped(old, list(map(unblamed, old[:_MOST_SHOWN])))
        if doubtful := sorted(each.unsure):
            found.notes.append(
                f"Not counted: {plural(len(doubtful), 'failure')} that may come only of how the tests were run "
                f"({some(doubtful, 1)})."
            )
        found.count += max(len(ledger.failing_ids()) - len(doubtful) - len(waived), len(counted))
        undescribed = ledger.failing_ids() - {failure.id for failure in ledger.failures}
        found.old_count += len(old) + len(undescribed & each.old.ids)
        found.problems += ledger.problems
        if each.failed_step:
            found.problems.append(each.failed_step)
    return found


def _grouped(every: Sequence[Failure], shown: Sequence[Failing]) -> list[Failing]:
    """`shown` are the first of `every`."""
    counts, firsts, grouped = Counter(map(_cause, every)), dict[object, str](), list[Failing]()
    for failure, failing in zip(every, shown, strict=False):
        if (cause := _cause(failure)) in firsts:
            grouped.append(evolve(failing, same_as=firsts[cause]))
        else:
            firsts[cause] = failure.id
            grouped.append(evolve(failing, alike=counts[cause] - 1 or None))
    return grouped


def _cause(failure: Failure) -> object:
    # Each file that cannot import a module fails at a line of its own.
    if failure.kind == "collection_error":
        return failure.kind, failure.message
    return failure.kind, failure.message, failure.frames[-1:] or failure.id
