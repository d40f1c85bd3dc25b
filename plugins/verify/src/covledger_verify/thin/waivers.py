"""The comments that accept a test's being skipped, or its failure."""

import re
from collections.abc import Iterator, Sequence

from covledger.api import FileChange, Waiver
from covledger_verify_api import Written

from ..ledger.evidence import KnownTest
from .records import Thin
from .sources import Side

_COMMENT = re.compile(r"covledger: ?ignore\b(.*?)(?:\*/.*)?$")


class Comments:
    def __init__(self, side: Side, changes: Sequence[FileChange]) -> None:
        self._side, self._changes = side, {each.path: each for each in changes}

    def of_thin(self, thin: Thin) -> Waiver | None:
        path, _, line = (thin.location or "").rpartition(":")
        if thin.state in ("gone", "shadowed") or not self._has_any(path):
            return None
        written = (each.written for each in self._side.written(path))
        return self._find(thin.id, path, next((each for each in written if each and str(each.line) == line), None))

    def of_failure(self, test: KnownTest) -> Waiver | None:
        if not (test.file and self._has_any(test.file)):
            return None
        written = self._side.find(test, test.file).written
        # On a test that may be skipped, the comment is about that.
        return self._find(test.id, test.file, written) if written and not written.marks else None

    def _has_any(self, path: str) -> bool:
        return bool(path) and b"covledger:" in (self._side.text(path) or b"")

    def _find(self, id: str, path: str, written: Written | None) -> Waiver | None:
        source = self._side.source(path)
        if not (written and source and source.statements):
            return None
        comments, change = source.statements.comments, self._changes.get(path)
        lines = list(written.extent)
        for first in (written.extent[0], *reversed(written.groups)):
            lines += [first, *_above(first, comments, self._side.lines(path))]
        for line in lines:
            found = _COMMENT.search(comments.get(line, "").strip())
            if found and re.search(r"[^\W\d_]{2}", reason := found[1].strip(" \t-:")):
                return Waiver(id, reason, is_new=change is not None and line in change.added_lines())
        return None


def _above(line: int, comments: dict[int, str], lines: list[str]) -> Iterator[int]:
    """The lines that hold only a comment, directly above."""
    while (line := line - 1) in comments and comments[line].strip() == lines[line - 1]:
        yield line
