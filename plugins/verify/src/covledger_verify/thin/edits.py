"""The tests that are written in the changed files, and what the present run knows of them."""

import re
from functools import cache, cached_property

from covledger.api import FileChange

from ..ledger.evidence import Evidence, KnownTest
from .removal import Removal
from .renames import Renames
from .sources import Family, Sides

_DATA = re.compile(r"(?:^|/)(?:_*fixtures_*|testdata|data)/")


class Edits:
    def __init__(self, now: Evidence | None, sides: Sides) -> None:
        self.sides, self.removal, self.has_run = sides, Removal(sides), now is not None
        self.files: dict[str | None, list[KnownTest]] = {}
        for test in now.tests() if now else ():
            self.files.setdefault(test.file, []).append(test)
        self._known, self._examples = cache(self._known_in), cache(self._examples_of)

    @cached_property
    def changes(self) -> list[FileChange]:
        """Those of test files. Of a file that cannot be parsed, nothing is known."""
        altered = (each for each in self.sides.changes if each.hunks or each.path != each.old_path)
        found = (each for each in altered if self._may_hold_tests(each.path) or self._may_hold_tests(each.old_path))
        return [each for each in found if each.path is None or self.sides.new.listing(each.path)]

    @cached_property
    def olds(self) -> list[Family]:
        return [family for each in self.changes for family in self.sides.old.written(each.old_path)]

    @cached_property
    def news(self) -> list[Family]:
        return [family for each in self.changes for family in self.sides.new.written(each.path)]

    @cached_property
    def pairs(self) -> dict[Family, Family]:
        """Each old test that is still written, and what it has become."""
        return Renames(self.sides, self.removal).families(self.olds, self.news)

    def _may_hold_tests(self, path: str | None) -> bool:
        return bool(path and (self.sides.roles.is_test(path) or self.is_collected(path)))

    def is_collected(self, path: str | None) -> bool:
        return bool(path and (path in self.files or self.sides.readers.of_file(path).collects(path)))

    def held_tests(self, old_path: str) -> bool:
        if not self.sides.readers.of_file(old_path).collects(old_path):
            return self.sides.path_now(old_path) in self.files.keys() - {None}
        return not is_data(old_path) or old_path in self.files

    def known(self, family: Family) -> list[KnownTest]:
        """Its cases in the present run."""
        if known := self._known(family.file).get(family.names):
            return known
        # It may run under the same id although it is no longer written out, as a row of a table.
        test = self._by_id.get((family.file, id := self.id(family))) or self._by_id.get((None, id))
        return [test] if test else []

    def _known_in(self, path: str | None) -> dict[tuple[str, ...], list[KnownTest]]:
        found: dict[tuple[str, ...], list[KnownTest]] = {}
        for family in self.sides.new.families(self.files.get(path, ())):
            found.setdefault(family.names, []).extend(family.cases.values())
        return found

    @cached_property
    def _by_id(self) -> dict[tuple[str | None, str], KnownTest]:
        """With its file, which the run may not know."""
        return {(file, test.id): test for file, tests in self.files.items() for test in tests}

    def id(self, family: Family) -> str:
        """Without a case, in the style of the present run."""
        path = family.file or ""
        return self.sides.readers.of_file(path).id(path, family.names, self._examples(self.sides.roles.family(path)))

    def _examples_of(self, language: str) -> dict[str, str]:
        own = (file for file in self.files if file and self.sides.roles.family(file) == language)
        return {file: self.files[file][0].id for file in own}


def is_data(path: str) -> bool:
    return bool(_DATA.search(path))
