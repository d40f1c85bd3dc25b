"""The loaded languages, and a file read as its language has it."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, final

from .._text import decode, text_lines
from .language import Language
from .roles import Roles
from .statements import Statements

if TYPE_CHECKING:
    from tree_sitter import Node

# A syntax tree takes fifty times the memory of its text, and only generated code is larger.
_LARGEST_PARSED = 1_000_000


@final
class Source:
    def __init__(self, path: str, data: bytes, language: Language | None) -> None:
        """Host only."""
        self.path, self.language = path, language
        self.is_too_large = len(data) > _LARGEST_PARSED
        """It is known only by its lines."""
        self.has_grammar = bool(language and language.grammar and language.classify) and not self.is_too_large
        try:
            self.text = (language.decode if language else decode)(data).removeprefix("\ufeff")
        except (ValueError, SyntaxError):
            # Its own compiler refuses it too, and the lines must still be shown.
            self.text = decode(data)

    @cached_property
    def lines(self) -> list[str]:
        return text_lines(self.text)

    @cached_property
    def statements(self) -> Statements | None:
        """`None` for a text that cannot be read."""
        if self.is_too_large:
            return None
        if self.language and self.has_grammar:
            from .trees import read_tree

            return read_tree(self.language, self.text)
        from .punctuation import read_punctuation

        return read_punctuation(self.path, self.lines)

    def tree(self) -> "Node":
        """The root of its syntax tree. Its language must have a grammar."""
        from .trees import parse

        assert self.language is not None
        return parse(self.language, self.text)


@final
class Languages:
    def __init__(self, languages: Iterable[Language]) -> None:
        """Host only."""
        self._all = sorted(languages, key=lambda each: each.sign is None)
        self.roles = Roles(self._all)

    def __iter__(self) -> Iterator[Language]:
        return iter(self._all)

    def of(self, path: str, data: bytes = b"") -> Language | None:
        """`data` settles it where languages share a suffix."""
        fitting = [each for each in self._all if path.lower().endswith(each.suffixes)]
        shown = (each for each in fitting if each.sign is None or re.search(each.sign, data))
        return next(shown, fitting[0] if fitting else None)

    def read(self, path: str, data: bytes) -> Source:
        return Source(path, data, self.of(path, data))
