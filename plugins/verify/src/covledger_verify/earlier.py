"""The stored runs that a verification starts from, and those that it compares with."""

from collections.abc import Mapping, Sequence
from itertools import islice

from covledger.api import Revision
from covledger_testrun_api import Suite
from covledger_verify_api import Ledger

from .bench import Bench
from .ledger.store import SHARED, Ledgers, Stored
from .options import NOT_RUN
from .sharing.portable import localised


class EarlierRuns:
    def __init__(self, bench: Bench, ledgers: Ledgers) -> None:
        self._bench, self._context, self._ledgers, self.stored = bench, bench.context, ledgers, ledgers.all()
        self._loaded: dict[Stored, Ledger] = {}

    def nearest(self, suite: Suite) -> list[Ledger]:
        """This checkout's latest ledger, and those of its HEAD, which are nearer after an edit has been undone.

        A new worktree begins with another's.
        """
        checkout, every = self._context.checkout, self._of_suite(suite.name)
        own = [each for each in every if each.checkout_path == str(checkout.root)]
        head = checkout.source_ids(Revision(checkout.status().head)) if every[1:] else {}
        of_head = [found for among in (every, own) for found in islice(self._ledgers.of_files(among, head), 1)]
        pulled = [each for each in every[:1] if each.checkout_path == SHARED]
        return [self.load(each) for each in dict.fromkeys([*(own or every)[:1], *of_head, *pulled])]

    def load(self, stored: Stored) -> Ledger:
        if stored not in self._loaded:
            self._loaded[stored] = localised(self._bench, self._ledgers.load(stored))
        return self._loaded[stored]

    def of_commit(self, commit: Revision, suites: Sequence[Suite]) -> dict[str, Stored]:
        """Each suite's run of a commit's files, from any worktree, even if it was made before the commit.

        That of a suite which is no longer found is among them, since its tests have stopped running.
        """
        files, names = self._context.checkout.source_ids(commit), {each.name for each in suites}
        runs = {
            name: found
            for name in dict.fromkeys(each.suite for each in self.stored)
            for found in islice(self._ledgers.of_files(self._of_suite(name), files), 1)
        }
        present = {name: run for name, run in runs.items() if name in names}
        return present | {
            name: run for name, run in runs.items() if name not in names and self._is_missed(run, present)
        }

    def _of_suite(self, name: str) -> list[Stored]:
        return [each for each in self.stored if each.suite == name]

    def _is_missed(self, gone: Stored, present: Mapping[str, Stored]) -> bool:
        """A command's suite comes and goes with its registration, and not with the change."""
        ledger, waived = self._ledgers.load(gone), tuple(self._context.options.of(NOT_RUN))
        kept = {test.file for each in present.values() for test in self._ledgers.load(each).tests.values()}
        files = {test.file for test in ledger.tests.values()} - kept
        return bool(ledger.traces) and any(file and not file.startswith(waived) for file in files)
