"""Building or refreshing a checkout's index."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import msgspec
import zstandard
from attrs import evolve

from covledger.api import Context, CovledgerError, FileLock, plural, storage_failed, to_json
from covledger_evidence_api import Analyser, BusinessRules

from ._access import Scope, now
from ._intake import gather, send_for, take_in
from ._planning import Depth, make_plan, refs
from ._recorded import Catalogue
from ._shelves import UNREADABLE, PartShelf, drafting
from ._view import FORMAT, HEADER, OWN, Header, PartHeader, View, loaded_parts, read_header

_AFRESH = "It is derived, so `covledger evidence index --full` builds it afresh."
_REFRESH_SECONDS = 60


class Job(View):
    analysers: Sequence[Analyser] = ()
    progress: Callable[[str, int, int], None]


def build(
    context: Context,
    scope: Scope,
    commits: int | None,
    releases: int | None,
    progress: Callable[[str, int, int], None],
    *,
    afresh: bool = False,
) -> Header:
    scope.index_file.parent.mkdir(mode=0o700, exist_ok=True)
    lock = FileLock(scope.index_file.with_suffix(".lock"))
    # A run's results may be on their way in.
    if not lock.acquire(wait=_REFRESH_SECONDS if scope.refreshing_file.exists() else 2):
        raise CovledgerError("busy", "This checkout is being indexed already.", "Wait for that to end.", 503)
    try:
        last = read_header(scope)
        depth = last.depth if last else Depth()
        depth = evolve(
            depth, commits=commits or depth.commits, releases=depth.releases if releases is None else releases
        )
        return _build(context, scope, None if afresh else last, depth, progress)
    except (*UNREADABLE, OSError) as error:
        if isinstance(error, msgspec.DecodeError | zstandard.ZstdError):
            cause = f"The index {scope.index_file} is damaged ({error})."
            raise CovledgerError("store-damaged", cause, _AFRESH, 500) from error
        raise storage_failed(scope.index_file, error, _AFRESH) from error
    finally:
        lock.release()


def _build(
    context: Context, scope: Scope, last: Header | None, depth: Depth, progress: Callable[[str, int, int], None]
) -> Header:
    checkout, parts = context.checkout, loaded_parts(context)
    if checkout.git_problem:
        raise checkout.git_problem
    head, tags = refs(checkout)
    if head is None:
        raise CovledgerError("unknown-ref", f"{checkout.root} has no commit to index.", "Commit first.", 404)
    plan, versions = make_plan(checkout, head, depth), {name: part.version(context) for name, part in parts.items()}
    afresh = last is None or {name: each.version for name, each in last.parts.items() if name != OWN} != versions
    with drafting(scope.index_file, afresh=afresh) as file:
        own = PartShelf(file, OWN)
        progress("Coverage and runs", 0, 1)
        taken = take_in(context, own, head, partial(send_for, context, scope))
        progress("Coverage and runs", 1, 1)
        job, built = Job(file, plan, parts, scope, context), {}
        job.progress = progress
        job.analysers = [cast(BusinessRules, parts["rules"]).analyser(context, job.redact)] if "rules" in parts else []
        for name, part in parts.items():
            status = part.build(context, job, PartShelf(file, name))
            built[name] = PartHeader(versions[name], to_json(status.figures), status.summary, tuple(status.gaps))
        built[OWN] = _own_header(taken)
        header = Header(FORMAT, secrets.token_hex(8), now(), tags, depth, plan, built)
        own.put(HEADER, header)
    return header


def take_up(context: Context, scope: Scope) -> bool:
    """Only the store's results, in the process that has it. It says whether the index is of the present commits."""
    lock = FileLock(scope.index_file.with_suffix(".lock"))
    if not lock.acquire(wait=_REFRESH_SECONDS):
        return True
    try:
        if (last := read_header(scope)) is None:
            return True
        with drafting(scope.index_file, afresh=False) as file:
            own = PartShelf(file, OWN)
            parts = last.parts | {OWN: _own_header(take_in(context, own, last.plan.head, partial(gather, context)))}
            own.put(HEADER, evolve(last, build=secrets.token_hex(8), built_at=now(), parts=parts))
        return refs(context.checkout) == (last.plan.head, last.tags)
    finally:
        lock.release()


def _own_header(taken: Catalogue) -> PartHeader:
    counts = (
        plural(len(taken.snapshots), "coverage snapshot"),
        plural(len(taken.runs), "run"),
        plural(len(taken.reviews), "review"),
    )
    gap = "coverage_missing: No coverage is stored. Run `covledger verify`, or import a report and index again."
    return PartHeader("", {}, f"Took in {', '.join(counts)}.", () if taken.snapshots else (gap,))
