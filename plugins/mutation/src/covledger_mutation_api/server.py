"""A runner's process that stays alive between trials, and takes one line of JSON at a time through a named pipe."""

import contextlib
import json
import os
import select
import signal
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from .trials import Batch, Ending, Unfit

_STOP_SECONDS = 5


class Server:
    """COVLEDGER_PIPES names a folder with `commands` and `replies`. The first reply is the process's id."""

    def __init__(self, batch: Batch, variables: Mapping[str, str], launcher: Sequence[str] = ()) -> None:
        folder = Path(tempfile.mkdtemp(dir=batch.scratch))
        for name in "commands", "replies":
            os.mkfifo(folder / name)
        # Opened both ways, a pipe does not wait for its other end.
        self._commands, self._replies = (os.open(folder / name, os.O_RDWR) for name in ("commands", "replies"))
        self._unread, self._pid, self._error = b"", 0, ""
        job = batch.job(list(batch.tests), {**variables, "COVLEDGER_PIPES": str(folder)}, launcher)

        def serve() -> None:
            try:
                batch.runner.run(job)
            except Exception as error:
                self._error = str(error)
            finally:
                os.write(self._replies, b"\nnull\n")

        self._name, self._thread = batch.runner.name, threading.Thread(target=serve, name="mutants")
        self._thread.start()

    def ask(self, command: Mapping[str, object], seconds: float) -> Ending | str:
        """The reply, which is a word. After `timeout` or `died`, the server is of no more use."""
        deadline = time.monotonic() + seconds
        self._await_start()
        self._send(command)
        reply = self._read(deadline)
        return "died" if reply is None else str(reply)

    def close(self, *, at_once: bool = False) -> None:
        """Unless `at_once`, the runner gets time to tear down what it has set up."""
        with contextlib.suppress(Unfit):
            self._await_start()
        if not at_once:
            self._send({"stop": True})
            self._thread.join(_STOP_SECONDS)
        if self._thread.is_alive() and self._pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
        self._thread.join()
        os.close(self._commands)
        os.close(self._replies)

    def _await_start(self) -> None:
        if not self._pid:
            pid = self._read(None) if self._thread.is_alive() else None
            if not isinstance(pid, int):
                raise Unfit(self._error or f"{self._name} did not start")
            self._pid = pid

    def _send(self, command: Mapping[str, object]) -> None:
        # A longer line than the pipe holds would block here if the process had died, so details go by a file.
        os.write(self._commands, json.dumps(command).encode() + b"\n")

    def _read(self, deadline: float | None) -> object:
        poller = select.poll()
        poller.register(self._replies, select.POLLIN)
        while b"\n" not in self._unread.lstrip(b"\n"):
            if not poller.poll(deadline and max(deadline - time.monotonic(), 0) * 1000):
                return "timeout"
            self._unread += os.read(self._replies, 1 << 16)
        line, _, self._unread = self._unread.lstrip(b"\n").partition(b"\n")
        return json.loads(line)
