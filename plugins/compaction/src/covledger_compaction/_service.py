"""A project's policy, its passes and their figures."""

import logging
import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from attrs import astuple, define, evolve, field

from covledger.api import CovledgerError, Line, Project, Snapshot, timestamp
from covledger_compaction_api import CompactionDetail, CompactionHealth, CompactionPass, CompactionPolicy, PolicyChange

from ._ledger import Ledger
from ._settings import DEFAULTS
from ._text import describe_health

log = logging.getLogger("covledger")
# A rewrite copies the whole file while writers wait, so in the background it must be worth that.
_WORTH_SHARE, _WORTH_BYTES = 0.1, 256 << 10


@define
class Job:
    """A pass that is under way."""

    figures: CompactionPass
    done: threading.Event = field(factory=threading.Event)
    progress: str = "waiting for another pass"
    error: CovledgerError | None = None


class Compactor:
    def __init__(self, project: Project) -> None:
        self._project, self._repacker = project, project.snapshots.repacker
        self._ledger = Ledger(project.folder)
        self._policy: CompactionPolicy | None = None
        self._policy_lock, self._one_pass = threading.RLock(), threading.Lock()
        self._closing = threading.Event()
        last = self._ledger.totals.last_pass
        self._looked_at = datetime.fromisoformat(last.at).timestamp() if last else 0

    def policy(self) -> CompactionPolicy:
        """The first call gives a new project the operator's defaults for good."""
        with self._policy_lock:
            if self._policy is None:
                with self._project.database.read() as session:
                    rows = session.rows("FROM compaction_policy")
                defaults = {each.name: self._project.settings.of(each) for each in DEFAULTS}
                self._policy = CompactionPolicy(*rows[0]) if rows else self._keep(CompactionPolicy(**defaults))
            return self._policy

    def configure(self, change: PolicyChange) -> None:
        with self._policy_lock:
            if (policy := evolve(self.policy(), **change.changes())) != self._policy:
                self._policy = self._keep(policy)

    def _keep(self, policy: CompactionPolicy) -> CompactionPolicy:
        with self._project.database.write() as session:
            session.rows("DELETE FROM compaction_policy")
            session.rows("INSERT INTO compaction_policy VALUES (?, ?, ?, ?)", *astuple(policy))
        return policy

    def eligible(self, days: int | None = None) -> list[Snapshot]:
        """Oldest first."""
        cutoff = datetime.now(UTC) - timedelta(self.policy().compaction_after_days if days is None else days)
        done = self._repacker.compacted()
        found = [
            each
            for each in self._project.snapshots.all()
            if (days == 0 or each.created_at <= cutoff) and each.number not in done and not _protected(each)
        ]
        return sorted(found, key=lambda each: (each.created_at, each.number))

    def health(self, *, detailed: bool) -> CompactionHealth:
        policy, totals, compacted, detail = self.policy(), self._ledger.totals, self._repacker.compacted(), None
        if detailed:
            snapshots, problems = self._project.snapshots.all(), self._repacker.problems()
            size = self._project.database.disk_bytes()
            detail = CompactionDetail(
                policy=policy,
                relational_snapshots=sum(each.number not in compacted for each in snapshots),
                protected_snapshots=sum(map(_protected, snapshots)),
                original_bytes=size + totals.saved_bytes,
                compressed_bytes=size,
                inventory_consistent=not problems,
                inventory_problems=problems,
                last_pass=totals.last_pass,
            )
        eligible = len(self.eligible())
        return CompactionHealth(policy.compaction_enabled, len(compacted), eligible, totals.saved_bytes, detail)

    def describe(self, health: CompactionHealth) -> list[Line]:
        return list(describe_health(health))

    def tick(self) -> None:
        """Start a background pass if one is due."""
        policy, now = self.policy(), time.time()
        # A clock that was set back must not put the next pass off.
        due = not 0 <= now - self._looked_at < policy.compaction_interval_seconds
        if policy.compaction_enabled and due and not self._one_pass.locked():
            self._looked_at = now
            if self.eligible() or self._worth_returning():
                self.start("background", None, policy.compaction_batch_size)

    def _worth_returning(self) -> bool:
        least = max(_WORTH_BYTES, self._project.database.disk_bytes() * _WORTH_SHARE)
        return self._repacker.discarded_bytes() >= least

    def start(self, trigger: Literal["request", "background"], days: int | None, most: int | None) -> Job:
        """In a thread of its own, which no call's deadline reaches."""
        size = self._project.database.disk_bytes()
        job = Job(CompactionPass("running", trigger, timestamp(datetime.now(UTC)), 0, size, size, 0, False))
        threading.Thread(target=self._run, args=(job, days, most), daemon=True).start()
        return job

    def _run(self, job: Job, days: int | None, most: int | None) -> None:
        database = self._project.database
        try:
            with self._one_pass:
                self._check_open()
                before = database.disk_bytes()
                try:
                    self._compact(job, self.eligible(days)[:most])
                except CovledgerError as error:
                    job.error = error
                after = database.disk_bytes()
                job.figures = evolve(
                    job.figures,
                    status="failed" if job.error else "completed",
                    original_bytes=before,
                    compressed_bytes=after,
                    saved_bytes=before - after,
                    error=job.error.cause if job.error else None,
                )
                self._ledger.record(job.figures)
        except CovledgerError as error:
            job.error = error
        except Exception as error:
            log.exception("Compaction failed in %s", self._project.repo_key)
            remedy = "Please report it, with daemon.log from COVLEDGER_HOME."
            job.error = CovledgerError("internal", f"Compaction failed: {error!r}.", remedy, 500)
        finally:
            job.done.set()

    def _compact(self, job: Job, snapshots: Sequence[Snapshot]) -> None:
        job.progress = f"0 of {len(snapshots)} snapshots"
        for finished in self._repacker.repack(snapshots):
            job.figures = evolve(job.figures, compacted_snapshots=job.figures.compacted_snapshots + finished)
            job.progress = f"{job.figures.compacted_snapshots} of {len(snapshots)} snapshots"
            if self._closing.is_set():
                break
        self._check_open()
        if self._repacker.discarded_bytes() if job.figures.trigger == "request" else self._worth_returning():
            job.progress = "returning the space"
            self._repacker.return_space()
            job.figures = evolve(job.figures, rewritten=True)

    def _check_open(self) -> None:
        if self._closing.is_set():
            raise CovledgerError("cancelled", "covledger stopped during the pass.", "Ask again; nothing is lost.", 503)

    def close(self) -> None:
        self._closing.set()
        # A step ends soon. A long copy is interrupted when the store closes.
        if self._one_pass.acquire(timeout=3):
            self._one_pass.release()


def _protected(snapshot: Snapshot) -> bool:
    return snapshot.provenance.retention == "incremental_base"
