"""One commit's rules. Each generation is another with some files replaced, so it costs only what differs."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import Factory, define, field

from covledger.api import is_code, is_test
from covledger.api.services import CodeFile, GraphReader, evidence_id, path_policy

from ._model import ANALYSER, VERSION, FileRules, Rule
from ._syntax import SYNTAX

_MOST_RIVALS = 12


def wanted(path: str) -> bool:
    return not is_test(path) and path_policy(path) is None


def eligible(file: CodeFile) -> bool:
    is_source = file.language or is_code(file.path)
    return bool(is_source) and wanted(file.path) and file.status not in ("generated", "sensitive")


def generation_id(commit: str) -> str:
    return evidence_id("generation", commit, VERSION)


@define(eq=False)
class Unit:
    """A file at one of its texts."""

    file: CodeFile
    found: FileRules | None
    rules: list["Placed"] = Factory(list)

    @property
    def whole(self) -> bool:
        return self.found is not None and self.file.status == "indexed" and not self.found.cut

    @property
    def id(self) -> str:
        return evidence_id("unit", self.file.path, self.found and self.found.digest)


@define(eq=False)
class Placed:
    unit: Unit = field(repr=False)
    path: str
    index: int
    rule: Rule

    @property
    def place(self) -> tuple[str, str, int]:
        return self.path, self.rule.owner, self.rule.ordinal

    @property
    def copy_id(self) -> str:
        return evidence_id("rule", self.rule.traits.digest, *self.place)


def in_order(rules: Iterable[Placed]) -> list[Placed]:
    return sorted(rules, key=lambda each: (each.path, each.index))


def read_units(graph: GraphReader, files: Sequence[CodeFile]) -> Iterator[Unit]:
    parsed = [each for each in files if each.language in SYNTAX and each.status in ("indexed", "error")]
    found = dict(zip(parsed, graph.analyses(ANALYSER, parsed, FileRules), strict=True))
    for file in files:
        unit = Unit(file, found.get(file))
        unit.rules = [Placed(unit, file.path, *each) for each in enumerate(unit.found.rules if unit.found else ())]
        yield unit


@define(eq=False)
class Generation:
    commit: str = ""
    units: dict[str, Unit] = Factory(dict)
    copies: dict[str, list[Placed]] = Factory(dict)
    """Digest -> the identical rules, by path and line. The lists are shared between generations, and never changed."""
    claims: dict[str, list[Placed]] = Factory(dict)
    """Question -> the rules that answer it."""

    def replaced(self, commit: str, gone: Iterable[str], new: Sequence[Unit]) -> "Generation":
        units = dict(self.units)
        old = {units.pop(path) for path in gone if path in units}
        units |= {unit.file.path: unit for unit in new}
        copies, claims = dict(self.copies), dict(self.claims)
        left = [each.rule.traits for unit in old for each in unit.rules]
        arrived = [each for unit in new for each in unit.rules]
        _regroup(copies, {each.digest for each in left}, old, ((each.rule.traits.digest, each) for each in arrived))
        asked = ((question, each) for each in arrived for question, _ in each.rule.traits.claims)
        _regroup(claims, {question for each in left for question, _ in each.claims}, old, asked)
        return Generation(commit, units, copies, claims)

    def original(self, placed: Placed) -> Placed:
        return self.copies[placed.rule.traits.digest][0]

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


def _regroup(
    groups: dict[str, list[Placed]], stale: set[str], old: set[Unit], new: Iterable[tuple[str, Placed]]
) -> None:
    for key in stale:
        if kept := [each for each in groups.pop(key) if each.unit not in old]:
            groups[key] = kept
    added: dict[str, list[Placed]] = {}
    for key, each in new:
        added.setdefault(key, []).append(each)
    for key, rules in added.items():
        groups[key] = in_order([*groups.get(key, ()), *rules]) if key in groups or len(rules) > 1 else rules
