"""Whether a report measured the text that a source has."""

import contextlib
from pathlib import Path

from attrs import frozen

from .._git.checkout import Checkout
from .._git.revisions import Revision
from .._git.rewrites import replaced_since
from .._git.sources import read_source
from .model import Freshness
from .reading import Entry, Reading
from .validating import OUTSIDE_FILE, drop_lines_past


@frozen
class Witness:
    """What is known about reports that a run of ours has just written."""

    started_ns: int
    edited: frozenset[str]
    """Files that were there when it started, and have been written since."""


class Judge:
    """Trusts embedded checksums, then a declared commit or a witness, then file times."""

    def __init__(
        self,
        checkout: Checkout,
        reading: Reading,
        working: Revision,
        declared: Revision | None,
        witness: Witness | None,
    ) -> None:
        self._witness = witness
        self._checkout, self._reading, self._declared = checkout, reading, declared is not None
        self._uncommitted = dict(working.edits)
        on_disk = checkout.source_ids(working)
        self.source_ids = checkout.source_ids(declared) if declared else on_disk
        self._elsewhere = {path for path in reading.files if on_disk.get(path) != self.source_ids.get(path)}
        self._texts = checkout.texts(declared or working, sorted(self._elsewhere))

    def judge(self, entry: Entry) -> tuple[Freshness, int | None]:
        """The entry's freshness, and its source's last line if lines past that had to be removed."""
        warnings = self._reading.warnings
        if entry.path in self._elsewhere:
            text, modified_ns = self._texts.get(entry.path), 0
        elif found := read_source(self._checkout.root, entry.path):
            text, modified_ns = found[0], found[1].st_mtime_ns
        else:
            text, modified_ns = None, 0
        last_line = text.count(b"\n") + (text[-1:] not in b"\n") if text else 0
        too_long = entry.packed().last_line > last_line
        freshness = "stale" if text is None else self._freshness(entry, text, modified_ns, too_long)
        if freshness == "stale":
            warnings.add("A source is not the text that the report measured, so it is stale", entry.path)
            return freshness, None
        if too_long:
            outside = drop_lines_past(entry.opened(), last_line)
            warnings.add(OUTSIDE_FILE, f"{entry.path}:{outside[0]}", len(outside))
        return freshness, last_line if too_long else None

    def _freshness(self, entry: Entry, text: bytes, modified_ns: int, too_long: bool) -> Freshness:
        verdicts = [check(text) for check in entry.checks]
        if False in verdicts or (self._witness and entry.path in self._witness.edited):
            return "stale"
        if verdicts and None not in verdicts:
            return "verified"
        if self._declared:
            return "declared"
        if any(_differs(copy, text, entry.written_ns) for copy in entry.copies):
            return "stale"
        if self._witness and modified_ns <= self._witness.started_ns and not too_long:
            return "verified"
        if modified_ns <= entry.written_ns:
            return "assumed"
        if too_long or self._replaced(entry.path, entry.written_ns):
            return "stale"
        message = "A source was written after the report, and is assumed to have had its committed text already"
        self._reading.warnings.add(message, entry.path)
        return "assumed"

    def _replaced(self, path: str, written_ns: int) -> bool:
        """For a file that was modified after the report: whether it is known to have had other text before."""
        seconds, checkout = written_ns // 10**9, self._checkout
        return path in self._uncommitted or path in checkout.remember(
            ("replaced", seconds), lambda: replaced_since(checkout, seconds)
        )

    def edited_tests(self) -> list[str]:
        """Tests that the report does not measure, and that changed after it was written."""
        written_ns = min((entry.written_ns for entry in self._reading.files.values()), default=None)
        if self._declared or written_ns is None:
            return []
        during = self._witness.edited - self._reading.files.keys() if self._witness else ()
        edited = [
            path
            for path in during
            if self._checkout.roles.is_code(path) and self._checkout.roles.is_test(path) and path in self.source_ids
        ]
        for path in filter(self._checkout.roles.is_test, self.source_ids.keys() - self._reading.files.keys()):
            with contextlib.suppress(OSError):
                newer = (
                    self._checkout.roles.is_code(path) and (self._checkout.root / path).stat().st_mtime_ns > written_ns
                )
                edited += [path] if newer and self._replaced(path, written_ns) else []
        return edited


def _differs(copy: str, text: bytes, written_ns: int) -> bool:
    """A copy that has been rewritten since the report says nothing about what ran."""
    found = read_source(Path(copy).parent, Path(copy).name)
    return bool(
        found and found[1].st_mtime_ns <= written_ns and found[0].replace(b"\r", b"") != text.replace(b"\r", b"")
    )
