"""history_lineage."""

from collections.abc import Sequence

from attrs import field, frozen

from covledger.api import plural
from covledger_evidence_api import DETAIL, EvidenceError, Found, Query

from ._changes import MOST_LINKS, Line, Seen
from ._events import Source
from ._inputs import LineageInput
from ._past import Past, moment
from ._reader import Reader
from ._stored import Place, place


@frozen
class Link:
    id: str
    from_entity_id: str = field(metadata=DETAIL)
    to_entity_id: str
    """For `removed_in`, the first snapshot's commit that lacks it."""
    relation: str
    before_revision: str = field(metadata=DETAIL)
    after_revision: str
    exact: bool
    """Otherwise it happened in some commit between the two."""
    trust: str
    evidence: str
    sources: Sequence[Source] = field(metadata=DETAIL)
    candidates: Sequence[str] = field(metadata=DETAIL)


@frozen
class Occurrence:
    revision: str
    id: str
    label: str
    path: str
    line: int


@frozen
class Point:
    revision: str
    committed_at: str
    exact: bool
    """Otherwise the moment is only known to be at or before `revision`; for `last_present`, at or after it."""
    after_revision: str | None = None


@frozen
class Lineage:
    entity_id: str
    entity_label: str
    entity_kind: str
    path: str
    line: int
    lineage: Sequence[Link]
    occurrences: Sequence[Occurrence] = field(metadata=DETAIL)
    first_seen: Point
    last_changed: Point | None
    last_present: Point


def locate(reader: Reader, name: str, sha: str) -> tuple[Place, Line, int]:
    """The entity, a line of snapshots, and a position there that has it: that of `sha` if it can be."""
    line = reader.changes.line(sha)
    try:
        return place(reader.index.graph.find(sha, name)), line, line[sha]
    except EvidenceError as error:
        if error.code != "not_found":
            raise
    return reader.changes.find_absent(name, line, line[sha])


def origin(earlier: Sequence[Seen]) -> Seen | None:
    """How the oldest of its forebears arrived, unless one is older than the first snapshot."""
    born = set()
    for _, change in earlier:
        if change.old and change.old.id not in born:
            return None
        born |= {change.new.id} if change.new else set()
    return earlier[0] if earlier else None


def _point(past: Past, seen: Seen) -> Point:
    step = seen.step
    return Point(step.new, moment(past.commit(step.new).time), step.exact, None if step.exact else step.old)


def _link(seen: Seen) -> Link:
    step, change = seen
    sides = [side for side in (change.old, change.new) if side]
    return Link(
        change.id,
        sides[0].id,
        change.new.id if change.new else step.new,
        change.relation,
        step.old,
        step.new,
        step.exact,
        change.trust,
        f"{seen.sentence()} {change.reason}",
        [Source.of(side) for side in (sides[-1:] if change.relation == "same_as" else sides)],
        change.candidates,
    )


def _last_present(past: Past, id: str, seen: Sequence[Seen], line: Line) -> Point:
    sha, exact = next(reversed(list(line))), True
    own = [each for each in seen if any(side and side.id == id for side in (each.change.old, each.change.new))]
    if own and not (own[-1].change.new and own[-1].change.new.id == id):
        sha, exact = own[-1].step.old, own[-1].step.exact
    return Point(sha, moment(past.commit(sha).time), exact)


def lineage(reader: Reader, query: Query, request: LineageInput) -> Found:
    past, changes = reader.past, reader.changes
    sha = past.snapshot(request.reference)
    entity, line, at = locate(reader, request.entity, sha)
    holder = list(line)[at]
    followed, first = changes.follow(entity.id, line, at), next(iter(line))
    seen, born = [*followed.earlier, *followed.later], origin(followed.earlier)
    links = [each for each in reversed(seen) if each.change.relation != "added"]
    shown = query.page(links)
    past.report(query)
    if holder != sha:
        query.gap("absent_at_reference", f"It does not exist at {past.name(sha)}, so the nearest one is followed.")
    if aside := line.keys() - set(changes.chain(past.head)):
        tip = past.name(max(aside, key=line.__getitem__))
        query.gap("side_branch", f"{tip} is off the main line, whose own changes are listed as later.")
    if followed.cut:
        query.truncated = True
        query.gap("lineage_cut", f"Only the {MOST_LINKS // 2} nearest changes on each side are followed.")
    if vague := sum(not each.step.exact for each in seen):
        query.gap("between_snapshots", f"{plural(vague, 'change')} can only be placed between two snapshots.")
    whole = past.is_root(first)
    if found := reader.origins.of(query, holder, entity):
        first_seen, since = Point(found.sha, moment(past.commit(found.sha).time), True), f"in {found.sha[:8]}"
    elif born:
        first_seen, since = _point(past, born), born.step.when
    else:
        first_seen, since = Point(first, moment(past.commit(first).time), whole), f"by {past.name(first)}"
    if not (found or born or whole):
        query.gap("before_snapshots", f"It may be older than the first snapshot, {past.name(first)}.")
    sides = [(rev, side) for step, c in shown for rev, side in ((step.new, c.new), (step.old, c.old)) if side]
    sides.append((holder, entity))
    places = {Occurrence(rev, side.id, side.label, side.path, side.start_line) for rev, side in sides}
    occurrences = sorted(places, key=lambda each: (-line[each.revision], each.id))
    for occurrence in occurrences:
        query.link("entity-lineage", occurrence.id)
    for each in shown[:10]:
        query.link("causal-thread", each.change.id)
    result = Lineage(
        entity.id,
        entity.label,
        entity.kind,
        entity.path,
        entity.start_line,
        [_link(each) for each in shown],
        occurrences,
        first_seen,
        _point(past, seen[-1]) if seen else None,
        _last_present(past, entity.id, changes.history(entity.id, line), line),
    )
    moves = [each.sentence() for each in links if each.change.relation != "same_as"]
    counts = f"{plural(len(links) - len(moves), 'edit')} and {plural(len(moves), 'other change')}"
    return Found(result, f"{entity.qualified_name} appeared {since}, then had {counts}. {' '.join(moves[:3])}")
