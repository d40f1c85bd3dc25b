"""One verification of a commit, packed for the team, and stored here when it comes from them."""

import hashlib
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec
from attrs import evolve, frozen

from covledger.api import Context, Project, Provenance, Revision, Session, Snapshot
from covledger_runs_api import Order, Run, Runs
from covledger_testrun_api import Outcomes, RecordedOutcome
from covledger_verify_api import Ledger

from .. import EXECUTOR
from ..answer.records import Failing, Verification
from ..attempt import Attempt
from ..bench import Bench
from ..ledger.snapshot import measurement_of
from ..ledger.store import SHARED, Ledgers
from .portable import pack, portable, unpack

_SERIES = "verify:team"


@frozen
class Parcel:
    version: Literal[1]
    commit: str
    branch: str | None
    started_at: datetime
    ended_at: datetime
    answer: Verification
    ledgers: tuple[Ledger, ...]
    carried: frozenset[str]
    """The tests whose results are an earlier run's."""


def pack_parcel(
    bench: Bench, commit: str, branch: str | None, attempts: Sequence[Attempt], answer: Verification
) -> bytes:
    def without_message(failure: Failing) -> Failing:
        return evolve(failure, message="Its message stays with the run that saw it.")

    # Those that are left out may quote what the tests printed.
    told = evolve(
        answer,
        reasons=(),
        notes=(),
        findings=(),
        checkout=None,
        snapshot_id=None,
        failures=tuple(map(without_message, answer.failures)),
        old_failures=tuple(map(without_message, answer.old_failures)),
    )
    ledgers = tuple(portable(bench, each.suite, evolve(each.ledger, problems=())) for each in attempts)
    carried = {id for each in attempts for id in each.ledger.tests.keys() - {one.id for one in each.results()}}
    run, now = bench.turn.run, datetime.now(UTC)
    parcel = Parcel(1, commit, branch, run.started_at or now, now, told, ledgers, frozenset(carried))
    return pack(parcel, bench.context.checkout.root)


class Adopter:
    """The `Parcels` service."""

    def __init__(self, project: Project, ledgers: Ledgers) -> None:
        self._project, self._ledgers, self._one_at_a_time = project, ledgers, threading.Lock()

    def has_ledgers(self, context: Context, commit: str) -> bool:
        return any(self._ledgers.of_files(self._ledgers.all(), context.checkout.source_ids(Revision(commit))))

    def adopt(self, context: Context, commit: str, parcel: bytes, *, with_ledgers: bool) -> bool:
        found = unpack(parcel, Parcel, context.checkout.root, context.settings.max_report_bytes)
        if found.commit != commit:
            raise ValueError("it is of another commit")
        with self._one_at_a_time:
            runs = self._project.service(Runs)
            is_new = all(each.id != found.answer.run_id for each in runs.find(_SERIES))
            snapshot = self._snapshot(context, found) if is_new or with_ledgers else None
            if is_new:
                self._add_run(found, snapshot)
            if with_ledgers:
                with self._project.database.write() as session:
                    for ledger in found.ledgers:
                        self._ledgers.add(session, ledger, SHARED, snapshot and snapshot.id, is_commit=True)
            return is_new

    def _snapshot(self, context: Context, parcel: Parcel) -> Snapshot | None:
        store, run_id = self._project.snapshots, parcel.answer.run_id
        if known := next((each for each in store.all(suite="verify") if each.provenance.run_id == run_id), None):
            return known
        if (measurement := measurement_of(context, Revision(parcel.commit), parcel.ledgers)) is None:
            return None
        provenance = Provenance(
            suite="verify",
            run_id=run_id,
            run_status="failed" if any(each.failures for each in parcel.ledgers) else "passed",
            carried_tests=len(parcel.carried),
        )
        return store.add(evolve(measurement, branch=parcel.branch), None, provenance, created_at=parcel.ended_at)

    def _add_run(self, parcel: Parcel, snapshot: Snapshot | None) -> None:
        history = self._project.service(Outcomes)
        outcomes = [each for ledger in parcel.ledgers for each in _outcomes(parcel, ledger)]
        flaky = tuple(dict.fromkeys([*(parcel.answer.flaky or ()), *history.contradicted(outcomes)]))
        answer = evolve(parcel.answer, snapshot_id=snapshot and snapshot.id, flaky=flaky or None)
        run = Run(
            answer.run_id,
            Order(EXECUTOR, _SERIES, "verify (team)", "covledger verify", SHARED, SHARED, "{}"),
            answer.status,
            queued_at=parcel.started_at,
            started_at=parcel.started_at,
            ended_at=parcel.ended_at,
            branch=parcel.branch,
            commit_sha=parcel.commit,
            result=msgspec.json.encode(answer).decode(),
            marks=answer.marks,
        )

        def write(session: Session) -> None:
            history.add(session, run.id, outcomes)

        self._project.service(Runs).adopt(run, write)


def _outcomes(parcel: Parcel, ledger: Ledger) -> list[RecordedOutcome]:
    known = ledger.conditions
    facts = parcel.commit, ledger.suite, known and (known.fingerprint, sorted(known.variables.items()))
    conditions = hashlib.sha256(ascii((facts, sorted(ledger.outside.items()))).encode()).hexdigest()[:32]
    ran = (each for each in ledger.tests.items() if each[0] not in parcel.carried)
    return [RecordedOutcome(id, 1, test.outcome, test.seconds, conditions) for id, test in ran]
