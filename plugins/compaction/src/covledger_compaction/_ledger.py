"""The passes' figures. They are kept beside the store, since writing them into it would change the size they state."""

import contextlib
import logging
from datetime import datetime
from pathlib import Path

import msgspec
from attrs import frozen

from covledger_compaction_api import CompactionPass

log = logging.getLogger("covledger")
_FILE_BYTES = 1024


@frozen
class Totals:
    saved_bytes: int = 0
    last_pass: CompactionPass | None = None


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "compaction.json"
        self.totals = Totals()
        if not self._file.exists():
            self._write()
        # Only figures are lost with a damaged file.
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
            found = msgspec.json.decode(self._file.read_bytes(), type=Totals)
            if found.last_pass:
                datetime.fromisoformat(found.last_pass.at)
            self.totals = found

    def record(self, figures: CompactionPass) -> None:
        self.totals = Totals(self.totals.saved_bytes + figures.saved_bytes, figures)
        self._write()

    def _write(self) -> None:
        """Padded to one size, so that the project's folder shrinks by exactly what a pass reports."""
        draft = self._file.with_suffix(".new")
        try:
            draft.write_bytes(msgspec.json.encode(self.totals).ljust(_FILE_BYTES))
            draft.replace(self._file)
        except OSError as error:
            log.warning("%s cannot be written: %s", self._file, error.strerror)
