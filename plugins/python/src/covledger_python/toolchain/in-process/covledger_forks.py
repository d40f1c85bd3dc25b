"""Runs trials of mutants in forks, so that the runner and the project are loaded once.

The first process, the root, never loads the project. One fork of it, the host, loads the tests and forks again for each
trial. A trial that must load the project anew is a fork of the root, and takes the host's place, since both would set
up the same databases.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import select
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple, NoReturn

import covledger_confine
import covledger_swap
from covledger_guard import Guard
from covledger_job import Job
from covledger_trial import Log, Plan, Trial, read, texts_of

RunTests = Callable[[list[str], Log], Iterator[bool]]
"""Runs these tests, logs each, and yields whether it passed. When it is closed, it tears down what they set up."""

_CANNOT_SWAP = 75
_STOP_SECONDS, _POLL_SECONDS = 4, 0.003
# Kept now, since a test may patch them.
_leave, _close_range = os._exit, os.closerange


class _Pipes(NamedTuple):
    incoming: BinaryIO
    outgoing: BinaryIO

    def send(self, value: object) -> None:
        self.outgoing.write(json.dumps(value).encode() + b"\n")
        self.outgoing.flush()

    def trials(self) -> Iterator[str]:
        while file := json.loads(self.incoming.readline() or "{}").get("trial"):
            yield file


class _Child(NamedTuple):
    pid: int
    pipes: _Pipes

    def reap(self) -> None:
        for each in self.pipes:
            each.close()
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self.pid, 0)


class Fork:
    """The process in which the runner goes on, to load the tests. It then calls `serve`."""

    def __init__(self, job: Job, plan: Plan, pipes: _Pipes | None, file: str | None) -> None:
        """The host has `pipes`, and a fresh trial its `file`."""
        self._plan, self._pipes = plan, pipes
        self._trial = Trial(**read(file)) if file else None
        self.tests = self._trial.tests if self._trial else job.tests
        self._log = self._enter(self._trial, file) if self._trial and file else None
        if not self._trial:
            covledger_swap.on_import({file: text for file, text in plan.texts.items() if file not in plan.probed})

    @property
    def is_host(self) -> bool:
        return self._pipes is not None

    def serve(self, run: RunTests) -> None:
        if self._trial and self._log:
            _run(self._trial, self._log, run)
            return
        assert self._pipes is not None
        loaded = covledger_swap.Loaded(self._plan.texts, self._plan.probed)
        # A collection in a fork would copy every page that has an object.
        gc.freeze()
        spare, last = self._fork_spare(loaded, run), None
        for file in self._pipes.trials():
            busy, trial = spare, Trial(**read(file))
            busy.pipes.send({"trial": file})
            # To fork and to end take as long as a small trial, so another core does both meanwhile.
            spare = self._fork_spare(loaded, run)
            if last:
                last.reap()
            self._pipes.send(_wait(busy.pid, trial, busy.pipes.incoming))
            last = busy
        os.kill(spare.pid, signal.SIGKILL)

    def _fork_spare(self, loaded: covledger_swap.Loaded, run: RunTests) -> _Child:
        pid, pipes = _fork_with_pipes()
        if pid:
            return _Child(pid, pipes)
        try:
            for file in pipes.trials():
                self._run_hot(Trial(**read(file)), file, loaded, run)
                # The next trial may want a port or a lock that this one has left open.
                done = pipes.outgoing.fileno()
                _close_range(3, done)
                _close_range(done + 1, 1024)
                pipes.send("ended")
                break
        finally:
            _leave(0)

    def _run_hot(self, trial: Trial, file: str, loaded: covledger_swap.Loaded, run: RunTests) -> None:
        if trial.allowed is None:
            loaded.probe()
        elif trial.edit:
            try:
                loaded.mutate(trial.edit[0], trial.edit[1], texts_of(self._plan, trial)[trial.edit[0]])
            except (ValueError, SyntaxError):
                _leave(_CANNOT_SWAP)
        _run(trial, self._enter(trial, file), run)

    def _enter(self, trial: Trial, file: str) -> Log:
        log, texts = Log(trial.log, self._plan.root), texts_of(self._plan, trial)
        if trial.edit and trial.is_fresh:
            try:
                covledger_swap.compiled(texts[trial.edit[0]], trial.edit[0])
            except SyntaxError:
                log.record("invalid")
                _leave(0)
        os.setpgid(0, 0)
        os.environ["COVLEDGER_TRIAL"] = file
        covledger_swap.on_import(texts)
        log.probe()
        sys.dont_write_bytecode = True
        if trial.allowed is not None:
            paths = (each.partition(" ")[2] for each in trial.allowed if each.startswith(("write ", "remove ")))
            covledger_confine.confine([*self._plan.free, *map(_folder_above, paths)])
            # By default this signal ends the process, whatever code it is in.
            signal.setitimer(signal.ITIMER_PROF, trial.busy_seconds)
        Guard(log, self._plan.free, trial.allowed)
        return log


def _run(trial: Trial, log: Log, run: RunTests) -> None:
    with contextlib.closing(run(trial.tests, log)) as results:  # type: ignore[type-var]
        for has_passed in results:
            if not has_passed and trial.allowed is not None:
                break


def _folder_above(path: str) -> str:
    folder = os.path.dirname(path.rstrip(os.sep))
    return folder if os.path.isdir(folder) else _folder_above(folder)


def _fork() -> int:
    with warnings.catch_warnings():
        # Python warns of other threads. If a test needs them, it fails in the control and is not used.
        warnings.simplefilter("ignore")
        return os.fork()


def _fork_with_pipes() -> tuple[int, _Pipes]:
    """Each side gets its own ends."""
    (commands, commanding), (replies, replying) = os.pipe(), os.pipe()
    pid = _fork()
    for descriptor in (commands, replying) if pid else (commanding, replies):
        os.close(descriptor)
    incoming, outgoing = (replies, commanding) if pid else (commands, replying)
    return pid, _Pipes(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"))


def _has_ended(pid: int, deadline: float, replies: BinaryIO | None = None) -> int | None:
    """Its status, which is 0 as soon as it replies. `None` at the deadline."""
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        if time.time() >= deadline:
            return None
        if select.select([replies] if replies else [], [], [], _POLL_SECONDS)[0] and replies:
            if replies.readline():
                return 0
            replies = None
    return os.waitstatus_to_exitcode(ended[1])


def _wait(pid: int, trial: Trial, replies: BinaryIO | None = None) -> str:
    status = _has_ended(pid, trial.deadline, replies)
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    if status is None:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        return "late"
    if status == -signal.SIGPROF:
        Log(trial.log, "").record("looped")
        return "ended"
    return "unswapped" if status == _CANNOT_SWAP else "killed" if status < 0 else "ended"


class _Root:
    def __init__(self, job: Job) -> None:
        self._job, self._plan = job, Plan(**read(os.environ.pop("COVLEDGER_MUTANTS")))
        folder = os.environ.pop("COVLEDGER_PIPES")
        self._caller = _Pipes(open(f"{folder}/commands", "rb"), open(f"{folder}/replies", "wb"))  # noqa: SIM115
        self._host: _Child | None = None

    def serve(self) -> Fork:  # noqa: RET503
        self._caller.send(os.getpid())
        for file in self._caller.trials():
            trial, reply = Trial(**read(file)), "unswapped"
            if not trial.is_fresh:
                if not self._host and (fork := self._start_host()):
                    return fork
                reply = self._ask_host(file)
            if reply == "unswapped":
                self._stop_host()
                if not (pid := _fork()):
                    return Fork(self._job, self._plan, None, file)
                reply = _wait(pid, trial)
            self._caller.send(reply)
        self._stop_host()
        end()

    def _start_host(self) -> Fork | None:
        pid, pipes = _fork_with_pipes()
        if not pid:
            return Fork(self._job, self._plan, pipes, None)
        self._host = _Child(pid, pipes)
        return None

    def _ask_host(self, file: str) -> str:
        assert self._host is not None
        pipes = self._host.pipes
        with contextlib.suppress(BrokenPipeError):
            pipes.send({"trial": file})
        return str(json.loads(pipes.incoming.readline() or '"died"'))

    def _stop_host(self) -> None:
        if self._host:
            (pid, pipes), self._host = self._host, None
            with contextlib.suppress(BrokenPipeError):
                pipes.send({})
            if _has_ended(pid, time.time() + _STOP_SECONDS) is None:
                os.kill(pid, signal.SIGKILL)


current: Fork | None = None


def begin(job: Job) -> Job:
    """Call it before the project is loaded. It returns only in a fork, whose job names the tests to load."""
    global current
    current = _Root(job).serve()
    return job._replace(tests=current.tests)


def end() -> NoReturn:
    """Once the runner has torn down. The interpreter's own end would take as long as several trials."""
    _leave(0)
