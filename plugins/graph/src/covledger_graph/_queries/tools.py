"""Searching the head's graph, and reading a node and its neighbours."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, NamedTuple

from attrs import field, frozen

from covledger.api import Arg, plural, some
from covledger_evidence_api import WHOLE, EvidenceError, Found, Limited, Paged, Query

from .._records import STRUCTURAL, Link, shown
from .coverage import Join
from .filters import NODE, Direction, Filter, Filtered
from .head import Head
from .reader import Reader, among
from .snapshots import Item, community_id
from .views import Analysis, Community, Edge, Node, Projection

_FIRST_EDGES, _MOST_MEMBERS, _MOST_WORDS = 25, 240, 12
# A node's size in an answer, besides about four copies of its name; and the room for a community's nodes.
_NODE_BYTES, _MEMBER_BYTES = 470, 150_000


@frozen(kw_only=True)
class Search(Paged):
    query: Annotated[str | None, Arg("A name, part of a path, or a few words. Omit it for the overview.")] = None
    filter: Filtered = Filter()  # noqa: RUF009


@frozen
class Hit:
    node: Node
    score: int
    matched_by: str


@frozen
class Hits:
    hits: list[Hit]


class _Scored(NamedTuple):
    score: int
    how: str
    item: Item


def graph_query(reader: Reader, query: Query, request: Search) -> Found:
    head, wanted = reader.head, request.filter
    join = Join(reader.index, head.graph, query)
    for code, sentence in head.graph.gaps:
        query.gap(code, sentence)
    if request.query is None:
        ranked = [each for each in head.ranked if wanted.admits_node(each)] if wanted.node_kinds else head.ranked
        items = query.page(ranked)
        links = among(query, head.graph, items, query.most(min(3 * len(items), 150), for_each=0.5), wanted.admits_link)
        for each in head.graph.snapshot.outline.clusters[:8]:
            query.link("community", community_id(each.label))
        summary = f"{plural(len(ranked), 'node')}; the most connected: {_names(items, 8)}."
        return Found(Projection(join.nodes(items), [head.graph.edge(each) for each in links]), summary)
    scored = _search(head, request.query.strip().lower(), wanted)
    page = query.page(scored)
    nodes = join.nodes([each.item for each in page])
    hits = [Hit(node, each.score, each.how) for node, each in zip(nodes, page, strict=True)]
    listed = some((f"{each.kind} {each.qualified_name}" for each in nodes), 4)
    return Found(Hits(hits), f"{plural(len(scored), 'match', 'matches')}: {listed or 'try fewer or shorter words'}.")


def _search(head: Head, text: str, wanted: Filter) -> list[_Scored]:
    """By score, kind of match and label. Among namesakes, the project's own most connected code comes first."""
    if exact := head.ids.get(text):
        return [_Scored(0, "id", exact)] if wanted.admits_node(exact) else []
    words = list(dict.fromkeys(re.findall(r"[^\W_]+", text)))[:_MOST_WORDS]
    present = Counter(index for word in words for index, name in enumerate(head.names) if word in name)
    found = []
    for index in sorted(present) if words else [index for index, name in enumerate(head.names) if text in name]:
        item, name = head.ranked[index], head.names[index]
        if wanted.node_kinds and not wanted.admits_node(item):
            continue
        if text not in name:
            score, how = 20 + 5 * (len(words) - present[index]), "words"
        elif text == name and item.path:
            score, how = 1, "qualified_name"
        elif text == item.path.lower():
            score, how = 2, "path"
        elif text == item.label.lower():
            score, how = 3, "label"
        else:  # A qualified name holds the path and the label, so theirs are its substrings too.
            score, how = 10, "label_substring" if text in item.label.lower() else "qualified_name_substring"
        found.append(_Scored(score, how, item))
    return sorted(found, key=lambda each: (each.score, each.how, each.item.label))


@frozen(kw_only=True)
class OneNode(Limited):
    node: Annotated[str, Arg(NODE)]


@frozen
class Explained:
    node: Node = field(metadata=WHOLE)
    incoming_count: int
    outgoing_count: int
    incoming_kinds: dict[str, int]
    outgoing_kinds: dict[str, int]
    edges: list[Edge]
    nodes: list[Node]
    """Their ends."""


def graph_get_node(reader: Reader, query: Query, request: OneNode) -> Found:
    head = reader.head
    item = head.find(request.node, query)
    node = Join(reader.index, head.graph, query).nodes([item], detail=True)[0]
    sides = head.links(item.id, "incoming"), head.links(item.id, "outgoing")
    kinds = [dict(sorted(Counter(link.kind for link in side).items())) for side in sides]
    # Each kind and direction takes turns, so that a hundred callers do not hide the one base class.
    turns, queue = Counter[tuple[str, bool]](), list[tuple[bool, int, int, Link]]()
    for link in sorted(head.links(item.id, "both"), key=lambda link: head.interest(link, item.id)):
        turns[group := (link.kind, link.source == item.id)] += 1
        queue.append((not link.home or link.trust == "ambiguous", turns[group], len(queue), link))
    most = query.most(request.limit or _FIRST_EDGES)
    links = sorted((each[3] for each in heapq.nsmallest(most, queue)), key=lambda link: link.kind)
    if len(queue) > most:
        query.truncated = True
        query.gap("edges_cut", f"Of {len(queue)} edges, {most} are shown. graph_get_neighbors pages them all.")
    if node.community_id:
        query.link("community", node.community_id)
    if item.path:
        query.link("entity-lineage", node.id)
    counts = [", ".join(f"{count} {kind}" for kind, count in side.items()) or "none" for side in kinds]
    where = f" at line {node.sources[0].start_line}" if node.sources else ""
    summary = f"{item.kind} {item.name}{where}. Incoming: {counts[0]}. Outgoing: {counts[1]}.{_coverage(node)}"
    edges, ends = [head.graph.edge(each) for each in links], list(map(head.graph.node, _ends(head, links)))
    return Found(Explained(node, len(sides[0]), len(sides[1]), kinds[0], kinds[1], edges, ends), summary)


