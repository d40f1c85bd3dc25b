"""Reading `coverage-mcp-regions-v1`, as evidence for a composite and as an ordinary report."""

import gzip
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import zstandard
from attrs import Factory, frozen

from covledger.api import FileCoverage, Report

from ._names import REGIONS
from ._shapes import Marked, Name, Place, Region, hash_of, hashes_of, path_of, region_of

_Hits = Annotated[int, msgspec.Meta(ge=0)]


class _Counted(Place, kw_only=True, gc=False):
    source_hash: str
    path: Name | None = None
    file_path: Name | None = None
    hits: _Hits | None = None
    count: _Hits | None = None
    hit_count: _Hits | None = None
    execution_count: _Hits | None = None
    covered: bool | None = None


class _Document(Marked, kw_only=True):
    source_revision: Name
    regions: list[msgspec.Raw]


@frozen
class SpanFile:
    hashes: set[str] = Factory(set)
    hits: dict[Region, int] = Factory(dict)


@frozen
class Spans:
    source_revision: str
    files: dict[str, SpanFile]


def decode(data: bytes) -> Spans:
    """Raises ValueError with the problem and its place."""
    place, files, named = "top level", dict[str, SpanFile](), dict[tuple[str, str], SpanFile]()
    decoder = msgspec.json.Decoder(_Counted)
    try:
        document = msgspec.json.decode(data, type=_Document)
        document.require(REGIONS)
        for number, raw in enumerate(document.regions):
            place, each = f"regions[{number}]", decoder.decode(raw)
            counts = each.hits, each.count, each.hit_count, each.execution_count, each.covered
            hits, path = next((count for count in counts if count is not None), None), each.path or each.file_path
            if hits is None or path is None:
                raise ValueError(f"it has no {'hits' if path else 'path'}")
            if (file := named.get((path, each.source_hash))) is None:
                file = named[path, each.source_hash] = files.setdefault(path_of(path), SpanFile())
                file.hashes.add(hash_of(each.source_hash))
            region = region_of(each)
            file.hits[region] = file.hits.get(region, 0) + hits
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error), place) from None
    return Spans(document.source_revision, files)


def read(path: Path) -> Spans:
    """For a report that the host has read already, and so found within the size limit."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    elif data.startswith(zstandard.FRAME_HEADER):
        data = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
    return decode(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace").encode())


def parse(report: Report) -> Iterator[FileCoverage]:
    try:
        spans = decode(report.stream.read())
    except ValueError as error:
        raise report.malformed(*error.args) from None
    for path, file in spans.files.items():
        lines: dict[int, int] = {}
        regions: dict[tuple[int, int, int, int], int] = {}
        for region, hits in file.hits.items():
            lines[region[0]] = max(lines.get(region[0], 0), hits)
            # An ordinary snapshot has no discriminators, so a span has run only if all of its regions have.
            regions[region[:4]] = min(regions.get(region[:4], hits), hits)
        yield FileCoverage(
            path,
            lines,
            regions=regions,
            statements={(first, last) for first, _, last, _ in regions if last > first},
            partial={span[0] for span, hits in regions.items() if not hits and lines[span[0]]},
            matches_source=partial(_matches, file.hashes),
        )


def _matches(hashes: set[str], text: bytes) -> bool:
    return hashes.issubset(hashes_of(text))
