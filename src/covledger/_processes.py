"""Child processes, and stopping the work of a call that nobody waits for any more."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path

from ._errors import CovledgerError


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


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
