"""Reading `coverage-mcp-inventory-v1`, the denominator."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
from attrs import astuple, frozen

from covledger.api import CovledgerError, quote
from covledger_composite_api import Descriptor

from ._names import INVENTORY, language_of
from ._shapes import Marked, Name, Region, Spelled, hash_of, path_of, region_of


class _Entry(msgspec.Struct):
    logical_source_id: Name
    path: Name
    role: Literal["production", "catalogue"]
    source_hash: str
    package: str | None = None
    language: str | None = None
    component_id: Name | None = None
    variants: list[Name] = []
    required_variants: list[Name] = []
    expected_formats: list[Name] = []
    regions: list[Spelled] | None = None


class _Document(Marked, kw_only=True):
    mapping_version: Name | int
    source_revision: Name
    entries: list[msgspec.Raw]


class _Reports(msgspec.Struct):
    reports: dict[str, Descriptor] = {}


@frozen
class Entry:
    id: str
    path: str
    production: bool
    source_hash: str
    package: str
    language: str
    component: str | None
    variants: tuple[str, ...]
    formats: tuple[str, ...]
    regions: tuple[Region, ...]
    """Sorted."""


@frozen
class Inventory:
    mapping_version: str
    source_revision: str
    hash: str
    """Of the entries' meaning. The revision is left out, since a commit that adds a test moves no region."""
    entries: tuple[Entry, ...]


def read_inventory(path: Path, name: str, max_bytes: int) -> Inventory:
    data, place, entries = _bytes(path, name, max_bytes), "top level", dict[str, Entry]()
    try:
        document = msgspec.json.decode(data, type=_Document)
        document.require(INVENTORY)
        for number, raw in enumerate(document.entries):
            place = f"entries[{number}]"
            entry = _entry(msgspec.json.decode(raw, type=_Entry))
            if entries.setdefault(entry.id, entry) is not entry:
                raise ValueError(f"{quote(entry.id)} has two entries; list one, and declare its copies as aliases")
        place = "entries"
        if not any(entry.regions for entry in entries.values() if entry.production):
            raise ValueError("no production entry has a region, so there is nothing to count")
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise _malformed(name, place, error) from None
    ordered = tuple(sorted(entries.values(), key=lambda entry: (entry.path, entry.id)))
    digest = hashlib.sha256(msgspec.json.encode(str(document.mapping_version)))
    for entry in ordered:
        digest.update(msgspec.json.encode(astuple(entry, recurse=False)))
    return Inventory(str(document.mapping_version), document.source_revision, digest.hexdigest(), ordered)


def read_descriptors(path: Path, name: str, max_bytes: int) -> Mapping[str, Descriptor]:
    """What `inventory build` noted about the reports that it read, by their paths from the repository's top."""
    read_inventory(path, name, max_bytes)
    try:
        reports = msgspec.json.decode(_bytes(path, name, max_bytes), type=_Reports).reports
        if not reports:
            raise ValueError("it lists no reports to take descriptors from")
        return {path_of(report): descriptor for report, descriptor in reports.items()}
    except (ValueError, msgspec.DecodeError) as error:
        raise _malformed(name, "reports", error) from None


def _bytes(path: Path, name: str, max_bytes: int) -> bytes:
    try:
        if not path.is_file():
            raise OSError(0, "it is not a regular file" if path.exists() else "there is no such file")
        if path.stat().st_size > max_bytes:
            raise _malformed(name, "its size", f"it is over the limit of {max_bytes} bytes")
        return path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        cause = f"The inventory {name} cannot be read: {error.strerror}."
        raise CovledgerError("inventory-missing", cause, "Write it with `covledger inventory build`.") from None


def _malformed(name: str, place: str, problem: object) -> CovledgerError:
    remedy = "Write it with `covledger inventory build`, or check it against `covledger inventory schema`."
    return CovledgerError("inventory-malformed", f"The inventory {name}, {place}: {str(problem)[:300]}.", remedy)


def _entry(given: _Entry) -> Entry:
    path, production = path_of(given.path), given.role == "production"
    variants = tuple(sorted({*given.variants, *given.required_variants}))
    if production and (not variants or given.regions is None):
        raise ValueError(f"the production entry {quote(path)} has no {'regions' if variants else 'variants'}")
    regions = tuple(sorted(map(region_of, given.regions or ())))
    if len(set(regions)) < len(regions):
        twice = Counter(regions).most_common(1)[0][0]
        raise ValueError(f"{quote(path)} lists a region of line {twice[0]} twice; a discriminator tells two apart")
    return Entry(
        given.logical_source_id,
        path,
        production,
        hash_of(given.source_hash),
        given.package or "",
        given.language or language_of(path),
        given.component_id,
        variants,
        tuple(sorted({name.lower() for name in given.expected_formats})),
        regions,
    )
