"""The queue. A run is on disk before it is acknowledged, and marked as running before its process starts."""

import contextlib
import contextvars
import logging
import secrets
import shutil
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from attrs import Factory, define, evolve

from covledger.api import Context, CovledgerError, Environment, Project, Service, Session, plural, quote, storage_failed
from covledger.api.services import Section
from covledger_runs_api import Ending, Executor, Order, Run, RunsForgotten

from . import _table
from ._logs import log_folder
from ._secrets.orders import concealed
from ._settings import RETENTION
from ._status import describe
from ._turn import ActiveTurn, remove_scratch

log = logging.getLogger("covledger")
_MOST_ACTIVE, _CANCEL_SECONDS = 1000, 5
_DIED = "The daemon died during the run, which may have had effects, so it was not started again."
_RESTORED = "It had not ended when the backup was taken, so it was not started again."
_VALUES_LOST = "The daemon stopped, and the values of the caller's variables are never stored. Run it again."


@define
class _Job:
    run: Run
    environment: Environment
    order: Order
    """As it was given. That of `run` has the caller's secrets concealed."""
    offered: bool = False
    """Whether this process means to execute it."""
    turn: ActiveTurn | None = None
    done: threading.Event = Factory(threading.Event)


class Queue:
    def __init__(self, project: Project) -> None:
        self._project, self._database = project, project.database
        self._lock = threading.RLock()
        self._jobs: dict[str, _Job] = {}
        self._unsaved: dict[str, Run] = {}
        # A caller who leaves must not leave the recovery half done.
        contextvars.Context().run(self._recover)

    def _recover(self) -> None:
        with self._database.read() as session:
            left = _table.unfinished(session, str(self._project.settings.home))
        self._jobs = {run.id: _Job(run, environment or Environment({}), run.order) for run, environment in left}
        for run, environment in left:
            if not self._project.was_busy:
                self._finish(self._jobs[run.id], Ending("interrupted", None, error=_RESTORED))
            elif run.status == "running":
                self._project.supervisor.sweep(run.id)
                remove_scratch(run)
                self._finish(self._jobs[run.id], Ending("interrupted", None, error=_DIED))
            elif environment is None:
                self._finish(self._jobs[run.id], Ending("interrupted", None, error=_VALUES_LOST))
        self._project.set_busy(bool(self._jobs))
        # A process that is about to exit would only interrupt them.
        for job in list(self._jobs.values()) if self._project.resident else ():
            self._offer(job)

    def submit(self, order: Order, environment: Environment) -> tuple[Run, bool]:
        with self._lock:
            self._store_unsaved()
            if order.idempotency_key:
                with self._database.read() as session:
                    same = _table.select(
                        session, 1, series=order.series, case=order.case, idempotency_key=order.idempotency_key
                    )
                if same:
                    return self.get(same[0].id), False
            if len(self._jobs) >= _MOST_ACTIVE:
                raise CovledgerError("busy", f"{_MOST_ACTIVE} runs are waiting already.", "Cancel some, or wait.", 503)
            run = Run(secrets.token_hex(8), concealed(order, environment), "queued", datetime.now(UTC))
            self._project.set_busy(True)
            try:
                contextvars.Context().run(self._insert, _Job(run, environment, order))
            finally:
                self._project.set_busy(bool(self._jobs))
            return run, True

    def adopt(self, run: Run, write: Callable[[Session], None]) -> None:
        def insert(session: Session) -> None:
            if not _table.select(session, 1, id=run.id):
                _table.insert(session, run, Environment({}))
                write(session)

        with self._lock:
            self._store_end(run, Ending(run.status, run.exit_code, write=insert))

    def _insert(self, job: _Job) -> None:
        with self._database.write() as session:
            _table.insert(session, job.run, job.environment)
        self._jobs[job.run.id] = job
        self._offer(job)

    def _offer(self, job: _Job) -> None:
        job.offered = True
        self._project.supervisor.schedule(self._execute_next)

    def _execute_next(self) -> None:
        if (job := self._take()) is None:
            return
        turn = job.turn = ActiveTurn(
            self._project, job.run, job.environment, lambda: bool(job.run.cancellation_requested_at)
        )
        try:
            with contextlib.ExitStack() as held:
                context = self._project.context(job.run.order.checkout_path)
                status = context.checkout.status()
                turn.run = evolve(self._save(job, branch=status.branch, commit_sha=status.head), order=job.order)
                turn.open(held)
                if (executor := self._executor(context, job.run)) is None:
                    cause = f"No loaded plugin executes {job.run.order.name}."
                    raise CovledgerError("plugin-unavailable", cause, context.registry.missing() or "Install it again.")
                ending = executor.execute(turn)
        except (Exception, SystemExit) as error:
            ending = Ending("failed", None, error=turn.conceal(_explain(error, job.run)))
        self._finish(job, ending)
        if job.run.order.exclusive:
            # The turns of those that it kept waiting have gone by.
            for _ in list(self._jobs):
                self._project.supervisor.schedule(self._execute_next)

    def _take(self) -> _Job | None:
        with self._lock:
            taken = {
                path for job in self._jobs.values() if job.run.status == "running" for path in job.run.order.exclusive
            }
            for job in self._jobs.values():
                if job.offered and job.run.status == "queued" and taken.isdisjoint(job.run.order.exclusive):
                    job.run = evolve(job.run, status="running", started_at=datetime.now(UTC))
                    return job
            return None

    def _save(self, job: _Job, **changes: object) -> Run:
        with self._lock:
            run = evolve(job.run, **changes)  # type: ignore[arg-type]
            with self._database.write() as session:
                _table.update(session, run)
            job.run = run
            return run

    def _finish(self, job: _Job, ending: Ending) -> None:
        with self._lock:
            stopped = "The daemon was stopped during the run." if ending.status == "interrupted" else None
            run = evolve(
                job.run,
                status=ending.status,
                exit_code=ending.exit_code,
                error=ending.error or stopped,
                result=ending.result,
                marks=ending.marks,
                ended_at=datetime.now(UTC),
                truncated=bool(job.turn and job.turn.truncated),
            )
            try:
                self._store_end(run, ending)
            except Exception as error:
                log.exception("The end of the run %s could not be stored", run.id)
                run = evolve(run, status="failed", result=None, error=f"Its result could not be stored. {error}")
                self._unsaved[run.id] = run
                self._store_unsaved()
            job.run = run
            del self._jobs[run.id]
            job.done.set()
            self._project.set_busy(bool(self._jobs))

    def _store_unsaved(self) -> None:
        """Until then the store calls them unfinished, and the next daemon would start one that was queued."""
        with self._lock, contextlib.suppress(CovledgerError):
            for run in list(self._unsaved.values()):
                self._store_end(run, Ending("failed", None))
                del self._unsaved[run.id]

    def close(self) -> None:
        self._store_unsaved()

    def _store_end(self, run: Run, ending: Ending) -> None:
        with self._database.write() as session:
            _table.update(session, run)
            if ending.write:
                ending.write(session)
            if forgotten := _table.prune(session, run.order.series, self._project.settings.of(RETENTION)):
                session.publish(RunsForgotten(forgotten))
        for id in forgotten:
            shutil.rmtree(log_folder(self._project, id), ignore_errors=True)

    def get(self, id: str) -> Run:
        if known := (job.run if (job := self._jobs.get(id)) else self._unsaved.get(id)):
            return known
        with self._database.read() as session:
            if found := _table.select(session, id=id):
                return found[0]
        remedy = f"`covledger runs` lists them. Each command's last {self._project.settings.of(RETENTION)} are kept."
        raise CovledgerError("run-not-found", f"This project has no run {quote(id)}.", remedy, 404)

    def find(self, series: str | None = None, *, case: str | None = None, limit: int | None = None) -> list[Run]:
        with self._database.read() as session:
            found = _table.select(session, limit, series=series, case=case)
        return [self._unsaved.get(run.id, run) for run in found]

    def active(self) -> list[Run]:
        return [run for job in list(self._jobs.values()) if not (run := job.run).terminal]

    def count(self) -> int:
        with self._database.read() as session:
            return int(session.rows("SELECT count(*) FROM runs")[0][0])

    def position(self, run: Run) -> int | None:
        waiting = [each.id for each in self.active() if each.status == "queued"]
        return waiting.index(run.id) + 1 if run.id in waiting else None

    def unwritten(self, run: Run) -> dict[str, bytes]:
        """The end of each stream that has outgrown the start of its log, while the run goes on."""
        job = self._jobs.get(run.id)
        return job.turn.unwritten() if job and job.turn else {}

    def progress(self, run: Run) -> str:
        if run.status == "queued" or run.started_at is None:
            return f"queued behind {plural(len(self.active()) - 1, 'run')}" if len(self._jobs) > 1 else "queued"
        job, seconds = self._jobs.get(run.id), (datetime.now(UTC) - run.started_at).total_seconds()
        detail = job.turn.conceal(job.turn.progress()) if job and job.turn else ""
        return f"running for {seconds:.0f} s{detail and ': ' + detail}"

    def wait(self, context: Context, id: str, *, own: bool = False) -> Run:
        if (job := self._jobs.get(id)) is None:
            return self.get(id)
        if not job.offered:
            self._offer(job)
        try:
            context.wait(job.done, lambda: f"Run {id} is {self.progress(job.run)}")
        except BaseException:
            if own:
                self._request_cancel(job)
            raise
        return job.run

    def cancel(self, id: str) -> Run:
        if (job := self._jobs.get(id)) is None or not self._request_cancel(job):
            cause = f"The run {id} has ended already, as {self.get(id).status}."
            raise CovledgerError("invalid-argument", cause, "There is nothing to cancel.")
        job.done.wait(_CANCEL_SECONDS)
        return job.run

    def _request_cancel(self, job: _Job) -> bool:
        with self._lock:
            if job.run.terminal:
                return False
            job.run = evolve(job.run, cancellation_requested_at=job.run.cancellation_requested_at or datetime.now(UTC))
            if job.run.status == "queued":
                # Outside the call, which may be the one whose caller has gone.
                contextvars.Context().run(self._finish, job, Ending("cancelled", None))
            return True

    def describe(self, context: Context, run: Run, *, detailed: bool = False, brief: bool = False) -> Section:
        executor = None if brief else self._executor(context, run)
        own = executor.describe(context, run, detailed) if executor else None
        return describe(context, run, self.position(run), self.progress(run), own, detailed=detailed, brief=brief)

    def _executor(self, context: Context, run: Run) -> Executor | None:
        service = context.registry.declared(Service).get(run.order.executor)
        return cast(Executor, self._project.optional(service.protocol)) if service else None


def _explain(error: BaseException, run: Run) -> str:
    if isinstance(error, CovledgerError):
        return str(error)
    if not Path(run.order.checkout_path).is_dir():
        return f"The repository {run.order.checkout_path} was deleted or moved during the run."
    if isinstance(error, OSError):
        return str(storage_failed(Path(error.filename or "A file of the run"), error))
    log.exception("The run %s failed", run.id)
    return f"{type(error).__name__}: {error}"
