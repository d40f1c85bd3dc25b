"""The files that changed while the tests ran: which are the tests' own output, and which a person's edits."""

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence

from attrs import evolve, frozen

from covledger_verify_api import Ledger, governs_tests

from .attempt import Attempt
from .bench import Bench
from .ledger.conditions import stamp_file

# File times come from a coarser clock than the tests' own.
_CLOCK_SECONDS = 0.05


@frozen
class Writes:
    written: frozenset[str] = frozenset()
    """Of the files that git does not ignore."""
    edited: tuple[str, ...] = ()
    """Not by the tests, as far as is known, so no result is of one tree."""
    strays: frozenset[str] = frozenset()
    """The edited ones that may be output all the same. Another run in which they are written shows it."""
    outputs: Mapping[str, str | None] = {}
    """What the tests left in untracked data files: path -> its id now."""
    ignored: Mapping[str, str | None] = {}
    """The same for ignored files."""

    def accepted_in(self, ledger: Ledger) -> Ledger:
        """What the tests leave behind is no change for the next run, unless they read what the last one left."""
        read = _reads([ledger]) if self.outputs or self.ignored else set()
        outputs = {path: id for path, id in self.outputs.items() if not _is_input(path, read)}
        ignored = {path: id for path, id in self.ignored.items() if path not in read}
        if not (outputs or ignored):
            return ledger
        return evolve(ledger, ids=_updated(ledger.ids, outputs), ignored=_updated(ledger.ignored, ignored))


def _reads(ledgers: Iterable[Ledger]) -> set[str]:
    return {path for ledger in ledgers for unit in ledger.units.values() for path in unit.reads}


def _is_input(path: str, read: Collection[str]) -> bool:
    return path in read or f"{posixpath.dirname(path)}/" in read


def _updated(ids: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    return {path: id for path, id in {**ids, **changes}.items() if id is not None}


def find_writes(bench: Bench, attempts: Sequence[Attempt], strays: Mapping[str, str]) -> Writes:
    """`strays` are those of the last run, with their stamps before this one."""
    checkout, before = bench.context.checkout, bench.contents
    written, ignored = checkout.written_since(before), checkout.ignored()
    after = checkout.contents().ids if written else before.ids
    writers, roles = _Writers(bench, attempts), bench.roles
    tracked, read = before.ids.keys() - before.untracked, _reads(each.ledger for each in attempts)

    def is_authored(path: str) -> bool:
        return path in tracked or roles.is_code(path) or bool(governs_tests(roles, path))

    def is_output(path: str) -> bool:
        if writers.wrote(path):
            return True
        if not _is_input(path, read):
            return path in strays or writers.may_have_written(path)
        # A guess is not good enough for a file that tests depend on: it must be left as it was found.
        return path in strays and stamp_file(checkout.root / path) == strays[path]

    edited, outputs = list[str](), dict[str, str | None]()
    for path in sorted(written):
        if is_authored(path):
            is_source_altered = path in before.ids and roles.is_code(path) and before.ids[path] != after.get(path)
            if is_source_altered or not writers.wrote(path):
                edited.append(path)
        elif is_output(path):
            outputs[path] = after.get(path)
        else:
            edited.append(path)
    own: dict[str, str | None] = {}
    for path in sorted({path for path, _ in bench.ignored.items() ^ ignored.items()}):
        if is_output(path):
            own[path] = ignored.get(path)
        elif path in read:
            edited.append(path)
    loose = frozenset(path for path in edited if not is_authored(path))
    return Writes(written, tuple(edited), loose | (outputs.keys() | own.keys()) & set(strays), outputs, own)


class _Writers:
    def __init__(self, bench: Bench, attempts: Sequence[Attempt]) -> None:
        self._root = bench.context.checkout.root
        self._paths = {path for each in attempts for traces in each.traces for path in traces.writes}
        for each in attempts:
            self._paths.update(path + end for path in each.suite.outputs for end in ("", "/"))
            # A run without tracing writes what the traced ones did.
            if each.side_runs or len(each.runs) > len(each.traces):
                self._paths |= each.ledger.writes
        self._folders = tuple(path for path in self._paths if path.endswith("/"))
        self._spans = [span for each in attempts for traces in each.traces for span in traces.unwatched]

    def wrote(self, path: str) -> bool:
        return path in self._paths or path.startswith(self._folders)

    def may_have_written(self, path: str) -> bool:
        """Whether it was last written while a test had another program running."""
        try:
            when = (self._root / path).lstat().st_ctime
        except OSError:
            return False
        return any(since - _CLOCK_SECONDS <= when <= until for since, until in self._spans)
