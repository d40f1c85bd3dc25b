"""What a change to a node may reach, which tests to run for it, and what of it nothing tests."""

from collections.abc import Iterator
from typing import Annotated

from attrs import frozen

from covledger.api import Arg, plural, some
from covledger_evidence_api import Found, Query
from covledger_graph_api.files import stem

from .._records import CALLABLE, Link, shown
from .coverage import FUNCTIONS, Join
from .filters import NODE, Direction, Filter, Filtered
from .head import Head
from .reader import Reader
from .snapshots import Item
from .views import Edge, Node

_MOST_VISITS, _MOST_TESTS, _MOST_FILES, _MOST_MEMBERS = 3000, 50, 50, 2000


@frozen
class Reach:
    node: Annotated[str, Arg(NODE)]
    direction: Annotated[Direction, Arg("incoming finds what a change may break; outgoing, what it uses.")] = "outgoing"
    depth: Annotated[int, Arg("Hops to follow.", 1, 8)] = 3
    filter: Filtered = Filter()  # noqa: RUF009
    limit: Annotated[int, Arg("Affected nodes to list.", 1, 100)] = 25


@frozen
class Tests:
    measured_count: int
    measured: list[str]
    """They ran the root's own code."""
    measured_affected_count: int
    measured_affected: list[str]
    """They ran listed code that depends on it, though not the root."""
    static_count: int
    static: list[str]
    """Edges lead from them to the root, and no measurement shows that they ran it."""
    files: list[str]


@frozen
class Lead:
    id: str
    qualified_name: str
    line: int
    reason: str | None = None


@frozen
class Impact:
    root: Node
    affected: list[Node]
    edges: list[Edge]
    depth_reached: int
    tests_to_run: Tests
    untested: list[Lead]
    coverage_unknown: list[Lead]


@frozen
class Reached:
    item: Item
    by: Link
    hops: int


def graph_impact(reader: Reader, query: Query, request: Reach) -> Found:
    head, is_test = reader.head, reader.conventions.is_test
    root, join = head.find(request.node, query), Join(reader.index, head.graph, query)
    own = _members(head, query, root)
    reached = list(_walk(head, query, root, own, request.direction, request.depth, request.filter))
    listed = reached[: request.limit]
    if len(reached) > len(listed):
        query.truncated = True
        rest = "They are not judged for coverage. Raise the limit, lower the depth, or filter."
        query.gap("affected_cut", f"{len(reached) - len(listed)} more nodes were reached and are not listed. {rest}")
    items = [each.item for each in listed]
    judged = [each for each in dict.fromkeys(own + items) if each.kind in FUNCTIONS and not is_test(each.path)]
    verdicts = join.judge(judged)
    untested = [_lead(each) for each in judged if not verdicts[each.id].reason and not verdicts[each.id].ran]
    unknown = [_lead(each, reason) for each in judged if (reason := verdicts[each.id].reason)]
    if unknown:
        query.gap("coverage_unknown", f"Whether tests run {plural(len(unknown), 'function')} of these is not known.")
    if any(each.ran and not each.named for each in verdicts.values()):
        query.gap(
            "tests_unnamed", "The coverage does not say which tests ran this code. `covledger verify` records it."
        )
    if max(len(untested), len(unknown)) > request.limit:
        query.truncated = True
        query.gap("leads_cut", f"untested and coverage_unknown each stop at the limit of {request.limit}.")

    incoming = request.direction == "incoming"
    dependants = reached if incoming else list(_walk(head, query, root, own, "incoming", request.depth, request.filter))
    direct = {name for each in own if each.id in verdicts for name in verdicts[each.id].tests}
    users = {each.item.id for each in dependants}
    indirect = {name for id, verdict in verdicts.items() if id in users for name in verdict.tests} - direct
    tests = _tests(head, query, root, [each.item for each in dependants], direct, indirect)

    nodes, edges = join.nodes(items), [head.graph.edge(each.by) for each in listed]
    depth, leads = listed[-1].hops if listed else 0, (untested[: request.limit], unknown[: request.limit])
    names = some((each.short for each in items), 4) or "none"
    summary = (
        f"{root.short} {'is reached by' if incoming else 'reaches'} {plural(len(reached), 'node')}: {names}. Tests: "
        f"{len(direct)} measured to run it, {len(indirect)} its dependants, {tests.static_count} linked only "
        f"statically. Of {plural(len(judged), 'function')} judged, {len(untested)} untested and "
        f"{len(unknown)} of unknown coverage."
    )
    return Found(Impact(join.nodes([root], detail=True)[0], nodes, edges, depth, tests, *leads), summary)


def _members(head: Head, query: Query, root: Item) -> list[Item]:
    """To change a file or a class is to change what it defines."""
    found = [root]
    for item in found:
        if item.kind in CALLABLE:
            continue
        members = [head.items[link.target] for link in head.outgoing.get(item.id, ()) if link.kind == "defines"]
        if members and len(found) >= _MOST_MEMBERS:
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


def _tests(head: Head, query: Query, root: Item, users: list[Item], direct: set[str], indirect: set[str]) -> Tests:
    measured = {_plain(name) for name in direct | indirect}
    measured |= {name.rpartition("::")[2] for name in measured if "/" not in name}
    linked = [each for each in (root, *users) if each.kind == "test"]
    static = [each.name for each in linked if _plain(each.name) not in measured and each.label not in measured]
    file = head.graph.load([root.path])[root.path].linked.ids[0] if root.path else 0
    named_so = [head.items[link.source].path for link in head.incoming.get(file, ()) if link.kind == "tests"]
    ran = _files_of(head, sorted(direct) + sorted(indirect))
    others = [each.path for each in users if each.kind == "file" and head.graph.conventions.is_test(each.path)]
    files = list(dict.fromkeys(ran + named_so + [each.path for each in linked] + others))
    if max(len(direct), len(indirect), len(static)) > _MOST_TESTS or len(files) > _MOST_FILES:
        query.truncated = True
        query.gap("tests_cut", f"Each list in tests_to_run stops at {_MOST_TESTS}. To run them all, run their files.")
    lists = sorted(direct)[:_MOST_TESTS], sorted(indirect)[:_MOST_TESTS], static[:_MOST_TESTS]
    return Tests(len(direct), lists[0], len(indirect), lists[1], len(static), lists[2], files[:_MOST_FILES])


def _files_of(head: Head, tests: list[str]) -> list[str]:
    """By the path that a name starts with, or by the one test file that a dotted name mentions."""
    stems: dict[str, list[str]] = {}
    for path in head.graph.labels.keys() - head.core:
        stems.setdefault(stem(path), []).append(path)
    found = []
    for start in dict.fromkeys(name.partition("::")[0] for name in tests):
        paths = [path for part in start.partition("[")[0].split(".")[:-1] for path in stems.get(part, ())]
        if start in head.graph.entries:
            found.append(start)
        elif len(paths) == 1:
            found += paths
    return found


def _plain(test: str) -> str:
    """Without its parameters or its phase. A dotted name is cut to its function."""
    name = test.partition("[")[0].partition("|")[0]
    return name if "::" in name else name.rpartition(".")[2]


def _lead(item: Item, reason: str | None = None) -> Lead:
    return Lead(shown(item.id), item.name, item.definition.span[0] if item.definition else 0, reason)
