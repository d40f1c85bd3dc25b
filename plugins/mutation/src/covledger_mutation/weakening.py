"""The tests from which a change takes an assertion, or in which it rewrites one."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from attrs import frozen

from covledger.api import Source
from covledger_testrun_api import Suite
from covledger_verify_api import Listing, Reader, Reading, Verifying, words

from .subjects import Subjects

_Names = tuple[str, ...]
_Shape = tuple[int, bool, tuple[str, ...]]


@frozen
class Weakening:
    tests: Mapping[Suite, frozenset[str]]
    old_texts: Mapping[str, bytes]
    """Of the files that had the assertions."""


def find_weakening(verifying: Verifying, subjects: Subjects) -> Weakening:
    """It only says where to look. What the old test notices and the new one does not is then found by trial."""
    context, change = verifying.context, verifying.change
    roles = context.checkout.roles
    edited = {
        each.path: each.old_path
        for each in change.files
        if each.path and each.old_path and each.hunks and roles.is_test(each.path) and subjects.breaking(each.path)
    }
    texts = change.old_texts(list(edited.values())) if edited else {}
    # With a change of the product comes a change of the tests' values and set-up.
    changes_sources = next(subjects.changed(), None) is not None
    tests, old_texts = {suite: set[str]() for suite in verifying.suites}, {}
    for path, old_path in edited.items():
        breaking, new = subjects.breaking(path), subjects.read(path)
        if breaking is None or old_path not in texts:
            continue
        old = context.languages.read(path, texts[old_path])
        pattern = re.compile(breaking.assertion) if changes_sources else None
        reading = context.registry.declared(Reading).get(breaking.name)
        reader = reading.create() if reading else Reader()
        listings = reader.read(old) or Listing(()), reader.read(new) or Listing(())
        before = Counter(_checks(old, listings[0], pattern))
        after = Counter(_checks(new, listings[1], pattern))
        if lacking := {names for names, _ in before - after}:
            old_texts[path] = old.text.encode(errors="replace")
            for suite in verifying.suites:
                tests[suite].update(_tests_named(verifying, suite, path, lacking, reader, listings[1]))
    return Weakening({suite: frozenset(ids) for suite, ids in tests.items() if ids}, old_texts)


def _checks(source: Source, listing: Listing, pattern: re.Pattern[str] | None) -> Iterator[tuple[_Names, _Shape]]:
    """The assertions without their values or, with no pattern, every statement as it is.

    Each has the names of its test, which are none for a helper's. A `try` around it or a `return` before it shows too.
    """
    has_returned = set[_Names]()
    for statement in source.statements.all if source.statements else ():
        text = "\n".join(source.lines[line - 1] for line in statement.lines)
        around = (each for each in listing.tests if each.collected and statement.first in each.extent)
        names = next((each.names for each in around), ())
        if statement.kind == "statement" and (pattern is None or pattern.search(text)):
            said = ("" if pattern and re.match(r'["\d]', word) else word for word in words(text))
            yield names, (statement.depth, names in has_returned, tuple(said))
        if names and re.search(r"\breturn\b", text):
            has_returned.add(names)


def _tests_named(
    verifying: Verifying, suite: Suite, path: str, lacking: set[_Names], reader: Reader, listing: Listing
) -> Iterator[str]:
    follower = verifying.follow(suite)
    passing = {id: test.file for id, test in follower.ledger.tests.items() if test.outcome == "passed"}
    if () in lacking:
        reading = (unit.file for unit in follower.ledger.units.values() if path in unit.reads)
        files = follower.importers(path).union(filter(None, reading))
        yield from (id for id, file in passing.items() if file in files)
        yield from verifying.tests_running(suite, path, range(1, 1 << 30))
    yield from (id for id, file in passing.items() if file == path and reader.find(id, listing).names in lacking)
