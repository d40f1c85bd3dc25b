"""Small rules about text that every part shares."""

import re
from collections.abc import Iterable

# Controls, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9])"


def decode(data: bytes) -> str:
    """UTF-8, else Latin-1, which is what lcov writes and never fails."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def source_lines(data: bytes) -> list[str]:
    return text_lines(decode(data).removeprefix("\ufeff"))


def text_lines(text: str) -> list[str]:
    """A file's lines as git counts them: only LF ends one."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return [line.removesuffix("\r") for line in lines]


def printable(text: str) -> str:
    """One line that a terminal shows as it is, whatever a file name or a report put in it."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def strip_escapes(text: str) -> str:
    """A program's output without its colours and cursor movements."""
    return re.sub(_ESCAPE, "", text) if "\x1b" in text else text


def clip(text: str, limit: int) -> str:
    """At most `limit` characters: the start and the end, where causes and conclusions are."""
    if len(text) <= limit:
        return text
    tail = (limit - 5) // 3
    return f"{text[: limit - 5 - tail]} ... {text[len(text) - tail :]}"


def quote(value: object, limit: int = 60) -> str:
    """A user's value for an error message."""
    text = repr(decode(value[: limit * 4]) if isinstance(value, bytes) else value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count} {noun if count == 1 else many or noun + 's'}"


def some(names: Iterable[str], limit: int = 3) -> str:
    """The first few names, and a count of the rest."""
    listed = list(names)
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest
