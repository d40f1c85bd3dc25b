"""Which commits reach which. A commit is its position in a list that has ancestors first."""

from collections.abc import Collection, Sequence

from ._stored import Commit

_NEW, _OLD = 1, 2


class Ancestry:
    def __init__(self, commits: Sequence[Commit]) -> None:
        self.position = known = {commit.sha: number for number, commit in enumerate(commits)}
        self._parents = [
            [known[sha] for sha in commit.parents if known.get(sha, number) < number]
            for number, commit in enumerate(commits)
        ]

    def between(self, old: str | None, new: str) -> tuple[list[int], bool]:
        """What `new` reaches and `old` does not, newest first, and whether `new` reaches `old`."""
        top, bottom = self.position[new], self.position[old] if old else None
        marks, found, waiting = bytearray(len(self._parents)), [], int(top != bottom)
        marks[top] = _NEW
        if bottom is not None:
            marks[bottom] |= _OLD
        for number in range(max(top, bottom or 0), -1, -1):
            if not waiting:
                break
            if (mark := marks[number]) == _NEW:
                found.append(number)
                waiting -= 1
            for parent in self._parents[number] if mark else ():
                waiting -= marks[parent] == _NEW
                marks[parent] |= mark
                waiting += marks[parent] == _NEW
        return found, bottom is None or bool(marks[bottom] & _NEW)

    def reaches(self, new: str, old: str) -> bool:
        return self.position[old] <= self.position[new] and self.between(old, new)[1]

    def nearest(self, shas: Collection[str]) -> dict[str, tuple[str | None, int]]:
        """For each, the ancestor among them that leaves the fewest commits in between, and that count."""
        wanted = {self.position[sha]: sha for sha in shas}
        last_child = {parent: number for number, parents in enumerate(self._parents) for parent in parents}
        # For each commit with children to come: its ancestors as bits, and the wanted one that reaches most.
        open_: dict[int, tuple[int, tuple[int, str]]] = {}
        found = {}
        for number, parents in enumerate(self._parents):
            bits, best = 1 << number, (0, "")
            for parent in parents:
                bits, best = bits | open_[parent][0], max(best, open_[parent][1])
            for parent in parents:
                if last_child[parent] == number:
                    open_.pop(parent, None)
            if number in wanted:
                found[wanted[number]] = best[1] or None, bits.bit_count() - best[0]
                best = bits.bit_count(), wanted[number]
            if number in last_child:
                open_[number] = bits, best
        return found

    def first_reached_by(self, shas: Sequence[str]) -> dict[int, str]:
        """For each commit, the first of `shas` that reaches it."""
        found: dict[int, str] = {}
        for sha in shas:
            waiting = [self.position[sha]]
            while waiting:
                if (number := waiting.pop()) not in found:
                    found[number] = sha
                    waiting += self._parents[number]
        return found
