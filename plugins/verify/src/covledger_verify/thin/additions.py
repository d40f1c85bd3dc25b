"""The tests that a change adds and that did not run."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from os.path import commonprefix

from attrs import frozen

from covledger_verify_api import OFF, PLANNED, Written, words

from ..ledger.evidence import RAN, Evidence, KnownTest
from .edits import Edits, is_data
from .records import State, Thin
from .sources import Family

_SAMPLES = re.compile(r"(?:^|/)(?:\.[^/]*|examples?|samples?|templates?|docs?|bench(?:marks?)?|_?vendor|third_party)/")
_MOST_LIKES = 20


@frozen
class Layout:
    """The working tree."""

    paths: Collection[str]
    changed: Collection[str]
    """Also those that the diff does not compare."""
    project_of: Callable[[str], object]
    """Equal for the code files of one project."""


class Additions:
    def __init__(self, edits: Edits, layout: Layout) -> None:
        self._edits, self._sides, self._layout = edits, edits.sides, layout
        self._is_expected = cache(self._is_expected_file)

    def idle(self) -> Iterator[Thin]:
        """By what is written, so it needs no run of the base."""
        yield from self._shadowed()
        for family in self._fresh:
            if (
                family.written
                and PLANNED not in family.written.marks
                and (state := self._state(family, family.written))
            ):
                yield Thin(self._edits.id(family), state, family.location, is_new=True)
        for old, new in self._edits.pairs.items():
            yield from self._skipped_cases(old, new)

    def unread(self, base: Evidence) -> Iterator[Thin]:
        """By the two runs alone, for a language that tells nothing."""
        now = [test for tests in self._edits.files.values() for test in tests]
        skipped = [test for test in now if test.outcome == "skipped" and self._is_unread(test.file)]
        if not skipped:
            return
        present = {(test.suite, test.id) for test in now}
        had = {(test.suite, test.id.partition("[")[0]) for test in base.tests()}
        running = {(test.suite, test.id.partition("[")[0]) for test in now if test.outcome in RAN}
        # Each that was skipped and is gone may be here under another name.
        gone = Counter(
            test.suite for test in base.tests() if test.outcome == "skipped" and (test.suite, test.id) not in present
        )
        fresh = [test for test in skipped if (test.suite, test.id.partition("[")[0]) not in had | running]
        counts = Counter(test.suite for test in fresh)
        yield from (
            Thin(test.id, "skipped", test.file, is_new=True) for test in fresh if counts[test.suite] > gone[test.suite]
        )

    def newly_named(self) -> Iterator[Thin]:
        """With no run of the base: the skipped tests of no known file, whose names the change adds to a test file."""
        skipped = [test for test in self._edits.files.get(None, ()) if test.outcome == "skipped"]
        for change in self._sides.changes if skipped else ():
            if change.path and self._sides.roles.is_test(change.path):
                old = (change.old_path and self._sides.old.text(change.old_path)) or b""
                new = self._sides.new.text(change.path) or b""
                for test in skipped:
                    name = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(test.id.rpartition("::")[2].encode()))
                    if name.search(new) and not name.search(old):
                        yield Thin(test.id, "skipped", change.path, is_new=True)

    def _is_unread(self, path: str | None) -> bool:
        if path is None:
            # With any test file that can be read in the change, it is named from there.
            return not self._edits.news
        return any(each.path == path for each in self._sides.changes) and self._sides.new.listing(path) is None

    @cached_property
    def _fresh(self) -> list[Family]:
        paired = set(self._edits.pairs.values())
        # In a file that could not be read before, any test may be an old one.
        changes, old = self._edits.changes, self._sides.old
        unknown = {each.path for each in changes if each.old_path and old.listing(each.old_path) is None}
        return [family for family in self._edits.news if family not in paired and family.file not in unknown]

    @cached_property
    def _fresh_names(self) -> set[tuple[str | None, tuple[str, ...]]]:
        return {(family.file, family.names) for family in self._fresh}

    def _shadowed(self) -> Iterator[Thin]:
        for change in self._edits.changes:
            old, new = self._sides.old.listing(change.old_path), self._sides.new.listing(change.path)
            if not (change.path and new and new.shadowed and self._is_expected(change.path)):
                continue
            had = Counter(each.names for each in old.shadowed) if old else Counter[tuple[str, ...]]()
            for written in new.shadowed:
                had[written.names] -= 1
                if had[written.names] < 0:
                    family = Family(change.path, written.names, written)
                    yield Thin(self._edits.id(family), "shadowed", family.location)

    def _skipped_cases(self, old: Family, new: Family) -> Iterator[Thin]:
        if old.written and new.written and old.written.cases is not None:
            had = {f"[{case}]" for case in old.written.cases}
            cases = tuple(mark for mark in new.written.marks - had if mark.startswith("["))
            known = self._edits.known(new) if cases else []
            if any(test.outcome in RAN for test in known):
                skipped = (test for test in known if test.outcome == "skipped" and test.id.endswith(cases))
                yield from (Thin(test.id, "skipped", new.location, is_new=True) for test in skipped)

    def _state(self, family: Family, written: Written) -> State | None:
        path, known = family.file or "", self._edits.known(family)
        if any(test.outcome in RAN for test in known):
            # Tests of one title share a result.
            has_twin = OFF in written.marks and self._titles[path, family.names] > 1
            return "skipped" if has_twin else None
        if self._runs_elsewhere(family, written):
            return None
        if known:
            state: State = "skipped" if any(test.outcome == "skipped" for test in known) else "deselected"
            return None if self._is_left_out_like_others(family, written, state) else state
        if not written.is_due:
            return None
        if around := self._around(family):
            return "skipped" if around.outcome == "skipped" else None
        if not self._is_expected(path):
            return None
        if OFF in written.marks:
            return "skipped"
        return "uncollected" if self._edits.has_run and not self._may_be_absent(family, written) else None

    @cached_property
    def _titles(self) -> Counter[tuple[str | None, tuple[str, ...]]]:
        return Counter((family.file, family.names) for family in self._edits.news)

    def _runs_elsewhere(self, family: Family, written: Written) -> bool:
        """As a base class's test does in a class that inherits it."""
        if not written.groups:
            return False
        name = family.names[-1]
        namesakes = (test for test in self._tests.values() if test.outcome in RAN and name in test.id)
        for other in self._sides.new.families(namesakes):
            is_same_text = other.written is None or (other.file, other.written.line) == (family.file, written.line)
            if other.names[-1] == name and is_same_text:
                return True
        return False

    @cached_property
    def _tests(self) -> dict[tuple[str, str], KnownTest]:
        return {(test.suite, test.id): test for tests in self._edits.files.values() for test in tests}

    @cached_property
    def _by_id(self) -> dict[str, KnownTest]:
        return {test.id: test for test in self._tests.values()}

    def _around(self, family: Family) -> KnownTest | None:
        """The result of its class, file or folder, which was skipped or failed as a whole."""
        scopes = self._sides.readers.of_file(family.file or "").scopes(self._edits.id(family))
        return next((self._by_id[scope] for scope in scopes if scope in self._by_id), None)

    def _is_left_out_like_others(self, family: Family, written: Written, state: State) -> bool:
        """Whether configuration that the change leaves alone does the same to an older test with its tags."""
        if state == "skipped" and (written.marks or not written.tags):
            return False
        if not self._newly_configured.isdisjoint([family.names[-1], *written.tags]):
            return False
        for like in self._idle_olders:
            tags = like.written.tags if like.written else frozenset()
            is_alike = bool(tags & written.tags) if written.tags and tags else state == "deselected" and not tags
            is_unmarked = state == "deselected" or not (like.written and like.written.marks)
            if is_alike and is_unmarked and any(test.outcome == state for test in like.cases.values()):
                return True
        return False

    @cached_property
    def _idle_olders(self) -> list[Family]:
        idle = self._sides.new.families(test for test in self._tests.values() if test.outcome not in RAN)
        fresh = set(map(self._edits.id, self._fresh))
        placed = (each for each in idle if (each.file, each.names) not in self._fresh_names)
        return [each for each in placed if fresh.isdisjoint(test.id for test in each.cases.values())]

    @cached_property
    def _newly_configured(self) -> set[str]:
        """The names that the change brings into configuration and set-up files."""
        roles, found = self._sides.roles, set[str]()
        for path in self._layout.changed:
            is_set_up = roles.is_code(path) and roles.is_test(path) and not roles.holds_tests(path)
            if is_set_up or roles.is_configuration(path):
                found |= _names(self._sides.new.lines(path)) - _names(self._sides.old.lines(path))
        return found

    def _may_be_absent(self, family: Family, written: Written) -> bool:
        """Whether the run may have it under an id that cannot be placed, or lacks its older neighbours too."""
        known = self._sides.new.families(self._edits.files.get(family.file, ()))
        if any(each.written is None and family.names[-1] in each.names[-1] for each in known):
            return True
        if written.pattern or written.cases is None:
            # Its table may be empty, and its titles may fit another test's.
            return bool(known)
        olders = (each for each in self._edits.pairs.values() if each.file == family.file)
        beside = [
            each for each in olders if each.names[:-1] == family.names[:-1] and each.written and each.written.is_due
        ]
        return bool(known and beside) and not all(map(self._edits.known, beside))

    def _is_expected_file(self, path: str) -> bool:
        """Whether a suite that ran should have collected it, going by the older test files that are most like it."""
        roles, files = self._sides.roles, self._edits.files
        if path in files:
            return True
        if is_data(path) or _SAMPLES.search(path):
            return False
        if not roles.holds_tests(path):
            return self._may_hold_inline_tests(path)
        if not self._edits.has_run:
            return True
        project = self._layout.project_of(path)
        added = {each.path for each in self._sides.changes if not each.old_path}
        own = [
            each for each in self._layout.paths if self._sides.is_same_language(each, path) and roles.holds_tests(each)
        ]
        own = [each for each in own if self._layout.project_of(each) == project]
        if files.keys().isdisjoint(own):
            return False
        if posixpath.basename(path).partition(".")[0] in self._newly_configured:
            return True
        likes = sorted((each for each in own if each not in added), key=lambda each: _likeness(each, path))
        for like in likes[::-1][:_MOST_LIKES]:
            if like in files:
                return True
            if any(each.written and each.written.is_due for each in self._sides.old.written(like)):
                return False
        return True

    def _may_hold_inline_tests(self, path: str) -> bool:
        """Whether it is a source of a project whose sources' tests have run."""
        sides, project_of = self._sides, self._layout.project_of
        if sides.roles.of(path) != "source" or not sides.readers.of_file(path).collects(path):
            return False
        return any(each and project_of(each) == project_of(path) for each in self._edits.files)


def _names(lines: list[str]) -> set[str]:
    return {name for word in words("\n".join(lines)) for name in re.findall(r"\w+", word)}


def _likeness(path: str, other: str) -> tuple[bool, int, int]:
    """By a name's ending such as `.int.test.x`, then by folder, then by a name's beginning."""
    endings = {posixpath.basename(each).partition(".")[2] for each in (path, other)}
    shared = commonprefix([path, other])  # noqa: RUF071
    return len(endings) == 1, 2 * shared.count("/") - ("/" in path[shared.rfind("/") + 1 :]), len(shared)
