"""The base's run against the present one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from attrs import evolve

from covledger_checks_api import counted_ids, shortfall

from ..ledger.evidence import RAN, Evidence, KnownTest
from .outline import FAILING
from .records import State, Thin, Thinning
from .removal import Removal
from .renames import Renames
from .sources import Family, Sides, is_javascript

_Suites = Mapping[str, Mapping[str, KnownTest]]
_EXCUSED = ("xfailed", "xpassed")
_CHECKED = frozenset(RAN).difference(_EXCUSED)


def compare_runs(base: Evidence, now: Evidence, sides: Sides) -> Thinning:
    olds, news, suspect = base.tests(), now.tests(), _may_expect_failures(sides)
    if not suspect and _is_unchanged(olds, news):
        return Thinning()
    before, after = _by_suite(olds), _by_suite(news)
    pairs = list(_in_files(suspect, before, after))
    missing: list[KnownTest] = []
    for suite, tests in before.items():
        present = after.get(suite, {})
        expected = counted_ids(((name, test.outcome) for name, test in tests.items()), RAN)
        rows = ((name, test.outcome) for name, test in present.items())
        for name, outcome in shortfall(expected, rows, _CHECKED).missing.items():
            if outcome is None:
                missing.append(tests[name])
            else:
                pairs.append((tests[name], present[name]))
    thin: list[Thin] = []
    renamed: list[tuple[KnownTest, KnownTest]] = []
    removed: list[KnownTest] = []
    if missing:
        missing = list(_unexplained(missing, after, sides, thin))
        removal = Removal(sides)
        families = sides.old.families(missing)
        renamed = list(_renamed(families, before, after, sides, Renames(sides, removal)))
        matched = {old for old, _ in renamed}
        lost = [(family, test) for family in families for test in family.cases.values() if test not in matched]
        found = {test: _absent(family, test, sides) for family, test in lost}
        stopped = {*found, *(old for old, new in (*pairs, *renamed) if new.outcome not in RAN)}
        remaining = (test for test in olds if test.outcome in RAN and test not in stopped)
        removed = list(removal.excused([pair for pair in lost if found[pair[1]].state == "gone"], base, remaining))
        thin += [found[test] for test in found.keys() - removed]
    for old, new in (*pairs, *renamed):
        if state := _state(old, new, sides):
            thin.append(Thin(new.id, state, sides.new.families([new])[0].location))
    return Thinning.of(thin, ((old.id, new.id) for old, new in renamed), (test.id for test in removed))


def _by_suite(tests: Collection[KnownTest]) -> _Suites:
    suites: dict[str, dict[str, KnownTest]] = defaultdict(dict)
    for test in tests:
        suites[test.suite][test.id] = test
    return dict(suites)


def _state(old: KnownTest, new: KnownTest, sides: Sides) -> State | None:
    if new.outcome not in RAN:
        return "skipped" if new.outcome == "skipped" else "deselected"
    if old.outcome in _EXCUSED:
        return None
    if is_javascript(new.file):
        was, now = sides.old.find(old, old.file)[1], sides.new.find(new, new.file)[1]
        if was and now and FAILING in now.marks - was.marks:
            return "skipped"
    return "skipped" if new.outcome in _EXCUSED else None


def _is_unchanged(before: Collection[KnownTest], after: Collection[KnownTest]) -> bool:
    """The usual case, told without building a table."""
    return len(before) <= len(after) and all(
        old.id == new.id and old.outcome == new.outcome and old.suite == new.suite
        for old, new in zip(before, after, strict=False)
    )


def _may_expect_failures(sides: Sides) -> set[str]:
    """Edited files that may have gained a `test.failing`, which its runner reports as passed."""
    edited = (change.path for change in sides.changes if change.path and change.old_path and is_javascript(change.path))
    return {path for path in edited if re.search(rb"\bfail(?:ing|s)\b", sides.new.text(path) or b"")}


def _in_files(files: set[str], before: _Suites, after: _Suites) -> Iterator[tuple[KnownTest, KnownTest]]:
    for suite, tests in after.items() if files else ():
        for name, new in tests.items():
            if new.file in files and (old := before.get(suite, {}).get(name)) and old.outcome in RAN:
                yield old, new


def _scopes(test: str) -> Iterator[str]:
    """The ids that a runner gives to the class, file and folders around a test, when one of them fails or skips."""
    path, separator, names = test.partition("::")
    if separator and names.startswith("["):
        yield f"{path}::{names.partition(']')[0]}]"
    if not separator and "/" not in test and not is_javascript(test) and not test.endswith(".py"):
        while test := test.rpartition(".")[0]:
            yield test
        return
    classes = names.partition("[")[0].split("::")[:-1]
    yield from ("::".join([path, *classes[:count]]) for count in range(len(classes), -1, -1))
    while "/" in path:
        path = path.rpartition("/")[0]
        yield from (path, f"{path}/conftest.py")
    yield "conftest.py"


def _unexplained(missing: list[KnownTest], after: _Suites, sides: Sides, thin: list[Thin]) -> Iterator[KnownTest]:
    """Takes out tests whose class or file failed, which is reported as a failure, or was skipped, which is thin."""
    errors = any(test.outcome == "error" for test in missing)
    loaded = {scope for tests in after.values() for name in tests for scope in _scopes(name)} if errors else set()
    for test in missing:
        present = after.get(test.suite, {})
        around = next((present[scope] for scope in _scopes(test.id) if scope in present), None)
        if around and around.outcome not in RAN:
            state: State = "skipped" if around.outcome == "skipped" else "deselected"
            thin.append(Thin(test.id, state, sides.new.families([test])[0].location))
        # An error at the base may have been that of a file which loads now.
        elif not (around and around.outcome in ("error", "failed")) and test.id not in loaded:
            yield test


def _renamed(
    missing: list[Family], before: _Suites, after: _Suites, sides: Sides, renames: Renames
) -> Iterator[tuple[KnownTest, KnownTest]]:
    fresh = [
        test for suite, tests in after.items() for name, test in tests.items() if name not in before.get(suite, ())
    ]
    pairs = renames.families(missing, sides.new.families(fresh))
    files = {new.file for new in pairs.values()}
    current = sides.new.families(test for tests in after.values() for test in tests.values() if test.file in files)
    whole = {(family.file, family.names): list(family.cases.values()) for family in current}
    for old, new in pairs.items():
        yield from renames.cases(old, new, whole[new.file, new.names])


def _absent(family: Family, test: KnownTest, sides: Sides) -> Thin:
    """One that is still written as it was has been left out, as by `--ignore` or `testMatch`."""
    file = sides.path_now(test.file)
    _, written, case = sides.new.find(test, file)
    if written is None:
        return Thin(test.id, "gone", file if file and sides.new.text(file) is not None else None)
    place = evolve(family, file=file, written=written).location
    listed = not case or (family.written and written.cases and written.cases == family.written.cases)
    return Thin(test.id, "deselected" if listed and written.collected and file == test.file else "gone", place)
