"""The two sides of a change, read only when asked for, and where a runner's id is written in them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache

from attrs import field, frozen

from covledger.api import Context, FileChange, Source
from covledger_verify_api import Found, Listing, Reader, Reading, Written

from ..ledger.evidence import Evidence, KnownTest

Place = tuple[str, int]
Texts = Callable[[str], bytes | None]


class Readers:
    def __init__(self, context: Context, families: Mapping[str, str]) -> None:
        """`families` has that of each suite's language."""
        self.languages, self.roles = context.languages, context.checkout.roles
        self._declared, self._families = context.registry.declared(Reading), families
        self._of_family = cache(self._create)

    def _create(self, family: str) -> Reader:
        return self._declared[family].create() if family in self._declared else Reader()

    def of_file(self, path: str) -> Reader:
        return self._of_family(self.roles.family(path))

    def of_test(self, test: KnownTest) -> Reader:
        return self.of_file(test.file) if test.file else self._of_family(self._families.get(test.suite, ""))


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

    @property
    def is_traced(self) -> bool:
        return any(test.is_traced for test in self.cases.values())


class Side:
    def __init__(self, readers: Readers, read: Texts, evidence: Evidence | None) -> None:
        self.text = cache(read)
        self.source = cache(self._source)
        self.listing = cache(self._listing)
        self.lines = cache(self._lines)
        self._readers, self._evidence = readers, evidence

    def _source(self, path: str) -> Source | None:
        text = self.text(path)
        return None if text is None else self._readers.languages.read(path, text)

    def _lines(self, path: str) -> list[str]:
        source = self.source(path)
        return [line.strip() for line in source.lines] if source else []

    def _listing(self, path: str | None) -> Listing | None:
        """`None` if the file is missing or broken, or its language tells nothing."""
        source = self.source(path) if path else None
        return self._readers.of_file(source.path).read(source) if source else None

    def written(self, path: str | None) -> list[Family]:
        listing = self.listing(path)
        return [Family(path, each.names, each) for each in listing.tests] if listing else []

    def find(self, test: KnownTest, file: str | None) -> Found:
        return self._readers.of_test(test).find(test.id, self.listing(file) or Listing(()))

    def families(self, tests: Iterable[KnownTest]) -> list[Family]:
        families: dict[object, Family] = {}
        for test in tests:
            found = self.find(test, test.file)
            key = test.suite, test.file or test.id, found.names
            families.setdefault(key, Family(test.file, found.names, found.written)).cases[found.case] = test
        return list(families.values())

    def ran(self, test: KnownTest) -> frozenset[Place]:
        """The lines that a test ran outside the tests."""
        lines = self._evidence.lines(test) if self._evidence else {}
        sources = [path for path in lines if path != test.file and not self._readers.roles.is_test(path)]
        return frozenset((path, line) for path in sources for line in lines[path])


class Sides:
    def __init__(self, readers: Readers, old: Side, new: Side, changes: Sequence[FileChange]) -> None:
        self.readers, self.roles, self.old, self.new = readers, readers.roles, old, new
        self.changes = [each for each in changes if self.roles.is_code(each.path or each.old_path or "")]
        self.changed = {change.old_path: change for change in self.changes if change.old_path}
        self._mapper = cache(lambda path: self.changed[path].line_mapper())

    def is_same_language(self, path: str | None, other: str | None) -> bool:
        return self.roles.family(path or "") == self.roles.family(other or "")

    def scopes(self, test: KnownTest) -> Iterator[str]:
        return self.readers.of_test(test).scopes(test.id)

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
