"""The tests from which a change takes an assertion, or in which it rewrites one."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from attrs import frozen

from covledger.api import Source
from covledger_testrun_api import Suite
from covledger_verify_api import Listing, Reader, Reading, Verifying, words

from .subjects import Subjects

_Shape = tuple[int, tuple[str, ...]]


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
    # With a change of the product comes a change of the values that are expected of it.
    minds_values = next(subjects.changed(), None) is None
    tests, old_texts = {suite: set[str]() for suite in verifying.suites}, {}
    for path, old_path in edited.items():
        breaking, new = subjects.breaking(path), subjects.read(path)
        if breaking is None or old_path not in texts:
            continue
        old, pattern = context.languages.read(path, texts[old_path]), re.compile(breaking.assertion)
        reading = context.registry.declared(Reading).get(breaking.name)
        reader = reading.create() if reading else Reader()
        listings = reader.read(old) or Listing(()), reader.read(new) or Listing(())
        before = Counter(_assertions(old, listings[0], pattern, minds_values))
        after = Counter(_assertions(new, listings[1], pattern, minds_values))
        if lacking := {names for names, _ in before - after}:
            old_texts[path] = old.text.encode(errors="replace")
            for suite in verifying.suites:
                tests[suite].update(_tests_named(verifying, suite, path, lacking, reader, listings[1]))
    return Weakening({suite: frozenset(ids) for suite, ids in tests.items() if ids}, old_texts)


def _assertions(
    source: Source, listing: Listing, pattern: re.Pattern[str], minds_values: bool
) -> Iterator[tuple[tuple[str, ...], _Shape]]:
    """Each with the names of its test, which are none for a helper's. Its depth tells if it has been put in a `try`."""
    for statement in source.statements.all if source.statements else ():
        text = "\n".join(source.lines[line - 1] for line in statement.lines)
        if pattern.search(text):
            names = next((each.names for each in listing.tests if statement.first in each.extent), ())
            said = (word if minds_values or not re.match(r'["\d]', word) else "" for word in words(text))
            yield names, (statement.depth, tuple(said))


def _tests_named(
    verifying: Verifying, suite: Suite, path: str, lacking: set[tuple[str, ...]], reader: Reader, listing: Listing
) -> Iterator[str]:
    ledger = verifying.follow(suite).ledger
    own = [id for id, test in ledger.tests.items() if test.file == path and test.outcome == "passed"]
    if () in lacking:
        yield from own or verifying.tests_running(suite, path, range(1, 1 << 30))
    yield from (id for id in own if reader.find(id, listing).names in lacking)
