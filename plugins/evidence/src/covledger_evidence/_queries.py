"""One call's page, gaps, links and deadline, and the URIs of resources."""

import base64
import binascii
import hashlib
import math
import re
import time
from collections.abc import Sequence
from typing import TypeVar

from covledger_evidence_api import EvidenceError

T = TypeVar("T")

SECONDS, PAGE_SIZE, _MOST_GAPS, _MOST_LINKS = 5, 25, 50, 102
_BRIEF_GAPS, _BRIEF_LINKS = 6, 3
_LATE_SHARE = 0.7
_URI = re.compile(r"covledger://([\w-]{16,128})/([a-z-]+)/([\w-]{1,6000})", re.ASCII)


class Call:
    def __init__(self, seconds: float = SECONDS) -> None:
        self.cancelled = self.is_brief = False
        self._deadline, self._late = time.monotonic() + seconds, time.monotonic() + _LATE_SHARE * seconds
        self._start, self._request, self._build = 0, "", ""
        self.begin(PAGE_SIZE)

    def begin(self, limit: int) -> None:
        """Afresh, with pages of that size."""
        self.limit, self.result_count = limit, 1
        self.truncated = self.paged = False
        self.next_cursor: str | None = None
        self.gaps: dict[str, None] = {}
        self.links = dict.fromkeys([("repository", "overview"), ("graph", "overview")])

    def position(self, request: object, build: str, cursor: str | None) -> None:
        """`request` is all that a cursor is bound to. Cursors are hexadecimal, so none can look like a secret."""
        self._request, self._build = ascii(request), build
        if cursor is not None:
            found = re.fullmatch(r"([0-9a-f]{8})([0-9a-f]{16})[0-9a-f]{16}", cursor)
            if not found or cursor != self._cursor(int(found[1], 16), found[2]):
                raise EvidenceError("invalid_input", "The cursor is not from this request. Start again without it.")
            if found[2] != build:
                raise EvidenceError("stale_index", "The cursor is from an earlier index. Start again without it.")
            self._start = int(found[1], 16)

    def _cursor(self, start: int, build: str) -> str:
        return f"{start:08x}{build}{hashlib.sha256(f'{start} {build} {self._request}'.encode()).hexdigest()[:16]}"

    def page(self, items: Sequence[T]) -> Sequence[T]:
        end, self.paged = self._start + self.limit, True
        if end < len(items):
            self.truncated, self.next_cursor = True, self._cursor(end, self._build)
        self.result_count = len(shown := items[self._start : end])
        return shown

    def after_page(self, items: Sequence[T]) -> Sequence[T]:
        return items[self._start + self.limit :]

    def beside_page(self, items: Sequence[T], *, for_each: float) -> Sequence[T]:
        if not self.is_brief:
            return () if self._start else items
        first, last = (math.ceil(at * for_each) for at in (self._start, self._start + self.limit))
        if last < len(items):
            self.truncated, self.next_cursor = True, self._cursor(self._start + self.limit, self._build)
        return items[first:last]

    def most(self, count: int, *, for_each: float = 1) -> int:
        return min(count, math.ceil(self.limit * for_each)) if self.is_brief else count

    def gap(self, code: str, sentence: str) -> None:
        if len(self.gaps) < max(self.most(_MOST_GAPS), _BRIEF_GAPS):
            self.gaps[f"{code}: {sentence}"] = None
        else:
            self.gaps["more_gaps: There are further gaps; give a limit, or ask about less, to see them."] = None

    def link(self, kind: str, id: str) -> None:
        if len(self.links) < (_BRIEF_LINKS if self.is_brief else _MOST_LINKS):
            self.links[kind, id] = None

    def is_late(self) -> bool:
        return time.monotonic() > self._late

    def check(self) -> None:
        if self.cancelled:
            raise EvidenceError("cancelled", "The call was cancelled.")
        if time.monotonic() > self._deadline:
            raise too_slow()


def too_slow() -> EvidenceError:
    return EvidenceError("timeout", f"The query ran past {SECONDS} s. Lower the limit, or add a filter.")


def make_uri(repo_id: str, kind: str, id: str) -> str:
    return f"covledger://{repo_id}/{kind}/{base64.urlsafe_b64encode(id.encode()).decode().rstrip('=')}"


def read_uri(uri: str, repo_id: str) -> tuple[str, str]:
    """(kind, id)"""
    try:
        if not (found := _URI.fullmatch(uri)) or "\0" in (id := base64.urlsafe_b64decode(found[3] + "==").decode()):
            raise ValueError
    except (ValueError, binascii.Error):
        raise EvidenceError("invalid_input", "That is no resource URI. Use one from a result's links.") from None
    if found[1] != repo_id:
        raise EvidenceError("permission_denied", "That resource is another repository's.")
    return found[2], id
