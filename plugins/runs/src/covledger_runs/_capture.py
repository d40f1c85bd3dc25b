"""Keeping a stream's start and end within a cap, without the caller's secrets."""

from pathlib import Path

from covledger.api import storage_failed

from ._secrets.concealing import Concealer

_LONGEST_TAIL, _NOTICE_BYTES, _RECENT_BYTES = 1 << 20, 64, 4000


class Capture:
    """The start goes to the file as it comes. The end, where runners put their verdict, follows at `close`."""

    def __init__(self, path: Path, cap: int, concealer: Concealer) -> None:
        self.truncated = False
        self.recent = b""
        self._path, self._file = path, path.open("wb", buffering=0)
        self._concealer = concealer
        self._tail_bytes = min(cap * 3 // 4, _LONGEST_TAIL)
        self._room = cap - self._tail_bytes - _NOTICE_BYTES
        self._held, self._tail, self._dropped = b"", bytearray(), 0

    def write(self, chunk: bytes) -> None:
        chunk = self._held + chunk
        # What may be the start of a secret waits for the rest.
        cut = self._concealer.settled(chunk)
        self._held = chunk[cut:]
        self._keep(self._concealer.blank(chunk[:cut]))

    def flush(self) -> None:
        """The program has ended, so nothing more can follow."""
        held, self._held = self._held, b""
        self._keep(self._concealer.blank(held))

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
            self.flush()
            self.truncated = self._dropped > 0
            self._put(self.unwritten())

    def unwritten(self) -> bytes:
        """What would follow the file's text if the stream ended now."""
        if self._file.closed:
            return b""
        notice = b"\n[covledger left out %d bytes here]\n" % self._dropped if self._dropped else b""
        return notice + self._tail

    def _put(self, data: bytes) -> None:
        """A disk that is filling up takes part of a write, and fails only the next."""
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise storage_failed(self._path, error) from error
