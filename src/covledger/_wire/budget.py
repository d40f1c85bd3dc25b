"""Fitting an answer into its budget: fewer items first, with a cursor to the rest, and only then fewer fields."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Annotated, Any, Generic, TypeVar

from attrs import frozen

from .._errors import CovledgerError
from .replies import Answer, Page, to_json
from .shapes import Arg

T = TypeVar("T")
Out = TypeVar("Out")

MaxWords = Annotated[int, Arg("Budget for `data`, in words.", 50, 5000)]
MaxBytes = Annotated[int, Arg("Budget for the whole reply, in bytes.", 1000, 2_000_000)]
Cursor = Annotated[str | None, Arg("`page.next_cursor` of the previous reply to the same request.")]

_WORD = re.compile(r"[^\s\[\]{},:]+")


def count_words(data: object) -> int:
    return len(_WORD.findall(json.dumps(data, separators=(",", ":"), ensure_ascii=False)))


@frozen
class Budget:
    max_words: int = 600
    max_bytes: int = 2_000_000
    cursor: str | None = None
    query: object = None
    """Whatever selects the items. Its repr ties a cursor to its request."""


@frozen(eq=False)
class Listing(Generic[T]):
    """Items that an answer may show only some of, most important first."""

    name: str
    items: Sequence[T]
    limit: int | Callable[[Sequence[T]], int] = 5000
    """The most on one page, or a function that says how many of the remaining items to show."""
    parts: Sequence[tuple[str, int]] = ()
    """(name, count) of the kinds of item that come first, so that each kind's omissions are told apart."""

    def left_after(self, shown: int) -> dict[str, int]:
        left, start = {}, 0
        for name, count in (*self.parts, (self.name, len(self.items) - sum(count for _, count in self.parts))):
            start += count
            if missing := min(max(start - shown, 0), count):
                left[name] = missing
        return left


class Window:
    """The part of each listing that one page shows."""

    def __init__(self, spans: dict[Listing[Any], tuple[int, int]]) -> None:
        self._spans = spans

    def __call__(self, listing: Listing[T]) -> Sequence[T]:
        start, count = self._spans[listing]
        return listing.items[start : start + count]


