"""An index's commits, releases and snapshots in memory."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property

from covledger.api import quote, some
from covledger_evidence_api import EvidenceError, Index, Query, Shelf, Tag

from ._ancestry import Ancestry
from ._inputs import When, chosen, seconds
from ._stored import OUTLINE, Commit, Outline, read_commits


def moment(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def opening(names: Iterable[str], limit: int = 3) -> str:
    """The start of a page, to end a summary that has given the whole count."""
    listed = list(names)
    return f": {', '.join(listed[:limit])}{', ...' if listed[limit:] else '.'}" if listed else "."


class Past:
    def __init__(self, index: Index, shelf: Shelf) -> None:
        self.index, self.shelf, self.head = index, shelf, index.plan.head
        self.snapshots = frozenset(index.plan.commits)
        self.tags = {tag.name: tag for tag in index.plan.releases}
        at = defaultdict(list)
        for tag in index.plan.releases:
            at[tag.commit].append(tag)
        self.tags_at: Mapping[str, Sequence[Tag]] = dict(at)

    @cached_property
    def outline(self) -> Outline:
        if (found := self.shelf.get(OUTLINE, Outline)) is None:
            raise EvidenceError("unavailable", "The index has no history. Run `covledger evidence index --full`.")
        return found

    @cached_property
    def commits(self) -> Sequence[Commit]:
        return read_commits(self.shelf, self.outline)

    @cached_property
    def ancestry(self) -> Ancestry:
        return Ancestry(self.commits)

    @cached_property
    def main_line(self) -> Sequence[Commit]:
        """The head's first-parent chain, newest first."""
        chain = [self.commit(self.head)]
        while chain[-1].parents and self.knows(chain[-1].parents[0]):
            chain.append(self.commit(chain[-1].parents[0]))
        return chain

    @cached_property
    def shipped_in(self) -> Mapping[int, str]:
        """By a commit's position, the commit of the first release that has it."""
        order = sorted(self.tags_at, key=lambda sha: (self.commit(sha).time, self.ancestry.position[sha]))
        return self.ancestry.first_reached_by(order)

    @cached_property
    def brought_by(self) -> Mapping[int, str]:
        """By a commit's position, the first commit of the main line that has it."""
        return self.ancestry.first_reached_by([each.sha for each in reversed(self.main_line)])

    @property
    def coverage(self) -> str:
        return "partial" if self.outline.partial else "complete"

    def knows(self, sha: str | None) -> bool:
        return sha in self.ancestry.position

    def commit(self, sha: str) -> Commit:
        return self.commits[self.ancestry.position[sha]]

    def is_root(self, sha: str) -> bool:
        return not self.commit(sha).parents and not self.index.plan.shallow

    def ordinal(self, sha: str) -> int | None:
        """From 1 for the oldest commit that the head reaches."""
        return position + 1 if (position := self.ancestry.position[sha]) < self.outline.reached else None

    def name(self, sha: str) -> str:
        return self.tags_at[sha][0].name if sha in self.tags_at else sha[:8]

    def first_release(self, sha: str) -> Tag | None:
        found = self.shipped_in.get(self.ancestry.position.get(sha, -1))
        return self.tags_at[found][0] if found else None

    def editing(self, old: str, new: str, paths: Container[str] | None = None) -> list[Commit]:
        """The commits between two that edited any of `paths`, or anything. Newest first."""
        commits = (self.commits[each] for each in self.ancestry.between(old, new)[0])
        return [c for c in commits if c.size and any(paths is None or path in paths for path in c.size.paths)]

    def release(self, tag: str) -> Tag:
        if tag not in self.tags:
            newest = f"The newest are {some(reversed(self.tags))}." if self.tags else "The index has none."
            raise EvidenceError("not_found", f"{quote(tag)} is no indexed release. {newest}")
        return self.tags[tag]

    def revision(self, text: str) -> str:
        return text if self.knows(text) else self.index.resolve(text)

    def snapshot(self, when: When) -> str:
        value = chosen(when, {"revision": "revision", "release": "tag", "date": "at"})
        if when.kind == "date":
            at = seconds(value, "at")
            found = max((each for each in self.main_line if each.time <= at), key=lambda each: each.time, default=None)
            if found is None:
                raise EvidenceError("not_found", f"The oldest indexed commit is of {moment(self.main_line[-1].time)}.")
            sha = found.sha
        else:
            sha = self.release(value).commit if when.kind == "release" else self.revision(value)
        if sha in self.snapshots:
            return sha
        if not self.knows(sha):
            raise EvidenceError("unavailable", f"{sha[:12]} is not in the indexed history. Index a head that has it.")
        tag = self.first_release(sha)
        later = (
            f"Ask for the release {tag.name}, which has it, or index"
            if tag and tag.commit in self.snapshots
            else "Index"
        )
        raise EvidenceError(
            "unavailable",
            f"{sha[:12]} has no snapshot: only releases and the main line's newest commits do. "
            f"{later} more with `covledger evidence index --commits N --releases N`.",
        )

    def report(self, query: Query, *more: str) -> None:
        """States what the history lacks."""
        for code in ("shallow_history", "history_cut", *more):
            if code in self.outline.gaps:
                query.gap(code, self.outline.gaps[code])

    def link(self, query: Query, sha: str | None) -> None:
        if sha and sha in self.snapshots:
            query.link("commit", sha)
