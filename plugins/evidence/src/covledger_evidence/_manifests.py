"""Keeping the manifest of each review."""

import hashlib
import logging
import threading
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
import zstandard

from covledger.api import VERSION, Cache, Checkout, Context, FileChange, Project, Revision, source_lines
from covledger_evidence_api import Judgement, Reviewed, evidence_id, path_policy

from . import _statements
from ._access import now
from ._following import Follower
from ._manifest_records import Executor, FileStatus, Kept, Manifest, Qualification, Target, Unit, UnitState
from ._recorded import code_digest

log = logging.getLogger("covledger")
_MOST_KEPT, _MOST_UNITS = 200, 500


class Keeper:
    def __init__(self, project: Project) -> None:
        self._project, self._seen = project, Cache[object](64)
        # No review waits for its manifest.
        self._writer = ThreadPoolExecutor(1)
        # Reviews can come faster than their manifests are written, and only the newest would be kept.
        self._waiting = deque[tuple[Context, Reviewed, str]](maxlen=_MOST_KEPT)
        self._lock, self._follower = threading.Lock(), Follower(project)

    def leave(self, context: Context, reviewed: Reviewed) -> None:
        key = context.checkout.root, context.options, reviewed
        self._seen.get(key, lambda: self._queue(context, reviewed))

    def leave_judgements(self, context: Context, ids: Mapping[str, str], files: Mapping[str, Judgement]) -> None:
        try:
            _statements.keep(context, ids, files)
        except Exception:
            log.exception("What mutants have shown was not kept")

    def announce(self, context: Context, run_id: str | None) -> None:
        try:
            self._follower.follow(context, run_id)
        except Exception:
            log.exception("The evidence index was not told of a run")

    def _queue(self, context: Context, reviewed: Reviewed) -> object:
        with self._lock:
            displaces = len(self._waiting) == _MOST_KEPT
            self._waiting.append((context, reviewed, now()))
        return None if displaces else self._writer.submit(self._keep_next)

    def _keep_next(self) -> None:
        with self._lock:
            oldest = self._waiting.popleft()
        self._keep(*oldest)

    def kept(self, checkout: Checkout) -> list[Kept]:
        """Newest first, with those that were still being written."""
        return self._writer.submit(self._read, checkout, _MOST_KEPT).result()

    def close(self) -> None:
        self._follower.close()
        self._writer.shutdown()

    def _read(self, checkout: Checkout, most: int) -> list[Kept]:
        with self._project.database.read() as session:
            asked = "SELECT data FROM review_manifests WHERE checkout_path = ? ORDER BY number DESC LIMIT ?"
            rows = session.rows(asked, str(checkout.root), most)
        return [msgspec.json.decode(zstandard.decompress(data), type=Kept) for (data,) in rows]

    def _keep(self, context: Context, reviewed: Reviewed, created_at: str) -> None:
        try:
            if (kept := _describe(context, reviewed, created_at)) is None:
                return
            id, root = kept.manifest.review_id, str(context.checkout.root)
            with self._project.database.write() as session:
                if not session.rows(
                    "SELECT 1 FROM review_manifests WHERE review_id = ? AND checkout_path = ?", id, root
                ):
                    data = zstandard.compress(msgspec.json.encode(kept))
                    adding = "SELECT coalesce(max(number), 0) + 1, ?, ?, ? FROM review_manifests"
                    session.rows(f"INSERT INTO review_manifests {adding}", id, root, data)
                    old = "SELECT number FROM review_manifests WHERE checkout_path = ? ORDER BY number DESC OFFSET ?"
                    session.rows(f"DELETE FROM review_manifests WHERE number IN ({old})", root, _MOST_KEPT)
        except Exception:
            log.exception("A review's manifest was not kept")


def _digest(*fields: object) -> str:
    return hashlib.sha256(ascii(fields).encode()).hexdigest()