def _coverage(node: Node) -> str:
    if (found := node.coverage) is None or found.reason:
        return f" Its coverage is unknown ({found.reason})." if found else ""
    tests = f", by {plural(found.test_count, 'test')}" if found.test_count else ""
    checked = f" It is {found.checked.replace('_', ' ')} by mutants." if found.checked else ""
    return f" {found.covered_lines} of {plural(found.total_lines or 0, 'line')} ran{tests}.{checked}"


@frozen(kw_only=True)
class Around(Paged):
    node: Annotated[str, Arg(NODE)]
    direction: Annotated[Direction, Arg("incoming is what uses it; outgoing is what it uses.")] = "both"
    filter: Filtered = Filter()  # noqa: RUF009


def graph_get_neighbors(reader: Reader, query: Query, request: Around) -> Found:
    head, wanted = reader.head, request.filter
    item = head.find(request.node, query)
    links = [link for link, _ in wanted.steps(head, item.id, request.direction)]
    page = query.page(
        sorted(links, key=lambda link: (link.kind in STRUCTURAL, *head.interest(link, item.id), link.kind))
    )
    ends = _ends(head, page)
    nodes = Join(reader.index, head.graph, query).nodes(ends)
    others = _names((each for each in ends if each.id != item.id), 6)
    summary = f"{item.name} has {plural(len(links), 'edge')} ({_kinds(links)}): {others}." if links else "No such edge."
    return Found(Projection(nodes, [head.graph.edge(each) for each in page]), summary)


def _ends(head: Head, links: Iterable[Link]) -> list[Item]:
    return [head.items[id] for id in dict.fromkeys(end for link in links for end in (link.source, link.target))]


def _kinds(links: Iterable[Link]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in sorted(Counter(link.kind for link in links).items()))


def _names(items: Iterable[Item], most: int) -> str:
    return some((each.short for each in items), most) or "none"


@frozen
class Metadata:
    snapshot_id: str
    revision_sha: str
    indexed_files: int
    node_count: int
    edge_count: int
    file_statuses: dict[str, int]


@frozen
class Described:
    metadata: Metadata
    analysis: Analysis
    projection: Projection


def read_overview(reader: Reader, query: Query, id: str) -> Found:
    if id != "overview":
        raise EvidenceError("not_found", "The only graph resource has the id `overview`.")
    return graph_query(reader, query, Search())


def read_snapshot(reader: Reader, query: Query, id: str) -> Found:
    if not (commit := next((commit for commit, each in reader.snapshots.items() if each == id), None)):
        raise EvidenceError("not_found", "No snapshot has that id. The resource list has the newest.")
    state, statuses = reader.state(query, commit), reader.graph(commit).snapshot.statuses
    metadata = Metadata(id, commit, state.indexed_files, state.node_count, state.edge_count, statuses)
    hubs = some(each.qualified_name for each in state.analysis.hubs) or "none"
    summary = (
        f"{plural(state.indexed_files, 'file')} and {plural(state.node_count, 'node')} at {commit[:8]}. Hubs: {hubs}."
    )
    return Found(Described(metadata, state.analysis, state.projection), summary)


def list_snapshots(reader: Reader) -> list[tuple[str, str]]:
    commits = dict.fromkeys((reader.index.plan.head, *reversed(reader.index.plan.commits)))
    return [(reader.snapshots[commit], f"The graph at {commit[:8]}") for commit in commits]


@frozen
class Members:
    community: Community
    files: list[str]
    nodes: list[Node]
    edges: list[Edge]


def read_community(reader: Reader, query: Query, id: str) -> Found:
    head, labels = reader.head, reader.head.graph.labels
    if not (label := next((each for each in set(labels.values()) if community_id(each) == id), None)):
        raise EvidenceError("not_found", "The head's graph has no such community. Take a node's community_id.")
    members = [each for each in head.ranked if labels.get(each.path) == label]
    crossing = sorted((-head.across[each.id], each.path, each.id) for each in members if each.id in head.across)
    hubs = [shown(each.id) for each in members[:5] if each.id in head.degrees]
    bridges, score = [shown(id) for _, _, id in crossing[:5]], sum(head.degrees[each.id] for each in members)
    items, room = [], _MEMBER_BYTES
    for each in members[:_MOST_MEMBERS]:
        if (room := room - _NODE_BYTES - 4 * len(each.name.encode())) > 0:
            items.append(each)
    if len(items) < len(members):
        query.truncated = True
        query.gap("members_cut", f"Of {len(members)} members, the {len(items)} most connected are shown.")
    edges = [head.graph.edge(each) for each in among(query, head.graph, items, 100)]
    files = list(dict.fromkeys(each.path for each in members))
    community = Community(id, label, len(members), hubs, bridges, score)
    summary = (
        f"Around {label}: {plural(len(files), 'file')}, {plural(len(members), 'node')}. Hubs: {_names(members[:5], 5)}."
    )
    return Found(Members(community, files[:100], [head.graph.node(each) for each in items], edges), summary)
