"""Running a project's code: a bounded number of jobs at once, each leaving no process behind."""

import contextlib
import logging
import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Literal

from attrs import frozen

from ._errors import CovledgerError
from ._platform.children import kill_marked, start_kept

log = logging.getLogger("covledger")

Stop = Literal["timeout", "cancelled", "interrupted"]
_POLL_SECONDS, _GRACE_SECONDS = 0.05, 5


@frozen
class Exit:
    code: int | None
    """Negative for a signal, and `None` if it was stopped."""
    stopped: Stop | None = None


class Supervisor:
    def __init__(self, concurrency: int) -> None:
        self.closing = threading.Event()
        """Once set, every command is interrupted and no job starts."""
        self._jobs = ThreadPoolExecutor(concurrency, "covledger-run")

    def schedule(self, job: Callable[[], None]) -> None:
        """Do it on one of the run threads, which all projects share, after the jobs that came before."""

        def guarded() -> None:
            try:
                if not self.closing.is_set():
                    job()
            except (Exception, SystemExit):
                log.exception("A background job failed")

        with contextlib.suppress(RuntimeError):  # It has been closed.
            self._jobs.submit(guarded)

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        mark: str,
        stdout: Callable[[bytes], object],
        stderr: Callable[[bytes], object],
        seconds: float | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Exit:
        """Run a program with no input, and kill all that it started when it ends. `mark` is for `sweep`."""
        deadline = None if seconds is None else time.monotonic() + seconds

        def reason() -> Stop | None:
            late = deadline is not None and time.monotonic() >= deadline
            return (
                "cancelled" if cancelled() else "interrupted" if self.closing.is_set() else "timeout" if late else None
            )

        if stopped := reason():
            return Exit(None, stopped)
        keeper, failures = _start(argv, cwd, env, mark), list[Exception]()
        assert keeper.stdin
        drains = [
            _thread(_drain, pipe, sink, failures) for pipe, sink in ((keeper.stdout, stdout), (keeper.stderr, stderr))
        ]
        waiter = _thread(keeper.wait)
        try:
            while waiter.is_alive() and not failures and not (stopped := reason()):
                waiter.join(_POLL_SECONDS)
        finally:
            with contextlib.suppress(OSError):
                keeper.stdin.close()
            waiter.join(_GRACE_SECONDS)
            keeper.kill()
            if keeper.wait() < 0:
                # The signal may have been the keeper's own, which then killed nothing.
                self.sweep(mark)
            for drain in drains:
                drain.join(_GRACE_SECONDS)
        if failures:
            raise failures[0]
        return Exit(None, stopped) if stopped else Exit(keeper.returncode)

    def sweep(self, mark: str) -> None:
        """Kill what is left of the commands run with `mark`, as after the death of both the daemon and a keeper."""
        kill_marked(mark)

    def close(self) -> None:
        """Host only."""
        self.closing.set()
        self._jobs.shutdown(cancel_futures=True)


def _start(argv: Sequence[str], cwd: Path, env: Mapping[str, str], mark: str) -> "subprocess.Popen[bytes]":
    import shutil

    program = os.fspath(argv[0])
    if not cwd.is_dir():
        raise CovledgerError("cannot-start", f"The folder {cwd} does not exist.", "Restore it, or name another.")
    if not shutil.which(cwd / program if os.sep in program else program, path=env.get("PATH", os.defpath)):
        cause = f"{program} is not a program that can be run."
        raise CovledgerError("cannot-start", cause, "Install it, or put it on the caller's PATH.")
    return start_kept(argv, cwd, env, mark)


def _thread(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _drain(pipe: IO[bytes], sink: Callable[[bytes], object], failures: list[Exception]) -> None:
    with pipe:
        try:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                sink(chunk)
        except Exception as error:
            failures.append(error)
