"""What a change to a node may reach, which tests to run for it, and what of it nothing tests."""

from collections.abc import Iterator
from typing import Annotated

from attrs import field, frozen

from covledger.api import Arg, plural, some
from covledger_evidence_api import DETAIL, Found, Paged, Query

from .._records import CALLABLE, Link, shown
from .coverage import FUNCTIONS, Join
from .filters import NODE, Direction, Filter, Filtered
from .head import Head
from .reader import Reader
from .selection import Measurement, Tests, tests_to_run
from .snapshots import Item
from .views import Edge, Node

_MOST_VISITS, _MOST_MEMBERS, _MOST_LEADS, _MOST_FURTHER = 3000, 2000, 100, 100


@frozen(kw_only=True)
class Reach(Paged):
    node: Annotated[str, Arg(NODE)]
    direction: Annotated[Direction, Arg("incoming finds what a change may break; outgoing, what it uses.")] = "outgoing"
    depth: Annotated[int, Arg("Hops to follow.", 1, 8)] = 3
    filter: Filtered = Filter()  # noqa: RUF009


@frozen
class Lead:
    id: str
    qualified_name: str
    line: int
    reason: str | None = None


@frozen
class Impact:
    root: Node
    tests_to_run: Tests
    affected_count: int
    affected: list[Node]
    further: dict[str, list[str]]
    """By file, the names of the project's own code on later pages."""
    edges: list[Edge] = field(metadata=DETAIL)
    depth_reached: int = field(metadata=DETAIL)
    untested: list[Lead]
    coverage_unknown: list[Lead] = field(metadata=DETAIL)


@frozen
class Reached:
    item: Item
    by: Link
    hops: int


def graph_impact(reader: Reader, query: Query, request: Reach) -> Found:
    head, is_test, incoming = reader.head, reader.conventions.is_test, request.direction == "incoming"
    root, join = head.find(request.node, query), Join(reader.index, head.graph, query)
    own = _members(head, query, root)
    walked = _walk(head, query, root, own, request.direction, request.depth, request.filter)
    reached = sorted(walked, key=lambda each: each.item.path not in head.core)
    listed = query.page(reached)
    items = [each.item for each in listed]
    judged = [each for each in dict.fromkeys(own + items) if each.kind in FUNCTIONS and not is_test(each.path)]
    verdicts = join.judge(judged)
    untested = [_lead(each) for each in judged if not verdicts[each.id].reason and not verdicts[each.id].ran]
    unknown = [_lead(each, reason) for each in judged if (reason := verdicts[each.id].reason)]
    if unknown:
        query.gap("coverage_unknown", f"Whether tests run {plural(len(unknown), 'function')} of these is not known.")
    if any(each.ran and not each.named for each in verdicts.values()):
        query.gap("tests_unnamed", "The coverage does not say which tests ran this. `covledger verify` records it.")
    if len(untested) > (most := query.most(_MOST_LEADS)) or len(unknown) > _MOST_LEADS:
        query.truncated = True
        query.gap("leads_cut", f"untested stops at {most}, and coverage_unknown at {_MOST_LEADS}.")

    dependants = reached if incoming else list(_walk(head, query, root, own, "incoming", request.depth, request.filter))
    roots, users = [verdicts[each.id] for each in own if each.id in verdicts], {each.item.id for each in dependants}
    direct = {name for each in roots for name in each.tests}
    indirect = {name for id, verdict in verdicts.items() if id in users for name in verdict.tests} - direct
    # A class or a file is more than its functions, and what runs on loading belongs to no test.
    is_whole = root.kind in FUNCTIONS and bool(direct) and all(each.is_whole for each in roots)
    near = [each.item for each in dependants]
    tests = tests_to_run(head, query, own, near, Measurement(direct, indirect, is_whole))

    core = [each.item for each in reached if each.item.path in head.core]
    names = some(each.short for each in core) or "none"
    summary = (
        f"{root.short} {'is reached by' if incoming else 'reaches'} {plural(len(reached), 'node')} within "
        f"{plural(request.depth, 'hop')}, {len(core)} outside tests: {names}. "
        f"Run {plural(tests.file_count, 'test file')}: {len(direct)} tests are measured to run it, and "
        f"{tests.static_count} more are linked to it."
    )
    impact = Impact(
        root=join.nodes([root], detail=not query.is_brief)[0],
        tests_to_run=tests,
        affected_count=len(reached),
        affected=join.nodes(items),
        further=_by_file(head, query, [each.item for each in query.after_page(reached)]),
        edges=[head.graph.edge(each.by) for each in listed],
        depth_reached=max((each.hops for each in reached), default=0),
        untested=untested[:most],
        coverage_unknown=unknown[:_MOST_LEADS],
    )
    return Found(impact, summary)


def _by_file(head: Head, query: Query, items: list[Item]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for item in [each for each in items if each.path in head.core][: query.most(_MOST_FURTHER, for_each=8)]:
        found.setdefault(item.path, []).append(item.short)
    return found


def _members(head: Head, query: Query, root: Item) -> list[Item]:
    """To change a file or a class is to change what it defines."""
    found = [root]
    for item in found:
        if item.kind in CALLABLE:
            continue
        if (members := head.members(item)) and len(found) >= _MOST_MEMBERS:
            query.truncated = True
            query.gap("members_cut", f"Only {len(found):,} of its members are followed. Ask about one of its classes.")
            break
        found += members
    return found


def _walk(
    head: Head, query: Query, root: Item, own: list[Item], direction: str, depth: int, wanted: Filter
) -> Iterator[Reached]:
    """Breadth first."""
    seen, level = {root.id}, own
    # What a file or class uses within itself is no news, unless containment is asked for.
    if direction == "incoming" and "defines" not in wanted.edge_kinds:
        seen.update(each.id for each in own)
    for hops in range(1, depth + 1):
        query.check()
        steps = [
            (link.trust == "ambiguous", other.path not in head.core, head.degrees.get(other.id, 0), other.id, link)
            for item in level
            for link, other in wanted.steps(head, item.id, direction)
            if other.id not in seen and _carries(head, link, other, root, wanted)
        ]
        level = []
        for *_, id, link in sorted(steps, key=lambda each: each[:4]):
            if id not in seen:
                seen.add(id)
                level.append(head.items[id])
                yield Reached(head.items[id], link, hops)
                if len(seen) > _MOST_VISITS:
                    query.truncated = True
                    query.gap("walk_cut", f"The walk stopped at {_MOST_VISITS:,} nodes, so counts are lower bounds.")
                    return
        level = [each for each in level if each.path]


def _carries(head: Head, link: Link, other: Item, root: Item, wanted: Filter) -> bool:
    """Unless a filter asks for them, containment and outside code are left out: they would reach everything."""
    if not other.path:
        return bool(wanted.node_kinds)
    if link.kind in ("defines", "exports", "records_decision") and not wanted.edge_kinds:
        # A closure runs on behalf of the function that defines it.
        return link.source == root.id or head.items[link.source].kind in CALLABLE
    return True


def _lead(item: Item, reason: str | None = None) -> Lead:
    return Lead(shown(item.id), item.name, item.line, reason)
