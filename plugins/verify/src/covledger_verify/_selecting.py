"""Which tests must run, given a ledger and how the working tree differs from it. In doubt, more."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from attrs import Factory, define

from covledger.api import is_code, is_test, plural, some
from covledger.api.services import Suite

from ._ledger import Ledger
from ._python.caching import ANY
from ._python.editing import Edit, Reach, compare
from ._python.following import Follower, Place, module_names, with_packages
from ._python.outlining import acts_on_others, outline, parse

_PROSE = re.compile(
    r"(?i:\.(?:md|rst|adoc)$|(?:^|/)(?:licen[cs]e|copying|authors|notice)(?:\.txt)?$)"
    # Such as LICENSE-MIT. In lower case it may be data or code, such as authors.csv.
    r"|(?:^|/)(?:LICEN[CS]E|COPYING|AUTHORS|NOTICE)[^/]*$|(?:^|/)\.git(?:ignore$|hub/)"
)
_CONFIGURATION = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini|\.?pytest\.(?:ini|toml)|\.coveragerc|package\.json|[jt]sconfig[^/]*\.json"
    r"|[^/]*\.config\.\w+|\.babelrc[^/]*|vitest\.workspace\.\w+|sitecustomize\.py)$"
)
_DEPENDENCIES = re.compile(
    r"(?:^|/)(?:[^/]*requirements[^/]*\.(?:txt|in)|[^/]*[.-]lock(?:\.json|\.yaml|b)?|Pipfile|setup\.py)$"
)
_MOST_CHANGED, _FEW = 300, 5


class Everything(Exception):
    """The change cannot be attributed, for this reason."""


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


class Selector:
    def __init__(self, ledger: Ledger, suite: Suite, others: Sequence[Suite], *, is_final: bool) -> None:
        """`is_final` says that no whole run will follow. Only then is it worth guessing who reads a kept result."""
        self._ledger, self._suite, self._others = ledger, suite, others
        self._follows_caches = is_final and ledger.traces == "python"
        self._follow, self.selection = Follower(ledger), Selection()
        self._is_python = ledger.traces == "python"
        self._kind = "test" if self._is_python else "file"
        self._test_files = {unit.file for unit in ledger.units.values() if unit.kind == self._kind and unit.file}
        self._scripted = {name for name, unit in ledger.units.items() if unit.scripted and unit.kind == "test"}
        self._seen: set[str] = set()
        self._widened: set[str] = set()

    def select(
        self,
        changed: Collection[str],
        old: Callable[[str], bytes | None],
        new: Callable[[str], bytes | None],
        now: Collection[str],
    ) -> Selection:
        """`now` is the working tree's files. Raises `Everything`."""
        self.selection.changed = changed
        if len(changed) > _MOST_CHANGED:
            raise Everything(f"{len(changed)} files have changed")
        for path in sorted(changed):
            exists, existed = path in now, path in self._ledger.ids
            readers = {name for name, unit in self._ledger.units.items() if path in unit.reads}
            if exists != existed:
                folders = _listings(path, self._ledger.ids if exists else now)
                readers |= {name for name, unit in self._ledger.units.items() if not folders.isdisjoint(unit.reads)}
            if self._concerns(path) and (what := governs_tests(path)):
                raise Everything(f"{path} is {what}")
            if path.endswith(self._suite.runner.suffixes):
                self.selection.runs = True
                if self._is_python:
                    self._python(path, old(path) if existed else b"", new(path) if exists else b"", existed, exists)
                else:
                    self._module(path, bool(readers), existed)
            else:
                self._data(path, readers, is_new_or_gone=exists != existed, exists=exists)
            self._affect(readers, f"{path} is read")
            if self._follows_caches and readers:
                reading = self._follow.named({name for each in readers for name in self._ledger.units[each].readers})
                self._affect(self._follow.cache_readers(reading, readers), f"{path} is read")
            self.selection.reaches |= bool(readers) or exists != existed or not self._is_inert(path)
        units = self._ledger.units
        if changed:
            self._affect({name for name, unit in units.items() if unit.opaque}, "code that is not traced runs")
            self.selection.reaches |= bool(self.selection.units) or any(unit.spawns for unit in units.values())
        return self.selection

    def _is_inert(self, path: str) -> bool:
        """Prose and another language's code, which no test can use without being seen to read it."""
        if path.endswith(self._suite.runner.suffixes):
            return False
        return is_prose(path) or any(path.endswith(each.runner.suffixes) for each in self._others)

    def complete(self, last_failures: Collection[str]) -> None:
        """Add the last failures, and the tests that the chosen ones may depend on."""
        # An earlier ledger's own failures would otherwise be carried, and only a run reports one.
        self.selection.units |= {*last_failures, *self._ledger.failing_units()}
        self.selection.units |= self._ledger.bound_to(self.selection.units)
        self.selection.runs |= bool(self.selection.units)

    def _concerns(self, path: str) -> bool:
        """A file that is in another project's folder is that project's alone."""
        folder = self._suite.folder
        return path.startswith(folder) or not any(each.folder and path.startswith(each.folder) for each in self._others)

    def _data(self, path: str, readers: set[str], *, is_new_or_gone: bool, exists: bool) -> None:
        units = self._ledger.units
        # A test that checks whether a file exists leaves no trace of that.
        if exists and is_prose(path):
            # It may be a new doctest.
            self.selection.runs |= is_new_or_gone
            return
        is_theirs = not self._concerns(path) or any(path.endswith(each.runner.suffixes) for each in self._others)
        if not is_theirs and (is_new_or_gone or not readers):
            raise Everything(f"no test is known to read {path}" if not readers else f"{path} has been added or removed")
        self._affect(
            {name for name, unit in units.items() if unit.spawns and unit.kind != "session"},
            f"a program that may read {path} runs",
        )

    def _module(self, path: str, is_loaded: bool, existed: bool) -> None:
        ledger = self._ledger
        self._affect({name for name, unit in ledger.units.items() if unit.file == path}, f"{path} is loaded")
        self._affect(set(ledger.marks[path].units) if path in ledger.marks else set(), f"{path} is loaded")
        if not self._concerns(path):
            return
        if existed:
            has_code = any(shape.lines or shape.regions for shape in ledger.shapes.get(path, ()))
            if not (is_loaded or has_code or path in self._test_files):
                raise Everything(f"no test is known to load {path}")
        else:
            stem = _stem(path)
            if (
                "__mocks__/" in path
                or (ledger.conditions and not ledger.conditions.versions.keys().isdisjoint(stem.split("/")))
                or not is_code(path)
                or any(_stem(each) == stem for unit in ledger.units.values() for each in unit.reads)
            ):
                raise Everything(f"{path} may take the place of another module")

    def _python(self, path: str, old: bytes | None, new: bytes | None, existed: bool, exists: bool) -> None:
        if old is None or new is None:
            raise Everything(f"{path} cannot be read")
        name, selection = posixpath.basename(path), self.selection
        holds_tests = is_test(path) and (path in self._test_files or name != "__init__.py")
        if (
            exists != existed
            and name in ("conftest.py", "__init__.py")
            and (name == "conftest.py" or self._has_loaded_under(path))
        ):
            raise Everything(f"{path} has been added or removed")
        if existed and path not in self._ledger.marks and f"import:{path}" not in self._ledger.units:
            # Nothing loaded it. If the change makes something do so, it must not disturb the others.
            existed = False
        if not (existed and exists):
            if holds_tests and (tree := parse(new or old)) and any(map(acts_on_others, tree.body)):
                raise Everything(f"{path} has been added or removed, and runs code on import")
            if exists and not holds_tests and self._is_wanted(path) and outline(path, new).has_effects:
                raise Everything(f"{path} is newly imported, and runs code then")
            if existed and not holds_tests and self._ledger.outlines[path].has_effects:
                raise Everything(f"{path}, which ran code on import, is gone")
            selection.replaced.add(f"import:{path}")
            self._widen(path)
            return
        edit = selection.edits[path] = compare(path, old, new, holds_tests=holds_tests)
        selection.files.add(path)
        if edit.reach == Reach.EVERYTHING or self._owns(edit.dropped if not holds_tests else ()):
            raise Everything(f"code has changed that runs when {path} is imported")
        self._apply(path, edit, holds_tests)

    def _apply(self, path: str, edit: Edit, holds_tests: bool) -> None:
        follow, ledger, why = self._follow, self._ledger, f"changed code of {path} runs"
        for module in self._owns(edit.imports):
            if f"import:{module}" not in ledger.units and ledger.outlines[module].has_effects:
                raise Everything(f"{module} is newly imported, and runs code then")
        # A new import among sources may close a cycle, which only some orders of importing reveal.
        if edit.reach == Reach.IMPORTERS or (not holds_tests and self._owns(edit.imports)):
            self._widen(path)
        if edit.on_import and not holds_tests:
            # It may register something with the code that it calls, or be found as a subclass.
            called = follow.called_by(f"import:{path}") if edit.reach == Reach.IMPORTERS else set()
            for other in sorted(called.union(each for each, _ in follow.named(edit.calls))):
                self._widen(other)
            self._affect(
                {unit for each in follow.mentioning(["__subclasses__"]) for unit in follow.callers(*each)}, why
            )
        running = follow.ran(path, edit.lines)
        self._affect(running, why)
        if self._follows_caches:
            self._affect(follow.cache_readers(follow.functions_at(path, edit.lines), running), why)
        if names := edit.names | edit.classes:
            importers = follow.importers(path)
            places = follow.mentioning(names if edit.names - edit.tests - {"__doc__"} or not holds_tests else ())
            places += follow.mentioning([ANY]) if edit.on_import and not holds_tests else []
            places += [
                (path, each) for each in ledger.outlines[path].functions if edit.classes.intersection(each.owners)
            ]
            self._affect({unit for place in places if place[0] in importers for unit in follow.callers(*place)}, why)
            self._affect(set() if holds_tests else self._scripted, why)
            for other in importers.intersection(follow.importing_with(names)):
                self._widen(other)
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
        if path in self._test_files or not self.selection.units.isdisjoint(
            touching := set(self._ledger.marks[path].units) if path in self._ledger.marks else set()
        ):
            return
        passing = [
            (test.seconds, id) for id in touching if (test := self._ledger.tests.get(id)) and test.outcome == "passed"
        ]
        if passing:
            self.selection.units.add(min(passing)[1])
        else:
            self._widen(path)

    def _owns(self, modules: Iterable[str]) -> list[str]:
        names = with_packages(modules)
        return [path for path in self._ledger.outlines if not names.isdisjoint(module_names(path))] if names else []

    def _has_loaded_under(self, path: str) -> bool:
        return any(each.startswith(path.removesuffix("__init__.py")) for each in self._ledger.marks)

    def _is_wanted(self, path: str) -> bool:
        """Whether anything may import it now."""
        return len(self._follow.importers(path)) > 1 or len(self.selection.changed) > 1

    def _widen(self, path: str) -> None:
        """To every test that may load the file."""
        if path in self._widened:
            return
        ledger, files = self._ledger, self._follow.importers(path)
        self._widened |= files
        folders = tuple(each.removesuffix("conftest.py") for each in files if posixpath.basename(each) == "conftest.py")
        self.selection.replaced.update(
            f"{kind}:{each}" for each in files for kind in ("import", "file") if each == path or is_test(each)
        )
        held = {each for each in (*self._test_files, *ledger.deselected) if each in files or each.startswith(folders)}
        self.selection.files |= held
        self.selection.units.update(
            id for id, test in ledger.tests.items() if test.file in held or (test.file is None and folders)
        )
        touching = {unit for each in files if each in ledger.marks for unit in ledger.marks[each].units}
        # No file names a module that a framework finds, such as a migration.
        imports = {f"import:{each}" for each in files if not is_test(each)}
        touching.update(name for name, unit in ledger.units.items() if not imports.isdisjoint(unit.uses))
        touching |= set() if path in self._test_files and is_test(path) else self._scripted
        self._affect(
            {name for name in touching if ledger.units[name].kind not in ("import", "file")}, f"{path} is used"
        )

    def _affect(self, units: set[str], what: str) -> None:
        selection, ledger = self.selection, self._ledger
        for name in sorted(units - self._seen):
            self._seen.add(name)
            unit = ledger.units[name]
            if unit.kind == self._kind:
                selection.units.add(name)
            elif unit.kind == "session":
                raise Everything(f"{what} outside any test")
            elif unit.kind == "shared":
                selection.replaced.add(name)
                self._affect({user for user, each in ledger.units.items() if name in each.uses}, what)
            elif unit.file and (is_test(unit.file) or unit.file in self._test_files):
                self._widen(unit.file)
            else:
                raise Everything(f"{what} when {unit.file} is imported")

    def follow_up(self, new: Ledger, lost: dict[str, set[int]]) -> set[str]:
        """Tests that the run has shown to depend on those which ran: by a cache, or by a fixture that one altered."""
        follow, ran = self._follow, self.selection.units
        if not self._follows_caches:
            return set()
        places = [place for path, lines in lost.items() for place in follow.functions_at(path, lines)]
        readers, now = follow.cache_readers(places, ran) if places else set(), Follower(new)
        for path, function in self._caches(
            path for path in new.marks if new.marks[path] is not self._ledger.marks.get(path)
        ):
            users, moved = follow.callers(path, function), self.selection.edits.get(path)
            lines = range(function.first, function.last + 1)
            # Among a few users, who comes first decides whether it is ever found filled.
            if len(users) <= _FEW and users != now.ran(
                path, [moved.mapping.get(n, 0) for n in lines] if moved else lines
            ):
                readers |= users
        more = {name for name in readers - ran if name in new.tests and self._ledger.units[name].kind == "test"}
        return more | new.bound_to(more | ran | (new.tests.keys() - self._ledger.tests.keys()))

    def lasting(self, path: str) -> set[int]:
        """The old lines of caches with users that do not run. Which way a test goes there depends on the others."""
        partly = [
            each for _, each in self._caches([path]) if not self._follow.callers(path, each) <= self.selection.units
        ]
        return {line for each in partly for line in range(each.first, each.last + 1)}

    def _caches(self, paths: Iterable[str]) -> list[Place]:
        wanted = set(paths)
        return [place for place in self._follow.caches if place[0] in wanted]


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path)) and not is_test(path)


def governs_tests(path: str) -> str | None:
    """What kind of file it is, if any test may depend on it."""
    if _CONFIGURATION.search(path):
        return "configuration"
    return "a list of dependencies" if _DEPENDENCIES.search(path) else None


def reason(selection: Selection) -> str:
    if not (changed := sorted(selection.changed)):
        return "the last failures"
    return f"those that {some(changed, 2) if len(changed) < 3 else plural(len(changed), 'changed file')} can affect"


def _listings(path: str, others: Collection[str]) -> set[str]:
    """The folders whose listing shows that the file has come or gone. `others` are the files of the tree without it."""
    folder = posixpath.dirname(path)
    listings = {f"{folder}/"}
    while folder and not any(each.startswith(f"{folder}/") for each in others):
        folder = posixpath.dirname(folder)
        listings.add(f"{folder}/")
    return listings


def _stem(path: str) -> str:
    return re.sub(r"(?:/index)?\.[^/]*$", "", path)
