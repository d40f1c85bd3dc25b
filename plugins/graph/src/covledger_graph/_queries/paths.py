"""The cheapest path between two nodes."""

import heapq
from itertools import count
from typing import Annotated

from attrs import frozen

from covledger.api import Arg, plural
from covledger_evidence_api import EvidenceError, Found, Limited, Query

from .._records import Link
from .coverage import Join
from .filters import NODE, Filter, Filtered
from .head import Head
from .reader import Reader
from .views import Edge, Node

MOST_HOPS, MOST_VISITS = 8, 25_000
_WEIGHTS, _PER_DEGREE = {"extracted": 1.0, "inferred": 1.6, "observed": 2.0, "ambiguous": 3.5}, 0.002


@frozen(kw_only=True)
class Between(Limited):
    from_: Annotated[str, Arg(f"Where the path starts. {NODE}")]
    to: Annotated[str, Arg("Where it ends, named in the same way.")]
    filter: Filtered = Filter()  # noqa: RUF009


@frozen
class Route:
    nodes: list[Node]
    edges: list[Edge]
    total_cost: float
    visited: int


def graph_path(reader: Reader, query: Query, request: Between) -> Found:
    head = reader.head
    start, goal = head.find(request.from_, query), head.find(request.to, query)
    if (found := _cheapest(head, query, start.id, goal.id, request.filter)) is None:
        limits = f"within {MOST_HOPS} hops and {MOST_VISITS:,} visits"
        raise EvidenceError("bounded_no_path", f"No path was found {limits}. Edges have a direction: try the reverse.")
    cost, links, visited = found
    items = [start, *(head.items[each.target] for each in links)]
    nodes, edges = Join(reader.index, head.graph, query).nodes(items), [head.graph.edge(each) for each in links]
    hops = "".join(f" {'perhaps ' * (k.trust == 'ambiguous')}{k.kind} {head.items[k.target].short}," for k in links)
    return Found(Route(nodes, edges, round(cost, 3), visited), f"{start.short}{hops} in {plural(len(links), 'hop')}.")


def _cheapest(
    head: Head, query: Query, start: int, goal: int, wanted: Filter
) -> tuple[float, tuple[Link, ...], int] | None:
    distances = _hops_to(head, goal, start)
    order, fewest, tolls, unfiltered = count(), dict[int, int](), dict[int, float](), wanted == Filter()
    waiting: list[tuple[float, int, float, int, tuple[Link, ...]]] = [(0.0, next(order), 0.0, start, ())]
    while waiting and len(fewest) < MOST_VISITS:
        _, _, cost, id, links = heapq.heappop(waiting)
        # A dearer way to a node still matters if it leaves more hops.
        if fewest.get(id, MOST_HOPS + 1) <= len(links):
            continue
        fewest[id] = len(links)
        if id == goal:
            return cost, links, len(fewest)
        query.check()
        for link in head.outgoing.get(id, ()):
            left = distances.get(target := link.target, distances[0])
            if len(links) + 1 + left > MOST_HOPS or (not link.home and target != goal) or not wanted.admits_link(link):
                continue
            if target == goal or wanted.admits_node(head.items[target]):
                if target not in tolls:
                    both = head.links(target, "both")
                    tolls[target] = _PER_DEGREE * (len(both) if unfiltered else sum(map(wanted.admits_link, both)))
                total = cost + _WEIGHTS[link.trust] + tolls[target]
                heapq.heappush(waiting, (total + left, next(order), total, target, (*links, link)))
    return None


def _hops_to(head: Head, goal: int, start: int) -> dict[int, int]:
    """At least how far nodes are from the goal, which steers the search. Key 0 stands for all that are not listed."""
    distances, level, hops = {goal: 0}, {goal}, 0
    while level and hops < MOST_HOPS and start not in distances:
        hops += 1
        level = {link.source for id in level for link in head.incoming.get(id, ())} - distances.keys()
        distances.update(dict.fromkeys(level, hops))
    return distances | {0: hops + 1 if level else MOST_HOPS + 1}
