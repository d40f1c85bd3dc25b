"""history_list_contributors."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from attrs import field, frozen

from covledger.api import INLINE, plural
from covledger_evidence_api import DETAIL, EvidenceError, Found, Query

from ._authorship import Authorship
from ._inputs import ContributorsInput, Scope, chosen
from ._past import Past, moment, opening
from ._reader import Reader
from ._stored import Commit, Person, Size, event_id

_MOST_AREAS, _MOST_REVISIONS, _MOST_CITED = 8, 16, 4
_CAVEATS = (
    "Participation is not ownership, effort or quality.",
    "People are told apart by address, after .mailmap. Lines and files count for a commit's author, and not in merges.",
)
Part = tuple[Commit, Person]


@frozen
class Activity:
    primary_commits: int
    coauthor_participations: int
    additions: int
    deletions: int
    active_days: int = field(metadata=DETAIL)
    merge_commits: int = field(metadata=DETAIL)
    binary_changes: int = field(metadata=DETAIL)
    generated_changes: int = field(metadata=DETAIL)
    vendored_changes: int = field(metadata=DETAIL)


@frozen
class Role:
    sha: str
    role: str


@frozen
class Contributor:
    contributor_id: str = field(metadata=DETAIL)
    display_name: str
    identity_kind: str
    alias_count: int = field(metadata=DETAIL)
    """Further spellings of the name or address."""
    activity: Activity
    areas: Sequence[str] = field(metadata=DETAIL)
    revisions: Sequence[Role] = field(metadata=DETAIL)
    evidence_ids: Sequence[str]
    last_commit_on: str
    present_lines: int | None = None
    """Those of a file or an entity that they last edited."""


@frozen
class Group:
    contributor_count: int
    activity: Activity = field(metadata=INLINE)


@frozen
class Contributors:
    from_exclusive: str | None
    to_inclusive: str
    contributors: Sequence[Contributor]
    totals: Group
    other: Group = field(metadata=DETAIL)
    human_primary_commit_share: float = field(metadata=DETAIL)
    automation_primary_commit_share: float = field(metadata=DETAIL)
    top_human_primary_concentration: float = field(metadata=DETAIL)
    coverage: str
    caveats: Sequence[str] = field(metadata=DETAIL)


def _interval(past: Past, scope: Scope | None) -> tuple[str | None, str, list[Commit]]:
    scope = scope or Scope(kind="exact_interval", to_inclusive=past.head)
    optional = "from_exclusive" if scope.kind == "exact_interval" else "to_inclusive"
    value = chosen(scope, {"release_cycle_through": "tag", "exact_interval": "to_inclusive"}, optional)
    old, new = (_commit(past, each) if each else None for each in (scope.from_exclusive, scope.to_inclusive))
    if scope.tag or not new:
        tag = past.release(value)
        if not (cycle := past.outline.cycles.get(tag.commit)):
            raise EvidenceError("unavailable", f"The head does not reach {tag.name}, so it has no cycle. Give SHAs.")
        old, new = cycle.after, new or tag.commit
    positions, related = past.ancestry.between(old, new)
    if not related:
        raise EvidenceError("invalid_input", f"The interval's start, {old}, is no ancestor of its end, {new}.")
    if not positions:
        raise EvidenceError("invalid_input", "The interval has no commits. Choose an earlier start.")
    return old, new, sorted((past.commits[each] for each in positions), key=lambda each: -each.time)


def _commit(past: Past, text: str) -> str:
    if not past.knows(sha := past.revision(text)):
        raise EvidenceError("not_found", f"{sha} is not in the indexed history. history_search finds commits.")
    return sha


def _authorship(reader: Reader, request: ContributorsInput, sha: str) -> Authorship | None:
    if request.path and request.entity:
        raise EvidenceError("invalid_input", "Give a path or an entity, not both.")
    if request.entity:
        return reader.of_entity(sha, request.entity)
    return reader.of_path(sha, request.path) if request.path else None


def _narrowed(commits: Sequence[Commit], authorship: Authorship) -> list[Commit]:
    """Each with the lines that it edited there as its size."""
    edits = [(each, authorship.edits[each.sha]) for each in commits if each.sha in authorship.edits]
    return [each._replace(size=Size(1, *counts)) for each, counts in edits if len(each.parents) < 2]


def _authored(parts: Iterable[Part]) -> list[Commit]:
    return [commit for commit, person in parts if person is commit.author]


def _activity(parts: Sequence[Part]) -> Activity:
    own = _authored(parts)
    sizes = [each.size for each in own if each.size]
    return Activity(
        len(own),
        len(parts) - len(own),
        sum(each.additions for each in sizes),
        sum(each.deletions for each in sizes),
        len({commit.day for commit, _ in parts}),
        sum(len(each.parents) > 1 for each in own),
        sum(each.binary for each in sizes),
        sum(each.generated for each in sizes),
        sum(each.vendored for each in sizes),
    )


def _contributor(parts: Sequence[Part], most_cited: int, lines: Counter[str] | None) -> Contributor:
    person = parts[0][1]
    areas = Counter(area for commit, _ in parts if commit.size for area in commit.size.areas)
    return Contributor(
        person.id,
        person.name,
        person.kind,
        len({each.alias for _, each in parts}) - 1,
        _activity(parts),
        sorted(areas, key=lambda area: (-areas[area], area))[:_MOST_AREAS],
        [
            Role(commit.sha, "primary" if each is commit.author else "coauthor")
            for commit, each in parts[:_MOST_REVISIONS]
        ],
        [event_id("commit", commit.sha) for commit, _ in parts[:most_cited]],
        moment(parts[0][0].time)[:10],
        None if lines is None else lines[person.id],
    )


def list_contributors(reader: Reader, query: Query, request: ContributorsInput) -> Found:
    past = reader.past
    old, new, commits = _interval(past, request.contributor_scope)
    past.report(query, "sizes_missing")
    lines = None
    if authorship := _authorship(reader, request, new):
        if not (commits := _narrowed(commits, authorship)):
            raise EvidenceError("not_found", f"No commit of that interval edits {authorship.name}. Widen it.")
        if authorship.lines is not None:
            lines = Counter(
                past.commit(sha).author.id for sha in Counter(authorship.lines).elements() if past.knows(sha)
            )
    people = defaultdict[str, list[Part]](list)
    for commit in commits:
        for person in (commit.author, *commit.coauthors):
            people[person.id].append((commit, person))
    own = Counter(commit.author.id for commit in commits)
    order = sorted(people, key=lambda id: (-own[id], -len(people[id]), people[id][0][1].name.casefold(), id))
    if lines:
        # Who has no line left there knows what it was.
        order.sort(key=lambda id: not lines[id])
    shown = query.page(order)

    def group(ids: Sequence[str] | set[str]) -> Group:
        return Group(len(ids), _activity([part for id in ids for part in people[id]]))

    humans, machines = ([n for id, n in own.items() if people[id][0][1].kind == k] for k in ("human", "automation"))
    contributors = [_contributor(people[id], 1 if query.is_brief else _MOST_CITED, lines) for id in shown]
    past.link(query, new)
    result = Contributors(
        old,
        new,
        contributors,
        group(order),
        group(people.keys() - set(shown)),
        round(sum(humans) / len(commits), 4),
        round(sum(machines) / len(commits), 4),
        round(max(humans) / sum(humans), 4) if humans else 0.0,
        past.coverage,
        _CAVEATS,
    )
    names = opening(f"{each.display_name} ({each.activity.primary_commits})" for each in contributors)
    span = f"{f'after {past.name(old)} ' if old else ''}up to {past.name(new)}"
    span += f" edit {authorship.name}" if authorship else ""
    return Found(result, f"{plural(len(commits), 'commit')} {span}, by {plural(len(order), 'contributor')}{names}")
