"""Whether a test was deleted together with the code that it covered.

Code that was edited, renamed or moved is still there: to change it and delete its test is the very thing to catch.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache, cached_property
from pathlib import PurePosixPath

from covledger_verify_api import Definition, words

from ..ledger.evidence import Evidence, KnownTest
from .sources import Family, Place, Side, Sides


def _definitions(side: Side, path: str | None) -> Sequence[Definition]:
    listing = side.listing(path)
    return listing.definitions if listing else ()


def _says_something(line: str) -> bool:
    return bool(line.strip("{}()[];, ")) and not line.startswith(("#", "//", "/*", "*"))


class Removal:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._sources = [each for each in sides.changes if not sides.roles.is_test(each.old_path or each.path or "")]
        self._deleted = cache(self._deleted_lines)
        self._vanished = cache(self._vanished_definitions)
        self._dropped = cache(self._dropped_strings)
        self._old_words = cache(lambda path: frozenset(words("\n".join(sides.old.lines(path)))))
        self._new_words = cache(lambda path: frozenset(words("\n".join(sides.new.lines(path))) if path else ()))

    @cached_property
    def _added(self) -> frozenset[str]:
        texts = ((self._sides.new.lines(each.path), each.added_lines()) for each in self._sources if each.path)
        return frozenset(lines[line - 1] for lines, added in texts for line in added if line <= len(lines))

    @cached_property
    def _arrived(self) -> frozenset[tuple[str | None, str]]:
        """(class, name) of what a file defines now and did not before."""
        found: set[tuple[str | None, str]] = set()
        for change in self._sources:
            had = {(each.owner, each.name) for each in _definitions(self._sides.old, change.old_path)}
            found |= {(each.owner, each.name) for each in _definitions(self._sides.new, change.path)} - had
        return frozenset(found)

    @cached_property
    def new_names(self) -> frozenset[str]:
        return frozenset(name for _, name in self._arrived)

    @cached_property
    def old_names(self) -> frozenset[str]:
        """Those that their file no longer defines, whatever became of their code."""
        found: set[str] = set()
        for change in self._sources:
            has = {each.name for each in _definitions(self._sides.new, change.path)}
            found |= {each.name for each in _definitions(self._sides.old, change.old_path)} - has
        return frozenset(found)

    def _is_known(self, path: str) -> bool:
        change = self._sides.changed.get(path)
        return bool(change and (change.readable or not change.path) and not self._sides.roles.is_test(path))

    def _vanished_definitions(self, path: str) -> list[Definition]:
        old, new, now = self._sides.old, self._sides.new, self._sides.path_now(path)
        if not self._is_known(path) or (now and new.listing(now) is None):
            return []
        present = {(each.owner, each.name) for each in _definitions(new, now)}
        found, lines = [], old.lines(path)
        for each in _definitions(old, path):
            if (each.owner, each.name) in present or (each.owner, each.name) in self._arrived:
                continue
            body = [
                at for at in range(each.first + 1, min(each.last, len(lines)) + 1) if _says_something(lines[at - 1])
            ]
            kept = sum(bool(self._sides.place_now((path, at))) or lines[at - 1] in self._added for at in body)
            renamed = any(lines[each.first - 1].replace(each.name, name) in self._added for name in self.new_names)
            if not (2 * kept > len(body) if body else renamed):
                found.append(each)
        return found

    def _deleted_lines(self, path: str) -> frozenset[int]:
        if not self._is_known(path):
            return frozenset()
        change, lines = self._sides.changed[path], self._sides.old.lines(path)
        now = self._sides.new.lines(change.path) if change.path else []
        found = set()
        for hunk in change.hunks:
            old = dict(enumerate(lines[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count], hunk.old_start))
            new = list(filter(_says_something, now[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_count]))
            # A deletion may touch up a neighbour, as `elif` becomes `if`. Anything more is a rewrite.
            likes = [get_close_matches(line, list(old.values()), 1, 0.85) for line in new[:4]]
            if len(new) < 4 and all(likes):
                found |= {at for at, line in old.items() if [line] not in likes and line not in self._added}
        for each in _definitions(self._sides.old, path):
            if each not in self._vanished(path) and each.name in self.new_names:
                found -= set(range(each.first, each.last + 1))
        # A test that is written among the sources is not the code that it covered.
        for test in self._sides.old.written(path) if self._sides.readers.of_file(path).collects(path) else ():
            found.difference_update(test.written.extent if test.written else ())
        return frozenset(found.union(*(range(each.first, each.last + 1) for each in self._vanished(path))))

    def _dropped_strings(self, path: str) -> frozenset[str]:
        """The literals of deleted lines, such as a branch's key or message, that no changed source has any more."""
        lines = self._sides.old.lines(path)
        deleted = words("\n".join(lines[at - 1] for at in self._deleted(path) if at <= len(lines)))
        strings = frozenset(word for word in deleted if word.startswith('"') and len(word) > 3)
        return strings.difference(*(self._new_words(each.path) for each in self._sources)) if strings else strings

    def by_text(self, family: Family, said: Collection[str], ran: Collection[str] = ()) -> bool:
        """Whether `said` names something that is gone from a source which the test's file uses, or `ran`."""
        listing = self._sides.old.listing(family.file)
        if listing is None:
            return False
        modules = {*listing.imports, *listing.imports.values()}
        for change in self._sources:
            if not (path := change.old_path) or not self._sides.is_same_language(path, family.file):
                continue
            stem, folders = PurePosixPath(path).stem, PurePosixPath(path).parts[:-1]
            used = path in ran or not modules.isdisjoint([stem, ""]) or not listing.imports.keys().isdisjoint(folders)
            for each in self._vanished(path):
                # What the remaining tests still use is evidently something else of that name.
                if each.name not in said or each.name in self._new_words(self._sides.path_now(family.file)):
                    continue
                if (source := listing.imports.get(each.owner or each.name)) is not None:
                    if source in (stem, "", *folders):
                        return True
                elif used and (not each.owner or each.owner in self._old_words(family.file)):
                    return True
            if used and not self._dropped(path).isdisjoint(said):
                return True
            # A default export goes by whatever name its importer gives it.
            wholly = not change.path and len(self._vanished(path)) == len(_definitions(self._sides.old, path))
            if wholly and any(listing.imports.get(word) == stem for word in said):
                return True
        return False

    def excused(
        self, gone: Sequence[tuple[Family, KnownTest]], base: Evidence, remaining: Iterable[KnownTest]
    ) -> Iterator[KnownTest]:
        """Those of `gone` that went with their code. `remaining` are the base's tests that still run."""
        if not any(change.old_path for change in self._sources):
            return
        traced = []
        for family, test in gone:
            ran = self._sides.old.ran(test)
            if not (test.is_traced and ran):
                said = {*family.words, *_case_words(family, test)}
                if self.by_text(family, said, {path for path, _ in ran}):
                    yield test
            elif any(line in self._deleted(path) for path, line in ran):
                traced.append((family, test, ran))
        alone = _run_by_none({place for _, _, ran in traced for place in ran}, base, remaining)
        yield from (test for family, test, ran in traced if self._by_lines(family, ran & alone))

    def _by_lines(self, family: Family, own: frozenset[Place]) -> bool:
        left = {(path, line) for path, line in own if line not in self._deleted(path)}
        for path in {path for path, _ in left}:
            functions = _definitions(self._sides.old, path)
            classes = {each.owner for each in functions}
            named = [each for each in functions if each.name in family.words and each.name not in classes]
            # It was the only test of something that it calls itself, and that stays.
            if any(each.first <= line <= each.last for each in named for file, line in left if file == path):
                return False
        return len(own) > 2 * len(left) or self.by_text(family, family.words)


def _case_words(family: Family, test: KnownTest) -> list[str]:
    case = next(case for case, each in family.cases.items() if each is test)
    return [f'"{part}' for part in case.strip("[]").replace("-", " ").split()]


def _run_by_none(places: set[Place], base: Evidence, tests: Iterable[KnownTest]) -> set[Place]:
    left: dict[str, set[int]] = {}
    for path, line in places:
        left.setdefault(path, set()).add(line)
    for test in tests:
        if not left:
            break
        lines = base.lines(test) if test.is_traced else {}
        for path in [path for path in left if path in lines]:
            left[path].difference_update(lines[path])
            if not left[path]:
                del left[path]
    return {(path, line) for path, lines in left.items() for line in lines}
