"""What a handler returns, and what a transport sends."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, Literal, TypeVar

import attrs
from attrs import frozen

from .._text import printable

SCHEMA_REVISION = 16

INLINE = {"covledger": "inline"}
"""Field metadata: the keys of this record, or of each record in this tuple, stand in the parent's JSON."""
TEXT_ONLY = {"covledger": "text-only"}
"""Field metadata: the field serves the text rendering and is not in the JSON."""

Out = TypeVar("Out")
Tone = Literal["plain", "good", "bad", "warn", "dim", "aside"]


@frozen
class Styled:
    """A line that a terminal colours. The words must carry the meaning without the colour.

    A command prints an `aside` on standard error.
    """

    tone: Tone
    text: str


Line = str | Styled


def printable_lines(lines: Iterable[Line]) -> tuple[Styled, ...]:
    styled = (Styled("plain", line) if isinstance(line, str) else line for line in lines)
    return tuple(Styled(line.tone, printable(line.text)) for line in styled)


@frozen
class Page:
    returned: int
    total: int
    word_count: int
    max_words: int
    truncated: bool
    next_cursor: str | None
    reserved_words: int
    response_word_count: int
    left_out: Mapping[str, int] | None = None
    dropped_fields: int | None = None
    hint: str | None = None


@frozen
class Answer(Generic[Out]):
    data: Out
    suite: str | None = None
    page: Page | None = None
    trimmed: object = None
    """The JSON to send in place of all of `data`'s, when a budget forced fields out or it is forwarded."""
    exit_code: int = 0
    """Of the operation's own command."""


@frozen
class Forwarded:
    """The output of an operation that gives another's answer."""

    text: tuple[Styled, ...] = attrs.field(metadata=TEXT_ONLY)

    def lines(self) -> Iterable[Line]:
        return self.text


@frozen
class Reply:
    envelope: dict[str, Any]
    lines: tuple[Styled, ...]
    """Safe to print."""
    exit_code: int = 0

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def next_cursor(self) -> str | None:
        return self.envelope["page"]["next_cursor"] if self.envelope["page"] else None


@functools.cache
def _converter() -> Callable[[object], Any]:
    import cattrs

    converter = cattrs.Converter()
    converter.register_unstructure_hook_factory(attrs.has, _unstructurer)
    for sequence in (tuple, list):
        converter.register_unstructure_hook(sequence, lambda items: [converter.unstructure(item) for item in items])
    return converter.unstructure


def to_json(value: object) -> Any:
    """Records as JSON values. A field whose default is `None` is left out when it is `None`; others show null.

    A trailing underscore is dropped, for keys such as `in`.
    """
    return _converter()(value)


def _unstructurer(record: type) -> Callable[[object], dict[str, Any]]:
    # By each value's own type, since a review's parts are records that only their plugins know.
    fields = [
        (f.name, f.default is None, f.metadata == INLINE) for f in attrs.fields(record) if f.metadata != TEXT_ONLY
    ]

    def unstructure(instance: object) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for name, optional, inline in fields:
            value = getattr(instance, name)
            if inline:
                for part in value if isinstance(value, tuple) else [value] if value is not None else []:
                    result |= to_json(part)
            elif value is not None or not optional:
                result[name.removesuffix("_")] = (
                    value if isinstance(value, str | int | float | None) else to_json(value)
                )
        return result

    return unstructure
