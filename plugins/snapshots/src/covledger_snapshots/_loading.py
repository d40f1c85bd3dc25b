"""A saved snapshot becomes one of this project's, if it fits the repository."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

import zstandard
from attrs import evolve, fields

from covledger.api import (
    Checkout,
    Context,
    CovledgerError,
    Edit,
    Measurement,
    Provenance,
    Revision,
    Snapshot,
    Totals,
    invalid_argument,
    quote,
)

from ._identity import first_commit, key_of, measurement_key, remotes
from ._reading import Saved, malformed, read
from ._saved import Header

if TYPE_CHECKING:
    from ._import import ImportRequest

_TEXTS_AT_ONCE = 500
_storing = threading.Lock()


def load(context: Context, path: Path, name: str, request: "ImportRequest") -> Snapshot:
    checkout, store = context.checkout, context.project.snapshots
    saved = read(path, name, context.settings.max_report_bytes)
    header = saved.header
    _require_commit(checkout, saved, name)
    _require_agreement(checkout, header, request, name)
    _require_sources(checkout, saved, name)
    provenance = Provenance(**{field.name: getattr(header, field.name) for field in fields(Provenance)})
    if request.detail_retention != "default":
        provenance = evolve(provenance, retention=request.detail_retention)
    measurement = Measurement(
        commit=header.commit,
        branch=header.branch,
        formats=header.report_formats,
        files=saved.files,
        edits=tuple(
            Edit(each.path, each.source_id, None if each.text is None else zstandard.compress(each.text, 1))
            for each in saved.sources
        ),
        dirty=header.dirty,
        tests=saved.tests,
        unmatched=header.unmatched_files,
        warnings=header.warnings,
    )
    totals = Totals.sum(file.packed.totals for file in saved.files)
    key = measurement_key(header.created_at, header.commit, header.suite, totals)
    with _storing:
        for known in store.all(suite=header.suite):
            if key_of(known) == key and provenance.retention in ("default", known.provenance.retention):
                return known
        return store.add(measurement, _owner(context, header), provenance, created_at=header.created_at)


def _owner(context: Context, header: Header) -> Checkout | None:
    """This checkout if it has nothing better. Else none of them: a baseline is found by its commit alone."""
    checkout, store = context.checkout, context.project.snapshots
    if (own := store.current(checkout)) is None:
        return checkout
    working = checkout.working_revision(store.files(own))
    if header.commit == working.commit != own.commit_sha and store.stale_files(own, checkout, working):
        return checkout
    return None


def _require_commit(checkout: Checkout, saved: Saved, name: str) -> None:
    header, first = saved.header, first_commit(checkout)

    def has(commit: str | None) -> bool:
        return bool(commit and checkout.has_git and checkout.find_commit(commit) == commit)

    if has(header.commit):
        return
    if header.commit is None:
        sources = checkout.sources()
        related = any(file.path in sources for file in saved.files)
    elif any(map(has, (header.first_commit, *header.ancestors))) or set(header.remotes) & set(remotes(checkout)):
        related = True
    elif header.first_commit and first:
        related = False
    else:
        # A shallow clone hides where its history begins, which leaves the files. Any project has an empty one.
        ids, empty = checkout.source_ids(Revision(checkout.status().head)), checkout.blob_id(b"")
        related = any(empty != file.source_id == ids.get(file.path, empty) for file in saved.files)
    fetch = f"`git fetch origin {header.commit}`"
    if not related:
        origin = quote(header.remotes[0], 200) if header.remotes else "another repository"
        cause = f"{name} was saved in {origin}, which has nothing in common with {checkout.root}."
        is_sure = not header.commit or (first and header.first_commit)
        unsure = "" if is_sure else f" If it is this one's after all, run {fetch}."
        raise CovledgerError("foreign-snapshot", cause, f"Import it in a clone of its own repository.{unsure}")
    if header.commit:
        cause = f"{name} measured the commit {header.commit[:8]}, which this clone does not have yet."
        remedy = f"Run {fetch} (in a fork, name the upstream remote instead), and import it again."
        raise CovledgerError("commit-not-fetched", cause, remedy, 404)


def _require_agreement(checkout: Checkout, header: Header, request: "ImportRequest", name: str) -> None:
    execution = request.execution
    for argument, asked, actual in (
        ("suite", None if request.suite == "default" else request.suite, header.suite),
        ("commit", request.commit_sha and checkout.commit(request.commit_sha), header.commit),
        ("branch", request.branch, header.branch),
        ("base_ref", request.base_ref, header.base_ref),
        (
            "mode",
            None if execution.mode == "full" else execution.mode,
            "incremental" if header.scope == "subset" else "full",
        ),
        ("execution.identity", execution.identity, header.execution_identity),
        ("execution.label", execution.label, header.execution_label),
    ):
        if asked not in (None, actual):
            cause = f"{name} is a saved snapshot whose {argument} is {quote(actual)}, not {quote(asked)}."
            raise invalid_argument(cause, f"Leave out {argument}: the file says what was measured.")


def _require_sources(checkout: Checkout, saved: Saved, name: str) -> None:
    """Freshness rests on the ids, so each must be that of the commit's text or of one in the file."""
    texts, measured = {each.path: each.text for each in saved.sources}, {file.path for file in saved.files}
    for each in saved.sources:
        expected = None if each.source_id is None or each.source_id.startswith("?") else each.source_id
        if expected != (None if each.text is None else checkout.blob_id(each.text)):
            raise malformed(name, f"the text of {quote(each.path)} does not match its id")
        if each.path in measured and not saved.header.dirty:
            raise malformed(name, f"it claims to be of a clean commit, and yet {quote(each.path)} is edited")
    edits = tuple((each.path, each.source_id) for each in saved.sources)
    revision = Revision(saved.header.commit, edits, (), texts.get)
    ids, known = checkout.source_ids(revision), [file for file in saved.files if file.source_id]
    for start in range(0, len(known), _TEXTS_AT_ONCE):
        batch = known[start : start + _TEXTS_AT_ONCE]
        found = checkout.texts(revision, [file.path for file in batch])
        for file in batch:
            if file.source_id != ids.get(file.path):
                raise malformed(name, f"the id of {quote(file.path)} is not that of its text in the commit")
            if file.path in found and file.packed.last_line > len(found[file.path].splitlines()):
                raise malformed(name, f"{quote(file.path)} has no line {file.packed.last_line}")
