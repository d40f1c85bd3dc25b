"""Everything that history_search can find, newest first, with its text folded once."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from attrs import frozen

from ._changes import Changes, Seen
from ._events import Event, Events, commit_kinds, release_id
from ._inputs import Filter, seconds
from ._past import Past, moment
from ._stored import Place

_UNDATED = float("-inf")


@frozen
class Item:
    kind: str
    id: str
    label: str
    summary: str
    revision: str | None
    recorded_at: str | None
    trust: str
    source_ids: Sequence[str]


class Entry(NamedTuple):
    time: float
    rank: int
    """Among those of one second, a later commit comes first."""
    kind: str
    key: str
    text: str
    sha: str
    item: Callable[[], Item]


def _item(kind: str, label: str | None, make: Callable[..., Event], *arguments: object) -> Item:
    event = make(*arguments)
    label = label or event.event_kind
    return Item(kind, event.id, label, event.summary, event.revision_sha, event.recorded_at, event.trust, [event.id])


def _made(kind: str, event: Event, text: str) -> Entry:
    return Entry(event.time, 0, kind, event.id, text.casefold(), "", partial(_item, kind, None, lambda: event))


def _order(entry: Entry) -> tuple[float, int, str, str]:
    return -entry.time, -entry.rank, entry.kind, entry.key


class Catalogue:
    def __init__(self, past: Past, changes: Changes, events: Events) -> None:
        self._past, self._changes, self._events = past, changes, events
        self._main = frozenset(changes.chain(past.head))
        self._entries = sorted((*self._of_git(), *self._of_snapshots()), key=_order)

    def search(self, text: str, wanted: Filter) -> list[Entry]:
        (first, last), text = wanted.span(), text.casefold()
        # Any short word of hexadecimal letters, such as "add", is somewhere in some SHA.
        if re.fullmatch(r"[0-9a-f]{4,64}", text):
            inside = len(text) >= 7
            found = [
                e for e in self._entries if text in e.text or (text in e.sha and (inside or e.sha.startswith(text)))
            ]
        else:
            found = [each for each in self._entries if text in each.text]
        notes = self._events.annotations()
        written = (
            _made("annotation", notes[each.id], each.body)
            for each in self._past.index.annotations()
            if each.id in notes
        )
        if matching := [each for each in written if text in each.text]:
            found = sorted(found + matching, key=_order)
        return [
            each for each in found if first <= each.time <= last and (not wanted.kinds or each.kind in wanted.kinds)
        ]

    def _of_git(self) -> Iterator[Entry]:
        past, events = self._past, self._events
        for rank, commit in enumerate(past.commits):
            item = partial(_item, "commit", commit.subject, events.of_commit, commit)
            yield Entry(commit.time, rank, "commit", commit.sha, commit.subject.casefold(), commit.sha, item)
            for kind in commit_kinds(commit)[1:]:
                # Without the subject, which finds the commit itself.
                text = events.of_commit(commit, kind).summary.removesuffix(commit.subject).casefold()
                item = partial(_item, "event", None, events.of_commit, commit, kind)
                yield Entry(commit.time, rank, "event", kind, text, "", item)
        for tag in past.tags.values():
            item, rank = partial(_item, "release", tag.name, events.of_release, tag), past.ancestry.position[tag.commit]
            text = f"release {tag.name}".casefold()
            yield Entry(seconds(tag.tagged_at), rank, "release", release_id(tag), text, tag.commit, item)
        for event in events.recorded.values():
            yield _made("event", event, event.summary)

    def _of_snapshots(self) -> Iterator[Entry]:
        past, changes = self._past, self._changes
        when = {sha: (past.commit(sha).time, past.ancestry.position[sha]) for sha in changes.by_step}
        for sha, listed in changes.by_step.items():
            delta = self._events.of_step(past.outline.steps[sha])
            yield _made("event", delta, delta.summary)._replace(rank=when[sha][1])
            # An entity's own entry stands for its edits, which would drown everything else.
            for seen in listed:
                if seen.change.relation not in ("same_as", "added"):
                    item = partial(_item, "event", None, self._events.of_change, seen)
                    yield Entry(*when[sha], "event", seen.change.id, seen.sentence().casefold(), "", item)
        for id in changes.at_head.keys() | changes.by_entity.keys():
            last = self._last(id)
            place = changes.at_head.get(id) or changes.last_place(id, last)
            time, rank = when[last[0].step.new] if last else (_UNDATED, 0)
            yield Entry(time, rank, "entity", id, place.qualified_name.casefold(), "", partial(self._entity, place))

    def _last(self, id: str) -> list[Seen]:
        """An entity's last change, if any. Another branch's counts only where the main line never had it."""
        seen = self._changes.by_entity.get(id, [])
        main = [each for each in seen if each.step.new in self._main]
        return (main if main or id in self._changes.at_head else seen)[-1:]

    def _entity(self, place: Place) -> Item:
        past, present = self._past, place.id in self._changes.at_head
        what = f"{place.kind.capitalize()} {place.qualified_name}{'' if present else ', absent from the head'}."
        for seen in self._last(place.id):
            step, change = seen
            sha = past.head if present else step.new if seen.place.id == place.id and change.new else step.old
            at, summary = moment(past.commit(step.new).time), f"{what} {seen.sentence()}"
            return Item("entity", place.id, place.label, summary, sha, at, change.trust, [change.id])
        summary = f"{what} No snapshot shows a change to it."
        return Item("entity", place.id, place.label, summary, past.head, None, "extracted", [])
