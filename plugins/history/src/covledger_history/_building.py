"""Bringing the shelf up to a plan: only new commits are read, and only new pairs of snapshots compared."""

import functools
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from attrs import frozen

from covledger.api import Context, plural
from covledger_evidence_api import CodeFile, Draft, Entity, Indexing, PartStatus

from . import _git
from ._ancestry import Ancestry
from ._matching import match
from ._stored import (
    OUTLINE,
    Change,
    Commit,
    Cycle,
    Outline,
    Relation,
    Size,
    Step,
    Trust,
    event_id,
    page_keys,
    place,
    read_commits,
    step_key,
)

MOST_COMMITS, _BATCH = 100_000, 500
_SHORT = "It is too short to be recognised in another form."


@frozen
class Figures:
    checkpoint_count: int
    event_count: int
    coverage: Literal["complete", "partial"]


def build(context: Context, job: Indexing, shelf: Draft) -> PartStatus:
    plan, last = job.plan, shelf.get(OUTLINE, Outline)
    before = read_commits(shelf, last) if last else []
    parents = _git.ancestry(job, [plan.head], MOST_COMMITS)
    reached, cut = len(parents), any(each not in parents for listed in parents.values() for each in listed)
    if outside := sorted({*plan.commits, *(tag.commit for tag in plan.releases)} - parents.keys()):
        parents |= _git.ancestry(job, [*outside, f"^{plan.head}"], MOST_COMMITS // 10)
    shas = list(dict.fromkeys([*parents, *outside]))
    # The first commit is the same in every full clone, so contributors' ids are too.
    salt = job.git("rev-list", "--first-parent", "--max-parents=0", plan.head, "--").decode().strip()
    identities = _identities(context, job, salt)
    # Deepening a shallow clone gives old commits new parents.
    known = {each.sha: each for each in before if each.parents == parents.get(each.sha, each.parents)}
    commits = _read(job, shas, known, salt, renamed=last is None or last.identities != identities)
    pages = page_keys(len(commits))
    for key, page in pages.items():
        if commits[page] != before[page]:
            shelf.put(key, commits[page])
    ancestry = Ancestry(commits)
    released = {tag.commit for tag in plan.releases if ancestry.position[tag.commit] < reached}
    cycles = {sha: Cycle(*found) for sha, found in ancestry.nearest(released).items()}
    steps = {each.new: each for each in _steps(job, shelf, commits, ancestry, last.steps if last else {})}
    gaps, events = _gaps(job, commits, cut), _count_events(job, commits, steps)
    outline = Outline(identities, len(commits), reached, cycles, steps, gaps, plan.shallow or cut, events)
    shelf.put(OUTLINE, outline)
    shelf.drop(set(shelf.names()) - {OUTLINE, *pages, *(each.key for each in steps.values())})
    return PartStatus(
        Figures(len(plan.commits), events, "partial" if outline.partial else "complete"),
        f"{plural(reached, 'commit')}, {plural(len(plan.releases), 'release')}, {plural(events, 'event')}.",
        [f"{code}: {sentence}" for code, sentence in gaps.items()],
    )


def _identities(context: Context, job: Indexing, salt: str) -> str:
    """Git reads the working tree's .mailmap as well as the commit's."""
    try:
        file = context.checkout.root / ".mailmap"
        working = file.read_bytes() if file.is_file() and not file.is_symlink() else b""
    except OSError:
        working = b""
    committed = job.git("ls-tree", job.plan.head, "--", ".mailmap")
    return hashlib.sha256(salt.encode() + committed + working).hexdigest()


def _read(job: Indexing, shas: Sequence[str], known: Mapping[str, Commit], salt: str, *, renamed: bool) -> list[Commit]:
    def read(batch: Sequence[str]) -> list[Commit]:
        found = list(_git.read_headers(job, batch, salt))
        sizes = {sha: size for sha in batch if sha in known and (size := known[sha].size)}
        sizes |= {each.sha: Size() for each in found if len(each.parents) > 1}
        # The edge of a shallow clone would seem to add every file.
        edges = {each.sha for each in found if job.plan.shallow and not each.parents}
        if wanted := [sha for sha in batch if sha not in sizes and sha not in edges]:
            sizes |= _git.read_sizes(job, wanted)
        return [each._replace(size=None if each.sha in edges else sizes.get(each.sha)) for each in found]

    new = [sha for sha in shas if renamed or sha not in known or known[sha].size is None]
    commits, batches = dict(known), [new[start : start + _BATCH] for start in range(0, len(new), _BATCH)]
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
    try:
        for done, found in enumerate(pool.map(read, batches), 1):
            commits.update((each.sha, each) for each in found)
            job.progress("Commits", min(done * _BATCH, len(new)), len(new))
    finally:
        pool.shutdown(cancel_futures=True)
    return [commits[sha] for sha in shas]


def _steps(
    job: Indexing, shelf: Draft, commits: Sequence[Commit], ancestry: Ancestry, held: Mapping[str, Step]
) -> Iterator[Step]:
    """Each snapshot follows an ancestor. Its neighbour in the plan may be another branch's release."""
    nearest, tags = ancestry.nearest(job.plan.commits), {tag.commit: tag.name for tag in reversed(job.plan.releases)}
    for done, (new, (old, count)) in enumerate(nearest.items(), 1):
        parents = commits[ancestry.position[new]].parents
        if exact := bool(parents) and parents[0] in nearest:
            old = parents[0]
        if old:
            if new in held and held[new].old == old:
                change_count = held[new].change_count
            else:
                shelf.put(step_key(old, new), changes := _compare(job, old, new))
                change_count = len(changes)
            span = f"between {tags.get(old, old[:8])} and {tags.get(new, new[:8])} ({plural(count, 'commit')})"
            yield Step(old, new, exact, change_count, f"in {new[:8]}" if exact else span)
        job.progress("Lineage", done, len(nearest))


def _compare(job: Indexing, old: str, new: str) -> list[Change]:
    def entities(files: Sequence[CodeFile | None]) -> dict[str, Entity]:
        parsed = [file for file in files if file and file.status in ("indexed", "error")]
        return {each.id: each for found in job.graph.entities(parsed) for each in found}

    def add(
        relation: Relation, a: Entity | None, b: Entity | None, trust: Trust, why: str, rivals: tuple[str, ...] = ()
    ) -> None:
        id = event_id("entity_lineage", old, new, a and a.id, b and b.id)
        changes.append(Change(id, relation, place(a) if a else None, place(b) if b else None, trust, why, rivals))

    pairs, changes = job.graph.changes(old, new), list[Change]()
    before, after = entities([a for a, _ in pairs]), entities([b for _, b in pairs])
    for id in before.keys() & after.keys():
        if (a := before.pop(id)).token_hash != (b := after.pop(id)).token_hash:
            add("same_as", a, b, "extracted", "Its tokens differ.")
    old_files = {a.path: a for a, _ in pairs if a}
    new_files = {b.path: b for _, b in pairs if b}
    read = functools.cache(lambda path, blob: job.context.languages.read(path, job.git("cat-file", "blob", blob)).lines)

    def text(entity: Entity) -> str:
        file = (new_files if entity.id in after else old_files)[entity.path]
        return "\n".join(read(file.path, file.blob)[entity.start_line - 1 : entity.end_line])

    renames = {}
    if before and after and any(a is None for a, _ in pairs) and any(b is None for _, b in pairs):
        moved = _git.changed_paths(job, old, new, rename_limit=2000)
        renames = {each.old_path: each.path for each in moved if each.old_path}
    for each in match(before.values(), after.values(), renames, text) if before and after else ():
        add(each.relation, each.old, each.new, each.trust, each.reason, each.candidates)
        before.pop(each.old.id, None)
        after.pop(each.new.id, None)
    for a in before.values():
        if _unread(new_files.get(renames.get(a.path, a.path))):
            add("removed_in", a, None, "ambiguous", "Its file could not be parsed in full, so it may still be there.")
        else:
            add("removed_in", a, None, "extracted", "Nothing that appeared resembles it." if a.grams else _SHORT)
    for b in after.values():
        if _unread(old_files.get(b.path)):
            add("added", None, b, "ambiguous", "Its file could not be parsed in full before, so it may be older.")
        else:
            add("added", None, b, "extracted", "Nothing that vanished resembles it." if b.grams else _SHORT)
    return sorted(changes)


def _unread(file: CodeFile | None) -> bool:
    return file is not None and file.status != "indexed"


def _gaps(job: Indexing, commits: Sequence[Commit], cut: bool) -> dict[str, str]:
    gaps = {}
    if job.plan.shallow:
        gaps["shallow_history"] = "The clone is shallow, so older commits are missing. Run `git fetch --unshallow`."
    if cut:
        gaps["history_cut"] = f"Only the newest {MOST_COMMITS:,} commits are indexed."
    if unsized := sum(each.size is None and bool(each.parents) for each in commits):
        gaps["sizes_missing"] = f"The clone lacks the files of {plural(unsized, 'commit')}, so no lines are counted."
    if not job.plan.releases:
        gaps["no_releases"] = "No tag looks like a release, such as v1.2.0."
    return gaps


def _count_events(job: Indexing, commits: Sequence[Commit], steps: Mapping[str, Step]) -> int:
    recorded = job.recorded
    return (
        sum(1 + bool(each.reverts) + bool(each.size and each.size.decisions) for each in commits)
        + sum(1 + each.change_count for each in steps.values())
        + sum(map(len, (job.plan.releases, recorded.runs(), recorded.reviews(), recorded.snapshots())))
    )
