"""The two sides of a change, read only when asked for, and where a runner's id is written in them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from attrs import field, frozen

from covledger.api import FileChange, decode, is_test, source_lines

from ..ledger.evidence import Evidence, KnownTest
from . import javascript, python
from .outline import Outline, Written

Place = tuple[str, int]

_JAVASCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_PROJECT = re.compile(r"\[.*?\] ")


def is_javascript(path: str | None) -> bool:
    return bool(path and _JAVASCRIPT.search(path))


@frozen(eq=False)
class Family:
    """One test function and its cases."""

    file: str | None
    names: tuple[str, ...]
    written: Written | None
    cases: dict[str, KnownTest] = field(factory=dict)
    """By what tells them apart, such as `[eur]`."""

    @property
    def words(self) -> tuple[str, ...]:
        return self.written.words if self.written else ()

    @property
    def location(self) -> str | None:
        return f"{self.file}:{self.written.line}" if self.written else self.file


class Side:
    def __init__(self, read: Callable[[str], bytes | None], evidence: Evidence | None) -> None:
        self.text = cache(read)
        self.outline = cache(self._outline)
        self.lines = cache(self._lines)
        self._by_name = cache(self._index)
        self._evidence = evidence

    def _lines(self, path: str) -> list[str]:
        return [line.strip() for line in source_lines(self.text(path) or b"")]

    def _outline(self, path: str) -> Outline | None:
        """`None` if the file is missing, broken or in another language."""
        if not (path.endswith(".py") or is_javascript(path)) or (text := self.text(path)) is None:
            return None
        return javascript.outline(decode(text)) if is_javascript(path) else python.outline(text)

    def written(self, path: str | None) -> Sequence[Written]:
        outline = self.outline(path) if path else None
        return outline.tests if outline else ()

    def _index(self, path: str | None) -> Mapping[str, Written]:
        return {" ".join(each.names): each for each in reversed(self.written(path))}

    def find(self, test: KnownTest, file: str | None) -> tuple[tuple[str, ...], Written | None, str]:
        """The names in a test's id, where `file` has them written, and its case."""
        _, separator, rest = test.id.partition("::")
        if is_javascript(file):
            project = found[0] if (found := _PROJECT.match(rest)) else ""
            for case, title in {"": rest, project: rest.removeprefix(project)}.items():
                if written := self._by_name(file).get(title):
                    return written.names, written, case
            for case, title in {project: rest.removeprefix(project), "": rest}.items():
                fits = [
                    (each, fit)
                    for each in self.written(file)
                    if each.pattern and (fit := each.pattern.fullmatch(title))
                ]
                if fits:
                    written, filled = min(fits, key=lambda pair: len("".join(pair[1].groups())))
                    return written.names, written, case + " ".join(filled.groups())
            return (rest,), None, ""
        name, mark, case = rest.partition("[") if separator else test.id.partition("#")
        names = tuple(name.split("::") if separator else name.split(".")[-2:])
        return names, self._by_name(file).get(" ".join(names)), mark + case

    def families(self, tests: Iterable[KnownTest]) -> list[Family]:
        found: dict[object, Family] = {}
        for test in tests:
            names, written, case = self.find(test, test.file)
            key = test.suite, test.file or test.id, names
            found.setdefault(key, Family(test.file, names, written)).cases[case] = test
        return list(found.values())

    def ran(self, test: KnownTest) -> frozenset[Place]:
        """The lines that a test ran outside the tests."""
        lines = self._evidence.lines(test) if self._evidence else {}
        sources = [path for path in lines if path != test.file and not is_test(path)]
        return frozenset((path, line) for path in sources for line in lines[path])


class Sides:
    def __init__(self, old: Side, new: Side, changes: Sequence[FileChange]) -> None:
        self.old, self.new, self.changes = old, new, changes
        self.changed = {change.old_path: change for change in changes if change.old_path}
        self._mapper = cache(lambda path: self.changed[path].line_mapper())

    def path_now(self, path: str | None) -> str | None:
        return self.changed[path].path if path and path in self.changed else path

    def place_now(self, place: Place) -> Place | None:
        """`None` for a line that was edited or removed, or whose fate is unknown."""
        if (change := self.changed.get(place[0])) is None:
            return place
        line = self._mapper(place[0])(place[1]) if change.readable else None
        return (change.path, line) if change.path and line else None

    def surviving(self, test: KnownTest) -> frozenset[Place]:
        """Where the untouched lines that a test ran at the base are now."""
        return frozenset(filter(None, map(self.place_now, self.old.ran(test))))
