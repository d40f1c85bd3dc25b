"""The two ends of a sharded verification: running one shard, and starting from them all."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from covledger.api import plural, some
from covledger_verify_api import Ledger

from ..answer.records import Verification
from ..answer.verdict import Judge
from ..attempt import Attempt
from ..bench import Bench
from ..ledger.conditions import outdated
from ..sharing.portable import localised, portable
from ..work import Work
from .files import Part, Shard, tree_of, write_shard
from .split import Split
from .union import union


def run_shard(judge: Judge, work: Work, number: int, count: int, folder: Path) -> Verification:
    """It judges nothing, since what fails or is not run here may come of running apart."""
    bench, splits = judge.bench, dict[str, str]()
    places = {suite.name: place for place, suite in enumerate(bench.suites)}

    def run(attempt: Attempt) -> None:
        name = attempt.suite.name
        if attempt.ledger.traces:
            known = attempt.base or next(iter(attempt.earlier), None)
            is_alike = known is not None and known.traces == attempt.ledger.traces
            split = Split(bench, attempt.suite, attempt.ledger, known if is_alike else None, count)
            splits[name] = split.digest()
            attempt.run_part(split.job(number - 1, attempt.with_analysis()))
        elif places[name] % count == number - 1:
            attempt.run_part(None)

    work.each(run, despite_failures=True)
    answer, writes = judge.of_shard(work.attempts, f"{number}/{count}"), work.check_writes()
    if writes.edited:
        return judge.judge([], {}, writes)
    if work.unavailable:
        return evolve(
            answer, reasons=tuple(work.unavailable.values()), next="Put that right, then run the shard again."
        )
    parts = (Part(each.suite.name, splits.get(each.suite.name, ""), _told(bench, each)) for each in work.attempts)
    file = write_shard(bench.context, folder, Shard(1, number, count, tree_of(bench), tuple(parts)))
    doubts = [doubt for each in work.attempts for doubt in _doubts(each)]
    return evolve(
        answer,
        verdict="unknown" if doubts else "unconfirmed",
        reasons=tuple(doubts),
        next=f"Collect {file.name} and the others in {folder.name}/, then run `covledger verify --merge`.",
    )


def _told(bench: Bench, attempt: Attempt) -> Ledger | None:
    is_told = attempt.runs and attempt.is_sound and not attempt.ledger.problems
    return portable(bench, attempt.suite, attempt.ledger) if is_told else None


def _doubts(attempt: Attempt) -> list[str]:
    new = [each.id for each in attempt.ledger.failures if each not in attempt.old]
    if new:
        return [f"{plural(len(new), 'failure')} in this shard, which the merge will check: {some(new)}."]
    if attempt.runs and not attempt.is_sound:
        why = attempt.unmeasured or next(
            iter((*attempt.ledger.problems, *attempt.doubts)), "it did not come to its end"
        )
        return [f"The merge will run {attempt.suite.name} itself, since this part of it cannot be used: {why}"]
    return []


def start_from_shards(bench: Bench, attempt: Attempt, shards: Sequence[Shard]) -> None:
    """Where they will not do, the suite runs here as it would have without them."""
    suite, blank = attempt.suite, attempt.ledger
    given = [part.ledger for each in shards for part in each.parts if part.suite == suite.name]
    parts = [localised(bench, each, has_same_secrets=True) for each in given if each]
    if not parts or (blank.traces and len(parts) < len(shards)):
        attempt.notes.append(f"The shards of {suite.name} are not used: one did not tell of all its tests.")
    elif why := next(filter(None, (outdated(bench.context, bench.turn, suite, each, blank) for each in parts)), None):
        attempt.notes.append(f"The shards of {suite.name} are not used: between them and this job, {why}.")
    else:
        order = next((list(each.tests) for each in attempt.earlier), [])
        attempt.receive(union(parts, blank, order), f"{plural(len(shards), 'shard')} ran them")
