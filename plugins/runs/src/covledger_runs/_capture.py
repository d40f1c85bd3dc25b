"""Keeping a stream's start and end within a cap, without the caller's secrets."""

import os
from collections.abc import Sequence
from pathlib import Path

from covledger.api import storage_failed

HIDDEN = "***"
_LONGEST_TAIL, _NOTICE_BYTES, _RECENT_BYTES = 1 << 20, 64, 4000


class Capture:
    """The start goes to the file as it comes. The end, where runners put their verdict, follows at `close`."""

    def __init__(self, path: Path, cap: int, secrets: Sequence[str]) -> None:
        self.truncated = False
        self.recent = b""
        self._path, self._file = path, path.open("wb", buffering=0)
        self._secrets = [os.fsencode(secret) for secret in secrets]
        self._tail_bytes = min(cap * 3 // 4, _LONGEST_TAIL)
        self._room = cap - self._tail_bytes - _NOTICE_BYTES
        self._held, self._tail, self._dropped = b"", bytearray(), 0

    def write(self, chunk: bytes) -> None:
        chunk = self._held + chunk
        for secret in self._secrets:
            chunk = chunk.replace(secret, HIDDEN.encode())
        # What may be the start of a secret waits for the rest.
        cut = min((_unfinished(chunk, secret) for secret in self._secrets), default=len(chunk))
        self._held = chunk[cut:]
        self._keep(chunk[:cut])

    def _keep(self, chunk: bytes) -> None:
        self.recent = (self.recent + chunk[-_RECENT_BYTES:])[-_RECENT_BYTES:]
        head = chunk[: self._room]
        self._room -= len(head)
        self._put(head)
        self._tail += chunk[len(head) :]
        # Until something is dropped, the notice's room holds output too.
        if (excess := len(self._tail) - self._tail_bytes) > (0 if self._dropped else _NOTICE_BYTES):
            del self._tail[:excess]
            self._dropped += excess

    def close(self) -> None:
        with self._file:
            self._keep(self._held)
            if self._dropped:
                self.truncated = True
                self._put(b"\n[covledger left out %d bytes here]\n" % self._dropped)
            self._put(bytes(self._tail))

    def _put(self, data: bytes) -> None:
        """A disk that is filling up takes part of a write, and fails only the next."""
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise storage_failed(self._path, error) from error


def _unfinished(chunk: bytes, secret: bytes) -> int:
    start = max(len(chunk) - len(secret) + 1, 0)
    while (start := chunk.find(secret[:1], start)) >= 0:
        if secret.startswith(chunk[start:]):
            return start
        start += 1
    return len(chunk)
