"""history_trace: the episodes that hold an event, an entity, a commit, a release or a key."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from attrs import evolve, field, frozen

from covledger.api import plural, quote
from covledger_evidence_api import DETAIL, EvidenceError, Found, Query, Tag, evidence_id

from ._changes import Seen
from ._events import Event, change_kind, commit_kinds, step_episode
from ._inputs import Seed, TraceInput, chosen
from ._lineage import locate, origin
from ._past import opening
from ._reader import Reader
from ._stored import Commit
from ._threads import Groups, home

_STAGES = "intent", "implementation", "verification", "release", "outcome", "regression", "follow_up"
_FIELDS = {"event": "event_id", "entity": "entity_id", "revision": "revision", "release": "tag", "episode_key": "key"}
# A page's episodes share these, so that an answer's size does not depend on its limit.
_PAGE_EVENTS, _PAGE_LEADS = 120, 40
_MOST_EVENTS, _MOST_LEADS, _MOST_SOURCES, _NEAR_SECONDS = 60, 20, 3, 1800


@frozen
class EventLink:
    from_: str
    to: str
    relation: str


@frozen
class Lead:
    event_id: str
    summary: str
    reason: str
    trust: str = "inferred"


@frozen
class Episode:
    id: str = field(metadata=DETAIL)
    episode_keys: Sequence[str]
    events: Sequence[Event]
    links: Sequence[EventLink] = field(metadata=DETAIL)
    qualified_leads: Sequence[Lead]
    stages_present: Sequence[str]
    gaps: Sequence[str]
    contradictions: Sequence[str]
    started_at: str
    ended_at: str
    """Of its own events: a release is only attached."""


@frozen
class Trace:
    episodes: Sequence[Episode]
    scanned_events: int
    total_events: int


def _sha(key: str) -> str:
    """That of a commit's key. Any other key gives no SHA."""
    return key.removeprefix("commit:") if key.startswith("commit:") else ""


