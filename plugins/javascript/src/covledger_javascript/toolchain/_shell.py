"""Splits a package script into commands and words, as far as that can be done without running a shell."""

import glob
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import Factory, define

_WORD = re.compile(r"""(?:[^\s"'\\&|;]|\\.|"(?:[^"\\]|\\.)*"|'[^']*'|(?<=>)&)+|[&|;\n]+""")
_PIECE = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^"'\\]+)""")
_VARIABLE = re.compile(r"\\([\"$\\`])|\$(\w+)|\$\{(\w+)(?::?-([^}]{0,1000}+))?\}")
_REDIRECTION = re.compile(r"\d?[<>]++(.*)")
_LONGEST_WORD = 1 << 17


@define
class Phrase:
    """One command as it was written."""

    words: list[str] = Factory(list)
    """Still quoted, and without redirections."""
    redirected: bool = False
    """It reads or writes a file through the shell."""
    redirections: list[str] = Factory(list)
    then: str = ""
    """The operator that follows it, such as `&&`. The last has none."""

    @property
    def needs_shell(self) -> bool:
        """Whether only a shell can tell what its words are."""
        pieces = (piece for word in self.words for piece in _PIECE.findall(word))
        return any(re.search(r"`|\$\(", double) or re.search(r"[`()]", bare) for _, double, _, bare in pieces)


def phrases(text: str) -> Iterator[Phrase]:
    phrase = Phrase()
    words = iter(_WORD.findall(text.rstrip("; \n")))
    for word in words:
        if word[0] in "&|;\n":
            if phrase.words:
                phrase.then = word.strip() or ";"
                yield phrase
            phrase = Phrase()
        elif redirection := _REDIRECTION.fullmatch(word):
            target = redirection[1] or next(words, "")
            phrase.redirections.append(word if redirection[1] else f"{word} {target}")
            phrase.redirected |= not target.startswith(("&", "/dev/"))
        else:
            phrase.words.append(word)
    if phrase.words:
        yield phrase


def expand(word: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return found[1] or variables.get(found[2] or found[3]) or found[4] or ""

    pieces = _PIECE.findall(word)
    parts = (single + escaped + _VARIABLE.sub(value, double + bare) for single, double, escaped, bare in pieces)
    return "".join(parts)[:_LONGEST_WORD]


def matches(word: str, folder: Path) -> list[str]:
    """The paths that `sh` puts in the place of an unquoted pattern. To it, `**` is only `*`."""
    if not re.fullmatch(r"[\w./*?@-]{1,200}", word) or not re.search(r"[*?]", word):
        return []
    return sorted(glob.glob(word, root_dir=folder))  # noqa: PTH207 (Path.glob takes `**` for any depth)
