"""history_list_releases and history_list_landmarks."""

import json
from collections.abc import Sequence

from attrs import field, frozen

from covledger.api import plural, some
from covledger_evidence_api import DETAIL, Found, Query, Tag

from ._events import release_id
from ._inflections import LEAST_COMMITS, Inflection
from ._inputs import Filter, LandmarksInput, ReleasesInput, seconds
from ._past import Past, opening
from ._reader import Reader
from ._stored import event_id

_MOST_TAGS = 10


@frozen
class Interval:
    from_exclusive_sha: str | None = field(metadata=DETAIL)
    commit_count: int
    coverage: str


@frozen
class Release:
    id: str
    tag: str
    tag_kind: str = field(metadata=DETAIL)
    revision_sha: str
    ordinal: int | None = field(metadata=DETAIL)
    tagged_at: str
    coincident_tags: Sequence[str]
    evidence_ids: Sequence[str] = field(metadata=DETAIL)
    interval: Interval | None


@frozen
class Releases:
    releases: Sequence[Release]


@frozen
class Landmark:
    id: str
    kind: str
    revision_sha: str
    ordinal: int | None = field(metadata=DETAIL)
    label: str
    tags: Sequence[str]
    trust: str
    score_milli: int | None
    reasons: Sequence[str]
    caveats: Sequence[str]
    evidence_ids: Sequence[str] = field(metadata=DETAIL)


@frozen
class Landmarks:
    landmarks: Sequence[Landmark]
    coverage: str


def cycle_scope(tag: str) -> str:
    """The id of a release's contributor-summary."""
    return json.dumps({"kind": "release_cycle_through", "tag": tag}, separators=(",", ":"))


def _tags(past: Past, query: Query, sha: str) -> Sequence[Tag]:
    if len(tags := past.tags_at.get(sha, ())) > _MOST_TAGS:
        query.gap("tags_cut", f"Only {_MOST_TAGS} tags of one commit are named together.")
    return tags[:_MOST_TAGS]


def list_releases(reader: Reader, query: Query, request: ReleasesInput) -> Found:
    past, wanted = reader.past, request.history_filter or Filter()
    first, last = wanted.span()
    listed = reversed(past.tags.values()) if "release" in (wanted.kinds or ["release"]) else ()
    tags = [tag for tag in listed if first <= seconds(tag.tagged_at) <= last]
    past.report(query, "no_releases")
    query.link("landmark-catalog", "v1")
    releases = []
    for tag in query.page(tags):
        if tag.commit in past.snapshots:
            query.link("release", tag.name)
        if cycle := past.outline.cycles.get(tag.commit):
            query.link("contributor-summary", cycle_scope(tag.name))
        releases.append(
            Release(
                release_id(tag),
                tag.name,
                "annotated" if tag.annotated else "lightweight",
                tag.commit,
                past.ordinal(tag.commit),
                tag.tagged_at,
                [each.name for each in _tags(past, query, tag.commit) if each != tag],
                [release_id(tag), event_id("commit", tag.commit)],
                Interval(cycle.after, cycle.commit_count, past.coverage) if cycle else None,
            )
        )
    if outside := [each.tag for each in releases if not each.interval]:
        query.gap("no_cycle", f"The indexed history of the head does not reach {some(outside)}, so there is no cycle.")
    shown = opening(f"{each.tag} ({each.tagged_at[:10]})" for each in releases)
    return Found(Releases(releases), f"{plural(len(tags), 'release')}{shown}")


def list_landmarks(reader: Reader, query: Query, request: LandmarksInput) -> Found:
    past, marks = reader.past, list[tuple[str, Inflection | None]]()
    if request.landmark_kind != "candidate_inflection":
        marks += [(sha, None) for sha in past.tags_at]
        past.report(query, "no_releases")
    releases = len(marks)
    if request.landmark_kind != "release":
        marks += [(each.commit.sha, each) for each in reader.inflections]
        past.report(query, "sizes_missing")
        if past.outline.reached < LEAST_COMMITS:
            query.gap("short_history", f"It takes {LEAST_COMMITS} commits to tell which are unusually large.")
    marks.sort(key=lambda mark: (-past.commit(mark[0]).time, -past.ancestry.position[mark[0]], bool(mark[1])))
    landmarks = [_landmark(reader, query, *mark) for mark in query.page(marks)]
    nouns = {"release commit": releases, "unusually large commit": len(marks) - releases}
    counts = " and ".join(plural(count, noun) for noun, count in nouns.items() if count) or "No landmarks"
    shown = opening(each.label for each in landmarks)
    return Found(Landmarks(landmarks, past.coverage), f"{counts}{shown}")


def _landmark(reader: Reader, query: Query, sha: str, large: Inflection | None) -> Landmark:
    past = reader.past
    tags, ordinal, commit = _tags(past, query, sha), past.ordinal(sha), event_id("commit", sha)
    names = [tag.name for tag in tags]
    past.link(query, sha)
    if large:
        query.link("causal-thread", commit)
        trust, score = "qualified_partial" if past.outline.partial else "qualified", round(large.score * 1000)
        caveats = ["Size says nothing of intent or quality."]
        what = "candidate_inflection", sha, ordinal, large.commit.subject
        return Landmark(commit, *what, names, trust, score, large.reasons, caveats, [commit])
    ids, reasons = [*map(release_id, tags), commit], [reader.events.of_release(tags[0]).summary]
    return Landmark(ids[0], "release", sha, ordinal, ", ".join(names), names, "extracted", None, reasons, [], ids)
