"""What the handlers read from. Each piece loads on first use, and never changes after that."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from covledger.api import clip
from covledger_evidence_api import Index, LineOrigin, Query, Shelf, Story

from ._authorship import of_entity, of_path
from ._catalogue import Catalogue
from ._changelogs import Changelogs
from ._changes import Changes
from ._differences import differences_of
from ._digging import message_of
from ._events import Events
from ._inflections import Inflection, inflections
from ._lines import Written, follow_lines
from ._origins import Origins
from ._past import Past, moment
from ._stored import event_id
from ._threads import Threads

_LONGEST_MESSAGE, _MOST_KEPT = 300, 256
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-by|change-id):.*")


class Reader:
    def __init__(self, index: Index, shelf: Shelf) -> None:
        self.index, self.past = index, Past(index, shelf)
        self.events = Events(self.past, lambda: self.changes)
        self.changelogs = Changelogs(self.past)
        # A brief answer is made several times over, and these ask git.
        self.story = lru_cache(64)(self._story)
        self.of_path = lru_cache(8)(lambda sha, path: of_path(self.past, sha, path))
        self.of_entity = lru_cache(8)(lambda sha, name: of_entity(self.past, self.changes, sha, name))
        self.differences = lru_cache(4)(lambda *ends: differences_of(self.past, self.changes, self.changelogs, *ends))
        self._written: dict[tuple[str, range], Written | None] = {}

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.past)

    def origin_of_lines(self, query: Query, path: str, lines: range, names: Sequence[str]) -> LineOrigin | None:
        if (written := self._written.get((path, lines))) is None:
            written = follow_lines(self.past, query, path, lines)
            self._written = dict(list(self._written.items())[-_MOST_KEPT:]) | {(path, lines): written}
        if written is None:
            query.gap(
                "origin_unknown",
                "Git did not show its first commit. The clone is shallow, or the history too long for one call.",
            )
            return None
        later = self.story(written.last_changed, tuple(names)) if written.last_changed else None
        return LineOrigin(self.story(written.introduced, tuple(names)), later)

    def _story(self, sha: str, names: tuple[str, ...]) -> Story:
        commit, tag = self.past.commit(sha), self.past.first_release(sha)
        message = self.index.redact(_TRAILER.sub("", message_of(self.index, sha)), code=False)
        return Story(
            sha,
            event_id("commit", sha),
            moment(commit.time)[:10],
            commit.author.name,
            commit.subject,
            clip(" ".join(message.split()), _LONGEST_MESSAGE) or None,
            tag.name if tag else None,
            self.changelogs.of(commit, names),
        )

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.past)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.past, self.changes, self.events)

    @cached_property
    def threads(self) -> Threads:
        return Threads(self.past, self.events)

    @cached_property
    def inflections(self) -> list[Inflection]:
        return inflections(self.past.commits[: self.past.outline.reached])

    def warm(self) -> None:
        self.events.find([""], {})
        _ = self.catalogue, self.threads, self.inflections, self.past.main_line, self.past.shipped_in
        _ = self.changes.named
