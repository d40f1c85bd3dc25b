"""With no run of the base: the tests that the diff itself deletes or marks as skipped."""

from collections import Counter
from collections.abc import Iterator

from covledger_verify_api import FAILING, OFF, words

from .edits import Edits
from .records import Thin, Thinning
from .sources import Family


def read_diff(edits: Edits) -> Thinning:
    thin: list[Thin] = []
    renamed, removed = [], []
    for old in edits.olds:
        if not (old.written and old.written.collected and edits.held_tests(old.file or "")) or OFF in old.written.marks:
            continue
        new, name = edits.pairs.get(old), edits.id(old)
        if new and new.written and (edits.known(new) or (new.written.collected and edits.is_collected(new.file))):
            if (old.file, old.names) != (new.file, new.names):
                renamed.append((name, edits.id(new)))
            thin += _skipped(new, new.written.marks - old.written.marks, edits)
            for case in _dropped(old.written.cases, new.written.cases):
                if edits.removal.by_text(old, {*words(case), *(f'"{part}' for part in case.split("-"))}):
                    removed.append(f"{name}[{case}]")
                else:
                    thin.append(Thin(f"{name}[{case}]", "gone", new.location))
        elif not new and edits.known(old):
            continue  # It is inherited or generated now.
        elif not new and edits.removal.by_text(old, old.words):
            removed.append(name)
        else:
            thin.append(Thin(name, "gone", new.location if new else edits.sides.path_now(old.file)))
    return Thinning.of(thin, renamed, removed)


def _dropped(old: tuple[str, ...] | None, new: tuple[str, ...] | None) -> list[str]:
    """As many as there are fewer, since a changed case is still a case."""
    if not old or new is None or len(old) <= max(len(new), 1):
        return []
    return list((Counter(old) - Counter(new)).elements())[: len(old) - max(len(new), 1)]


def _skipped(new: Family, marks: frozenset[str], edits: Edits) -> Iterator[Thin]:
    if not marks:
        return
    known = edits.known(new)
    # A run knows whether a condition holds, but may report an expected failure as passed.
    failing = FAILING in marks and edits.sides.readers.of_file(new.file or "").hides_expected_failures
    names = [test.id for test in known if failing or test.outcome in ("skipped", "xfailed", "xpassed")]
    cases = sorted(marks) if all(mark.startswith("[") for mark in marks) else [""]
    if cases != [""]:
        names = [name for name in names if name.endswith(tuple(cases))] or names
    if not known or (OFF in marks and not names and all(test.outcome == "deselected" for test in known)):
        names = [edits.id(new) + case for case in cases]
    yield from (Thin(name, "skipped", new.location) for name in names)
