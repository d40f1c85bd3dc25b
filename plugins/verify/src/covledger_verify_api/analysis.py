"""What a language's plugin tells `verify` about its code. Each default is right for a language that tells nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from attrs import frozen

from covledger.api import Source

from .ledger import Failure, Function, Ledger, Marks, Outline, Shape, mask_of, split_arc
from .selection import Selector, Situation

Place = tuple[str, Function]
# An index costs about as much as this many.
_SEARCHES_WITHOUT_INDEX = 8


class Follower:
    """Questions about the code of one ledger. A language's own overrides the last six."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._runners: dict[tuple[str, int, int], set[str]] = {}
        self._places: dict[str, dict[int, list[int]]] = {}
        self._files: dict[frozenset[str], set[str]] = {}
        self._searches = 0

    @cached_property
    def costs(self) -> dict[str, float]:
        return self.ledger.costs()

    def files_run_by(self, units: Iterable[str]) -> set[str]:
        if (wanted := frozenset(units)) not in self._files:
            marks = self.ledger.marks.items()
            self._files[wanted] = {path for path, each in marks if not wanted.isdisjoint(each.units)}
        return self._files[wanted]

    def mask(self, path: str, lines: Iterable[int]) -> int:
        """The marks that begin or end on these lines."""
        table = self.ledger.marks.get(path, Marks()).table
        if path not in self._places:
            places = self._places[path] = defaultdict(list)
            for number, mark in enumerate(table):
                for line in split_arc(mark):
                    places[line].append(number)
        return mask_of((number for line in lines for number in self._places[path].get(line, ())), len(table))

    def ran(self, path: str, lines: Iterable[int]) -> set[str]:
        """The units that ran any of these lines."""
        return self.ledger.marks[path].touching(self.mask(path, lines)) if path in self.ledger.marks else set()

    def callers(self, path: str, function: Function) -> set[str]:
        if (key := (path, function.first, function.last)) not in self._runners:
            self._runners[key] = self.ran(path, range(function.first, function.last + 1))
        return self._runners[key]

    @cached_property
    def _functions(self) -> list[Place]:
        loaded = (each for each in self.ledger.outlines.items() if each[0] in self.ledger.marks)
        return [(path, function) for path, outline in loaded for function in outline.functions]

    @cached_property
    def _mentioning(self) -> dict[str, list[Place]]:
        places = defaultdict(list)
        for place in self._functions:
            for name in place[1].mentions:
                places[name].append(place)
        return places

    def mentioning(self, names: Iterable[str]) -> list[Place]:
        if not (wanted := dict.fromkeys(names)):
            return []
        self._searches += 1
        if self._searches > _SEARCHES_WITHOUT_INDEX:
            return [place for name in wanted for place in self._mentioning.get(name, ())]
        is_absent = frozenset(wanted).isdisjoint
        return [place for place in self._functions if not is_absent(place[1].mentions)]

    def functions_at(self, path: str, lines: Collection[int]) -> list[Place]:
        functions = self.ledger.outlines[path].functions if path in self.ledger.outlines else ()
        return [(path, each) for each in functions if any(each.first <= line <= each.last for line in lines)]

    def importers(self, path: str) -> set[str]:
        """The file, and all that may import it, directly or not."""
        return {path}

    def imported(self, paths: Iterable[str]) -> set[str]:
        """The files, and all that they may import, directly or not."""
        return set(paths)

    def naming_it(self, path: str) -> set[str]:
        """The loaded files whose own text imports it."""
        return set()

    def minds_tracer(self) -> bool:
        """Whether loaded code asks if it is traced, and so may skip or pass just because it is."""
        return False

    def may_sense_tracing(self, test: str) -> bool:
        """Whether it may measure something that tracing alters."""
        return True

    def is_fault_of_the_text(self, failure: Failure) -> bool:
        """Such as a syntax error, which no other test can have caused."""
        return False


class Analyst:
    def compares(self, path: str) -> bool:
        """Whether it needs this file's earlier text. Where single tests are traced, code gets an outline too."""
        return False

    def restate(
        self, source: Source, old: Source, ledger: Ledger, text: Callable[[str], bytes | None]
    ) -> tuple[Shape, ...] | None:
        """The shapes of an edited file in its new text, if no test of the ledger can tell it from the old."""
        return None

    def outline(self, path: str, text: bytes) -> Outline:
        raise NotImplementedError

    def selector(self, situation: Situation) -> Selector:
        return Selector(situation)

    def follower(self, ledger: Ledger) -> Follower:
        return Follower(ledger)


@frozen
class Analysis:
    """An extension, which a language's plugin yields."""

    name: str
    """The `family` of its languages."""
    create: Callable[[], Analyst]
