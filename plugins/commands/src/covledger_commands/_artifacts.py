"""A command's declared files: whether its run wrote them, and importing those that are coverage reports."""

import hashlib
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from attrs import evolve, frozen

from covledger.api import Contents, Context, CovledgerError, Provenance
from covledger_checks_api import CheckCount

from ._catalogue import ArtifactSpec

IngestStatus = Literal["ingested", "failed", "missing", "skipped_stale", "skipped_run_status"]
_LARGEST_HASHED = 1 << 30


@frozen
class Fingerprint:
    exists: bool
    size_bytes: int | None
    modified_ns: int | None
    sha256: str | None


@frozen
class Artifact:
    kind: str
    path: str
    exists: bool
    size_bytes: int | None
    required: bool
    coverage_format: str | None
    suite: str
    modified_by_run: bool
    ingest_status: IngestStatus | None
    ingest_error: str | None
    snapshot_id: str | None
    fingerprint: Fingerprint
    checks: CheckCount | None = None
    is_input: bool | None = None
    """An inventory, which its hashes vouch for, so the run need not write it."""

    @property
    def delivered(self) -> bool:
        unread = self.ingest_error or (self.checks and self.checks.status == "failed")
        return not self.required or (self.exists if self.is_input else self.modified_by_run and not unread)


@frozen
class Ingest:
    status: Literal["pending", "not_configured", "failed", "ingested", "stale", "partial"]
    configured: int
    ingested: int
    failed: int
    snapshot_ids: tuple[str, ...]
    stale: int | None = None
    skipped: int | None = None
    combined_snapshot_id: str | None = None
    """All the reports as one, when there are several."""


def fingerprint(path: Path) -> Fingerprint:
    """A folder counts as modified when a file directly in it was."""
    try:
        about, digest = path.stat(), None
        if stat.S_ISDIR(about.st_mode):
            with os.scandir(path) as entries:
                times = [entry.stat(follow_symlinks=False).st_mtime_ns for entry in entries]
            return Fingerprint(True, None, max([about.st_mtime_ns, *times]), None)
        if stat.S_ISREG(about.st_mode) and about.st_size <= _LARGEST_HASHED:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return Fingerprint(False, None, None, None)
    return Fingerprint(True, about.st_size, about.st_mtime_ns, digest)


def inspect(spec: ArtifactSpec, path: Path, before: Fingerprint, *, completed: bool, is_input: bool) -> Artifact:
    """The artifact after its run. A report that is fit to import has no `ingest_status` yet."""
    now = fingerprint(path)
    modified = now.exists and now != before
    status: IngestStatus | None = None
    if spec.coverage_format and not (completed and modified):
        status = "skipped_run_status" if not completed else "skipped_stale" if now.exists else "missing"
    return Artifact(
        kind=spec.kind,
        path=str(path),
        exists=now.exists,
        size_bytes=now.size_bytes,
        required=spec.required,
        coverage_format=spec.coverage_format,
        suite=spec.suite,
        modified_by_run=modified,
        ingest_status=status,
        ingest_error=None,
        snapshot_id=None,
        fingerprint=now,
        is_input=is_input or None,
    )


def import_reports(
    context: Context, artifacts: Sequence[Artifact], provenance: Provenance, since: Contents
) -> tuple[tuple[Artifact, ...], str | None]:
    """A snapshot for each fresh report, and with several, one of them all in the suite `provenance.suite`."""
    root, suites = context.checkout.root, [each.suite for each in artifacts if each.coverage_format]

    def store(reports: Sequence[Artifact], format: str, suite: str, *, whole: bool) -> str:
        paths = [Path(each.path) for each in reports]
        names = tuple(str(path.relative_to(root) if path.is_relative_to(root) else path) for path in paths)
        said = evolve(provenance, suite=suite, reports=names, scope=provenance.scope if whole else "subset")
        measurement = context.measure(paths, format, since=since).of_sources(context.checkout.roles)
        return context.project.snapshots.add(measurement, context.checkout, said).id

    def imported(artifact: Artifact) -> Artifact:
        if artifact.ingest_status or not artifact.coverage_format:
            return artifact
        # One of several reports in a suite must not pass for that suite's coverage.
        alone = len(suites) == 1 or (suites.count(artifact.suite) == 1 and artifact.suite != provenance.suite)
        try:
            id = store([artifact], artifact.coverage_format, artifact.suite, whole=alone)
        except CovledgerError as error:
            return evolve(artifact, ingest_status="failed", ingest_error=str(error))
        return evolve(artifact, ingest_status="ingested", snapshot_id=id)

    done = tuple(map(imported, artifacts))
    if len(read := [each for each in done if each.snapshot_id]) < 2:
        return done, None
    formats = {str(each.coverage_format) for each in read}
    suite = suites[0] if len(set(suites)) == 1 else provenance.suite
    return done, store(read, formats.pop() if len(formats) == 1 else "auto", suite, whole=len(read) == len(suites))


def summarise(artifacts: Sequence[Artifact], combined: str | None) -> Ingest:
    states = [each.ingest_status for each in artifacts if each.coverage_format]
    ingested, stale = states.count("ingested"), states.count("skipped_stale")
    failed, skipped = states.count("failed") + states.count("missing"), states.count("skipped_run_status")
    ids = tuple(each.snapshot_id for each in artifacts if each.snapshot_id)
    ingest = Ingest("partial", len(states), ingested, failed, ids, stale, skipped, combined)
    if not states:
        return evolve(ingest, status="not_configured")
    if failed:
        return evolve(ingest, status="failed")
    if ingested == len(states):
        return evolve(ingest, status="ingested")
    return evolve(ingest, status="stale") if stale and not ingested else ingest