class _Tracer:
    def __init__(self, reader: Reader) -> None:
        self.reader, self.past, self.events, self.threads = reader, reader.past, reader.events, reader.threads
        self.notes, self.scanned = reader.events.annotations(), 0
        self.wanted: dict[str, Event] = {}
        """The seed's own events, which are the last to be cut."""
        self.release: Tag | None = None
        self.live = [*self.events.recorded.values(), *self.notes.values()]
        self.named = self.events.find((id for each in self.live for id in each.references), self.notes)
        self.filed, joined = defaultdict[str, list[Event]](list), []
        for event in self.live:
            self.filed[home(event)].append(event)
            keys = [
                home(event),
                *event.episode_keys,
                *(home(self.named[id]) for id in event.references if id in self.named),
            ]
            joined.append([self.threads.groups.name(key) for key in keys])
        self.joined = Groups(joined)

    def keys(self, name: str) -> list[str]:
        return sorted(key for each in self.joined.members(name) for key in self.threads.groups.members(each))

    def select(self, seed: Seed) -> list[str]:
        """The names of the episodes, latest ending first."""
        names = {self.joined.name(self.threads.groups.name(key)) for key in self._seeded(seed)}
        ends = {name: end for name in names if (end := self._end(name))}
        return sorted(ends, key=lambda name: (-ends[name][0], -ends[name][1], name))

    def _end(self, name: str) -> tuple[float, int] | None:
        keys, times, position = self.keys(name), self.threads.times, self.past.ancestry.position
        ends: list[tuple[float, int]] = [(times[key], position.get(_sha(key), 0)) for key in keys if key in times]
        return max(ends + [(each.time, 0) for key in keys for each in self.filed.get(key, ())], default=None)

    def _seeded(self, seed: Seed) -> list[str]:
        past, value = self.past, chosen(seed, _FIELDS)
        if seed.kind == "episode_key":
            return [value]
        if seed.kind == "revision":
            return [f"commit:{past.revision(value)}"]
        if seed.kind == "release":
            tag = self.release = past.release(value)
            cycle = past.outline.cycles.get(tag.commit)
            positions = past.ancestry.between(cycle.after, tag.commit)[0] if cycle else ()
            return [f"commit:{sha}" for sha in (tag.commit, *(past.commits[each].sha for each in positions))]
        if seed.kind == "event":
            self.wanted = self.events.find([value], self.notes)
            return [home(each) for each in self.wanted.values()]
        entity, line, at = locate(self.reader, value, past.head)
        followed = self.reader.changes.follow(entity.id, line, at)
        seen = [*followed.earlier, *followed.later]
        ids = {entity.id, *(side.id for each in seen for side in (each.change.old, each.change.new) if side)}
        found = [*map(self.events.of_change, seen), *(each for each in self.live if each.entity_id in ids)]
        self.wanted = {each.id: each for each in found}
        # What the first commit brought has no stored change.
        rooted = past.is_root(first := next(iter(line))) and not origin(followed.earlier)
        return [*map(home, found), *[f"commit:{first}"] * rooted]

    def episode(self, query: Query, name: str, room: int, leads: int) -> Episode:
        past, keys = self.past, self.keys(name)
        commits = [past.commit(sha) for sha in map(_sha, keys) if past.knows(sha)]
        commits.sort(key=lambda each: past.ancestry.position[each.sha])
        steps = [step for key in keys if (step := self.threads.steps.get(key))]
        changes = [each for step in steps for each in self.reader.changes.by_step[step.new]]
        own = [self.events.of_commit(each, kind) for each in commits for kind in commit_kinds(each)]
        own += [*map(self.events.of_step, steps), *(each for key in keys for each in self.filed.get(key, ()))]
        own += [self.events.of_change(each) for each in changes if change_kind(each) == "decision_marker"]
        shas = [*(each.sha for each in commits), *(step.new for step in steps)]
        tags = [tag for sha in shas for tag in (past.first_release(sha), *past.tags_at.get(sha, ())) if tag]
        releases = [self.events.of_release(tag) for tag in dict.fromkeys([self.release, *tags]) if tag]
        self.scanned += (total := len({each.id for each in (*own, *releases)} | {c.id for _, c in changes}))
        seeds = [each for each in self.wanted.values() if home(each) in keys]
        shown = _in_time_order(self._choose(seeds, [*own, *releases], changes, room), [*own, *releases])
        stages = {each.stage for each in (*own, *releases)}
        gaps = [f"no_{stage}: None is recorded." for stage in _STAGES[:5] if stage not in stages]
        if total > len(shown):
            query.truncated = True
            gaps.append(f"events_cut: {len(shown)} of {total} events are shown.")
        contradictions = [text for each in own for text in each.contradictions]
        if len(contradictions) > room or len(keys) > 2 * room:
            gaps.append(
                f"lists_cut: It has {plural(len(keys), 'key')} and {plural(len(contradictions), 'contradiction')}."
            )
        keys.sort(key=lambda key: key.startswith("commit:"))
        query.link("episode", name)
        return Episode(
            evidence_id("episode", name),
            keys[: 2 * room],
            [evolve(each, sources=each.sources[: query.most(_MOST_SOURCES, for_each=0.2)]) for each in shown],
            list(_links(shown)),
            list(itertools.islice(self._leads(set(keys), commits, changes), leads)),
            [stage for stage in _STAGES if stage in stages],
            gaps,
            contradictions[:room],
            min(own, key=lambda each: each.time).recorded_at,
            max(own, key=lambda each: each.time).recorded_at,
        )

    def _choose(
        self, seeds: Sequence[Event], events: Sequence[Event], changes: Sequence[Seen], room: int
    ) -> list[Event]:
        """The seed's, then one of each kind, then the rest; single entities come last, and their edits last of all."""
        kinds = {each.event_kind: each for each in events}
        ranked = sorted(
            events, key=lambda each: (each.event_kind == "structural_delta", kinds[each.event_kind] is not each)
        )
        rest = sorted(
            changes, key=lambda each: (each.change.relation == "same_as", each.place.qualified_name.count("::") or 9)
        )
        found: dict[str, Event] = {}
        for event in itertools.chain(seeds[-(room // 2 or 1) :], ranked, map(self.events.of_change, rest)):
            if len(found) == room:
                break
            found.setdefault(event.id, event)
        return list(found.values())

    def _leads(self, keys: set[str], commits: Sequence[Commit], changes: Sequence[Seen]) -> Iterator[Lead]:
        def lead(event: Event, reason: str) -> Lead:
            return Lead(event.id, event.summary[:160], reason)

        ids = {side.id for each in changes for side in (each.change.old, each.change.new) if side}
        for note in self.notes.values():
            if note.entity_id in ids and home(note) not in keys:
                yield lead(note, "same_entity")
        told, timeline = set(), self.threads.by_time
        # The commits that a merge brought in, or that may have made the seed's change between distant snapshots.
        spans: list[tuple[str, str, set[str] | None]] = [(c.parents[0], c.sha, None) for c in commits if c.parents[1:]]
        spans += [
            (step.old, step.new, {side.path for side in (change.old, change.new) if side})
            for step, change in changes
            if not step.exact and change.id in self.wanted
        ]
        for old, new, edited in spans:
            for other in self.past.editing(old, new, edited) if self.past.knows(old) else ():
                if other.sha not in told and f"commit:{other.sha}" not in keys:
                    told.add(other.sha)
                    yield lead(self.events.of_commit(other), "same_path_in_interval" if edited else "merged_here")
        for commit in commits:
            if (step := self.past.outline.steps.get(commit.sha)) and step_episode(step) not in keys:
                yield lead(self.events.of_step(step), "same_revision")
            paths = set(commit.size.paths if commit.size else ())
            start = bisect.bisect_left(timeline, commit.time - _NEAR_SECONDS, key=lambda each: each.time)
            end = bisect.bisect_right(timeline, commit.time + _NEAR_SECONDS, key=lambda each: each.time)
            for other in timeline[start:end] if paths else ():
                outside = other.sha not in told and f"commit:{other.sha}" not in keys
                if outside and other.size and not paths.isdisjoint(other.size.paths):
                    told.add(other.sha)
                    yield lead(self.events.of_commit(other), "same_path_within_30_minutes")


def _in_time_order(shown: Sequence[Event], made: Sequence[Event]) -> list[Event]:
    """Within one second, commits stay in git's order."""
    order = {each.id: at for at, each in enumerate(made)}
    return sorted(shown, key=lambda each: (each.time, order.get(each.id, len(order)), each.id))


def _links(events: Sequence[Event]) -> Iterator[EventLink]:
    first: dict[str, str] = {}
    ids = {each.id for each in events}
    for event in events:
        for other in dict.fromkeys(first.setdefault(key, event.id) for key in event.episode_keys):
            if other != event.id:
                yield EventLink(other, event.id, "shared_episode_key")
        yield from (EventLink(event.id, id, "references_event") for id in event.references if id in ids)


def trace(reader: Reader, query: Query, request: TraceInput) -> Found:
    tracer = _Tracer(reader)
    if not (names := tracer.select(request.selector)):
        if request.selector.kind != "entity":
            raise EvidenceError("not_found", "No event of this index matches. history_search finds events.")
        query.gap("no_events", "It is the same in every snapshot, so no event names it.")
    reader.past.report(query)
    shown, episodes = query.page(names), []
    for name in shown:
        query.check()
        room = max(query.most(min(_PAGE_EVENTS // len(shown), _MOST_EVENTS), for_each=2 / len(shown)), 2)
        leads = query.most(min(_PAGE_LEADS // len(shown), _MOST_LEADS), for_each=0.5 / len(shown))
        episodes.append(tracer.episode(query, name, room, leads))
    if query.truncated and len(shown) > 1:
        query.gap(
            "episodes_cut", "A page's episodes share room for events and leads. A lower limit shows more of each."
        )
    for event in (each for episode in episodes for each in episode.events):
        if event.event_kind == "user_annotation":
            query.link("annotation", event.id)
        reader.past.link(query, event.revision_sha)
    told = opening((f"{quote(_headline(each), 100)} [{', '.join(each.stages_present)}]" for each in episodes), 2)
    total = reader.past.outline.event_count + len(tracer.notes)
    summary = f"{plural(len(names), 'episode')}{told}"
    return Found(Trace(episodes, min(tracer.scanned, total), total), summary)


def _headline(episode: Episode) -> str:
    return min(episode.events, key=lambda each: (each.event_kind != "commit", not each.entity_id)).summary
