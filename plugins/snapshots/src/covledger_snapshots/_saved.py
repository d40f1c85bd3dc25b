"""The records of a saved snapshot, as docs/reference/export.md has them. Their types are the first check on a file."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from covledger.api import MAX_LINE, UNRELIABLE

FORMAT, VERSION = "covledger-snapshot", 1

Name = Annotated[str, Meta(min_length=1, max_length=4096)]
GitId = Annotated[str, Meta(pattern=r"\A(?:[0-9a-f]{40}|[0-9a-f]{64})\Z")]
UnknownText = Annotated[str, Meta(pattern=r"\A(?:[0-9a-f]{40}|[0-9a-f]{64}|\?-?[0-9]{0,30})\Z")]
LineNumber = Annotated[int, Meta(ge=1, le=MAX_LINE)]
Bounded = Annotated[int, Meta(ge=0, le=MAX_LINE)]
Natural = Annotated[int, Meta(ge=0, le=2**32)]
Hits = Annotated[int, Meta(ge=UNRELIABLE)]


class Version(Struct, frozen=True):
    format: str
    version: Annotated[int, Meta(ge=1)]


class Header(Version, frozen=True, forbid_unknown_fields=True):
    created_at: Annotated[datetime, Meta(tz=True)]
    commit: GitId | None
    branch: Name | None
    dirty: bool
    ancestors: Annotated[tuple[GitId, ...], Meta(max_length=100)]
    first_commit: GitId | None
    remotes: tuple[Name, ...]
    report_formats: tuple[str, ...]
    unmatched_files: Natural
    warnings: tuple[str, ...]
    suite: Name
    scope: Literal["complete", "subset"]
    base_ref: str | None
    retention: Literal["default", "incremental_base"]
    execution_identity: str | None
    execution_label: str | None
    reports: tuple[str, ...]
    run_id: Name | None
    run_status: Name | None
    carried_tests: Natural | None


class Tests(Struct, frozen=True, forbid_unknown_fields=True, tag="tests"):
    names: tuple[str, ...]


class Source(Struct, frozen=True, forbid_unknown_fields=True, tag="source"):
    path: Name
    source_id: UnknownText | None
    text: bytes | None


class Group(Struct, frozen=True, forbid_unknown_fields=True):
    names: Annotated[tuple[str, ...], Meta(min_length=1)]
    lines: tuple[LineNumber, ...]
    branches: tuple[tuple[LineNumber, str], ...]
    functions: tuple[tuple[Natural, str], ...]


class File(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, tag="file"):
    path: Name
    source_id: GitId | None
    freshness: Literal["verified", "declared", "assumed", "stale"]
    lines: list[LineNumber]
    hits: list[Hits]
    branches: list[tuple[LineNumber, str, Hits]] | None = None
    branch_counts: list[tuple[LineNumber, Bounded, Bounded]] | None = None
    functions: list[tuple[str, Natural, Hits, Natural | None, str | None]] | None = None
    regions: list[tuple[Natural, Natural, Natural, Natural, Hits]] | None = None
    statements: tuple[tuple[Bounded, Bounded], ...] = ()
    partial: tuple[Bounded, ...] = ()
    incomplete: bool = False
    tests: tuple[Group, ...] = ()


class End(Struct, frozen=True, forbid_unknown_fields=True, tag="end"):
    records: int


Record = Tests | Source | File | End
