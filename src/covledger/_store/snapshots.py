"""Immutable snapshots: storing one, and reading them back."""

import functools
import threading
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, get_args

import msgspec
from attrs import astuple, fields

from .._cache import Cache
from .._coverage import packing
from .._coverage.measuring import Measurement
from .._coverage.model import FileCoverage, Freshness, NamedTests, Totals
from .._errors import CovledgerError
from .._git.checkout import Checkout
from .._git.revisions import FileChange, Revision
from .._text import quote
from .blobs import Blobs, store_once
from .database import Database
from .ids import Ids
from .records import Provenance, Snapshot, SnapshotStored, StoredFile
from .repacking import Repacker

_RECENT = 6
_FAILING_RUN = "The run that measured this failed, so a covered line may have run only in a failing test."
_TOTALS = [field.name for field in fields(Totals)]
_VERSION = {"id": "BIGINT", "digest": "BLOB", "path": "VARCHAR", "source_id": "VARCHAR", "shape": "BIGINT"}
_VERSION |= dict.fromkeys(_TOTALS, "BIGINT")
_FILE = {"snapshot": "BIGINT", "version": "BIGINT", "hits": "BIGINT", "tests": "BIGINT", "freshness": "VARCHAR"}
_EDIT = {"snapshot": "BIGINT", "path": "VARCHAR", "source_id": "VARCHAR", "text": "BIGINT"}
_FILES = f"""
    SELECT f.snapshot, v.path, v.id, v.source_id, f.freshness, v.shape, f.hits, f.tests, {", ".join(_TOTALS)}
    FROM snapshot_files f JOIN file_versions v ON v.id = f.version
"""


