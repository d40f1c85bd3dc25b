"""With no run of the base: the tests that the diff itself deletes or marks as skipped."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from covledger.api import is_test

from ..ledger.evidence import Evidence, KnownTest
from .outline import FAILING, OFF, words
from .records import Thin, Thinning
from .removal import Removal
from .renames import Renames
from .sources import Family, Side, Sides, is_javascript

_COLLECTED = re.compile(
    r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$|(?:(?:^|[/.])(?:test|spec)|(?:^|/)__tests__/.*)\.[cm]?[jt]sx?$"
)
_DATA = re.compile(r"(?:^|/)(?:_*fixtures_*|testdata|data|node_modules)/")


def read_diff(now: Evidence | None, sides: Sides) -> Thinning:
    ids = _Ids(now, sides)
    edited = [
        change
        for change in sides.changes
        if change.old_path
        and (change.hunks or change.path != change.old_path)
        and ids.holds_tests(change.old_path)
        # Of a file that cannot be parsed, nothing is known.
        and (change.path is None or sides.new.outline(change.path))
    ]
    if not edited:
        return Thinning()
    olds = [each for change in edited for each in _families(sides.old, change.old_path)]
    # Tests may have moved to a file that is new.
    paths = [change.path for change in edited] + [change.path for change in sides.changes if not change.old_path]
    news = [
        each
        for path in paths
        if path and (is_test(path) or ids.holds_tests(path))
        for each in _families(sides.new, path)
    ]
    removal = Removal(sides)
    pairs = Renames(sides, removal).families(olds, news)
    thin: list[Thin] = []
    renamed, removed = [], []
    for old in olds:
        if not old.written or not old.written.collected or OFF in old.written.marks:
            continue
        new, name = pairs.get(old), ids.guess(old)
        if new and new.written and (ids.known(new) or (new.written.collected and ids.is_collected(new.file))):
            if (old.file, old.names) != (new.file, new.names):
                renamed.append((name, ids.guess(new)))
            thin += _skipped(new, new.written.marks - old.written.marks, ids)
            for case in _dropped(old.written.cases, new.written.cases):
                if removal.by_text(old, {*words(case), *(f'"{part}' for part in case.split("-"))}):
                    removed.append(f"{name}[{case}]")
                else:
                    thin.append(Thin(f"{name}[{case}]", "gone", new.location))
        elif not new and ids.known(old):
            continue  # It is inherited or generated now.
        elif not new and removal.by_text(old, old.words):
            removed.append(name)
        else:
            thin.append(Thin(name, "gone", new.location if new else sides.path_now(old.file)))
    return Thinning.of(thin, renamed, removed)


def _families(side: Side, path: str | None) -> list[Family]:
    return [Family(path, each.names, each) for each in side.written(path)]


def _dropped(old: tuple[str, ...] | None, new: tuple[str, ...] | None) -> list[str]:
    """As many as there are fewer, since a changed case is still a case."""
    if not old or new is None or len(old) <= max(len(new), 1):
        return []
    return list((Counter(old) - Counter(new)).elements())[: len(old) - max(len(new), 1)]


def _skipped(new: Family, marks: frozenset[str], ids: "_Ids") -> Iterator[Thin]:
    if not marks:
        return
    known = ids.known(new)
    # A run knows whether a condition holds, but reports a `test.failing` as passed.
    failing = FAILING in marks and is_javascript(new.file)
    names = [test.id for test in known if failing or test.outcome in ("skipped", "xfailed", "xpassed")]
    cases = sorted(marks) if all(mark.startswith("[") for mark in marks) else [""]
    if cases != [""]:
        names = [name for name in names if name.endswith(tuple(cases))] or names
    if not known or (OFF in marks and not names and all(test.outcome == "deselected" for test in known)):
        names = [ids.guess(new) + case for case in cases]
    yield from (Thin(name, "skipped", new.location) for name in names)


class _Ids:
    """The present run's ids, and others in their style."""

    def __init__(self, now: Evidence | None, sides: Sides) -> None:
        self._now, self._sides = now, sides
        self._known: dict[str | None, dict[tuple[str, ...], list[KnownTest]]] = {}
        self._styles: dict[str, tuple[str, bool]] = {}

    @cached_property
    def _files(self) -> dict[str | None, list[KnownTest]]:
        files: dict[str | None, list[KnownTest]] = {}
        for test in self._now.tests() if self._now else ():
            files.setdefault(test.file, []).append(test)
        return files

    def is_collected(self, path: str | None) -> bool:
        return bool(path and (_COLLECTED.search(path) or path in self._files))

    def holds_tests(self, path: str) -> bool:
        if not _COLLECTED.search(path):
            return self._sides.path_now(path) in self._files.keys() - {None}
        return not _DATA.search(path) or path in self._files

    def known(self, family: Family) -> list[KnownTest]:
        if family.file not in self._known:
            found = self._sides.new.families(self._files.get(family.file, ()))
            self._known[family.file] = {each.names: list(each.cases.values()) for each in found}
        return self._known[family.file].get(family.names, [])

    def guess(self, family: Family) -> str:
        """Its id without a case."""
        path = family.file or ""
        if path not in self._styles:
            self._styles[path] = self._style(path)
        folder, dotted = self._styles[path]
        path = path.removeprefix(folder)
        if dotted:
            return ".".join([*path.removesuffix(".py").split("/"), *family.names])
        return f"{path}::{(' ' if is_javascript(path) else '::').join(family.names)}"

    def _style(self, path: str) -> tuple[str, bool]:
        """The folder that ids start from, and whether they are unittest's, by the nearest file of the language."""
        styles = []
        for file, (test, *_) in self._files.items():
            if file and is_javascript(file) == is_javascript(path):
                start, separator, _ = test.id.partition("::")
                tail = start if separator else "/".join(test.id.split(".")[:-2]) + ".py"
                if file.endswith(tail) and path.startswith(folder := file.removesuffix(tail)):
                    styles.append((file == path, len(folder), folder, not separator))
        return max(styles)[2:] if styles else ("", False)
