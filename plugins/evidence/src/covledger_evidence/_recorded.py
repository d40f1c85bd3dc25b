"""The coverage, runs and reviews that an index took in."""

import functools
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from attrs import Factory, frozen

from covledger.api import FileCoverage, Function, NamedTests, Roles
from covledger_evidence_api import (
    FileEvidence,
    Judgement,
    Measured,
    RecordedReview,
    RecordedRun,
    RecordedSnapshot,
    Shelf,
)

from ._manifest_records import Kept

CATALOGUE, HEAD_CODE, MANIFESTS, DETAIL = "catalogue", "head code", "manifests", "measured "
HEAD_TESTS = "head tests"
_AGAIN = "Run `covledger verify` with no uncommitted edit, or import a report and run `covledger evidence index`."


@frozen
class Judged:
    blob: str
    tests: str
    """A digest of the tree's tests."""
    judgement: Judgement


@frozen
class Catalogue:
    snapshots: list[RecordedSnapshot] = Factory(list)
    runs: list[RecordedRun] = Factory(list)
    reviews: list[RecordedReview] = Factory(list)
    files: dict[str, list[tuple[str, str]]] = Factory(dict)
    """Path -> (the measured blob, or "" if its report was stale; the snapshot)."""
    judged: dict[str, list[Judged]] = Factory(dict)
    """By path."""


@frozen
class Detail:
    lines: dict[int, int]
    branches: dict[tuple[int, str], int] | None
    branch_counts: dict[int, tuple[int, int]] | None
    functions: list[Function] | None
    regions: dict[tuple[int, int, int, int], int] | None
    statements: list[tuple[int, int]]
    partial: list[int]
    incomplete: bool
    tests: list[NamedTests]

    @classmethod
    def encode(cls, file: FileCoverage, tests: list[NamedTests]) -> bytes:
        def small(counts: Any) -> Any:
            """MessagePack's integers end at 64 bits."""
            return counts and {key: min(hits, 2**62) for key, hits in counts.items()}

        functions = file.functions and [
            Function(f.name, f.line, min(f.hits, 2**62), f.end_line, f.key) for f in file.functions
        ]
        kinds = small(file.lines), small(file.branches), file.branch_counts, functions, small(file.regions)
        return msgspec.msgpack.encode(cls(*kinds, list(file.statements), list(file.partial), file.incomplete, tests))

    def coverage(self, path: str) -> FileCoverage:
        kinds = self.lines, self.branches, self.branch_counts, self.functions, self.regions
        return FileCoverage(path, *kinds, set(self.statements), set(self.partial), self.incomplete)


def code_digest(roles: Roles, source_ids: Mapping[str, str]) -> str:
    code = sorted((path, id) for path, id in source_ids.items() if roles.is_code(path))
    return hashlib.sha256(ascii(code).encode()).hexdigest()[:32]


def tests_digest(roles: Roles, source_ids: Mapping[str, str]) -> str:
    return code_digest(roles, {path: id for path, id in source_ids.items() if roles.is_test(path)})


def detail_key(snapshot: str, path: str) -> str:
    return f"{DETAIL}{snapshot} {path}"


class RecordedShelf:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    @functools.cached_property
    def _catalogue(self) -> Catalogue:
        return self._shelf.get(CATALOGUE, Catalogue) or Catalogue()

    @functools.cached_property
    def _head_code(self) -> str | None:
        return self._shelf.get(HEAD_CODE, str)

    @functools.cached_property
    def _head_tests(self) -> str | None:
        return self._shelf.get(HEAD_TESTS, str)

    @functools.cached_property
    def manifests(self) -> list[Kept]:
        return self._shelf.get(MANIFESTS, list[Kept]) or []

    def snapshots(self) -> Sequence[RecordedSnapshot]:
        return self._catalogue.snapshots

    def runs(self) -> Sequence[RecordedRun]:
        return self._catalogue.runs

    def reviews(self) -> Sequence[RecordedReview]:
        return self._catalogue.reviews

    def coverage(self, files: Iterable[tuple[str, str]]) -> Mapping[str, FileEvidence]:
        known, snapshots = self._catalogue.files, {each.id: each for each in self.snapshots()}
        blobs = dict(files)
        chosen = {path: [id for text, id in known.get(path, ()) if text == blob] for path, blob in blobs.items()}
        details = self._shelf.many((detail_key(id, path) for path, ids in chosen.items() for id in ids), Detail)
        found = {}
        for path, ids in chosen.items():
            pairs = [(snapshots[id], details[detail_key(id, path)]) for id in ids]
            measured = [Measured(snapshot, detail.coverage(path), detail.tests) for snapshot, detail in pairs]
            found[path] = FileEvidence(measured, gap := self._gap(path, [snapshot for snapshot, _ in pairs]))
            for each in (each for each in self._catalogue.judged.get(path, ()) if each.blob == blobs[path]):
                found[path] = FileEvidence(measured, gap, each.judgement, each.tests != self._head_tests)
        return found

    def _gap(self, path: str, snapshots: Sequence[RecordedSnapshot]) -> tuple[str, str] | None:
        if not self.snapshots():
            return "coverage_missing", f"The index has no coverage. {_AGAIN}"
        if not snapshots and path in self._catalogue.files:
            return "coverage_stale", f"The stored coverage is of other text than some of this code has. {_AGAIN}"
        if not snapshots:
            return "coverage_missing", "Some of this code is in no stored coverage report."
        if not any(each.complete for each in snapshots):
            return "coverage_partial", "Coverage is of some tests only, so others may run what it missed."
        if other := next((each for each in snapshots if each.code != self._head_code), None):
            where = (other.commit or "no commit")[:8] + " with edits" * other.dirty
            return (
                "coverage_outdated",
                f"Coverage is of this same text, at {where}, but other code or tests differ at the indexed head.",
            )
        if any(each.run_status == "failed" for each in snapshots):
            return "coverage_from_failing_run", "The measuring run failed, so code may have run only in a failing test."
        if any(each.assumed for each in snapshots):
            return "coverage_assumed", "That the imported report measured this text is assumed from file times."
        return None
