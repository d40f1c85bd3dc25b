"""Tests whose coverage another test contains, and a small set of tests with all of the coverage."""

import functools
import heapq
from collections import defaultdict
from collections.abc import Collection, Sequence

from attrs import frozen

from covledger.api import Cache, Project, Snapshot

from ._grouping import shares

_matrices: Cache["Matrix"] = Cache(1)


@frozen(slots=False)
class Matrix:
    """One row for each distinct signature that is not empty."""

    names: Sequence[list[str]]
    rows: Sequence[dict[int, int]]
    """File -> a bit for each of its observations."""

    @functools.cached_property
    def sizes(self) -> list[int]:
        return [sum(bits.bit_count() for bits in row.values()) for row in self.rows]

    @functools.cached_property
    def contained(self) -> list[tuple[int, int]]:
        """(row, the largest row that holds all of it and more). That one is itself in no other."""
        rows, sizes = self.rows, self.sizes
        order = sorted(range(len(rows)), key=lambda index: -sizes[index])
        maximal, found = defaultdict[int, dict[int, list[int]]](dict), []
        for index in order:
            row = rows[index]
            # Whatever contains it also ran the file where there are fewest distinct sets to try.
            file = min(row, key=lambda file: len(maximal[file]))
            bits = row[file]
            candidates = sorted(
                (other for theirs, others in maximal[file].items() if bits & theirs == bits for other in others),
                key=lambda other: (-sizes[other], other),
            )
            for other in candidates:
                if all(rows[other].get(each, 0) & own == own for each, own in row.items()):
                    found.append((index, other))
                    break
            else:
                for each, own in row.items():
                    maximal[each].setdefault(own, []).append(index)
        return found

    @functools.cached_property
    def cover(self) -> list[tuple[int, int]]:
        """(row, the observations that it adds to those before it), chosen greedily. None can be left out."""
        covered, chosen = defaultdict[int, int](int), []
        heap = [(-size, index) for index, size in enumerate(self.sizes)]
        heapq.heapify(heap)
        while heap:
            promised, index = heapq.heappop(heap)
            gain = self._gain(index, covered)
            if gain == -promised:
                chosen.append(index)
                self._add(index, covered)
            elif gain:
                heapq.heappush(heap, (-gain, index))
        covered.clear()
        gains = []
        for index in self._needed(chosen):
            gains.append((index, self._gain(index, covered)))
            self._add(index, covered)
        return gains

    def _needed(self, chosen: Sequence[int]) -> list[int]:
        """Later choices can make an early one needless."""
        later, after = defaultdict[int, int](int), {}
        for index in reversed(chosen):
            after[index] = {file: later[file] for file in self.rows[index]}
            self._add(index, later)
        before, kept = defaultdict[int, int](int), []
        for index in chosen:
            if any(bits & ~(before[file] | after[index][file]) for file, bits in self.rows[index].items()):
                kept.append(index)
                self._add(index, before)
        return kept

    def _gain(self, index: int, covered: defaultdict[int, int]) -> int:
        return sum((bits & ~covered[file]).bit_count() for file, bits in self.rows[index].items())

    def _add(self, index: int, covered: defaultdict[int, int]) -> None:
        for file, bits in self.rows[index].items():
            covered[file] |= bits


def matrix(project: Project, snapshot: Snapshot, *, ignore_test_files: bool) -> Matrix:
    def build() -> Matrix:
        rows: dict[str, dict[int, int]] = {name: {} for name in project.snapshots.test_names(snapshot)}
        for file, sets in enumerate(shares(project, snapshot, ignore_test_files=ignore_test_files)):
            places: dict[object, int] = {}
            for each in sets:
                keys: Collection[object] = (*each.lines, *each.branches, *((key,) for key in each.functions))
                bits = sum(1 << places.setdefault(key, len(places)) for key in keys)
                for name in each.names:
                    if bits and name in rows:
                        rows[name][file] = bits
        names = defaultdict[tuple[tuple[int, int], ...], list[str]](list)
        for name, row in rows.items():
            if row:
                names[tuple(row.items())].append(name)
        return Matrix(list(names.values()), [rows[tests[0]] for tests in names.values()])

    return _matrices.get((snapshot.id, ignore_test_files), build)
