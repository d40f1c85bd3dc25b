"""The calls that the source does not show, and that a measurement of each test does."""

from collections import defaultdict

from msgspec.structs import replace

from covledger_evidence_api import Index

from .._records import CALLABLE, OBSERVED, OBSERVED_BY_TEST, Link
from .coverage import body_of
from .head import Head
from .naming import TestNames
from .snapshots import Item, entity_of

_FILES_AT_ONCE, _MOST_TESTS = 100, 3


def observed_links(index: Index, head: Head) -> list[Link]:
    """For each function, the tests that ran it without running any sure caller of it.

    If such a test ran just one of its possible callers, that one called it. Otherwise the edge is the test's own.
    """
    if not any(each.names_tests for each in index.recorded.snapshots()):
        return []
    tests, runners = _runners(index, head)
    found = []
    for id, ran in runners.items():
        calls = [link for link in head.incoming.get(id, ()) if link.kind == "calls" and link.source != id]
        doubtful = [link for link in calls if link.trust == "ambiguous"]
        for link in calls:
            if link.trust != "ambiguous":
                # What a caller that was not measured ran is not known, and may explain everything.
                ran &= ~runners.get(link.source, 0 if head.items[link.source].kind == "test" else -1)
        once = twice = 0
        for link in doubtful:
            once, twice = once | runners.get(link.source, 0), twice | once & runners.get(link.source, 0)
        found += [
            replace(link, reason=OBSERVED, rivals=()) for link in doubtful if ran & ~twice & runners.get(link.source, 0)
        ]
        left, target = ran & ~once, head.items[id]
        for _ in range(min(left.bit_count(), _MOST_TESTS) if target.path in head.core else 0):
            test, left = tests[(left & -left).bit_length() - 1], left & left - 1
            assert test.definition
            found.append(Link(test.id, id, "calls", OBSERVED_BY_TEST, target.path, test.definition.span))
    return found


def _runners(index: Index, head: Head) -> tuple[list[Item], dict[int, int]]:
    """The tests, and for each measured function a bit for each test that ran it."""
    names, bits, numbers = TestNames(head), dict[tuple[str, ...], int](), dict[Item, int]()
    functions, runners = defaultdict[str, list[Item]](list), dict[int, int]()
    for item in head.items.values():
        if item.kind in CALLABLE and item.kind != "test":
            functions[item.path].append(item)

    def mask(group: tuple[str, ...]) -> int:
        if group not in bits:
            nodes = {node for name in group if (node := names.node(name)) and node.kind == "test"}
            bits[group] = sum(1 << numbers.setdefault(node, len(numbers)) for node in sorted(nodes))
        return bits[group]

    paths = sorted(functions)
    for start in range(0, len(paths), _FILES_AT_ONCE):
        batch = ((path, head.graph.entries[path].blob) for path in paths[start : start + _FILES_AT_ONCE])
        for path, evidence in index.recorded.coverage(batch).items():
            semantics = head.graph.conventions.of(head.graph.entries[path].language or "").semantics
            for measured in (each for each in evidence.measured if each.snapshot.names_tests):
                by_line = defaultdict[int, int](int)
                for group in measured.tests:
                    own = mask(tuple(group.names))
                    for line in group.lines:
                        by_line[line] |= own
                for item in functions[path]:
                    body = body_of(entity_of(item), semantics, measured)
                    # Its first line is its own; later ones may be those of a function inside it.
                    if body.lines and not body.counted:
                        runners[item.id] = runners.get(item.id, 0) | by_line[min(body.lines)]
    return list(numbers), runners | {test.id: 1 << number for test, number in numbers.items()}
