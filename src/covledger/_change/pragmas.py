"""The comments and settings that tell a coverage tool, or covledger, to look away from code."""

import contextlib
import re
from collections.abc import Collection, Iterator

from attrs import frozen

from .._languages.catalogue import Source
from .._languages.fallback import PRAGMA

_OPENS, _CLOSES = re.compile(r"(?i)(?:start|disable|:nocov:)$"), re.compile(r"(?i)(?:stop|end|enable|:nocov:)$")
# What follows a pragma without being a reason: another tool's directive, or the comment's end.
_NO_REASON = re.compile(r"@preserve|\*/.*|-->|#\s*(?:noqa|nosec|type:|pyright:|pylint:|mypy:|ty:|fmt:).*")
_FARTHEST = 20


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

    @property
    def waives(self) -> bool:
        return bool(self.reason) or not self.is_new


def find_pragmas(source: Source, added: Collection[int], removed: Collection[str]) -> Iterator[Pragma]:
    """`removed` holds the lines that the change takes out of the file, by which an edited or a moved one is known."""
    pattern = re.compile("|".join(filter(None, [PRAGMA, source.language.pragma if source.language else ""])))
    if not pattern.search(source.text):
        return
    statements = source.statements
    comments = statements.comments if statements and statements.is_exact else dict(enumerate(source.lines, 1))
    marks = [(line, found) for line, text in sorted(comments.items()) if (found := pattern.search(text))]
    had = [line.strip() for line in removed if pattern.search(line)]
    # Those that are word for word the same first, so that a new one does not pass for them.
    fresh = [line for line, _ in marks if line in added and not _take(had, source.lines[line - 1].strip())]
    new, end = set(fresh[len(had) :]), 0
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
        yield Pragma(
            line, extent, anchor, reason if has_reason else None, line in new, bool(re.match(PRAGMA, found[0]))
        )


def find_exclusions(source: Source, patterns: Collection[str], *, is_new: bool) -> Iterator[Pragma]:
    """The lines that a coverage tool's settings leave out by their text."""
    for pattern in patterns:
        with contextlib.suppress(re.error):
            for found in re.finditer(pattern, source.text, re.MULTILINE):
                line = source.text.count("\n", 0, found.start()) + 1
                yield Pragma(line, _statement_from(source, line)[0], None, None, is_new)


def _take(texts: list[str], text: str) -> bool:
    if text in texts:
        texts.remove(text)
        return True
    return False


def _statement_from(source: Source, line: int) -> tuple[range, int | None]:
    """The one on this line or, after a comment on a line of its own, the next."""
    statements = source.statements
    for at in range(line, line + _FARTHEST) if statements else ():
        assert statements is not None
        if there := statements.at.get(at) or list(filter(None, [statements.keywords.get(at)])):
            return range(min(line, there[0].first), max(each.last for each in there) + 1), at
    return range(line, line + 1), None
