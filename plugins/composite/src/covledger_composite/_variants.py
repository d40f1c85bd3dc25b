"""A run's reports, each as the evidence of one variant."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from covledger.api import Contents, Context, CovledgerError, FileCoverage, StoredFile, quote, relative_path
from covledger_composite_api import Part

from . import _spans
from ._evidence import Disk, Observed
from ._inventory import Entry, Inventory
from ._names import MISSING, REGIONS, STALE, UNMEASURED, family_of
from ._records import Evidence

_FAULTS = {
    "missing": (MISSING, "its report {} is missing"),
    "stale": (STALE, "the run did not write its report {}"),
    "malformed": (UNMEASURED, "its report {} cannot be read"),
}


@frozen
class Variant:
    index: int
    evidence: Evidence
    aliases: Mapping[str, str]
    """Path -> logical source id."""
    files: Mapping[str, Callable[[], Observed]]
    problem: str | None = None

    @property
    def name(self) -> str:
        return f"{self.evidence.component_id}/{self.evidence.package_variant}"

    @property
    def fault(self) -> int | None:
        """The value of the regions that only this unusable report could have settled."""
        return _FAULTS[self.evidence.state][0] if self.evidence.state != "fresh" else None

    def belongs_with(self, entry: Entry) -> bool:
        if entry.component:
            return entry.component == self.evidence.component_id
        names = self.evidence.component_id, family_of(self.evidence.language or "")
        return family_of(entry.language) in names or entry.package == self.evidence.component_id


def shown_path(root: Path, path: Path) -> str:
    path = Path(os.path.normpath(path))
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def read_variant(
    context: Context, index: int, part: Part, cwd: Path, inventory: Inventory, since: Contents, disk: Disk
) -> Variant:
    said, root = part.descriptor, context.checkout.root

    def located(path: str) -> str:
        """From the repository's top; else from the command's folder, as its tools write paths."""
        below = shown_path(root, cwd / path)
        return below if not disk.hashes(path) and disk.hashes(below) else path

    aliases = {located(relative_path(a.path, "An alias")): a.logical_source_id for a in said.logical_source_aliases}
    evidence = Evidence(
        shown_path(root, part.path),
        str(said.component_id),
        str(said.package_variant),
        part.state,
        context.project.snapshots.get(part.snapshot_id).format if part.snapshot_id else said.format,
        said.language,
        part.snapshot_id,
        part.sha256,
        said.toolchain_versions,
    )

    def unusable(evidence: Evidence, why: str | None = None) -> Variant:
        return Variant(index, evidence, aliases, {}, why or _FAULTS[evidence.state][1].format(evidence.artifact))

    if part.state != "fresh":
        return unusable(evidence)
    try:
        if evidence.format != REGIONS:
            named = {*aliases, *(entry.path for entry in inventory.entries if entry.production)}
            generated = [path for path in named - since.ids.keys() if disk.hashes(path)]
            return Variant(index, evidence, aliases, _files(context, part, evidence.format, generated, since))
        spans = _spans.read(part.path)
    except (CovledgerError, ValueError, OSError) as error:
        why = f"its report {evidence.artifact} cannot be read ({quote(str(error), 120)})"
        return unusable(evolve(evidence, state="malformed"), why)
    current = inventory.source_revision, context.checkout.status().head or ""
    if not any(_same_revision(spans.source_revision, each) for each in current):
        why = f"its report is of revision {quote(spans.source_revision)}, neither the inventory's nor the checkout's"
        return unusable(evolve(evidence, state="stale"), why)
    return Variant(index, evidence, aliases, {located(p): partial(Observed, f) for p, f in spans.files.items()})


def _same_revision(a: str, b: str) -> bool:
    short, long = sorted((a, b), key=len)
    return a == b or (len(short) >= 7 and len(long) in (40, 64) and long.startswith(short))


def _files(
    context: Context, part: Part, format: str | None, generated: Collection[str], since: Contents
) -> Mapping[str, Callable[[], Observed]]:
    """Each is unpacked only when its entry's turn comes, which keeps memory flat."""
    snapshots = context.project.snapshots
    child = snapshots.get(part.snapshot_id) if part.snapshot_id else None
    if generated or child is None:
        # The child snapshot leaves out the files that git ignores.
        measured = context.measure([part.path], format or "auto", since=since, generated=generated)
        return {file.path: partial(_observe, file.coverage, file.freshness) for file in measured.files}
    stored = list(snapshots.files(child).values())
    held: dict[str, FileCoverage] = {}

    def coverage(at: int, file: StoredFile) -> FileCoverage:
        # Entries come in the order of their paths too, so one query serves many.
        if file.path not in held:
            held.clear()
            held.update((each.path, each) for each in snapshots.coverage(stored[at : at + 100]))
        return held[file.path]

    return {file.path: partial(_observe, partial(coverage, at, file), file.freshness) for at, file in enumerate(stored)}


def _observe(coverage: Callable[[], FileCoverage], freshness: str) -> Observed:
    return Observed(coverage(), freshness == "stale")
