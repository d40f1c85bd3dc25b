"""Child processes, and stopping the work of a call that nobody waits for any more."""

import contextlib
import os
import pickle
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from ._errors import CovledgerError

T = TypeVar("T")


class Cancellation:
    """Lets a deadline, a disconnect or a shutdown stop a call's children and queries."""

    def __init__(self) -> None:
        self._error: CovledgerError | None = None
        self._stoppers: list[Callable[[], None]] = []
        self._lock = threading.Lock()

    def cancel(self, error: CovledgerError) -> None:
        with self._lock:
            self._error = self._error or error
            for stop in self._stoppers:
                stop()

    def check(self) -> None:
        if self._error:
            raise self._error

    @contextlib.contextmanager
    def stopping(self, stop: Callable[[], None]) -> Iterator[None]:
        """Call `stop` if the call is cancelled during the block."""
        with self._lock:
            self.check()
            self._stoppers.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)


current_cancellation: ContextVar[Cancellation] = ContextVar("cancellation")


def cancellation() -> Cancellation:
    """That of the call being served. Work outside a call gets one that never fires."""
    return current_cancellation.get(None) or Cancellation()


def later(chore: Callable[[], None]) -> None:
    """Do it in a second, so that it competes neither with this call nor with the one that usually follows."""
    timer = threading.Timer(1, chore)
    timer.daemon = True
    timer.start()


def start_child(
    argv: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """A child in its own process group, which shares no stream with a protocol that we may be speaking."""
    pipe = subprocess.PIPE
    return subprocess.Popen(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)


def finish_child(child: subprocess.Popen[bytes], stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Feed a child and wait for it. Its whole group is killed if the call is cancelled."""
    call = cancellation()
    with child:
        try:
            with call.stopping(lambda: _kill_group(child)):
                stdout, stderr = child.communicate(stdin)
        except BaseException:
            _kill_group(child)
            raise
    call.check()
    return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)


def in_two_processes(work: Callable[[int], T]) -> list[T]:
    """`work(0)` here and `work(1)` in a fork. For a worker process only: the daemon has threads."""
    reader, writer = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.close(reader)
            outcome: object
            try:
                outcome = work(1)
            except CovledgerError as error:
                outcome = error
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(outcome, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    try:
        with os.fdopen(reader, "rb") as results:
            ours, theirs = work(0), pickle.load(results)
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    if isinstance(theirs, CovledgerError):
        raise theirs
    return [ours, theirs]


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
