"""What the shelf holds. The rows that come by the hundred thousand are tuples, which pack and load small."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from attrs import frozen

from covledger_evidence_api import Entity, Shelf, evidence_id

OUTLINE, PAGE_COMMITS = "outline", 2000
Trust = Literal["extracted", "inferred", "ambiguous"]
Relation = Literal[
    "added", "same_as", "moved_to", "renamed_to", "split_into", "merged_from", "removed_in", "reintroduced_in"
]


class Person(NamedTuple):
    id: str
    name: str
    kind: str
    alias: str
    """A digest of the name and address as they were written, before .mailmap."""


class Size(NamedTuple):
    files: int = 0
    additions: int = 0
    deletions: int = 0
    binary: int = 0
    generated: int = 0
    vendored: int = 0
    clerical: bool = False
    """Only changelogs, version files and package manifests changed."""
    areas: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """The first few hundred."""
    decisions: tuple[str, ...] = ()


class Commit(NamedTuple):
    sha: str
    parents: tuple[str, ...]
    time: int
    day: str
    """The author's own date."""
    subject: str
    author: Person
    coauthors: tuple[Person, ...]
    issues: tuple[str, ...]
    reverts: tuple[str, ...]
    size: Size | None
    """`None` where git cannot tell, as at the edge of a shallow clone. A merge's is empty."""


class Place(NamedTuple):
    """An entity in one snapshot."""

    id: str
    kind: str
    label: str
    qualified_name: str
    path: str
    start_line: int
    end_line: int


class Change(NamedTuple):
    id: str
    """That of its event."""
    relation: Relation
    old: Place | None
    new: Place | None
    trust: Trust
    reason: str
    candidates: tuple[str, ...]


@frozen
class Step:
    """Two snapshots, the older an ancestor of the newer."""

    old: str
    new: str
    exact: bool
    """`old` is the first parent of `new`, so `new` is known to have brought in each change."""
    change_count: int
    when: str
    """Such as `in 0a1b2c3d`, or `between v1.0 and v1.1 (12 commits)`."""

    @property
    def key(self) -> str:
        return step_key(self.old, self.new)


@frozen
class Cycle:
    after: str | None
    commit_count: int


@frozen
class Outline:
    identities: str
    """A digest of what the stored `Person`s depend on."""
    commit_count: int
    reached: int
    """How many of the commits, which are stored ancestors first, the head reaches. Only tags reach the rest."""
    cycles: dict[str, Cycle]
    steps: dict[str, Step]
    """By the newer snapshot."""
    gaps: dict[str, str]
    partial: bool
    event_count: int
    """Without annotations, which need no indexing."""


def place(entity: Entity) -> Place:
    names = entity.id, entity.kind, entity.label, entity.qualified_name, entity.path
    return Place(*names, entity.start_line, entity.end_line)


def weakest(trusts: Iterable[Trust]) -> Trust:
    return max(trusts, key=get_args(Trust).index, default="extracted")


def step_key(old: str, new: str) -> str:
    return f"step {old} {new}"


def page_keys(commit_count: int) -> dict[str, slice]:
    return {f"log {start}": slice(start, start + PAGE_COMMITS) for start in range(0, commit_count, PAGE_COMMITS)}


def read_commits(shelf: Shelf, outline: Outline) -> list[Commit]:
    keys = page_keys(outline.commit_count)
    pages = shelf.many(keys, list[Commit])
    return [commit for key in keys for commit in pages[key]]


def event_id(kind: str, *key: object) -> str:
    return evidence_id("event", kind, *key)
