"""The head's rules with their ids, order and coverage, derived from the graph's records of each blob."""

import functools
import posixpath
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from attrs import Factory, define, frozen

from covledger.api import Roles
from covledger_evidence_api import OLD_JUDGEMENT, CodeFile, EvidenceError, Index, evidence_id

from . import _wording
from ._comparison import Comparison, compare
from ._generations import Generation, Placed, Unit, read_units
from ._model import Fact
from ._relations import Dependencies
from ._sources import Sources
from ._verdicts import Checked, Tested, check, judge

T = TypeVar("T")
_ASIDE = re.compile(r"(?:^|/)(?:examples?|samples?|demos?|docs?|scripts?|benchmarks?|tools|\.\w+)/")
_MOST_UNITS, _FILES_AT_ONCE = 3000, 100


class FileCount(NamedTuple):
    blob: str
    rules: int
    whole: bool


@frozen
class Stored:
    previous: str | None = None
    """The commit of the latest release before the head."""
    counts: dict[str, FileCount] = Factory(dict)
    """By path."""


@define(eq=False)
class Entry:
    id: str
    placed: Placed
    generation: Generation
    domain_id: str
    lifecycle: str
    tested: Tested | None = None
    checked: Checked | None = None
    """Both are None outside the head."""


def folder_of(path: str) -> str:
    return posixpath.dirname(path)


@functools.lru_cache(1 << 12)
def domain_id(folder: str) -> str:
    return evidence_id("domain", folder)


def path_id(path: str) -> str:
    return evidence_id("path", path)


def span_id(unit: Unit, fact: Fact) -> str:
    """It starts with its unit's digits, so that a span needs no index of its own."""
    return f"span:{unit.id[5:13]}{evidence_id('', unit.id, fact.span.start_byte, fact.span.end_byte)[-8:]}"


def fact_id(unit: Unit, fact: Fact) -> str:
    return evidence_id("fact", unit.id, fact.span.start_byte, fact.span.end_byte)


def entry_of(generation: Generation, placed: Placed) -> Entry:
    lifecycle = "conflicted" if placed.rule.traits.claims and generation.conflicts(placed) else "candidate"
    return Entry(generation.id_of(placed), placed, generation, domain_id(folder_of(placed.path)), lifecycle)


class _Once(Generic[T]):
    """Calls that come together wait for one computation."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._lock = functools.cache(make), threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            return self._make()


@frozen
class Head:
    generation: Generation
    ranked: list[Entry]
    by_id: dict[str, Entry]
    by_place: dict[Placed, Entry]
    coverage_gaps: dict[str, tuple[str, str]]
    """By path."""
    sources: dict[str, Unit]
    """By the ids of paths and units."""


class Catalogue:
    def __init__(self, index: Index, stored: Callable[[], Stored]) -> None:
        self.index, self._stored, self.sources = index, stored, Sources(index.context)
        self._units: dict[CodeFile, Unit] = {}
        self.head, self.retired = _Once(self._head), _Once(self._retired)
        self.dependencies = _Once(lambda: Dependencies(self.head().generation))
        self.words = _Once(lambda: {each: searched(each) for each in self.head().ranked})
        self.generation = functools.lru_cache(8)(self._generation)
        self.compare = functools.lru_cache(4)(self._compare)

    def warm(self) -> None:
        for part in (self.head, self.words, self.dependencies, self.retired):
            part()

    def entry(self, rule_id: str) -> Entry:
        if found := self.head().by_id.get(rule_id):
            return found
        for each in self.retired().values():
            if each.id == rule_id:
                return each
        raise EvidenceError("not_found", "No rule at the indexed head has that id. archaeology_list_rules gives ids.")

    def _head(self) -> Head:
        commit, graph = self.index.plan.head, self.index.graph
        files = [file for file in graph.files(commit).values() if self.sources.is_eligible(file)]
        units = list(read_units(graph, self.sources, files))
        generation = Generation(commit, units)
        entries = {each: entry_of(generation, each) for unit in units for each in unit.rules}
        gaps, holding = {}, [unit for unit in units if unit.rules]
        for start in range(0, len(holding), _FILES_AT_ONCE):
            batch = holding[start : start + _FILES_AT_ONCE]
            evidence = self.index.recorded.coverage((unit.file.path, unit.file.blob) for unit in batch)
            for unit in batch:
                assert unit.syntax is not None
                found = evidence[unit.file.path]
                verdicts = judge([each.rule for each in unit.rules], unit.syntax, found.measured)
                for each, verdict in zip(unit.rules, verdicts, strict=True):
                    entries[each].tested, entries[each].checked = verdict, check(each.rule, verdict, found.judgement)
                if gap := found.gap or (found.is_judgement_old and OLD_JUDGEMENT):
                    gaps[unit.file.path] = gap
        ranks = sorted(rank for unit in holding for rank in _ranks(generation, unit, self.sources.roles))
        ranked = [entries[each] for *_, each in ranks]
        sources = {id: unit for unit in holding for id in (unit.id, path_id(unit.file.path))}
        return Head(generation, ranked, {each.id: each for each in ranked}, entries, gaps, sources)

    def _generation(self, commit: str) -> Generation:
        head = self.head().generation
        if commit == head.commit:
            return head
        changes = self.index.graph.changes(head.commit, commit)
        files = [new for _, new in changes if new and self.sources.is_eligible(new)]
        # Rebound and never emptied, since other calls may be reading it.
        known = dict(self._units) if len(self._units) < _MOST_UNITS else {}
        unread = [file for file in files if file not in known]
        known |= {unit.file: unit for unit in read_units(self.index.graph, self.sources, unread)}
        self._units = known
        replaced = {old.path for old, _ in changes if old}
        shared = (unit for path, unit in head.units.items() if path not in replaced)
        return Generation(commit, [*shared, *(known[file] for file in files)])

    def _compare(self, before: str, after: str) -> Comparison:
        return compare(self.generation(before), self.generation(after))

    def _retired(self) -> dict[Placed, Entry]:
        """A rule of the head -> the rule of the previous generation that it supersedes."""
        if (previous := self._stored().previous) is None:
            return {}
        head, before, found = self.head(), self.generation(previous), {}
        for each in compare(before, head.generation).differences:
            if each.classification == "superseded" and each.before and each.after:
                found[each.after] = entry = entry_of(before, each.before)
                # A copy that lives on may have inherited its id.
                if entry.id in head.by_id:
                    entry.id = evidence_id("rule", entry.id, previous)
                entry.lifecycle = "superseded"
        return found


def searched(entry: Entry) -> str:
    rule = entry.placed.rule
    return "\n".join(
        [rule.traits.kind, entry.placed.path, rule.owner, *(text for text, _ in _wording.clauses(rule))]
    ).casefold()


def _ranks(generation: Generation, unit: Unit, roles: Roles) -> Iterator[tuple[float, str, int, Placed]]:
    """Each further rule of one function or file ranks lower, so that a page shows many."""
    is_aside = _ASIDE.search(unit.file.path) or roles.lists_dependencies(unit.file.path)
    aside, owners = 8 if is_aside else 0, Counter[str]()
    for position, each in enumerate(sorted(unit.rules, key=lambda each: -each.rule.traits.interest)):
        copies: Sequence[Placed] = generation.copies[each.rule.traits.digest]
        common = (0 if copies[0] is each else 10) + (3 if len(copies) > 3 else 0)
        crowding = min(owners[each.rule.owner], 3) + min(position / 4, 2)
        yield aside + common + crowding - each.rule.traits.interest, each.path, each.index, each
        owners[each.rule.owner] += 1
