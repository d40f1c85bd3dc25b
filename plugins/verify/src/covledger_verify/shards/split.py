"""Which tests each shard runs. Every shard works this out alone, so it must follow from the files and one ledger."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping

from attrs import frozen

from covledger_testrun_api import Suite
from covledger_verify_api import Ledger, Selection

from ..bench import Bench, Job, from_folder

# A file is cut up if it is more than this part of a shard.
_LARGEST_PART = 1 / 5
_RUNNER_SECONDS_PER_TEST = 0.0005


@frozen(order=True)
class _Piece:
    seconds: float
    files: tuple[str, ...]
    tests: tuple[str, ...] = ()
    """Some of one file's. Without them it is the whole of its files."""


class Split:
    def __init__(self, bench: Bench, suite: Suite, known: Ledger | None, count: int) -> None:
        self._suite, self._shards = suite, [list[_Piece]() for _ in range(count)]
        loads = [(0.0, number) for number in range(count)]
        for piece in sorted(_pieces(bench, suite, known, count), reverse=True):
            seconds, number = loads[0]
            self._shards[number].append(piece)
            heapq.heapreplace(loads, (seconds + piece.seconds, number))

    def digest(self) -> str:
        parts = [[(each.files, each.tests) for each in pieces] for pieces in self._shards]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]

    def job(self, number: int, blank: Ledger) -> Job:
        """It names what is left to the others, so a test that no piece knows of runs in every shard."""
        own = {file for piece in self._shards[number] for file in piece.files}
        others = [piece for pieces in self._shards if pieces is not self._shards[number] for piece in pieces]
        files = {file for piece in others for file in piece.files} - own
        tests = {test for piece in others if not own.isdisjoint(piece.files) for test in piece.tests}
        return Job(blank, Selection(), files, tests | {from_folder(file, self._suite.folder) for file in files})


def _pieces(bench: Bench, suite: Suite, known: Ledger | None, count: int) -> Iterator[_Piece]:
    present, by_file = bench.contents.ids, _timed(known) if known else {}
    timed = {file: parts for file, parts in by_file.items() if file in present}
    total = sum(sum(parts.values()) for parts in timed.values())
    for file in _test_files(bench, suite) - timed.keys():
        # With no time to go by, its size stands in.
        yield _Piece(total / len(timed) if timed else len(bench.text(file) or b""), (file,))
    for files in _sharing_a_process(known, timed) if known else ():
        seconds, most = sum(sum(timed[file].values()) for file in files), _LARGEST_PART * total / count
        if known and known.traces_tests and seconds > most:
            yield from _cut(files[0], timed[files[0]], most, known)
        else:
            yield _Piece(seconds, files)


def _test_files(bench: Bench, suite: Suite) -> set[str]:
    inner = tuple(each.folder for each in bench.suites if len(each.folder) > len(suite.folder))
    own = (path for path in bench.contents.ids if path.startswith(suite.folder) and not path.startswith(inner))
    return {path for path in own if path.endswith(suite.runner.suffixes) and bench.roles.holds_tests(path)}


def _timed(ledger: Ledger) -> dict[str, dict[str, float]]:
    """For each test file, the seconds of its units. A shared fixture counts for its first user."""
    found, users = defaultdict[str, dict[str, float]](dict), dict[str, str]()
    for name, seconds in ledger.costs().items():
        if (unit := ledger.units.get(name)) and unit.file:
            found[unit.file][name] = seconds + _RUNNER_SECONDS_PER_TEST
            for used in (each for each in unit.uses if each not in users and each in ledger.units):
                users[used] = name
                found[unit.file][name] += ledger.units[used].seconds if ledger.units[used].kind == "shared" else 0
    return found


def _sharing_a_process(ledger: Ledger, timed: Mapping[str, Mapping[str, float]]) -> list[tuple[str, ...]]:
    """A runner runs all files of a package or a module, or none."""
    groups = defaultdict[object, list[str]](list)
    for file, parts in sorted(timed.items()):
        shared = None if ledger.traces_tests else frozenset().union(*(ledger.units[name].uses for name in parts))
        groups[shared or file].append(file)
    return list(map(tuple, groups.values()))


def _cut(file: str, parts: Mapping[str, float], most: float, ledger: Ledger) -> Iterator[_Piece]:
    """Neighbours stay together."""
    tests, seconds = list[str](), 0.0
    for name in (each for each in ledger.tests if each in parts):
        if tests and seconds + parts[name] > most:
            yield _Piece(seconds, (file,), tuple(tests))
            tests, seconds = [], 0.0
        tests.append(name)
        seconds += parts[name]
    yield _Piece(seconds, (file,), tuple(tests))
