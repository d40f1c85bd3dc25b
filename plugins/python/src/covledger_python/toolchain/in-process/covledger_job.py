"""The job as a runner's process sees it, and its journal."""

from __future__ import annotations

import json
import os
import time
from typing import Any, NamedTuple

KEPT = 8192
"""Of each end of a text."""


def clip(text: str) -> str:
    if len(text) > 2 * KEPT + 100:
        text = f"{text[:KEPT]}\n... {len(text) - 2 * KEPT} characters left out ...\n{text[-KEPT:]}"
    # Lone surrogates would not survive xdist's channel or a strict JSON reader.
    return text.encode("utf-8", "backslashreplace").decode()


class Journal:
    """Works whatever a test has patched or closed: it keeps its own references, and checks its descriptor."""

    def __init__(self, folder: str, suffix: str = "jsonl") -> None:
        self._owner = os.getpid()
        self._file = os.path.join(folder, f"python-{self._owner}-{os.urandom(4).hex()}.{suffix}")
        self._flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        self._encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
        self._pid, self._open, self._write, self._status = os.getpid, os.open, os.write, os.fstat
        self._descriptor, self._identity = -1, (0, 0)
        self._held: list[dict[str, object]] = []

    def record(self, event: str, **fields: object) -> None:
        self.hold({"event": event, **fields})
        self.flush()

    def hold(self, entry: dict[str, object]) -> None:
        """Until the next `record` or `flush`."""
        self._held.append(entry)

    def flush(self) -> None:
        held, self._held = self._held, []
        # A forked child that returns into the runner would report every later test a second time.
        if self._pid() != self._owner or not held:
            return
        line = ("\n".join(map(self._encode, held)) + "\n").encode()
        if self._opened() != self._identity:
            self._descriptor = self._open(self._file, self._flags, 0o600)
            self._identity = self._opened() or (0, 0)
        while line:
            line = line[self._write(self._descriptor, line) :]

    def _opened(self) -> tuple[int, int] | None:
        """Which file the descriptor is of now."""
        try:
            status = self._status(self._descriptor)
        except OSError:
            return None
        return status.st_dev, status.st_ino


class EarlyStop:
    def __init__(self, seconds: float, expected: list[str]) -> None:
        self._seconds, self._expected, self._clock = seconds, set(expected), time.monotonic
        self._deadline: float | None = None

    def note_failure(self, test: str) -> None:
        if self._deadline is None and test not in self._expected:
            self._deadline = self._clock() + self._seconds

    def is_due(self) -> bool:
        return self._deadline is not None and self._clock() >= self._deadline


class Job(NamedTuple):
    """The fields of `TestJob` and its `Site`."""

    folder: str
    cache: str
    scratch: str
    mode: str
    selectors: list[str]
    tests: list[str]
    options: list[tuple[str, str | None]]
    skip: list[str]
    idle_folders: list[str]
    """Those in which every test file is in `skip`."""
    exhaustive: bool
    early_stop: EarlyStop | None
    journal: Journal
    apart: list[str]
    """The folders of the projects whose tests are left out, as absolute paths."""
    details: dict[str, Any]


def load(file: str) -> Job:
    """The file is named on the command line, never in the environment, so a run that a test starts cannot find it."""
    with open(file, encoding="utf-8") as stream:
        fields = json.load(stream)
    early_stop = fields["early_stop"] and EarlyStop(*fields["early_stop"])
    return Job(**{**fields, "early_stop": early_stop, "journal": Journal(fields["journal"])})
