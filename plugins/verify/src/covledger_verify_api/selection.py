"""Which tests to run first, given a ledger and how the working tree differs from it."""

import posixpath
from collections.abc import Callable, Collection, Sequence

from attrs import Factory, define, frozen

from covledger.api import Roles
from covledger_testrun_api import Suite

from .ledger import Ledger

_MOST_CHANGED = 300


class Everything(Exception):
    """The change cannot be attributed, for this reason."""


@define
class Edit:
    """What has changed in one source, statement by statement."""

    mapping: dict[int, int] = Factory(dict)
    """Old line -> new line, for the statements that are the same."""
    lines: set[int] = Factory(set)
    """Old lines. Whatever ran one is affected."""
    on_import: bool = False
    """Something has changed that runs when the file is imported."""


@define
class Selection:
    units: set[str] = Factory(set)
    """The tests to run; for a runner that traces by file, the files."""
    files: set[str] = Factory(set)
    """Test files to load again, for their new and vanished tests."""
    replaced: set[str] = Factory(set)
    """Shared units whose earlier trace no longer holds."""
    edits: dict[str, Edit] = Factory(dict)
    changed: Collection[str] = ()
    runs: bool = False
    """Whether the runner has anything to do."""
    reaches: bool = False
    """Whether the change can alter any result of a suite whose tests share a process."""
    is_guess: bool = False
    """Any test may be affected, and `units` are only the likeliest. So nothing is left out of the confirmation."""


@frozen
class Situation:
    ledger: Ledger
    suite: Suite
    others: Sequence[Suite]
    roles: Roles
    old_text: Callable[[str], bytes | None]
    """As the ledger's run saw it, for a source that the analyst compares."""
    new_text: Callable[[str], bytes | None]
    is_final: bool
    """No whole run will follow. Only then is it worth guessing at what tracing cannot show."""
    is_named: Callable[[str], bool]
    """Whether code that has run holds this file's name."""
    is_restated: bool = False
    """Some sources differ too, though only in what does not run, and the ledger has been moved to them."""


