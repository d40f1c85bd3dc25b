"""One commit's rules. Generations share the files that they have in common, and group their rules only on demand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from attrs import define, field

from covledger_evidence_api import CodeFile, GraphReader, evidence_id
from covledger_rules_api.syntax import Syntax

from ._model import ANALYSER, VERSION, FileRules, Rule
from ._sources import Sources

_MOST_RIVALS = 12


def generation_id(commit: str) -> str:
    return evidence_id("generation", commit, VERSION)


class Unit:
    """A file at one of its texts."""

    def __init__(self, file: CodeFile, found: FileRules | None, syntax: Syntax | None) -> None:
        self.file, self.found, self.syntax = file, found, syntax
        self.whole = found is not None and file.status == "indexed" and not found.cut
        self.rules = [
            Placed(self, file.path, index, rule, f"{rule.traits.digest} {rule.ordinal} {rule.owner}")
            for index, rule in enumerate(found.rules if found else ())
        ]
        self.by_key = {each.key: each for each in self.rules}
        self.originals = {each.rule.traits.digest: each for each in reversed(self.rules)}
        self.claiming = [each for each in self.rules if each.rule.traits.claims]

    @property
    def id(self) -> str:
        return evidence_id("unit", self.file.path, self.found and self.found.digest)


@define(eq=False)
class Placed:
    unit: Unit = field(repr=False)
    path: str
    index: int
    rule: Rule
    key: str
    """What it is known by within its file, on whatever line."""

    @property
    def place(self) -> tuple[str, str, int]:
        return self.path, self.rule.owner, self.rule.ordinal

    @property
    def copy_id(self) -> str:
        return evidence_id("rule", self.rule.traits.digest, *self.place)


def in_order(rules: Iterable[Placed]) -> list[Placed]:
    return sorted(rules, key=lambda each: (each.path, each.index))


def read_units(graph: GraphReader, sources: Sources, files: Sequence[CodeFile]) -> Iterator[Unit]:
    parsed = [each for each in files if each.language in sources.syntaxes and each.status in ("indexed", "error")]
    found = dict(zip(parsed, graph.analyses(ANALYSER, parsed, FileRules), strict=True))
    return (Unit(file, found.get(file), sources.syntaxes.get(file.language or "")) for file in files)


class Generation:
    def __init__(self, commit: str, units: Iterable[Unit]) -> None:
        self.commit = commit
        self.units = {unit.file.path: unit for unit in sorted(units, key=lambda unit: unit.file.path)}

    @cached_property
    def copies(self) -> Mapping[str, Sequence[Placed]]:
        """Digest -> the identical rules, by path and line."""
        found = defaultdict(list)
        for unit in self.units.values():
            for each in unit.rules:
                found[each.rule.traits.digest].append(each)
        return dict(found)

    @cached_property
    def claims(self) -> Mapping[str, Sequence[Placed]]:
        """Question -> the rules that answer it."""
        found = defaultdict(list)
        for unit in self.units.values():
            for each in unit.claiming:
                for question, _ in each.rule.traits.claims:
                    found[question].append(each)
        return dict(found)

    @cached_property
    def _originals(self) -> Mapping[str, Placed]:
        """The first of each of `copies`, which is many times quicker to find than all."""
        found: dict[str, Placed] = {}
        for unit in reversed(self.units.values()):
            found |= unit.originals
        return found

    def original(self, placed: Placed) -> Placed:
        return self._originals[placed.rule.traits.digest]

    def id_of(self, placed: Placed) -> str:
        return f"rule:{placed.rule.traits.digest}" if self.original(placed) is placed else placed.copy_id

    def conflicts(self, placed: Placed) -> dict[Placed, str]:
        """Each rival, with `sets NAME` or `bounds NAME`."""
        found: dict[Placed, str] = {}
        for question, answer in placed.rule.traits.claims:
            if 1 < len(rules := self.claims[question]) <= _MOST_RIVALS:
                answers = {each: dict(each.rule.traits.claims)[question] for each in rules}
                given = {(each.place[:2], said) for each, said in answers.items()}
                # Where one owner gives several answers, or very many rules do, the answers are meant to differ.
                if len(given) == len(dict(given)):
                    found |= {each: question.partition(" ")[2] for each, said in answers.items() if said != answer}
        return found
