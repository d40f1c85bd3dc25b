"""A snapshot's hubs and communities, kept up as files come and go."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

from msgspec import Struct, field

from covledger_graph_api.files import folder

from .._records import HUBS, Cluster, Linked, Outline, ties

_K = TypeVar("_K")
_CLUSTERS, _ROUNDS = 20, 8
Ranked = list[tuple[int, str, int]]
"""(minus the degree, path, node), so that the best sorts first."""


class Best(NamedTuple):
    """Of one file."""

    score: int
    """The sum of its nodes' degrees."""
    hubs: Ranked
    bridges: Ranked


class Tally(Struct):
    sizes: dict[str, int] = field(default_factory=dict)
    ties: dict[str, dict[str, dict[int, int]]] = field(default_factory=dict)
    """File -> a file that it is tied to -> its node -> edges."""
    references: dict[int, int] = field(default_factory=dict)
    edges: int = 0
    weights: dict[str, dict[str, int]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    best: dict[str, Best] = field(default_factory=dict)


class Outliner:
    def __init__(self, tally: Tally, is_core: Callable[[str], bool]) -> None:
        self.tally, self._is_core = tally, is_core
        self._touched: set[str] = set()

    def count(self, path: str, linked: Linked, sign: int) -> None:
        tally = self.tally
        tally.edges += sign * len(linked.links)
        _bump(tally.sizes, path, sign * len(linked.ids))
        for id in linked.references:
            _bump(tally.references, id, sign)
        self._touched.add(path)
        for link, source, target in ties(path, linked, self._is_core):
            _bump(tally.ties.setdefault(path, {}).setdefault(link.home, {}), source, sign)
            _bump(tally.ties.setdefault(link.home, {}).setdefault(path, {}), target, sign)
            self._touched.add(link.home)

    def outline(self) -> Outline:
        tally, regroup = self.tally, False
        for path in self._touched:
            own = tally.ties[path] = {other: nodes for other, nodes in tally.ties.get(path, {}).items() if nodes}
            # Coarse weights seldom change, so most commits keep their parent's communities.
            weights = {other: sum(nodes.values()).bit_length() for other, nodes in own.items() if other != path}
            if path not in tally.sizes:
                regroup |= tally.weights.pop(path, None) is not None
                del tally.ties[path]
                tally.best.pop(path, None)
            elif weights != tally.weights.get(path):
                tally.weights[path], regroup = weights, True
        if regroup:
            before, tally.labels = tally.labels, communities(tally.weights)
            moved = [path for path, label in tally.labels.items() if before.get(path) != label]
            self._touched.update(moved, *(tally.weights[path] for path in moved))
        for path in self._touched & tally.sizes.keys():
            tally.best[path] = self._rank(path)
        self._touched = set()
        members: dict[str, list[str]] = {}
        for path, label in tally.labels.items():
            members.setdefault(label, []).append(path)
        clusters = [self._cluster(label, paths) for label, paths in members.items()]
        clusters.sort(key=lambda each: (-each.score, -each.member_count, each.label))
        best = tally.best.values()
        hubs, bridges = _top((each.hubs for each in best), HUBS), _top((each.bridges for each in best), HUBS)
        return Outline(clusters[:_CLUSTERS], len(clusters), hubs, bridges)

    def _rank(self, path: str) -> Best:
        degrees: Counter[int] = Counter()
        across: Counter[int] = Counter()
        for other, nodes in self.tally.ties[path].items():
            degrees.update(nodes)
            if self.tally.labels[other] != self.tally.labels[path]:
                across.update(nodes)
        hubs, bridges = (sorted((-n, path, id) for id, n in each.items() if id)[:HUBS] for each in (degrees, across))
        return Best(degrees.total() - degrees[0], hubs, bridges)

    def _cluster(self, label: str, paths: list[str]) -> Cluster:
        best = [self.tally.best[path] for path in paths]
        hubs = [id for id, _, _ in _top((each.hubs for each in best), 5)]
        bridges = [id for id, _, _ in _top((each.bridges for each in best), 5)]
        size = sum(self.tally.sizes[path] for path in paths)
        return Cluster(label, size, hubs, bridges, sum(each.score for each in best))


def _top(rankings: Iterable[Ranked], count: int) -> list[tuple[int, str, int]]:
    """(node, its file, its degree)"""
    leading = heapq.nsmallest(count, filter(None, rankings))
    return [(id, path, -minus) for minus, path, id in sorted(each for some in leading for each in some)[:count]]


def _bump(counts: dict[_K, int], key: _K, by: int) -> None:
    if total := counts.get(key, 0) + by:
        counts[key] = total
    else:
        counts.pop(key, None)


def communities(weights: Mapping[str, Mapping[str, int]]) -> dict[str, str]:
    """Path -> label: the most tied file of its community, or its folder if it is tied to none.

    Each file in turn takes the label that adds most modularity. A plain vote would let a few hubs claim everything.
    """
    paths = sorted(path for path, others in weights.items() if others)
    number = {path: index for index, path in enumerate(paths)}
    edges = [[(number[other], weight) for other, weight in weights[path].items()] for path in paths]
    strength = [sum(weights[path].values()) for path in paths]
    labels, mass, total = list(range(len(paths))), strength.copy(), sum(strength)
    for _ in range(_ROUNDS):
        before = labels.copy()
        for index, own in enumerate(strength):
            mass[labels[index]] -= own
            votes = {labels[index]: 0}
            for other, weight in edges[index]:
                votes[labels[other]] = votes.get(labels[other], 0) + weight
            labels[index] = min([(own * mass[label] - total * vote, label) for label, vote in votes.items()])[1]
            mass[labels[index]] += own
        if labels == before:
            break
    centres = {labels[index]: paths[index] for index in sorted(range(len(paths)), key=lambda i: (strength[i], -i))}
    return {p: centres[labels[number[p]]] if p in number else f"{folder(p) or '.'}/" for p in sorted(weights)}
