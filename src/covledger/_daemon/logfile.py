"""Rotating `daemon.log`, which is the standard output and error of a daemon that was started on demand."""

import contextlib
import os
from itertools import pairwise
from pathlib import Path

_OLDER_FILES = 3


def open_log(home: Path) -> int:
    return os.open(home / "daemon.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def rotate(home: Path, most_bytes: int) -> None:
    """With the lease held. It also follows a log that another program has moved or deleted."""
    log = home / "daemon.log"
    with contextlib.suppress(OSError):
        if log.exists() and log.stat().st_size > most_bytes:
            names = [log, *(home / f"daemon.log.{number}" for number in range(1, _OLDER_FILES + 1))]
            for newer, older in reversed(list(pairwise(names))):
                if newer.exists():
                    newer.replace(older)
        if not log.exists() or not os.path.samestat(log.stat(), os.fstat(2)):
            descriptor = open_log(home)
            for stream in (1, 2):
                os.dup2(descriptor, stream)
            os.close(descriptor)
