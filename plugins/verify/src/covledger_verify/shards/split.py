"""Which tests each shard runs. Every shard works this out alone, so it must follow from the files and one ledger."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from statistics import fmean

from attrs import frozen

from covledger_testrun_api import Suite
from covledger_verify_api import Ledger, Selection

from ..bench import Bench, Job, from_folder

# The tests of a file stay together unless they are more than this part of a shard.
_LARGEST_PART = 1 / 5
# Tests of one file often warm a cache for one another, and parting quick ones gains nothing.
_SMALLEST_CUT_SECONDS = 0.25
_RUNNER_SECONDS_PER_TEST = 0.0005


@frozen(order=True)
class _Piece:
    seconds: float
    names: tuple[str, ...]
    """Of tests, where each is traced. Otherwise of test files."""


class Split:
    def __init__(self, bench: Bench, suite: Suite, blank: Ledger, known: Ledger | None, count: int) -> None:
        self._suite, self._shards = suite, [list[str]() for _ in range(count)]
        pieces = _of_tests(bench, suite, known, count) if blank.traces_tests else _of_files(bench, suite, known)
        loads = [(0.0, number) for number in range(count)]
        for piece in sorted(pieces, reverse=True):
            seconds, number = loads[0]
            self._shards[number] += piece.names
            heapq.heapreplace(loads, (seconds + piece.seconds, number))

    def digest(self) -> str:
        return hashlib.sha256(ascii(self._shards).encode()).hexdigest()[:16]

    def job(self, number: int, blank: Ledger) -> Job:
        """It names what is left to the others, so a test that no piece knows of runs in every shard.

        Tests that share a process are all loaded, since one file's import may act on the tests of another.
        """
        others = {name for names in self._shards for name in names}.difference(self._shards[number])
        if blank.traces_tests:
            return Job(blank, Selection(), (), others)
        return Job(blank, Selection(), others, {from_folder(file, self._suite.folder) for file in others})


def _of_tests(bench: Bench, suite: Suite, known: Ledger | None, count: int) -> Iterator[_Piece]:
    if known:
        times = _times(known)
    else:
        listing = bench.service.run(bench.context, bench.turn, suite, "list", doing="listing the tests")
        times = dict.fromkeys(listing.listed, 1.0)
    most = max(_LARGEST_PART * sum(times.values()) / count, _SMALLEST_CUT_SECONDS)
    for _, together in groupby(times, key=lambda id: id.partition("::")[0] if "::" in id else id.rpartition(".")[0]):
        tests, seconds = list[str](), 0.0
        for id in together:
            if tests and seconds + times[id] > most:
                yield _Piece(seconds, tuple(tests))
                tests, seconds = [], 0.0
            tests.append(id)
            seconds += times[id]
        yield _Piece(seconds, tuple(tests))


def _times(ledger: Ledger) -> dict[str, float]:
    """A test's own time holds that of the shared fixtures which it was the first to need."""
    return {id: test.seconds + _RUNNER_SECONDS_PER_TEST for id, test in ledger.tests.items() if id in ledger.units}


def _of_files(bench: Bench, suite: Suite, known: Ledger | None) -> Iterator[_Piece]:
    """A runner runs all files of a package or a module, or none."""
    groups = defaultdict[object, dict[str, float]](dict)
    for name, seconds in known.costs().items() if known else ():
        if known and (unit := known.units.get(name)) and unit.file and unit.file in bench.contents.ids:
            groups[unit.uses or unit.file][unit.file] = seconds
    timed = {file: seconds for files in groups.values() for file, seconds in files.items()}
    yield from (_Piece(sum(files.values()), tuple(sorted(files))) for files in groups.values())
    for file in _test_files(bench, suite) - timed.keys():
        # With no time to go by, its size stands in.
        yield _Piece(fmean(timed.values()) if timed else len(bench.text(file) or b""), (file,))


def _test_files(bench: Bench, suite: Suite) -> set[str]:
    inner = tuple(each.folder for each in bench.suites if len(each.folder) > len(suite.folder))
    own = (path for path in bench.contents.ids if path.startswith(suite.folder) and not path.startswith(inner))
    return {path for path in own if path.endswith(suite.runner.suffixes) and bench.roles.holds_tests(path)}
