"""Which tests an edit of Python can affect, statement by statement."""

import posixpath
import re
import tomllib
from collections.abc import Iterable

from covledger_verify_api import Everything, Ledger, Place, Selector, Situation

from .caches import ANY
from .edits import PythonEdit, compare
from .follower import PythonFollower
from .outline import has_effects
from .parser import parse

_FEW = 5


def _for_tests(pyproject: bytes) -> list[object]:
    tools = tomllib.loads(pyproject.decode()).get("tool", {})
    return [tools.get(name) for name in ("pytest", "coverage", "covledger")]


class PythonSelector(Selector):
    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        self._follow, self._follows_caches = PythonFollower(self.ledger), situation.is_final
        self._scripted = {name for name, unit in self.ledger.units.items() if unit.scripted and unit.kind == "test"}
        self._widened: set[str] = set()

    def read(self, path: str, readers: set[str]) -> None:
        super().read(path, readers)
        if self._follows_caches and readers:
            reading = self._follow.named({name for each in readers for name in self.ledger.units[each].readers})
            self.affect(self._follow.cache_readers(reading, readers), f"{path} is read")

    def source(self, path: str, *, is_read: bool, existed: bool, exists: bool) -> None:
        old = self.situation.old_text(path) if existed else b""
        new = self.situation.new_text(path) if exists else b""
        if old is None or new is None:
            raise Everything(f"{path} cannot be read")
        name, selection = posixpath.basename(path), self.selection
        holds_tests = self.roles.is_test(path) and (path in self.test_files or name != "__init__.py")
        if (
            exists != existed
            and name in ("conftest.py", "__init__.py")
            and (name == "conftest.py" or self._has_loaded_under(path))
        ):
            raise Everything(f"{path} has been added or removed")
        if existed and path not in self.ledger.marks and f"import:{path}" not in self.ledger.units:
            # Nothing loaded it. If the change makes something do so, it must not disturb the others.
            existed = False
        if not (existed and exists):
            if (tree := parse(new or old)) is None or any(map(has_effects, tree.body)):
                self.guess()
            selection.replaced.add(f"import:{path}")
            self._widen(path)
            return
        edit = selection.edits[path] = compare(path, old, new, holds_tests=holds_tests)
        selection.files.add(path)
        if edit.is_unreadable and not holds_tests:
            raise Everything(f"{path} cannot be compared with its earlier text")
        if edit.acts_on_others:
            raise Everything(f"code has changed that runs when {path} is imported, and acts on other modules")
        self._apply(path, edit, holds_tests)

    def is_same_for_tests(self, path: str, old: bytes, new: bytes) -> bool:
        try:
            return path.endswith("pyproject.toml") and _for_tests(old) == _for_tests(new)
        except (ValueError, AttributeError):
            return False

    def _apply(self, path: str, edit: PythonEdit, holds_tests: bool) -> None:
        follow, ledger, why = self._follow, self.ledger, f"changed code of {path} runs"
        if edit.on_import and not holds_tests:
            self.guess()
            self.affect({unit for each in follow.mentioning(["__subclasses__"]) for unit in follow.callers(*each)}, why)
        for registry in sorted({file for file, each in follow.named(edit.calls) if not each.owners} - {path}):
            self._widen(registry)
        if edit.reaches_users:
            self.widen(path)
        running = follow.ran(path, edit.lines)
        self.affect(running, why)
        if self._follows_caches:
            self.affect(follow.cache_readers(follow.functions_at(path, edit.lines), running), why)
        if names := edit.names | edit.classes:
            importers = follow.importers(path)
            places = follow.mentioning(names if edit.names - edit.tests - {"__doc__"} or not holds_tests else ())
            places += follow.mentioning([ANY]) if edit.on_import and not holds_tests else []
            places += [
                (path, each) for each in ledger.outlines[path].functions if edit.classes.intersection(each.owners)
            ]
            self.affect({unit for place in places if place[0] in importers for unit in follow.callers(*place)}, why)
            self.affect(set() if holds_tests else self._scripted, why)
            for other in importers.intersection(follow.importing_with(names)):
                self.widen(other)
        pattern = re.compile(rf"(?:::|\.)(?:{'|'.join(map(re.escape, edit.tests))})(?:$|[\[#:.])")
        for id, test in ledger.tests.items():
            # A source's own tests are its doctests.
            if test.file == path and ((edit.tests and pattern.search(id)) or not holds_tests or self._is_doctest(id)):
                self.selection.units.add(id)
        if edit.on_import:
            self.selection.replaced.add(f"import:{path}")
            self._load(path)

    def _is_doctest(self, id: str) -> bool:
        return "::" in id and "." in id.partition("::")[2].partition("[")[0]

    def _load(self, path: str) -> None:
        """Have something import it, so that its import-time code runs."""
        if (
            path in self._widened
            or path in self.test_files
            or not self.selection.units.isdisjoint(
                touching := set(self.ledger.marks[path].units) if path in self.ledger.marks else set()
            )
        ):
            return
        passing = [
            (test.seconds, id) for id in touching if (test := self.ledger.tests.get(id)) and test.outcome == "passed"
        ]
        if passing:
            self.selection.units.add(min(passing)[1])
            return
        naming = self._follow.mentioning([path.removesuffix(".py").rpartition("/")[2]])
        self._affect_tests({unit for place in naming for unit in self._follow.callers(*place)}, path)
        self._repeat(f"import:{path}")

    def _repeat(self, name: str) -> None:
        """Select what was the first to bring an import about. The session runs in any case."""
        units = self.ledger.units
        seen = {name}
        while user := next((each for each, unit in units.items() if name in unit.uses and each not in seen), None):
            file = units[user].file
            if units[user].kind != "import" or file in self.test_files:
                self.selection.files.update([file] if file else [])
                self._affect_tests({user}, name)
                return
            seen.add(name := user)

    def _affect_tests(self, units: Iterable[str], path: str) -> None:
        self.affect({name for name in units if self.ledger.units[name].kind in ("test", "shared")}, f"{path} is used")

    def _has_loaded_under(self, path: str) -> bool:
        return any(each.startswith(path.removesuffix("__init__.py")) for each in self.ledger.marks)

    def widen(self, path: str) -> None:
        """For a source, to the tests that run its functions. Its importers are most often all of them."""
        if self.roles.is_test(path) or path in self.test_files:
            self._widen(path)
            return
        self.guess()
        self._affect_tests(self.ledger.marks[path].units if path in self.ledger.marks else (), path)
        self._load(path)

    def _widen(self, path: str) -> None:
        """To every test that may load the file."""
        if path in self._widened:
            return
        ledger, files = self.ledger, self._follow.importers(path)
        self._widened |= files
        folders = tuple(each.removesuffix("conftest.py") for each in files if posixpath.basename(each) == "conftest.py")
        self.selection.replaced.update(
            f"{kind}:{each}"
            for each in files
            for kind in ("import", "file")
            if each == path or self.roles.is_test(each)
        )
        held = {each for each in (*self.test_files, *ledger.deselected) if each in files or each.startswith(folders)}
        self.selection.files |= held
        self.selection.units.update(
            id for id, test in ledger.tests.items() if test.file in held or (test.file is None and folders)
        )
        touching = {unit for each in files if each in ledger.marks for unit in ledger.marks[each].units}
        # No file names a module that a framework finds, such as a migration.
        imports = {f"import:{each}" for each in files if not self.roles.is_test(each)}
        touching.update(name for name, unit in ledger.units.items() if not imports.isdisjoint(unit.uses))
        touching |= set() if path in self.test_files and self.roles.is_test(path) else self._scripted
        self.affect({name for name in touching if ledger.units[name].kind not in ("import", "file")}, f"{path} is used")

    def follow_up(self, new: Ledger, lost: dict[str, set[int]]) -> set[str]:
        """Tests that the run has shown to depend on those which ran: by a cache, or by a fixture that one altered."""
        follow, ran = self._follow, self.selection.units
        if not self._follows_caches:
            return set()
        places = [place for path, lines in lost.items() for place in follow.functions_at(path, lines)]
        readers, now = follow.cache_readers(places, ran) if places else set(), PythonFollower(new)
        for path, function in self._caches(
            path for path in new.marks if new.marks[path] is not self.ledger.marks.get(path)
        ):
            users, moved = follow.callers(path, function), self.selection.edits.get(path)
            lines = range(function.first, function.last + 1)
            # Among a few users, who comes first decides whether it is ever found filled.
            if len(users) <= _FEW and users != now.ran(
                path, [moved.mapping.get(n, 0) for n in lines] if moved else lines
            ):
                readers |= users
        more = {name for name in readers - ran if name in new.tests and self.ledger.units[name].kind == "test"}
        return more | new.bound_to(more | ran | (new.tests.keys() - self.ledger.tests.keys()))

    def lasting(self, path: str) -> set[int]:
        """The old lines of caches with users that do not run. Which way a test goes there depends on the others."""
        partly = [
            each for _, each in self._caches([path]) if not self._follow.callers(path, each) <= self.selection.units
        ]
        return {line for each in partly for line in range(each.first, each.last + 1)}

    def _caches(self, paths: Iterable[str]) -> list[Place]:
        wanted = set(paths)
        return [place for place in self._follow.caches if place[0] in wanted]
