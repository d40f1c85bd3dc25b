"""The job as a runner's process sees it, and its journal."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

KEPT = 8192
"""Of each end of a text."""


def clip(text: str) -> str:
    if len(text) > 2 * KEPT + 100:
        text = f"{text[:KEPT]}\n... {len(text) - 2 * KEPT} characters left out ...\n{text[-KEPT:]}"
    # Lone surrogates would not survive xdist's channel or a strict JSON reader.
    return text.encode("utf-8", "backslashreplace").decode()


class Journal:
    """Works whatever a test has patched or closed: it keeps its own references, and holds no descriptor open."""

    def __init__(self, folder: str, suffix: str = "jsonl") -> None:
        self._owner = os.getpid()
        self._file = os.path.join(folder, f"python-{self._owner}-{os.urandom(4).hex()}.{suffix}")
        self._flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        self._encode = json.JSONEncoder().encode
        self._pid, self._open, self._write, self._close = os.getpid, os.open, os.write, os.close

    def record(self, event: str, **fields: object) -> None:
        # A forked child that returns into the runner would report every later test a second time.
        if self._pid() != self._owner:
            return
        line = (self._encode({"event": event, **fields}) + "\n").encode()
        descriptor = self._open(self._file, self._flags, 0o600)
        try:
            while line:
                line = line[self._write(descriptor, line) :]
        finally:
            self._close(descriptor)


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
    exhaustive: bool
    journal: Journal


def load(file: str) -> Job:
    """The file is named on the command line, never in the environment, so a run that a test starts cannot find it."""
    with open(file, encoding="utf-8") as stream:
        fields = json.load(stream)
    return Job(**{**fields, "journal": Journal(fields["journal"])})
