"""What a file's text says about its tests and definitions, in any language."""

import re
from collections.abc import Mapping

from attrs import frozen

OFF = "off"
"""The mark of a test that cannot run anywhere. Any other may depend on a condition."""
FAILING = "failing"

_WORD = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?:#|// ).*|[\w$]+|!=|[<>]=?|-(?=\d)""")
# Every test has these, so they would make unrelated tests look alike.
_COMMON = frozenset(["self", "assert", "assertEqual", "expect", "toBe", "toEqual", "const", "let", "async", "await"])


@frozen(eq=False)
class Written:
    """A test, or a function that might have been one."""

    names: tuple[str, ...]
    """Its classes or `describe` titles, then its own."""
    line: int
    words: tuple[str, ...]
    """The names and literals of its body."""
    marks: frozenset[str] = frozenset()
    """Whatever may skip it or excuse its failure, here or around it."""
    collected: bool = True
    """By the runners' default naming rules."""
    cases: tuple[str, ...] | None = ()
    """Its parameter sets, or `None` if they are computed."""
    pattern: re.Pattern[str] | None = None
    """What its full title looks like, if that has placeholders."""


@frozen
class Definition:
    name: str
    owner: str | None
    """Its class."""
    first: int
    last: int


@frozen
class Outline:
    tests: tuple[Written, ...]
    definitions: tuple[Definition, ...]
    imports: Mapping[str, str]
    """A local name -> the last part of the module that it comes from, empty for one such as `..`."""


def words(text: str) -> tuple[str, ...]:
    """Names and literals, the same under any formatter. A string keeps its opening quote."""
    found = (word for word in _WORD.findall(text) if word[0] not in "#/" and word not in _COMMON)
    return tuple(f'"{word[1:-1]}' if word[0] in "'\"" else word for word in found)
