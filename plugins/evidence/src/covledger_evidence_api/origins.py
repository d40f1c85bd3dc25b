"""Where code came from, as the index's other parts ask it of the history."""

from collections.abc import Sequence
from typing import Literal, Protocol

from attrs import frozen

from .index import Query


@frozen
class Words:
    """An entry of a changelog."""

    path: str
    text: str
    found_by: Literal["same_commit", "same_merge", "reference", "name"]
    """A `reference` cites the commit or its issue. One found by `name` is in its release, and only a lead."""


@frozen
class Story:
    """A commit, and what was said of it."""

    revision_sha: str
    event_id: str
    date: str
    author: str
    subject: str
    message: str | None = None
    release: str | None = None
    """The first that has it."""
    changelog: Sequence[Words] = ()


@frozen
class LineOrigin:
    introduced: Story
    last_changed: Story | None = None
    """The newest commit that did more than move or reformat them."""


class HistoryReader(Protocol):
    def origin_of_lines(self, query: Query, path: str, lines: range, names: Sequence[str]) -> LineOrigin | None:
        """At the indexed head. A changelog may call them by `names`. With `None`, a gap says why."""