def _describe(context: Context, reviewed: Reviewed, created_at: str) -> Kept | None:
    checkout, base, revision = context.checkout, reviewed.base, reviewed.revision
    changes = sorted(checkout.diff(base, revision), key=_path)
    if not changes:
        return None
    old, new = checkout.source_ids(base), checkout.source_ids(revision)
    sides = [(each.old_path, old.get(each.old_path or ""), each.path, new.get(each.path or "")) for each in changes]
    executor, policy = Executor(reviewed.executor, VERSION), _digest(context.options)
    source, excluded = _digest(sides), context.options.excluder()
    states = [
        ("skipped", "excluded_by_options") if excluded(_path(each)) else _state(each, reviewed) for each in changes
    ]
    units = tuple(
        Unit(
            evidence_id("unit", source, _path(each)),
            _path(each),
            _status(each),
            _digest(side, executor, policy),
            size,
            *state,
        )
        for each, side, state, size in zip(
            changes, sides, states, _sizes(checkout, base, revision, changes[:_MOST_UNITS]), strict=False
        )
    )
    paths = set(map(_path, changes))
    kinds = Counter(_qualification(path, paths, reviewed) for path in reviewed.findings)
    id = evidence_id("review", source, revision.commit, executor.id, policy, reviewed.snapshot_id, reviewed.only)
    target = Target(
        evidence_id("target", base.commit, revision.commit, source),
        "worktree" if revision.edits else "range",
        reviewed.requested_range,
        revision.commit,
        base.commit,
        source,
    )
    manifest = Manifest(
        schema_version=1,
        run_id=reviewed.run_id or id,
        review_id=id,
        target=target,
        executor=executor,
        policy_fingerprint=policy,
        units=units,
        unit_count=len(changes),
        qualification_counts=Qualification(kinds["qualified"], kinds["stale"], kinds["unresolved"], kinds["rejected"]),
        complete_coverage=all(state == "reviewed" for state, _ in states),
        stale=False,
        cancelled=False,
        created_at=created_at,
        completed_at=created_at,
    )
    return Kept(manifest, code_digest(context.checkout.roles, new))


def _path(change: FileChange) -> str:
    return change.path or change.old_path or ""


def _status(change: FileChange) -> FileStatus:
    if change.path and change.old_path:
        return "modified" if change.path == change.old_path else "renamed"
    return "added" if change.path else "deleted"


def _state(change: FileChange, reviewed: Reviewed) -> tuple[UnitState, str | None]:
    path = _path(change)
    if reviewed.only not in (None, path):
        return "skipped", "outside_requested_file"
    if not change.readable:
        return "skipped", "binary_file_policy"
    if path_policy(path) in ("generated", "vendored"):
        return "skipped", "generated_file_policy"
    if path in reviewed.stale or path in reviewed.unmeasured:
        return "failed", "coverage_stale" if path in reviewed.stale else "not_measured"
    return "reviewed", None


def _qualification(path: str, changed: set[str], reviewed: Reviewed) -> str:
    if path not in changed or path_policy(path) == "sensitive":
        return "rejected"
    if path in reviewed.stale:
        return "stale"
    return "unresolved" if path in reviewed.unmeasured else "qualified"


def _sizes(checkout: Checkout, base: Revision, revision: Revision, changes: Sequence[FileChange]) -> Iterator[int]:
    """The bytes of the lines that each change removes and adds."""
    edited = [each for each in changes if each.hunks]
    old = checkout.texts(base, [each.old_path for each in edited if each.old_path])
    new = checkout.texts(revision, [each.path for each in edited if each.path])
    for each in changes:
        was, is_now = source_lines(old.get(each.old_path or "", b"")), source_lines(new.get(each.path or "", b""))
        yield sum(
            len(line.encode()) + 1
            for hunk in each.hunks
            for line in (*was[hunk.old_start - 1 :][: hunk.old_count], *is_now[hunk.new_start - 1 :][: hunk.new_count])
        )
