"""Checksums of the source that a tracefile may embed.

The format leaves them opaque. lcov, gcovr and coverage.py all use MD5, so a checksum counts as evidence only once
it is recognised as that; any other scheme proves nothing either way.
"""

import base64
import hashlib
from array import array


def _spellings(text: bytes) -> tuple[bytes, bytes]:
    digest = hashlib.md5(text, usedforsecurity=False).digest()
    return digest.hex().encode(), base64.b64encode(digest).rstrip(b"=")


class Checksums:
    def __init__(self) -> None:
        self.version: bytes | None = None
        # Packed, since a report may carry one for each of a million lines.
        self._lines = array("q")
        self._sums = bytearray()

    def add(self, line: int, checksum: bytes) -> None:
        if 0 < line < 2**63:
            self._lines.append(line)
            self._sums += checksum.strip().rstrip(b"=") + b"\n"

    def matches(self, source: bytes) -> bool | None:
        if self.version in _spellings(source):
            return True
        lines = source.removeprefix(b"\xef\xbb\xbf").split(b"\n")
        known = [{*_spellings(line), *_spellings(line.rstrip(b"\r"))} for line in lines]
        stated = list(zip(self._lines, bytes(self._sums).split(b"\n"), strict=False))
        if not set().union(*known).intersection(checksum for _, checksum in stated):
            return None
        wrong = [line for line, checksum in stated if line > len(lines) or checksum not in known[line - 1]]
        if any(line > len(lines) or lines[line - 1].isascii() for line in wrong):
            return False
        # Producers re-encode what is not ASCII, so a mismatch there alone is no evidence.
        return None if wrong else True
