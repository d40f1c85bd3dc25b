"""Reading what the reporters write, while they write it."""

import json
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec
from attrs import frozen

from covledger.api import CovledgerError

FAILING = ("failed", "error")


@frozen
class RawFrame:
    file: str
    line: int | None = None
    function: str | None = None
    code: str | None = None
    locals: dict[str, str] | None = None


@frozen
class RawCause:
    message: str | None = None
    phase: str | None = None
    frames: tuple[RawFrame, ...] | None = None
    traceback: str | None = None


@frozen
class Entry:
    event: str
    id: str = ""
    ids: tuple[str, ...] = ()
    part: bool | None = None
    outcome: Literal["passed", "failed", "error", "skipped", "xfailed", "xpassed"] | None = None
    seconds: float | None = None
    reason: str | None = None
    causes: tuple[RawCause, ...] | None = None
    stdout: str | None = None
    stderr: str | None = None
    retried: bool | None = None
    message: str = ""
    remedy: str = ""


_decode = msgspec.json.Decoder(Entry).decode


class Journal:
    def __init__(self, folder: Path) -> None:
        self.collected: dict[str, None] = {}
        self.deselected: dict[str, None] = {}
        self.missing: dict[str, None] = {}
        self.kept: dict[str, None] = {}
        self.problems: dict[str, None] = {}
        self.notes: dict[str, None] = {}
        self.results: list[Entry] = []
        self.collection_errors: dict[str, Entry] = {}
        self.finished = False
        self.doubt: str | None = None
        self._unavailable: Entry | None = None
        self._folder, self._lock = folder, threading.Lock()
        self._read: dict[Path, int] = {}
        # Counted, since a test's start and its result may be in two files, which are read in any order.
        self._open: Counter[str] = Counter()
        self._is_part: dict[str, bool] = {}

    def refresh(self) -> "Journal":
        with self._lock:
            for path in sorted(self._folder.glob("*.jsonl")):
                with path.open("rb") as file:
                    file.seek(self._read.setdefault(path, 0))
                    # A line with no end is still being written, or was cut off by a kill.
                    while (line := file.readline()).endswith(b"\n"):
                        self._read[path] += len(line)
                        self._add(line)
        return self

    def _add(self, line: bytes) -> None:
        try:
            entry = _entry(line)
        except (ValueError, RecursionError) as error:
            self.problems.setdefault(f"The runner's reporter wrote an entry that cannot be read ({error}).")
            return
        if entry.event in ("collected", "deselected", "missing", "kept"):
            getattr(self, entry.event).update(dict.fromkeys(entry.ids))
        elif entry.event in ("problem", "note"):
            (self.problems if entry.event == "problem" else self.notes).setdefault(entry.message)
        elif entry.event == "started":
            self._open[entry.id] += 1
            self._is_part[entry.id] = bool(entry.part)
        elif entry.event in ("ended", "result", "collection_error"):
            self._open[entry.id] -= 1
            if entry.event == "result":
                self.results.append(entry)
            elif entry.event == "collection_error":
                self.collection_errors.setdefault(entry.id, entry)
        elif entry.event == "finished":
            self.finished = True
        elif entry.event == "doubt":
            self.doubt = entry.message
        elif entry.event == "unavailable":
            self._unavailable = entry

    def require_started(self, conceal: Callable[[str], str]) -> None:
        if entry := self._unavailable:
            raise CovledgerError("runner-unavailable", conceal(entry.message), conceal(entry.remedy))

    @property
    def began(self) -> bool:
        return bool(self._is_part or self.results)

    def running(self, *, parts: bool = True) -> list[str]:
        """The tests that have begun and not ended; failing those, the innermost files or fixtures."""
        with self._lock:
            open_ones = [id for id in self._is_part if self._open[id] > 0]
        return [id for id in open_ones if not self._is_part[id]] or (open_ones[::-1] if parts else [])

    def progress(self) -> str:
        try:
            self.refresh()
        except OSError:  # The run has just ended, and its folder is gone.
            return ""
        failed, now = sum(entry.outcome in FAILING for entry in self.results), self.running()
        total = f" of {len(self.collected)}" if len(self.collected) > len(self.results) else ""
        return f"{len(self.results)}{total} done, {failed} failed{f', at {now[0][:200]}' if now else ''}"


def _entry(line: bytes) -> Entry:
    try:
        entry = _decode(line)
    except ValueError:
        # A test's text may hold half a surrogate pair, which only the lenient parser takes.
        entry = _decode(
            json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False).encode(errors="replace")
        )
    if entry.event == "result" and not (entry.id and entry.outcome):
        raise ValueError("a result needs an id and an outcome")
    return entry
