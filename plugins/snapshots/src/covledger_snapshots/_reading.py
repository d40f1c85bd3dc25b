"""Reading a saved snapshot, with every check that needs no repository."""

import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import zstandard
from attrs import evolve, frozen

from covledger.api import (
    CovledgerError,
    FileCoverage,
    Function,
    MeasuredFile,
    NamedTests,
    clip,
    pack_file,
    quote,
    relative_path,
)

from ._saved import FORMAT, VERSION, End, File, Header, Record, Source, Tests, Version

_ZSTD = b"\x28\xb5\x2f\xfd"
_START = re.compile(rb'\{\s*"format"\s*:\s*"%b"' % FORMAT.encode())
# Far past what any report can hold.
_MOST_HITS = 10**300


@frozen
class Saved:
    header: Header
    tests: tuple[str, ...]
    sources: tuple[Source, ...]
    files: tuple[MeasuredFile, ...]


def malformed(name: str, problem: str) -> CovledgerError:
    cause = f"The saved snapshot {name} is broken: {problem}."
    return CovledgerError("report-malformed", cause, "Download it again, or export it again.")


def is_saved(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with _open(path) as stream:
            return bool(_START.match(stream.read(64)))
    except (OSError, zstandard.ZstdError):
        return False


def _open(path: Path) -> "io.BufferedReader[io.FileIO] | zstandard.ZstdDecompressionReader":
    file = path.open("rb")
    if file.peek(4).startswith(_ZSTD):
        return zstandard.ZstdDecompressor().stream_reader(file, read_size=512, read_across_frames=True)
    return file  # type: ignore[return-value]


def _sizes(path: Path) -> Iterator[int]:
    with path.open("rb") as file:
        if not file.peek(4).startswith(_ZSTD):
            yield path.stat().st_size
            return
        # The stream reader takes a cut-off frame for the end of the data. Small inputs bound each output.
        frame = zstandard.ZstdDecompressor().decompressobj()
        while not frame.eof and (data := file.read(512)):
            yield len(frame.decompress(data))
        if not frame.eof or frame.unused_data or file.read(1):
            raise zstandard.ZstdError("it goes on after its end" if frame.eof else "it is cut off")


def read(path: Path, name: str, max_bytes: int) -> Saved:
    size = 0
    try:
        # Counted first, so that a decompression bomb costs no memory.
        for chunk in _sizes(path):
            if (size := size + chunk) > max_bytes:
                cause = f"{name} holds more than the limit of {max_bytes} bytes."
                remedy = "If you trust it, run `covledger daemon stop` and raise COVLEDGER_MAX_REPORT_BYTES."
                raise CovledgerError("report-too-large", cause, remedy)
        with _open(path) as stream:
            return _parse(io.BufferedReader(stream), name)
    except zstandard.ZstdError as error:
        raise malformed(name, str(error)) from None


def _parse(lines: Iterator[bytes], name: str) -> Saved:
    decode, number = msgspec.json.Decoder(Record).decode, 1
    tests, sources, files = set[str](), dict[str, Source](), dict[str, MeasuredFile]()
    try:
        header = _header(next(lines, b""), name)
        for number, line in enumerate(lines, 2):
            match record := decode(line):
                case Tests():
                    tests.update(record.names)
                case Source():
                    sources[_new_path(record.path, sources, name)] = record
                case File():
                    files[_new_path(record.path, files, name)] = _file(record, tests)
                case End():
                    if record.records != number - 2 or next(lines, b"").strip():
                        raise ValueError("records have been added or lost")
                    edited, measured = tuple(sources[p] for p in sorted(sources)), [files[p] for p in sorted(files)]
                    return Saved(header, tuple(sorted(tests)), edited, tuple(measured))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise malformed(name, f"line {number}: {clip(str(error), 200)}") from None
    raise malformed(name, f"it is cut off after line {number}")


def _header(line: bytes, name: str) -> Header:
    if (version := msgspec.json.decode(line, type=Version).version) > VERSION:
        cause = f"{name} is a saved snapshot of version {quote(version)}, and this covledger reads up to {VERSION}."
        raise CovledgerError("snapshot-newer", cause, "Upgrade covledger, or export it with this version.")
    header = msgspec.json.decode(line, type=Header)
    if not datetime(1970, 1, 1, tzinfo=UTC) <= header.created_at <= datetime.now(UTC) + timedelta(days=1):
        raise ValueError(f"it cannot have been made at {header.created_at}, by this machine's clock")
    return header


def _new_path(path: str, known: dict[str, Source] | dict[str, MeasuredFile], name: str) -> str:
    relative_path(path, f"A path in {name}")
    if not {"", ".", ".git"}.isdisjoint(path.lower().split("/")):
        raise ValueError(f"{quote(path)} is not a source's path")
    if path in known:
        raise ValueError(f"{quote(path)} is listed twice")
    return path


def _file(file: File, tests: set[str]) -> MeasuredFile:
    branches, counts, functions, regions = file.branches, file.branch_counts, file.functions, file.regions
    coverage = FileCoverage(
        file.path,
        lines=dict(zip(file.lines, file.hits, strict=False)),
        branches=None if branches is None else {(line, key): hits for line, key, hits in branches},
        branch_counts=None if counts is None else {line: (taken, total) for line, taken, total in counts},
        functions=None if functions is None else [Function(*each) for each in functions],
        regions=None if regions is None else {each[:4]: each[4] for each in regions},
        statements=set(file.statements),
        partial=set(file.partial),
        incomplete=file.incomplete,
    )
    pairs = (
        (file.lines, coverage.lines),
        (file.hits, coverage.lines),
        (branches, coverage.branches),
        (counts, coverage.branch_counts),
        (regions, coverage.regions),
    )
    hits = [*file.hits, *(each[2] for each in (*(branches or ()), *(functions or ()))), *(r[4] for r in regions or ())]
    for wrong, problem in (
        (any(len(given or ()) != len(kept or ()) for given, kept in pairs), "has not one count for each position"),
        (max(hits, default=0) > _MOST_HITS, "has an impossible count"),
        (any(taken > total for _, taken, total in counts or ()), "takes more branches than it has"),
        (file.freshness == "stale" and file.source_id, "is stale, and yet names its text"),
        (not all(tests.issuperset(group.names) for group in file.tests), "names a test that is not listed"),
    ):
        if wrong:
            raise ValueError(f"{quote(file.path)} {problem}")
    groups = [NamedTests(each.names, each.lines, each.branches, each.functions) for each in file.tests]
    return evolve(pack_file(coverage, groups), source_id=file.source_id, freshness=file.freshness)
