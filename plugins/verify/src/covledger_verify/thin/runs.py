"""The base's run against the present one."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from attrs import evolve

from covledger_checks_api import counted_ids, shortfall
from covledger_verify_api import FAILING

from ..ledger.evidence import RAN, Evidence, KnownTest
from .records import State, Thin, Thinning
from .removal import Removal
from .renames import Renames
from .sources import Family, Sides

_Suites = Mapping[str, Mapping[str, KnownTest]]
_EXCUSED = ("xfailed", "xpassed")
_CHECKED = frozenset(RAN).difference(_EXCUSED)


def compare_runs(base: Evidence, now: Evidence, sides: Sides) -> Thinning:
    olds, news = base.tests(), now.tests()
    suspect = _may_expect_failures(sides, news)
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
    if sides.readers.of_test(new).hides_expected_failures:
        was, now = sides.old.find(old, old.file).written, sides.new.find(new, new.file).written
        if was and now and FAILING in now.marks - was.marks:
            return "skipped"
    return "skipped" if new.outcome in _EXCUSED else None


def _is_unchanged(before: Collection[KnownTest], after: Collection[KnownTest]) -> bool:
    """The usual case, told without building a table."""
    return len(before) <= len(after) and all(
        old.id == new.id and old.suite == new.suite and (old.outcome == new.outcome or new.outcome in _CHECKED)
        for old, new in zip(before, after, strict=False)
    )


def _may_expect_failures(sides: Sides, tests: Collection[KnownTest]) -> set[str]:
    """Edited files that may have gained an expected failure which their runner reports as passed."""
    edited = {change.path for change in sides.changes if change.path and change.old_path}
    hiding = {path for path in edited if sides.readers.of_file(path).hides_expected_failures}
    found = set()
    for path in hiding.intersection(test.file for test in tests):
        if any(each.written and FAILING in each.written.marks for each in sides.new.written(path)):
            found.add(path)
    return found


def _in_files(files: set[str], before: _Suites, after: _Suites) -> Iterator[tuple[KnownTest, KnownTest]]:
    for suite, tests in after.items() if files else ():
        for name, new in tests.items():
            if new.file in files and (old := before.get(suite, {}).get(name)) and old.outcome in RAN:
                yield old, new


def _unexplained(missing: list[KnownTest], after: _Suites, sides: Sides, thin: list[Thin]) -> Iterator[KnownTest]:
    """Takes out tests whose class or file failed, which is reported as a failure, or was skipped, which is thin."""
    errors = any(test.outcome == "error" for test in missing)
    loaded = (
        {scope for tests in after.values() for test in tests.values() for scope in sides.scopes(test)}
        if errors
        else set()
    )
    for test in missing:
        present = after.get(test.suite, {})
        around = next((present[scope] for scope in sides.scopes(test) if scope in present), None)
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
    found = sides.new.find(test, file)
    written, case = found.written, found.case
    if written is None:
        return Thin(test.id, "gone", file if file and sides.new.text(file) is not None else None)
    place = evolve(family, file=file, written=written).location
    listed = not case or (family.written and written.cases and written.cases == family.written.cases)
    return Thin(test.id, "deselected" if listed and written.collected and file == test.file else "gone", place)
