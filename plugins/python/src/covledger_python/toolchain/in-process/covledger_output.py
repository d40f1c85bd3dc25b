"""Keeps the two ends of what a test prints. The streams stay real files, which `--buffer` would not leave them."""

from __future__ import annotations

import faulthandler
import io
import os
import sys
from typing import Any, TextIO

from covledger_job import KEPT


class Tap(io.FileIO):
    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream.fileno(), "w", closefd=False)
        self.name = stream.name
        self.text = io.TextIOWrapper(self, stream.encoding, stream.errors, write_through=True)
        self._kept, self._dropped = bytearray(), 0

    def write(self, data: Any, /) -> int:
        count = super().write(data)
        self._kept += bytes(data)[:count]
        if (excess := len(self._kept) - 2 * KEPT) > 0:
            self._dropped += excess
            del self._kept[KEPT:-KEPT]
        return count

    def take(self) -> str:
        kept, gap = self._kept, f"\n... {self._dropped} bytes left out ...\n".encode() if self._dropped else b""
        self._kept, self._dropped = bytearray(), 0
        return (kept[:KEPT] + gap + kept[KEPT:]).decode(self.text.encoding, "replace")


class Output:
    def __init__(self) -> None:
        self.console = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
        """For the runner's own text. It is a copy, since a test may close or replace the original."""
        faulthandler.enable(self.console)
        self._taps = {"stdout": Tap(sys.stdout), "stderr": Tap(sys.stderr)}
        for name, tap in self._taps.items():
            # Tests often restore the stream from `sys.__stdout__`.
            setattr(sys, name, tap.text)
            setattr(sys, f"__{name}__", tap.text)

    def take(self) -> dict[str, str]:
        """What was printed since the last call."""
        return {name: tap.take() for name, tap in self._taps.items()}
