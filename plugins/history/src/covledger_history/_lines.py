"""The commit that wrote some lines. `git blame` stops at a move or a reformatting, so each stop is looked behind."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from attrs import frozen

from covledger_evidence_api import Query

from . import _digging
from ._digging import Blamed, Hunk
from ._past import Past

_MOST_STEPS, _WINDOW = 30, 5
# Without what a formatter adds or takes: quotes, brackets, commas and colons.
_TOKEN = re.compile(r"\w+|[-+*/%<>=!&|^~?]+")


@frozen
class Written:
    introduced: str
    last_changed: str | None


@frozen
class _Earlier:
    path: str
    line: int
    is_same: bool
    score: float


def follow_lines(past: Past, query: Query, path: str, lines: range) -> Written | None:
    """`None` if git does not show it, as in a shallow clone."""
    blamed = [each for each in _digging.blame(past.index, past.head, path, lines) if past.knows(each.sha)]
    telling = [each for each in blamed if len(_TOKEN.findall(each.text)) > 1] or blamed
    telling.sort(key=lambda each: past.ancestry.position[each.sha])
    if not telling or (oldest := _follow(past, query, telling[0])) is None:
        return None
    newest = _follow(past, query, telling[-1]) if telling[-1].sha != telling[0].sha else None
    later = {oldest.last_changed, (newest.last_changed or newest.introduced) if newest else None}
    changes = [each for each in later if each and each != oldest.introduced]
    return Written(oldest.introduced, max(changes, key=past.ancestry.position.__getitem__, default=None))


def _follow(past: Past, query: Query, line: Blamed) -> Written | None:
    last_changed = None
    for _ in range(_MOST_STEPS):
        query.check()
        if query.is_late():
            return None
        if not (parents := past.commit(line.sha).parents):
            return Written(line.sha, last_changed) if past.is_root(line.sha) else None
        if (earlier := _earlier(past, parents[0], line)) is None:
            return Written(line.sha, last_changed)
        last_changed = last_changed or (None if earlier.is_same else line.sha)
        blamed = _digging.blame(past.index, parents[0], earlier.path, range(earlier.line, earlier.line + 1))
        if not blamed or not past.knows(blamed[0].sha):
            return None
        line = blamed[0]
    return None


def _earlier(past: Past, parent: str, line: Blamed) -> _Earlier | None:
    """The removed line that it takes the place of."""
    longest = max(re.findall(r"[A-Za-z0-9_]+", line.text), key=len, default="")
    # The word spares reading other files. Blame may align a file otherwise than a diff does, and miss it.
    for word in longest, "":
        hunks = list(_digging.hunks(past.index, parent, line.sha, word))
        if own := [each for each in hunks if each.new_path == line.path]:
            break
    shift = 0
    for hunk in own:
        if 0 <= (at := line.line - hunk.new_line) < len(hunk.added):
            options = (each for other in hunks for each in _alike(hunk.added[at:], other, is_own=_adjoin(other, hunk)))
            return max(options, key=lambda each: each.score, default=None)
        shift += len(hunk.removed) - len(hunk.added) if at > 0 else 0
    return _Earlier(own[0].old_path, line.line + shift, True, 0) if own else None


def _adjoin(one: Hunk, other: Hunk) -> bool:
    """A diff may part one edit at a line that its sides happen to share."""
    gap = max(one.old_line - other.old_line - len(other.removed), other.old_line - one.old_line - len(one.removed))
    return one.new_path == other.new_path and gap <= _WINDOW


def _alike(added: Sequence[str], hunk: Hunk, *, is_own: bool) -> Iterator[_Earlier]:
    """Elsewhere, a common line such as `if err != nil` is the same only if what follows it is too."""
    words, following = _TOKEN.findall(added[0]), _window(added)
    for at, text in enumerate(hunk.removed):
        if len(set(theirs := _TOKEN.findall(text)) & set(words)) < min(2, len(set(words))):
            continue
        other = _window(hunk.removed[at : at + 4 * _WINDOW])
        size = min(len(following), len(other), max(len(words), len(theirs)) + 15)
        line, around = _ratio(words, theirs), _ratio(following[:size], other[:size])
        has_context = size > max(len(words), len(theirs)) or size > 7
        is_same = words == theirs or (has_context and " ".join(words) in " ".join(other[: len(theirs) + len(words)]))
        if is_own:
            is_found = (
                is_same or _is_within(words, theirs) or line >= 0.75 or (line >= 0.4 and around >= 0.6 and has_context)
            )
        else:
            is_found = has_context and around >= 0.6 and (is_same or line >= 0.7)
        if is_found:
            yield _Earlier(hunk.old_path, hunk.old_line + at, is_same, line + around + is_own / 10)


def _is_within(one: Sequence[str], other: Sequence[str]) -> bool:
    """As when a condition gains or loses a clause."""
    shorter, longer = sorted((one, other), key=len)
    rest = iter(longer)
    return len(shorter) >= 4 and shorter[0] == longer[0] and all(word in rest for word in shorter)


def _window(lines: Sequence[str]) -> list[str]:
    return _TOKEN.findall(" ".join(lines[: 4 * _WINDOW]))


def _ratio(one: Sequence[str], other: Sequence[str]) -> float:
    return SequenceMatcher(None, one[:200], other[:200], autojunk=False).ratio()
