"""Events: what git, the snapshots, the store and people recorded, in one shape. They are made when asked for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial

from attrs import field, frozen

from covledger.api import TEXT_ONLY, plural, some
from covledger_evidence_api import DETAIL, Annotation, RecordedReview, RecordedRun, RecordedSnapshot, Tag

from ._changes import Changes, Seen
from ._inputs import seconds
from ._past import Past, moment
from ._stored import Commit, Place, Step, event_id, weakest

MOST_SOURCES, LONGEST_SUMMARY = 20, 800
STAGES = {
    "decision_marker": "intent",
    "commit": "implementation",
    "structural_delta": "implementation",
    "entity_lineage": "implementation",
    "review": "verification",
    "verification_attempt": "verification",
    "release": "release",
    "revert": "regression",
    "user_annotation": "follow_up",
}


def _cut(summary: str) -> str:
    return summary[:LONGEST_SUMMARY]


@frozen
class Source:
    path: str
    start_line: int | None = None
    end_line: int | None = None

    @classmethod
    def of(cls, place: Place) -> "Source":
        return cls(place.path, place.start_line, place.end_line)


@frozen(kw_only=True)
class Event:
    id: str
    event_kind: str
    stage: str = field(metadata=DETAIL)
    revision_sha: str | None
    """Null for a change that is only known to lie between two snapshots."""
    entity_id: str | None = field(factory=lambda: None)
    related_entity_id: str | None = field(factory=lambda: None, metadata=DETAIL)
    """A factory, since a field whose default is None is left out of the JSON, and these two show as null."""
    summary: str = field(converter=_cut)
    trust: str = "extracted"
    source_id: str = field(metadata=DETAIL)
    recorded_at: str
    episode_keys: Sequence[str] = field(metadata=DETAIL)
    sources: Sequence[Source] = ()
    available: bool | None = None
    references: Sequence[str] = field(default=(), metadata=TEXT_ONLY)
    """The events that it names."""
    contradictions: Sequence[str] = field(default=(), metadata=TEXT_ONLY)

    @stage.default
    def _stage(self) -> str:
        return STAGES[self.event_kind]

    @property
    def time(self) -> float:
        return seconds(self.recorded_at)


def commit_keys(commit: Commit) -> list[str]:
    return [f"commit:{commit.sha}", *(f"issue:{number}" for number in commit.issues)]


def step_episode(step: Step) -> str:
    return f"commit:{step.new}" if step.exact else f"interval:{step.old}..{step.new}"


def commit_kinds(commit: Commit) -> list[str]:
    return (
        ["commit"]
        + ["decision_marker"] * bool(commit.size and commit.size.decisions)
        + ["revert"] * bool(commit.reverts)
    )


def change_kind(seen: Seen) -> str:
    return "decision_marker" if seen.change.new and seen.change.new.kind == "decision" else "entity_lineage"


def release_id(tag: Tag) -> str:
    return event_id("release", tag.name, tag.commit)


def snapshot_event_id(snapshot: RecordedSnapshot) -> str:
    return event_id("verification_attempt", "snapshot", snapshot.id)


def run_event_id(run_id: str) -> str:
    return event_id("verification_attempt", "run", run_id)


def _at(sha: str | None) -> list[str]:
    return [f"commit:{sha}"] if sha else []


class Events:
    def __init__(self, past: Past, changes: Callable[[], Changes]) -> None:
        self._past, self._changes = past, changes

    def of_commit(self, commit: Commit, kind: str = "commit") -> Event:
        size, references = commit.size, []
        paths = (size.decisions if kind == "decision_marker" else size.paths) if size else ()
        if kind == "decision_marker":
            summary = f"Edited {some(paths)}: {commit.subject}"
        elif kind == "revert":
            references = [event_id("commit", sha) for sha in self.undone[commit.sha]]
            summary = f"Reverts {some(sha[:8] for sha in commit.reverts)}: {commit.subject}"
        else:
            counts = (
                f"; {plural(size.files, 'file')}, +{size.additions} -{size.deletions}" if size and size.files else ""
            )
            summary = f"{commit.subject} ({commit.author.name or 'no author'}{counts})"
        return Event(
            id=event_id(kind, commit.sha),
            event_kind=kind,
            revision_sha=commit.sha,
            summary=summary,
            source_id="git",
            recorded_at=moment(commit.time),
            episode_keys=commit_keys(commit) if kind == "commit" else _at(commit.sha),
            sources=[Source(path) for path in paths[:MOST_SOURCES]],
            references=references,
        )

    def of_release(self, tag: Tag) -> Event:
        cycle = self._past.outline.cycles.get(tag.commit)
        since = f" since {self._past.name(cycle.after)}" if cycle and cycle.after else ""
        counted = f", with {plural(cycle.commit_count, 'commit')}{since}" if cycle else ", outside the head's history"
        return Event(
            id=release_id(tag),
            event_kind="release",
            revision_sha=tag.commit,
            summary=f"Release {tag.name} at {tag.commit[:8]}{counted}.",
            source_id="git",
            recorded_at=tag.tagged_at,
            episode_keys=_at(tag.commit),
        )

    def of_step(self, step: Step) -> Event:
        changes = self._changes().by_step[step.new]
        counts = Counter(each.change.relation for each in changes)
        words = (
            f"{count} {'changed' if name == 'same_as' else name.partition('_')[0]}"
            for name, count in sorted(counts.items())
        )
        return Event(
            id=event_id("structural_delta", step.old, step.new),
            event_kind="structural_delta",
            revision_sha=step.new if step.exact else None,
            summary=f"Entities {step.when}: {', '.join(words) or 'none changed'}.",
            trust=weakest({each.change.trust for each in changes}),
            source_id="graph",
            recorded_at=moment(self._past.commit(step.new).time),
            episode_keys=[step_episode(step)],
            sources=[Source(path) for path in sorted({each.place.path for each in changes})[:MOST_SOURCES]],
        )

    def of_change(self, seen: Seen) -> Event:
        step, change = seen
        other = change.old.id if change.old and change.old.id != seen.place.id else None
        return Event(
            id=change.id,
            event_kind=change_kind(seen),
            revision_sha=step.new if step.exact else None,
            entity_id=seen.place.id,
            related_entity_id=other,
            summary=seen.sentence(),
            trust=change.trust,
            source_id="graph",
            recorded_at=moment(self._past.commit(step.new).time),
            episode_keys=[step_episode(step)],
            sources=[Source.of(seen.place)],
        )

    @cached_property
    def undone(self) -> Mapping[str, Sequence[str]]:
        """By each revert, those of the commits that it names that the index has."""
        reverts, starting = [each for each in self._past.commits if each.reverts], defaultdict(list)
        wanted = {name[:7] for each in reverts for name in each.reverts}
        for sha in self._past.ancestry.position:
            if sha[:7] in wanted:
                starting[sha[:7]].append(sha)
        return {
            each.sha: [sha for name in each.reverts for sha in starting[name[:7]] if sha.startswith(name)]
            for each in reverts
        }

    @cached_property
    def recorded(self) -> Mapping[str, Event]:
        recorded = self._past.index.recorded
        runs = {each.id: _of_run(each) for each in recorded.runs()}
        snapshots = (_of_snapshot(each, runs.get(each.run_id or "")) for each in recorded.snapshots())
        return {each.id: each for each in (*runs.values(), *snapshots, *map(_of_review, recorded.reviews()))}

    def annotations(self) -> Mapping[str, Event]:
        return {each.id: _of_annotation(each) for each in self._past.index.annotations()}

    @cached_property
    def _makers(self) -> Mapping[str, Callable[[], Event]]:
        past = self._past
        makers = {
            event_id(kind, each.sha): partial(self.of_commit, each, kind)
            for each in past.commits
            for kind in commit_kinds(each)
        }
        makers |= {release_id(tag): partial(self.of_release, tag) for tag in past.tags.values()}
        for step in past.outline.steps.values():
            makers[event_id("structural_delta", step.old, step.new)] = partial(self.of_step, step)
        return makers

    def find(self, ids: Iterable[str], annotations: Mapping[str, Event]) -> dict[str, Event]:
        found = {}
        for id in ids:
            if event := annotations.get(id) or self.recorded.get(id):
                found[id] = event
            elif make := self._makers.get(id):
                found[id] = make()
            elif seen := self._changes().by_id.get(id):
                found[id] = self.of_change(seen)
        return found


def _of_run(run: RecordedRun) -> Event:
    counts = f": {run.passed_count} passed, {run.failed_count} failed" if run.passed_count or run.failed_count else ""
    failed = f" ({some(run.failed)})" if run.failed else ""
    both = f"{some(run.also_passed)} failed in run {run.id}, but passed at that commit too (edits may differ)."
    return Event(
        id=run_event_id(run.id),
        event_kind="verification_attempt",
        revision_sha=run.commit,
        summary=f"Run {run.id} ({run.name}) ended as {run.status}{counts}{failed}.",
        source_id=run.id,
        recorded_at=run.ended_at,
        episode_keys=_at(run.commit),
        contradictions=[both] if run.also_passed else (),
    )


def _of_snapshot(snapshot: RecordedSnapshot, run: Event | None) -> Event:
    origin = f"from run {snapshot.run_id}" if snapshot.run_id else f"imported as {snapshot.format}"
    notes = ", with uncommitted edits" * snapshot.dirty + ", of some tests only" * (not snapshot.complete)
    return Event(
        id=snapshot_event_id(snapshot),
        event_kind="verification_attempt",
        revision_sha=snapshot.commit,
        summary=f"Coverage snapshot {snapshot.id} of suite {snapshot.suite}, {origin}{notes}.",
        source_id=snapshot.id,
        recorded_at=snapshot.created_at,
        episode_keys=_at(snapshot.commit),
        references=[run.id] if run else (),
    )


def _of_review(review: RecordedReview) -> Event:
    return Event(
        id=event_id("review", review.id),
        event_kind="review",
        revision_sha=review.head_sha,
        summary=review.summary,
        source_id=review.id,
        recorded_at=review.created_at,
        episode_keys=[*_at(review.head_sha), f"review:{review.id.removeprefix('review:')}"],
    )


def _of_annotation(note: Annotation) -> Event:
    summary = f"{note.author} ({note.decision}): {note.body}"
    return Event(
        id=note.id,
        event_kind="user_annotation",
        revision_sha=note.revision_sha,
        entity_id=note.entity_id,
        summary=summary,
        source_id=note.id,
        recorded_at=note.created_at,
        episode_keys=_at(note.revision_sha),
        references=[note.related_event_id] if note.related_event_id else (),
        contradictions=[f"{note.id}, by {summary[:300]}"] if note.decision in ("reject", "correction") else (),
    )