class Snapshots:
    """This process is the only writer and snapshots never change, so whatever was read stays true."""

    def __init__(self, database: Database, ids: Ids) -> None:
        self._database, self._ids, self._blobs = database, ids, Blobs(database)
        self.repacker = Repacker(database, self._blobs)
        self._lock = threading.Lock()
        self._all: list[Snapshot] | None = None
        self._files: Cache[Mapping[str, StoredFile]] = Cache(6)
        self._revisions: Cache[Revision] = Cache(16)
        self._stale: Cache[frozenset[str]] = Cache(16)

    def add(
        self,
        measurement: Measurement,
        checkout: Checkout | None,
        provenance: Provenance,
        branch: str | None = None,
        created_at: datetime | None = None,
    ) -> Snapshot:
        """Store a measurement whole or not at all. One from elsewhere keeps its time, and may have no checkout."""
        files, edits = measurement.files, measurement.edits
        tests = packing.compress(msgspec.json.encode(measurement.tests)) if measurement.tests else None
        blobs = [*(f.packed.shape for f in files), *(f.packed.hits for f in files), *(f.tests for f in files)]
        kinds = get_args(Freshness)
        with self._database.write() as session:
            ids = self._blobs.store(session, [*blobs, *(edit.text for edit in edits), tests])
            rows: list[tuple[Any, ...]] = [
                (f.path, f.source_id, ids[f.packed.shape], *f.packed.totals.counts()) for f in files
            ]
            digests = [
                packing.digest(msgspec.json.encode(row) + f.packed.state) for row, f in zip(rows, files, strict=True)
            ]
            versions = store_once(session, "file_versions", _VERSION, dict(zip(digests, rows, strict=True)))
            number = session.rows("SELECT coalesce(max(number), 0) + 1 FROM snapshots")[0][0]
            members: list[tuple[Any, ...]] = [
                (number, versions[digest], ids[f.packed.hits], ids[f.tests], f.freshness)
                for digest, f in zip(digests, files, strict=True)
            ]
            session.insert("snapshot_files", _FILE, members)
            session.insert("snapshot_edits", _EDIT, [(number, e.path, e.source_id, ids[e.text]) for e in edits])
            snapshot = Snapshot(
                number=number,
                id=self._ids.new(),
                created_at=created_at or datetime.now(UTC),
                checkout_path=str(checkout.root) if checkout else "imported",
                branch=branch or measurement.branch,
                commit_sha=measurement.commit,
                dirty=measurement.dirty,
                format="+".join(sorted(measurement.formats)),
                freshness=max({f.freshness for f in files}, key=kinds.index, default="assumed"),
                file_count=len(files),
                unmatched_files=measurement.unmatched,
                test_count=len(measurement.tests),
                warnings=(_FAILING_RUN,) * (provenance.run_status == "failed") + measurement.warnings,
                provenance=provenance,
                totals=Totals.sum(f.packed.totals for f in files),
            )
            own = astuple(snapshot, recurse=False)[:-2]
            row = (*own, *astuple(provenance, recurse=False), *snapshot.totals.counts(), ids[tests])
            session.rows(f"INSERT INTO snapshots VALUES ({', '.join('?' * len(row))})", *row)
            session.publish(SnapshotStored(snapshot))
        # The next call is most often a review of it.
        stored = {
            f.path: StoredFile(f.path, version, f.source_id, f.freshness, f.packed.totals, shape, hits, named)
            for f, (_, _, shape, *_), (_, version, hits, named, _) in zip(files, rows, members, strict=True)
        }
        self._files.get(snapshot.id, lambda: stored)
        return snapshot

    def note_stored(self, snapshot: Snapshot) -> None:
        """Host only. Called after the commit and before any subscriber."""
        with self._lock:
            if self._all is not None and all(known.id != snapshot.id for known in self._all):
                self._all = sorted([snapshot, *self._all], key=lambda each: -each.number)

    def all(
        self, checkout: Checkout | None = None, *, suite: str | None = None, branch: str | None = None
    ) -> list[Snapshot]:
        """Newest first: those of one checkout, or of all the project's."""
        with self._lock:
            if self._all is None:
                with self._database.read() as session:
                    self._all = [_snapshot(row) for row in session.rows("FROM snapshots ORDER BY number DESC")]
            known = self._all
        path = checkout and str(checkout.root)
        return [
            each
            for each in known
            if path in (None, each.checkout_path) and suite in (None, each.suite) and branch in (None, each.branch)
        ]

    def get(self, id: str) -> Snapshot:
        if snapshot := next((each for each in self.all() if each.id == id), None):
            return snapshot
        self._ids.refuse_foreign(id)
        cause = f"This project has no snapshot {quote(id)}."
        raise CovledgerError("snapshot-not-found", cause, "Take an id from `covledger snapshots list`.", 404)

    def latest(self, checkout: Checkout, *, suite: str | None = None, branch: str | None = None) -> Snapshot | None:
        """The checkout's newest complete snapshot. A subset never stands for the project."""
        return next(
            (s for s in self.all(checkout, suite=suite, branch=branch) if s.provenance.scope == "complete"), None
        )

    def current(self, checkout: Checkout, *, suite: str | None = None, branch: str | None = None) -> Snapshot | None:
        """The newest complete snapshot of the working tree's code; else of HEAD; else `latest`.

        So neither importing a baseline nor switching back to a branch hides a measurement that fits.
        """
        complete = [s for s in self.all(checkout, suite=suite, branch=branch) if s.provenance.scope == "complete"]
        if len(complete) < 2 or not checkout.has_git:
            return complete[0] if complete else None

        @functools.cache
        def code(revision: Revision) -> dict[str, str]:
            return {path: id for path, id in checkout.source_ids(revision).items() if checkout.roles.is_code(path)}

        def choose() -> Snapshot:
            now = checkout.working_revision()
            for each in complete[:_RECENT]:
                if (then := self.revision(each)) == now or code(then) == code(now):
                    return each
            # With nothing that fits, what was measured here is nearer the truth than a report of some commit.
            ours = [each for each in complete if each.freshness != "declared"]
            return next(
                (each for each in (*ours[:1], *complete) if each.commit_sha == now.commit), (ours or complete)[0]
            )

        return checkout.remember(("current", complete[0].id, suite, branch), choose)

    def files(self, snapshot: Snapshot) -> Mapping[str, StoredFile]:
        def read() -> dict[str, StoredFile]:
            with self._database.read() as session:
                rows = session.rows(f"{_FILES} WHERE f.snapshot = ? ORDER BY v.path", snapshot.number)
            return {row[1]: _stored_file(row) for row in rows}

        return self._files.get(snapshot.id, read)

    def dropped(self, old: Snapshot, new: Snapshot) -> list[str]:
        """The paths that have lines in `old` and that `new` lacks, sorted. Much quicker than reading both lists."""
        versions = "SELECT version FROM snapshot_files WHERE snapshot = ?"
        paths = f"SELECT path FROM file_versions WHERE id IN ({versions} EXCEPT {versions})"
        asked = f"{paths} AND total_lines > 0 EXCEPT {paths} ORDER BY path"
        with self._database.read() as session:
            return [path for (path,) in session.rows(asked, old.number, new.number, new.number, old.number)]

    def file_history(self, path: str) -> Mapping[int, StoredFile]:
        """`Snapshot.number` -> the file, for each snapshot that measured `path`."""
        with self._database.read() as session:
            return {row[0]: _stored_file(row) for row in session.rows(f"{_FILES} WHERE v.path = ?", path)}

    def coverage(self, files: Sequence[StoredFile]) -> Iterator[FileCoverage]:
        """The detail of `files`, in their order."""
        for start in range(0, len(files), 1000):
            batch = files[start : start + 1000]
            blobs = self._blobs.read(id for file in batch for id in (file._shape, file._hits))
            yield from (packing.unpack(f.path, blobs[f._shape], blobs[f._hits], f.totals) for f in batch)

    def tests(self, files: Sequence[StoredFile]) -> Iterator[list[NamedTests]]:
        """What the named tests ran in each of `files`."""
        for start in range(0, len(files), 200):
            batch = [file._tests for file in files[start : start + 200]]
            blobs = self._blobs.read(id for id in batch if id is not None)
            yield from ([] if id is None else packing.unpack_tests(blobs[id]) for id in batch)

    def test_names(self, snapshot: Snapshot) -> list[str]:
        """Sorted, with those that ran nothing."""
        with self._database.read() as session:
            id = session.rows("SELECT tests FROM snapshots WHERE number = ?", snapshot.number)[0][0]
        return [] if id is None else msgspec.json.decode(self._blobs.read([id])[id], type=list[str])

    def revision(self, snapshot: Snapshot) -> Revision:
        """The sources as they were when the snapshot was stored."""

        def read() -> Revision:
            with self._database.read() as session:
                asked = "SELECT path, source_id, text FROM snapshot_edits WHERE snapshot = ? ORDER BY path"
                rows = session.rows(asked, snapshot.number)
            ids = {path: text for path, _, text in rows if text is not None}

            def edited_text(path: str) -> bytes | None:
                return self._blobs.read([ids[path]])[ids[path]] if path in ids else None

            return Revision(snapshot.commit_sha, tuple((path, blob) for path, blob, _ in rows), (), edited_text)

        return self._revisions.get(snapshot.id, read)

    def stale_files(self, snapshot: Snapshot, checkout: Checkout, revision: Revision) -> frozenset[str]:
        """The measured files whose text in `revision` is not known to be what was measured, or is gone."""

        def compare() -> frozenset[str]:
            ids, files = checkout.source_ids(revision), self.files(snapshot).values()
            return frozenset(f.path for f in files if f.source_id is None or f.source_id != ids.get(f.path))

        return self._stale.get((snapshot.id, revision), compare)

    def changes(self, checkout: Checkout, old: Snapshot, new: Snapshot) -> Mapping[str, FileChange]:
        """New path -> how its text changed. Empty where git cannot say, as when a commit has been lost."""
        if not checkout.has_git or not all(checkout.find_commit(s.commit_sha) for s in (old, new) if s.commit_sha):
            return {}
        return {change.path: change for change in checkout.diff(self.revision(old), self.revision(new)) if change.path}

    def is_compacted(self, snapshot: Snapshot) -> bool:
        return snapshot.number in self.repacker.compacted()


def _snapshot(row: tuple[Any, ...]) -> Snapshot:
    values: list[Any] = [tuple(value) if isinstance(value, list) else value for value in row[:-1]]
    own, said = len(fields(Snapshot)) - 2, len(fields(Provenance))
    values[own:] = Provenance(*values[own : own + said]), Totals(*values[own + said :])
    return Snapshot(*values)


def _stored_file(row: tuple[Any, ...]) -> StoredFile:
    _, path, version, source_id, freshness, shape, hits, tests = row[:8]
    return StoredFile(path, version, source_id, freshness, Totals(*row[8:]), shape, hits, tests)
