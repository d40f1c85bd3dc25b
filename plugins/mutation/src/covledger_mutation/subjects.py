"""The statements to break, and their mutants."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import count

from attrs import frozen

from covledger.api import Source, SourceTree, Waiver, Waivers
from covledger_mutation_api import Breakable, Breaking, Mutant
from covledger_verify_api import Survivor, Verifying

_SHOWN, _AROUND = 70, 20


class File:
    def __init__(self, source: Source) -> None:
        self.source, self.path, self.data = source, source.path, source.text.encode(errors="replace")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(each.end() for each in re.finditer(b"\n", self.data))]

    def place(self, offset: int) -> tuple[int, int]:
        """The line and the column of a byte, both from 1."""
        line = bisect_right(self._starts, offset)
        return line, len(self.data[self._starts[line - 1] : offset].decode()) + 1


@frozen(eq=False)
class Candidate:
    number: int
    site: int
    """The same for the mutants of one span."""
    mutant: Mutant


@frozen(eq=False)
class Subject:
    file: File
    breakable: Breakable
    candidates: Sequence[Candidate]
    changed: frozenset[int]
    """Those of its lines that the change adds."""

    @property
    def path(self) -> str:
        return self.file.path

    def survivor(self, candidate: Candidate) -> Survivor:
        mutant = candidate.mutant
        original, replacement = (
            " ".join(text.split()) for text in (self.file.data[mutant.start : mutant.end].decode(), mutant.replacement)
        )
        if mutant.operator == "removal":
            replacement = "(removed)"
        # Of two long texts, only the part around their difference.
        elif len(original) > _SHOWN and (same := _alike(original, replacement) - _AROUND) > 0:
            original, replacement = f"...{original[same:]}", f"...{replacement[same:]}"
        return Survivor(self.path, self.file.place(mutant.start)[0], _short(original), _short(replacement))


def _alike(one: str, other: str) -> int:
    """For how many characters."""
    return next((at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), 0)


def _short(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN - _AROUND]} ... {text[5 - _AROUND :]}"


class Subjects:
    """Finds them, with numbers that are distinct across files."""

    def __init__(self, verifying: Verifying) -> None:
        self._verifying, self._context = verifying, verifying.context
        self._numbers = count()
        self._found: dict[str, list[tuple[Subject, Waiver | None]]] = {}
        self._added = {each.path: frozenset(each.added_lines()) for each in verifying.change.files}

    def breaking(self, path: str) -> Breaking | None:
        return self._context.registry.declared(Breaking).get(self._context.checkout.roles.family(path))

    def read(self, path: str) -> Source:
        return self._context.languages.read(path, SourceTree(self._context.checkout.root, [path]).read(path) or b"")

    def at(self, path: str, lines: Collection[int] | None = None) -> Iterator[tuple[Subject, Waiver | None]]:
        """Those on these lines, or all, each with the waiver that stands over it."""
        if path not in self._found:
            self._found[path] = list(self._find(path))
        for subject, waiver in self._found[path]:
            if lines is None or any(line in lines for line in subject.breakable.lines):
                yield subject, waiver

    def changed(self) -> Iterator[tuple[str, set[int]]]:
        """Each source's changed lines that have something to run."""
        for file in self._verifying.assessment.files:
            pieces = (each for each in file.pieces if each.cause != "deletion" and each.state != "unmeasured")
            if file.role == "source" and (lines := {line for each in pieces for line in each.lines}):
                yield file.path, lines

    def _find(self, path: str) -> Iterator[tuple[Subject, Waiver | None]]:
        breaking, source = self.breaking(path), self.read(path)
        if breaking is None or not source.has_grammar:
            return
        file, waivers = File(source), Waivers(self._context, self._verifying.change, source)
        sites: dict[tuple[int, int, bool], int] = {}
        for breakable in breaking.find(source):
            candidates = []
            for mutant in breakable.mutants:
                number = next(self._numbers)
                site = sites.setdefault((mutant.start, mutant.end, mutant.is_statement), number)
                candidates.append(Candidate(number, site, mutant))
            changed = self._added.get(path, frozenset()).intersection(breakable.lines)
            yield Subject(file, breakable, candidates, changed), waivers.at(breakable.lines[0], breakable.function)
