"""The stored form of a file's coverage: JSON arrays in zstd frames, as docs/reference/storage.md describes.

Positions and counts are separate blobs, so that a run whose counts merely drift shares its positions with the last.
JSON holds integers of any size, so no count overflows.
"""

import hashlib
import threading
from collections.abc import Iterable
from itertools import accumulate, chain, islice, starmap
from operator import attrgetter, sub
from typing import Any, TypeVar

import msgspec
import zstandard
from attrs import frozen

from .model import UNRELIABLE, FileCoverage, Function, NamedTests, Totals

K = TypeVar("K", int, tuple[int, str], tuple[int, int, int, int])

_FUNCTION_ORDER = attrgetter("line", "name")
_FUNCTION_PLACE = attrgetter("line", "end_line", "name", "key")
_Keys = tuple[tuple[int, str], ...]
_decode_tests = msgspec.json.Decoder(list[tuple[tuple[str, ...], tuple[int, ...], _Keys, _Keys]]).decode


class _Codec(threading.local):
    """A zstd context must not be shared between threads."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()


def compress(data: bytes) -> bytes:
    return _codec.compress(data)


def decompress(blob: bytes) -> bytes:
    return _codec.decompress(blob)


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


@frozen(slots=False)  # It pickles several times faster.
class Packed:
    shape: bytes
    """Host only."""
    hits: bytes
    """Host only."""
    state: bytes
    """Host only. A digest that is equal for two files when the same things are covered, however often."""
    totals: Totals
    has_lines: bool
    last_line: int

    def unpacked(self, path: str) -> FileCoverage:
        return unpack(path, decompress(self.shape), decompress(self.hits), self.totals)


def _sorted(counts: dict[K, int] | None) -> tuple[list[K], list[int]]:
    if not counts:
        return [], []
    keys = sorted(counts)
    return keys, list(counts.values() if keys == list(counts) else map(counts.__getitem__, keys))


def pack(file: FileCoverage) -> Packed:
    lines, line_hits = _sorted(file.lines)
    branches, taken = _sorted(file.branches)
    regions, region_hits = _sorted(file.regions)
    functions = sorted(file.functions or (), key=_FUNCTION_ORDER)
    shape = [
        list(map(sub, lines, chain((0,), lines))),
        branches,
        [(line, *counts) for line, counts in sorted(file.branch_counts.items())] if file.branch_counts else [],
        list(map(_FUNCTION_PLACE, functions)),
        regions,
        sorted(file.statements),
        sorted(file.partial),
        file.incomplete,
    ]
    hits = line_hits + taken + [function.hits for function in functions] + region_hits
    positions, counts = msgspec.json.encode(shape), msgspec.json.encode(hits)
    states = bytes(map(bool, hits))
    if b"-" in counts:
        states += bytes(count == UNRELIABLE for count in hits)
    last_line = max(lines[-1] if lines else 0, branches[-1][0] if branches else 0)
    return Packed(
        compress(positions), compress(counts), digest(positions + states), Totals.of(file), bool(lines), last_line
    )


def unpack(path: str, shape: bytes, hits: bytes, totals: Totals) -> FileCoverage:
    """From the blobs' content."""
    steps, branches, branch_counts, functions, regions, statements, partial, incomplete = msgspec.json.decode(shape)
    counts = iter(msgspec.json.decode(hits))

    def counted(keys: Iterable[Any], size: int) -> dict[Any, int]:
        return dict(zip(keys, islice(counts, size), strict=True))

    file = FileCoverage(path, counted(accumulate(steps), len(steps)), partial=set(partial) or (), incomplete=incomplete)
    if branch_counts:
        file.branch_counts = {line: (taken, total) for line, taken, total in branch_counts}
    if branches or (totals.total_branches is not None and not branch_counts):
        file.branches = counted(map(tuple, branches), len(branches))
    if totals.total_functions is not None:
        file.functions = [Function(name, line, next(counts), end, key) for line, end, name, key in functions]
    if totals.total_regions is not None:
        file.regions = counted(map(tuple, regions), len(regions))
    file.statements = {(first, last) for first, last in statements} or ()
    return file


def pack_tests(groups: list[NamedTests]) -> bytes:
    return compress(msgspec.json.encode([(g.names, g.lines, g.branches, g.functions) for g in groups]))


def unpack_tests(content: bytes) -> list[NamedTests]:
    return list(starmap(NamedTests, _decode_tests(content)))
