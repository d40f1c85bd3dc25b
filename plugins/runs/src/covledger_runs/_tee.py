"""Passing a program's output on as it is, and also line by line."""

import threading
from collections.abc import Callable

_LONGEST_LINE = 1 << 20


class Tee:
    def __init__(self, sink: Callable[[bytes], object], lines: Callable[[str], object], lock: threading.Lock) -> None:
        self._sink, self._lines, self._lock = sink, lines, lock
        self._unfinished = b""

    def write(self, chunk: bytes) -> None:
        self._sink(chunk)
        *lines, rest = (self._unfinished + chunk).split(b"\n")
        self._unfinished = rest[:_LONGEST_LINE]
        with self._lock:
            for line in lines:
                self._lines(line[:_LONGEST_LINE].decode(errors="replace").removesuffix("\r"))

    def finish(self) -> None:
        if self._unfinished:
            self._lines(self._unfinished.decode(errors="replace"))
