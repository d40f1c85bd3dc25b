"""Carrying coverage, runs and manifests from the store, which the daemon owns, to the index that a command builds."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

import msgspec
from attrs import frozen

from covledger.api import Context, CovledgerError, Revision, Snapshot, StoredFile, plural, timestamp
from covledger_evidence_api import Draft, Manifests, RecordedReview, RecordedRun, RecordedSnapshot
from covledger_runs_api import Runs
from covledger_testrun_api import Outcomes

from . import _statements
from ._access import Scope
from ._manifest_records import Kept
from ._manifests import Keeper
from ._recorded import (
    CATALOGUE,
    DETAIL,
    HEAD_CODE,
    HEAD_TESTS,
    MANIFESTS,
    Catalogue,
    Detail,
    code_digest,
    detail_key,
    tests_digest,
)

_MOST_SNAPSHOTS, _MOST_RUNS, _MOST_FAILED = 50, 300, 10


@frozen
class Delivery:
    catalogue: Catalogue
    manifests: list[Kept]
    details: dict[str, msgspec.Raw]
    """Those that the index does not have yet."""


def _files(scope: Scope) -> tuple[Path, Path]:
    return scope.index_file.with_name("intake.wanted"), scope.index_file.with_name("intake.delivered")


def take_in(context: Context, shelf: Draft, head: str, fetch: Callable[[str, set[str]], Delivery]) -> Catalogue:
    """`fetch` is given a digest of the head's code, and the details that the index has."""
    roles, ids = context.checkout.roles, context.checkout.source_ids(Revision(head))
    held = {key for key in shelf.names() if key.startswith(DETAIL)}
    found = fetch(code := code_digest(roles, ids), held)
    shelf.put(HEAD_TESTS, tests_digest(roles, ids))
    shelf.put(CATALOGUE, found.catalogue)
    shelf.put(MANIFESTS, found.manifests)
    shelf.put(HEAD_CODE, code)
    for key, value in found.details.items():
        shelf.put(key, value)
    shelf.drop(held - {detail_key(id, path) for path, texts in found.catalogue.files.items() for _, id in texts})
    return found.catalogue


def send_for(context: Context, scope: Scope, head_code: str, held: set[str]) -> Delivery:
    """In the indexing process."""
    if not context.settings.project_folder(context.checkout.key).exists():
        return Delivery(Catalogue(), [], {})
    wanted, delivered = _files(scope)
    try:
        delivered.unlink(missing_ok=True)
        wanted.write_bytes(msgspec.msgpack.encode((head_code, held)))
        context.call("evidence_intake", {})
        return msgspec.msgpack.decode(delivered.read_bytes(), type=Delivery)
    finally:
        wanted.unlink(missing_ok=True)
        delivered.unlink(missing_ok=True)


def deliver(context: Context) -> None:
    """In the process that has the store."""
    wanted, delivered = _files(Scope.of(context.settings.home, context.checkout))
    if not wanted.exists():
        raise CovledgerError("invalid-argument", "No index is being built.", "Run `covledger evidence index`.")
    head_code, held = msgspec.msgpack.decode(wanted.read_bytes(), type=tuple[str, set[str]])
    delivered.write_bytes(msgspec.msgpack.encode(gather(context, head_code, held)))


def gather(context: Context, head_code: str, held: set[str]) -> Delivery:
    store, snapshots = context.project.snapshots, _snapshots(context, head_code)
    files, new, seen = defaultdict[str, list[tuple[str, str]]](list), dict[str, StoredFile](), set()
    for snapshot, _ in snapshots:
        for path, file in store.files(snapshot).items():
            if (measured := (path, file.source_id, snapshot.suite)) not in seen:
                seen.add(measured)
                files[path].append((file.source_id or "", snapshot.id))
                if file.source_id and (key := detail_key(snapshot.id, path)) not in held:
                    new[key] = file
    stored = list(new.values())
    details = dict(
        zip(new, map(msgspec.Raw, map(Detail.encode, store.coverage(stored), store.tests(stored))), strict=True)
    )
    manifests = cast(Keeper, context.project.service(Manifests)).kept(context.checkout)
    described = sorted((each for _, each in snapshots), key=lambda each: (each.created_at, each.id), reverse=True)
    reviews = [_review(each) for each in manifests]
    catalogue = Catalogue(described, list(_runs(context)), reviews, files, _statements.kept(context))
    return Delivery(catalogue, manifests, details)


def _snapshots(context: Context, head_code: str) -> list[tuple[Snapshot, RecordedSnapshot]]:
    """Best first: complete ones, those of the head's code, and then the newest."""
    store, checkout = context.project.snapshots, context.checkout
    head, known = checkout.status().head, [each for each in store.all() if each.file_count]
    # A long run of verified edits must not push out the measurement of the commit itself.
    clean = [each for each in known if each.comparable and not each.dirty and each.commit_sha == head][:5]
    found = []
    for each in dict.fromkeys([*known[:_MOST_SNAPSHOTS], *clean]):
        said = each.provenance
        described = RecordedSnapshot(
            id=each.id,
            suite=each.suite,
            format=each.format,
            commit=each.commit_sha,
            dirty=each.dirty,
            complete=each.comparable,
            created_at=timestamp(each.created_at),
            run_id=said.run_id,
            run_status=said.run_status,
            names_tests=bool(each.test_count),
            code=code_digest(checkout.roles, checkout.source_ids(store.revision(each))),
            assumed=each.freshness == "assumed",
        )
        found.append((each, described))
    return sorted(found, key=lambda pair: (not pair[1].complete, pair[1].code != head_code))


def _runs(context: Context) -> Iterator[RecordedRun]:
    runs, outcomes = context.project.optional(Runs), context.project.optional(Outcomes)
    ended = [run for run in runs.find(limit=_MOST_RUNS) if run.started_at and run.ended_at] if runs else []
    passed_at, counted = defaultdict[str | None, set[str]](set), []
    for run in ended:
        seen = outcomes.of_run(run.id) if outcomes else ()
        passed = {each.test_id for each in seen if each.outcome == "passed"}
        passed_at[run.commit_sha] |= passed
        counted.append(
            (run, len(passed), sorted({each.test_id for each in seen if each.outcome in ("failed", "error")}))
        )
    for run, count, failed in counted:
        both = tuple(id for id in failed if id in passed_at[run.commit_sha])[:_MOST_FAILED]
        ended_at = timestamp(run.ended_at or run.queued_at)
        yield RecordedRun(
            run.id,
            run.order.name,
            run.status,
            run.commit_sha,
            ended_at,
            count,
            len(failed),
            tuple(failed[:_MOST_FAILED]),
            both,
        )


def _review(kept: Kept) -> RecordedReview:
    found = kept.manifest
    edits = " with uncommitted edits" * (found.target.diff_mode == "worktree")
    gaps = plural(found.qualification_counts.qualified, "test gap")
    summary = (
        f"{found.executor.id} reviewed {plural(found.unit_count, 'changed file')}{edits}"
        f"{'' if found.complete_coverage else ', in part'}, and found {gaps}."
    )
    return RecordedReview(found.review_id, found.target.head_sha, found.created_at, summary)