class Selector:
    """It selects by the files that each unit loaded. A language's own overrides the methods that are not private."""

    def __init__(self, situation: Situation) -> None:
        self.situation, self.ledger, self.roles = situation, situation.ledger, situation.roles
        self.selection = Selection()
        self._kind = "test" if self.ledger.traces_tests else "file"
        self.test_files = {unit.file for unit in self.ledger.units.values() if unit.kind == self._kind and unit.file}
        self._seen: set[str] = set()

    def select(self, changed: Collection[str], now: Collection[str]) -> Selection:
        """`now` is the working tree's files. Raises `Everything`."""
        selection, units = self.selection, self.ledger.units
        selection.changed = changed
        if len(changed) > _MOST_CHANGED:
            raise Everything(f"{len(changed)} files have changed")
        for path in sorted(changed):
            exists, existed = path in now, path in self.ledger.ids
            readers = {name for name, unit in units.items() if path in unit.reads}
            if exists != existed:
                folders = _listings(path, self.ledger.ids if exists else now)
                readers |= {name for name, unit in units.items() if not folders.isdisjoint(unit.reads)}
            if self._concerns(path) and governs_tests(self.roles, path):
                self._settings(path)
                readers.discard("session")
            elif self._is_code_of(self.situation.suite, path):
                selection.runs = True
                self.source(path, is_read=bool(readers), existed=existed, exists=exists)
            else:
                self._data(path, readers, is_new_or_gone=exists != existed, exists=exists)
            self.read(path, readers)
            selection.reaches |= bool(readers) or exists != existed or not self._is_inert(path)
        if changed or self.situation.is_restated:
            self.affect({name for name, unit in units.items() if unit.opaque}, "code that is not traced runs")
            selection.reaches |= bool(selection.units) or any(unit.spawns for unit in units.values())
        return selection

    def guess(self) -> None:
        self.selection.is_guess = self.selection.reaches = True

    def _settings(self, path: str) -> None:
        """What is installed is compared by itself, so a list of it says nothing of the first tests to run."""
        old, new = self.situation.old_text(path), self.situation.new_text(path)
        is_list = self.roles.lists_dependencies(path) and not self.roles.is_configuration(path)
        if not (is_list or (old is not None and new is not None and self.is_same_for_tests(path, old, new))):
            raise Everything(f"{path} is configuration")
        self.guess()

    def is_same_for_tests(self, path: str, old: bytes, new: bytes) -> bool:
        """Whether two texts of a file of configuration choose, run and measure the tests alike."""
        return False

    def complete(self, last_failures: Collection[str]) -> None:
        """Add the last failures, and the tests that the chosen ones may depend on."""
        # An earlier ledger's own failures would otherwise be carried, and only a run reports one.
        self.selection.units |= {*last_failures, *self.ledger.failing_units()}
        self.selection.units |= self.ledger.bound_to(self.selection.units)
        self.selection.runs |= bool(self.selection.units)

    def source(self, path: str, *, is_read: bool, existed: bool, exists: bool) -> None:
        """Select for a changed file of the suite's language."""
        ledger = self.ledger
        if ledger.traces_tests:
            raise Everything(f"no plugin says what an edit of {path} can affect")
        self.affect({name for name, unit in ledger.units.items() if unit.file == path}, f"{path} is loaded")
        self.affect(set(ledger.marks[path].units) if path in ledger.marks else set(), f"{path} is loaded")
        if not self._concerns(path):
            return
        if existed:
            has_code = any(shape.lines or shape.regions for shape in ledger.shapes.get(path, ()))
            if not (is_read or has_code or path in self.test_files):
                self.guess()
        elif not self.roles.is_code(path):
            self.guess()
        elif self.may_replace_another(path):
            raise Everything(f"{path} may take the place of another module")

    def may_replace_another(self, path: str) -> bool:
        """Whether tests may load this new source where they loaded another."""
        return False

    def read(self, path: str, readers: set[str]) -> None:
        """Select for a changed file that these units read."""
        self.affect(readers, f"{path} is read")

    def widen(self, path: str) -> None:
        """Select for a file whose loading runs changed code."""
        raise Everything(f"changed code runs when {path} is loaded")

    def follow_up(self, new: Ledger, lost: dict[str, set[int]]) -> set[str]:
        """Further tests that the run has shown to depend on those which ran. `lost` are lines that no longer do."""
        return set()

    def lasting(self, path: str) -> set[int]:
        """The old lines whose marks stay, although the tests that ran them again did not come there."""
        return set()

    def affect(self, units: set[str], what: str) -> None:
        """Select these, or the tests that stand on them. `what` begins the reason if that is all of them."""
        selection, ledger = self.selection, self.ledger
        for name in sorted(units - self._seen):
            self._seen.add(name)
            unit = ledger.units[name]
            if unit.kind == self._kind:
                selection.units.add(name)
            elif unit.kind == "session":
                raise Everything(f"{what} outside any test")
            elif unit.kind == "shared":
                selection.replaced.add(name)
                self.affect({user for user, each in ledger.units.items() if name in each.uses}, what)
            elif unit.file:
                self.widen(unit.file)
            else:
                raise Everything(f"{what} as the suite is loaded")

    def _is_code_of(self, suite: Suite, path: str) -> bool:
        """A runner names only the suffixes of its test files, such as `_test.x`."""
        return path.endswith(tuple(each[each.rfind(".") :] for each in suite.runner.suffixes))

    def _is_inert(self, path: str) -> bool:
        """Prose and another language's code, which no test can use without being seen to read it."""
        if self._is_code_of(self.situation.suite, path):
            return False
        return is_prose(self.roles, path) or any(self._is_code_of(each, path) for each in self.situation.others)

    def _concerns(self, path: str) -> bool:
        """A file that is in another project's folder is that project's alone."""
        elsewhere = (each.folder and path.startswith(each.folder) for each in self.situation.others)
        return path.startswith(self.situation.suite.folder) or not any(elsewhere)

    def _data(self, path: str, readers: set[str], *, is_new_or_gone: bool, exists: bool) -> None:
        # A test that checks whether a file exists leaves no trace of that.
        if exists and is_prose(self.roles, path):
            # It may hold new examples that run as tests.
            self.selection.runs |= is_new_or_gone
            return
        is_theirs = not self._concerns(path) or any(self._is_code_of(each, path) for each in self.situation.others)
        if not is_theirs and (is_new_or_gone or not readers):
            if readers:
                raise Everything(f"{path} has been added or removed")
            if self._may_be_input(path):
                raise Everything(f"no test is known to read {path}")
            self.guess()
            return
        spawning = {name for name, unit in self.ledger.units.items() if unit.spawns and unit.kind != "session"}
        self.affect(spawning, f"a program that may read {path} runs")

    def _may_be_input(self, path: str) -> bool:
        """Unlike a workflow or a linter's settings, it lies among code that has run, or that code names it."""
        if self.roles.of(path) in ("test", "template") or self.situation.is_named(path):
            return True
        top = path.partition("/")[0] + "/"
        return self.roles.of(path) == "data" and any(each.startswith(top) for each in self.ledger.marks)


def is_prose(roles: Roles, path: str) -> bool:
    """Or what only git and its hosts read. A plain text file may well be data, unless it is named like LICENSE.txt."""
    name = posixpath.basename(path)
    if roles.of(path) == "prose":
        return not name.endswith(".txt") or roles.of(path.removesuffix(".txt")) == "prose"
    return (name == ".gitignore" or "/.github/" in f"/{path}") and not roles.is_test(f"{posixpath.dirname(path)}/")


def governs_tests(roles: Roles, path: str) -> str | None:
    """What kind of file it is, if any test may depend on it."""
    if roles.is_configuration(path):
        return "configuration"
    return "a list of dependencies" if roles.lists_dependencies(path) else None


def _listings(path: str, others: Collection[str]) -> set[str]:
    """The folders whose listing shows that the file has come or gone. `others` are the files of the tree without it."""
    folder = posixpath.dirname(path)
    listings = {f"{folder}/"}
    while folder and not any(each.startswith(f"{folder}/") for each in others):
        folder = posixpath.dirname(folder)
        listings.add(f"{folder}/")
    return listings
