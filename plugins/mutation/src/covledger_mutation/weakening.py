"""The tests from which a change takes an assertion, or in which it rewrites one."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from attrs import frozen

from covledger.api import Source
from covledger_testrun_api import Suite
from covledger_verify_api import Listing, Reader, Reading, Verifying, words

from .subjects import Subjects


@frozen
class Weakening:
    tests: Mapping[Suite, frozenset[str]]
    old_texts: Mapping[str, bytes]
    """Of the files that had the assertions."""


@frozen
class _Owner:
    """What a statement is part of. With neither, it is the whole file's."""

    test: tuple[str, ...] = ()
    helper: str = ""
    """The line that begins its function."""


@frozen
class _Check:
    owner: _Owner
    depth: int
    """It grows when a `try` is put around it."""
    follows_return: bool
    words: tuple[str, ...]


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
        listing = reader.read(new) or Listing(())
        before = Counter(_checks(old, reader.read(old) or Listing(()), pattern))
        if lacking := {each.owner for each in before - Counter(_checks(new, listing, pattern))}:
            old_texts[path] = old.text.encode(errors="replace")
            for suite in verifying.suites:
                ledger = verifying.follow(suite).ledger
                own = (id for id, test in ledger.tests.items() if test.file == path and test.outcome == "passed")
                tests[suite].update(id for id in own if _Owner(reader.find(id, listing).names) in lacking)
                tests[suite].update(
                    id for each in lacking if not each.test for id in _users(verifying, suite, new, each)
                )
    return Weakening({suite: frozenset(ids) for suite, ids in tests.items() if ids}, old_texts)


def _checks(source: Source, listing: Listing, pattern: re.Pattern[str] | None) -> Iterator[_Check]:
    """The assertions without their values or, with no pattern, every statement as it is."""
    has_returned = set[_Owner]()
    for statement in source.statements.all if source.statements else ():
        text = "\n".join(source.lines[line - 1] for line in statement.lines)
        test = next((each.names for each in listing.tests if each.collected and statement.first in each.extent), ())
        functions = [each for each in statement.around() if each.kind == "function" and each.lines]
        owner = _Owner(test, source.lines[functions[-1].lines[0] - 1] if functions and not test else "")
        if statement.kind == "statement" and (pattern is None or pattern.search(text)):
            said = ("" if pattern and re.match(r'["\d]', word) else word for word in words(text))
            yield _Check(owner, statement.depth, owner in has_returned, tuple(said))
        if re.search(r"\breturn\b", text):
            has_returned.add(owner)


def _users(verifying: Verifying, suite: Suite, source: Source, owner: _Owner) -> Iterator[str]:
    """The tests that a helper, or a statement of the whole file, can bear on."""
    follower, path = verifying.follow(suite), source.path
    ledger = follower.ledger
    if owner.helper and ledger.traces_tests:
        for each in source.statements.all if source.statements else ():
            if each.kind == "function" and each.lines and source.lines[each.lines[0] - 1] == owner.helper:
                yield from verifying.tests_running(suite, path, range(each.first, each.last + 1))
        return
    reading = (unit.file for unit in ledger.units.values() if path in unit.reads)
    files = follower.importers(path).union(filter(None, reading))
    yield from (id for id, test in ledger.tests.items() if test.file in files and test.outcome == "passed")
