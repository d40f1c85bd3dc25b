"""Which new test is a missing one under another name. Each stands in for one at most."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache

from ..ledger.evidence import RAN, KnownTest
from .removal import Removal
from .sources import Family, Sides

_CANDIDATES = 30
"""Of each rare word, and of equal texts. It keeps a rewritten suite from costing the square of its size."""


class Renames:
    def __init__(self, sides: Sides, removal: Removal) -> None:
        self._sides, self._removal = sides, removal
        self._ran_now = cache(sides.new.ran)
        self._ran_before = cache(sides.surviving)

    def families(self, missing: Sequence[Family], fresh: Sequence[Family]) -> dict[Family, Family]:
        pairs: dict[Family, Family] = {}
        taken: set[Family] = set()

        def pair(key: Callable[[Family, str | None], Hashable], fits: Callable[[Family, Family], bool]) -> None:
            free = defaultdict(list)
            for new in fresh:
                if new not in taken and (found := key(new, new.file)):
                    free[found].append(new)
            for old in missing:
                others = [] if old in pairs else free.get(key(old, self._sides.path_now(old.file)), [])
                if match := next((new for new in others[:_CANDIDATES] if fits(old, new)), None):
                    others.remove(match)
                    taken.add(match)
                    pairs[old] = match

        def runs_alike(old: Family, new: Family) -> bool:
            kept = self._kept(old, new)
            return kept is None or kept >= 0.5

        def is_moved_document(old: Family, new: Family) -> bool:
            text = self._sides.old.text(old.file or "")
            return old.file != new.file and text is not None and text == self._sides.new.text(new.file or "")

        def takes_over(old: Family, new: Family) -> bool:
            kept = self._kept(old, new)
            # An example in a docstring is named after its function.
            return kept == 1 or (kept is None and old.names[-1].rpartition(".")[2] in self._removal.old_names)

        pair(lambda each, file: file and (file, each.names, each.words), lambda old, new: True)
        pair(lambda each, file: file and (file, each.names), lambda old, new: True)
        pair(lambda each, file: each.words and (each.names, each.words), runs_alike)
        pair(lambda each, file: each.words and (each.names[-1], each.words), runs_alike)
        pair(lambda each, file: each.words and (file, each.words), runs_alike)
        pair(lambda each, file: each.words, runs_alike)
        # An inherited or generated test has no text of its own.
        pair(lambda each, file: not each.words and each.names[-1], lambda old, new: self._kept(old, new) == 1)
        pair(lambda each, file: not each.words and file and (file, each.names[:-1]), takes_over)
        pair(lambda each, file: each.file and not self._sides.roles.is_code(each.file), is_moved_document)
        left = [old for old in missing if old not in pairs], [new for new in fresh if new not in taken]
        for _, old, new in sorted(self._similar(*left), key=lambda found: -found[0]):
            if old not in pairs and new not in taken:
                taken.add(new)
                pairs[old] = new
        return pairs

    def _kept(self, old: Family, new: Family) -> float | None:
        """The share of the old test's surviving lines that the new one runs, if that is known."""
        if not old.is_traced or not any(test.outcome in RAN for test in new.cases.values()):
            return None
        # A case that was dropped must not hide that the others were renamed.
        now = frozenset().union(*map(self._ran_now, new.cases.values()))
        before = filter(None, map(self._ran_before, old.cases.values()))
        return max((len(lines & now) / len(lines) for lines in before), default=None)

    def _similar(self, missing: list[Family], fresh: list[Family]) -> Iterator[tuple[float, Family, Family]]:
        if not (missing and fresh):
            return
        users = defaultdict(list)
        for new in fresh:
            for word in set(new.words):
                users[word].append(new)
        for old in missing:
            rarest = sorted(users.keys() & set(old.words), key=lambda word: (len(users[word]), word))[:3]
            for new in dict.fromkeys(new for word in rarest for new in users[word][:_CANDIDATES]):
                likeness = self._likeness(old, new)
                if likeness < (0.5 if old.names[-1] == new.names[-1] else 0.75):
                    continue
                kept = self._kept(old, new)
                if kept is None or kept == 1 or (kept >= 0.8 and likeness >= 0.95):
                    yield likeness, old, new

    def _likeness(self, old: Family, new: Family) -> float:
        if not self._sides.is_same_language(old.file, new.file):
            return 0
        # A test is often renamed because the function that it calls was.
        before = ["" if word in self._removal.old_names else word for word in old.words[:500]]
        after = ["" if word in self._removal.new_names else word for word in new.words[:500]]
        if "" not in before or "" not in after:
            before, after = list(old.words[:500]), list(new.words[:500])
        matcher = SequenceMatcher(None, before, after, autojunk=False)
        extended = len(before) >= 3 and matcher.find_longest_match().size == len(before)
        return max(matcher.ratio(), 0.9 if extended else 0)

    def cases(self, old: Family, new: Family, current: Sequence[KnownTest]) -> Iterator[tuple[KnownTest, KnownTest]]:
        """`current` is every case that the function has now, new or not."""
        yield from ((test, new.cases[case]) for case, test in old.cases.items() if case in new.cases)
        missing = [test for case, test in old.cases.items() if case not in new.cases]
        fresh = [test for case, test in new.cases.items() if case not in old.cases]
        if not old.is_traced or not (missing and fresh):
            yield from zip(missing, fresh, strict=False)
            return
        alike: dict[Hashable, deque[KnownTest]] = defaultdict(deque)
        for test in fresh:
            alike[self._ran_now(test)].append(test)
        unmatched = []
        for test in missing:
            if others := alike.get(self._ran_before(test)):
                yield test, others.popleft()
            else:
                unmatched.append(test)
        # Another value is as good a case only if nothing that the old one reached goes unreached.
        reached = frozenset().union(*map(self._ran_now, current)) if unmatched else frozenset()
        rest = [test for others in alike.values() for test in others]
        replaced = [test for test in unmatched if self._ran_before(test) <= reached]
        ran = [test for test in rest if test.outcome in RAN]
        yield from zip(replaced, ran, strict=False)
        others_left = [test for test in unmatched if test not in replaced[: len(ran)]]
        yield from zip(others_left, (test for test in rest if test.outcome not in RAN), strict=False)