class Fitter(Generic[Out]):
    """`listings` come most important first: the last is the first to lose items."""

    def __init__(
        self, build: Callable[[Window], Out], listings: Sequence[Listing[Any]], budget: Budget, context: object
    ) -> None:
        self._build, self._listings, self._budget, self._context = build, listings, budget, context
        self._starts = self._read_cursor(budget.cursor) if budget.cursor else [0] * len(listings)

    def fit(self, suite: str | None, always_page: bool) -> Answer[Out]:
        most = []
        for listing, start in zip(self._listings, self._starts, strict=True):
            limit = listing.limit(listing.items[start:]) if callable(listing.limit) else listing.limit
            most.append(min(limit, len(listing.items) - start))
        paged = always_page or self._budget.cursor is not None
        counts = most
        record, data, page = self._attempt(counts, paged)
        if not self._fits(data, page):
            counts = self._largest(most)
            record, data, page = self._attempt(counts, True)
        if self._fits(data, page):
            return Answer(record, suite, page, data)
        # One item stays, so that paging always advances. Fields go from the end, where the least important are,
        # and the item's own go last.
        bare = to_json(self._record([0] * len(counts)))
        for dropped, _ in enumerate(chain(_drop_fields(data, bare), _drop_last(data)), 1):
            if self._fits(data, page := self._page(counts, data, count_words(bare), dropped)):
                break
        return Answer(record, suite, page, data)

    def _largest(self, most: list[int]) -> list[int]:
        counts = [0] * len(most)
        for index, high in enumerate(most):
            low = min(high, 0 if any(counts) else 1)
            while low < high:
                counts[index] = middle = (low + high + 1) // 2
                _, data, page = self._attempt(counts, True)
                low, high = (middle, high) if self._fits(data, page) else (low, middle - 1)
            counts[index] = low
        return counts

    def _record(self, counts: list[int]) -> Out:
        return self._build(Window(dict(zip(self._listings, zip(self._starts, counts, strict=True), strict=True))))

    def _attempt(self, counts: list[int], paged: bool) -> tuple[Out, Any, Page | None]:
        data = to_json(record := self._record(counts))
        if not (paged or self._left_out(counts)):
            return record, data, None
        return record, data, self._page(counts, data, count_words(to_json(self._record([0] * len(counts)))), None)

    def _left_out(self, counts: list[int]) -> dict[str, int]:
        spans = zip(self._listings, self._starts, counts, strict=True)
        return {name: left for each, start, count in spans for name, left in each.left_after(start + count).items()}

    def _page(self, counts: list[int], data: object, reserved: int, dropped: int | None) -> Page:
        left_out, words = self._left_out(counts), count_words(data)
        ends = [start + count for start, count in zip(self._starts, counts, strict=True)]
        hints = ["Repeat the request with the cursor, or raise the limits."] if left_out else []
        return Page(
            returned=sum(counts),
            total=sum(len(listing.items) for listing in self._listings),
            word_count=max(words - reserved, 0),
            max_words=self._budget.max_words,
            truncated=bool(left_out or dropped),
            next_cursor=self._cursor(ends) if left_out else None,
            reserved_words=min(reserved, words),
            response_word_count=words,
            left_out=left_out or None,
            dropped_fields=dropped,
            hint=" ".join(hints + (["Raise max_words or max_bytes for the dropped fields."] if dropped else []))
            or None,
        )

    def _fits(self, data: object, page: Page | None) -> bool:
        if (page.response_word_count if page else count_words(data)) > self._budget.max_words:
            return False
        envelope = {"context": self._context, "data": data, "page": to_json(page)}
        return len(json.dumps(envelope, separators=(",", ":"))) <= self._budget.max_bytes

    def _cursor(self, ends: list[int]) -> str:
        seen = [(len(each.items), each.items[end - 1 : end]) for each, end in zip(self._listings, ends, strict=True)]
        seal = hashlib.sha256(ascii((self._budget.query, ends, seen)).encode()).digest()[:9]
        return "_".join(map(str, ends)) + "_" + base64.b32encode(seal).decode().rstrip("=").lower()

    def _read_cursor(self, cursor: str) -> list[int]:
        if re.fullmatch(rf"([0-9]{{1,9}}_){{{len(self._listings)}}}\w+", cursor):
            starts = [int(part) for part in cursor.split("_")[: len(self._listings)]]
            inside = all(start <= len(each.items) for each, start in zip(self._listings, starts, strict=True))
            if inside and cursor == self._cursor(starts):
                return starts
        cause = "The cursor is malformed, belongs to another request, or the answer has changed since."
        raise CovledgerError("invalid-cursor", cause, "Start again without a cursor.")


def _drop_fields(data: Any, bare: Any, top: bool = True) -> Iterator[None]:
    """Remove one value at a time from the end of both, sparing the first and whatever only `data` has."""
    if not isinstance(data, dict) or not isinstance(bare, dict):
        return
    for key in reversed(list(data)[1 if top else 0 :]):
        if key in bare:
            yield from _drop_fields(data[key], bare[key], False)
            while isinstance(data[key], list) and len(data[key]) > 1 and data[key] == bare[key]:
                del data[key][-1], bare[key][-1]
                yield
            if data[key] == bare[key]:
                del data[key], bare[key]
                yield


def _drop_last(data: Any) -> Iterator[None]:
    """Remove one value at a time from the end, at any depth, sparing the first."""
    while isinstance(data, dict | list) and data:
        last = next(reversed(data)) if isinstance(data, dict) else -1
        if isinstance(data, dict) or len(data) == 1:
            yield from _drop_last(data[last])
        if len(data) == 1:
            return
        del data[last]
        yield
