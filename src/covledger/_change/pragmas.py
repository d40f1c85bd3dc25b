"""The comments and settings that tell a coverage tool, or covledger, to look away from code."""

import contextlib
import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from attrs import frozen

from .._git.revisions import FileChange
from .._languages.catalogue import Source
from .._languages.fallback import PRAGMA

_OPENS, _CLOSES = re.compile(r"(?i)(?:start|disable|:nocov:)$"), re.compile(r"(?i)(?:stop|end|enable|:nocov:)$")
# What follows a pragma without being a reason: another tool's directive, or the comment's end.
_NO_REASON = re.compile(r"@preserve|\*/.*|-->|#?\s*\b(?:noqa|nosec|type:|pyright:|pylint:|mypy:|ty:|fmt:).*")
_OF_A_BRANCH = re.compile(r"(?i)(?:branch|else|if)$")
_FARTHEST, _ALIKE = 20, 0.75


@frozen
class Pragma:
    line: int
    extent: range
    anchor: int | None
    """The line of code that it is about."""
    reason: str | None
    is_new: bool
    is_ours: bool = False
    """No coverage tool can be relied on to know it, so it also applies to lines that a report lists."""
    is_of_a_branch: bool = False

    @property
    def waives(self) -> bool:
        return bool(self.reason) or not self.is_new


def find_pragmas(source: Source, old: Source | None, change: FileChange) -> Iterator[Pragma]:
    marks, added, move = _marks(source), set(change.added_lines()), change.line_mapper()
    # One that was edited or moved is known by the code that it is about.
    had = [_subject(old, line, found) for line, found in _marks(old) if move(line) is None] if old and marks else []
    new, end = set[int](), 0
    for line, found in marks:
        if line in added and (alike := get_close_matches(_subject(source, line, found), had, 1, _ALIKE)):
            had.remove(alike[0])
        elif line in added:
            new.add(line)
    for line, found in marks:
        if line <= end or (_CLOSES.search(found[0]) and not _OPENS.search(found[0])):
            continue
        if _OPENS.search(found[0]):
            end = next((at for at, each in marks if at > line and _CLOSES.search(each[0])), len(source.lines))
            extent, anchor = range(line, end + 1), None
        elif found[0].lower().endswith("file"):
            extent, anchor = range(1, len(source.lines) + 1), None
        else:
            extent, anchor = _statement_from(source, line)
        reason = _NO_REASON.sub("", found.string[found.end() :]).strip(" \t\r#-:;,()–—")  # noqa: RUF001
        has_reason = bool(re.search(r"[^\W\d_]{2}", reason))
        is_ours, is_of_a_branch = bool(re.match(PRAGMA, found[0])), bool(_OF_A_BRANCH.search(found[0]))
        yield Pragma(line, extent, anchor, reason if has_reason else None, line in new, is_ours, is_of_a_branch)


def find_exclusions(source: Source, patterns: Collection[str], *, is_new: bool) -> Iterator[Pragma]:
    """The lines that a coverage tool's settings leave out by their text."""
    for pattern in patterns:
        with contextlib.suppress(re.error):
            for found in re.finditer(pattern, source.text, re.MULTILINE):
                line = source.text.count("\n", 0, found.start()) + 1
                yield Pragma(line, _statement_from(source, line)[0], None, None, is_new)


def _marks(source: Source) -> list[tuple[int, re.Match[str]]]:
    pattern = re.compile("|".join(filter(None, [PRAGMA, source.language.pragma if source.language else ""])))
    if not pattern.search(source.text):
        return []
    statements = source.statements
    comments = statements.comments if statements and statements.is_exact else dict(enumerate(source.lines, 1))
    return [(line, found) for line, text in sorted(comments.items()) if (found := pattern.search(text))]


def _subject(source: Source, line: int, mark: re.Match[str]) -> str:
    anchor = _statement_from(source, line)[1] or line
    return source.lines[anchor - 1].partition(mark[0])[0].strip()


def _statement_from(source: Source, line: int) -> tuple[range, int | None]:
    """The one on this line or, after a comment on a line of its own, the next."""
    statements = source.statements
    for at in range(line, line + _FARTHEST) if statements else ():
        assert statements is not None
        if there := statements.at.get(at) or list(filter(None, [statements.keywords.get(at)])):
            return range(min(line, there[0].first), max(each.last for each in there) + 1), at
    return range(line, line + 1), None
