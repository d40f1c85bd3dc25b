"""Laying the variants' evidence on the inventory. Whatever is wrong with it, every production region is counted."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from covledger.api import Contents, Context, CovledgerError, Provenance, Roles, some
from covledger_composite_api import Part

from ._evidence import Disk
from ._inventory import Entry, Inventory, read_inventory
from ._names import MISMATCH, MISSING, STALE, UNMEASURED, family_of
from ._records import Blocker, BlockerKind, Composite, Source, add, count
from ._store import Blobs
from ._variants import Variant, read_variant, shown_path

_MOST_HITS = 2**63 - 1
_FAILED = "The run failed, so a covered region may have run only in a failing test."
_REBUILD = "Build the inventory again from a full run."


def compose(
    context: Context, cwd: Path, parts: Sequence[Part], provenance: Provenance, since: Contents
) -> tuple[Composite, Blobs]:
    root, status = context.checkout.root, context.checkout.status()
    named = [cwd / part.descriptor.inventory_artifact for part in parts if part.descriptor.inventory_artifact]
    path = next((part.path for part in parts if part.descriptor.role == "inventory"), None) or named[0]
    inventory = read_inventory(path, shown_path(root, path), context.settings.max_report_bytes)
    reports, disk, blobs = [part for part in parts if part.descriptor.role == "coverage"], Disk(root), Blobs()
    variants = [read_variant(context, at, part, cwd, inventory, since, disk) for at, part in enumerate(reports)]
    mapper = _Mapper(context, inventory, variants, disk)
    sources = [mapper.source(entry, blobs) for entry in inventory.entries if entry.production and entry.regions]
    components = dict.fromkeys([*(v.evidence.component_id for v in variants), *(each.component for each in sources)])
    failed = provenance.run_status == "failed" and any(each.counts[0] for each in sources)
    composite = Composite(
        id=context.project.ids.new(),
        created_at=datetime.now(UTC),
        checkout_path=str(root),
        branch=status.branch,
        commit_sha=status.head,
        suite=provenance.suite,
        scope=provenance.scope,
        run_id=provenance.run_id,
        run_status=provenance.run_status,
        inventory_path=shown_path(root, path),
        inventory_hash=inventory.hash,
        mapping_version=inventory.mapping_version,
        source_revision=inventory.source_revision,
        components={name: add(each.counts for each in sources if each.component == name) for name in components},
        evidence=tuple(variant.evidence for variant in variants),
        blockers=tuple(mapper.blockers()),
        notes=(_FAILED, *mapper.notes(context.checkout.roles))
        if failed
        else tuple(mapper.notes(context.checkout.roles)),
        sources=blobs.put(sources),
    )
    return composite, blobs


class _Mapper:
    def __init__(self, context: Context, inventory: Inventory, variants: Sequence[Variant], disk: Disk) -> None:
        self._inventory, self._variants, self._disk = inventory, variants, disk
        self._formats = {name: name for entry in inventory.entries for name in entry.formats}
        for name in self._formats:
            with contextlib.suppress(CovledgerError):
                self._formats[name] = context.format_named(name) or name
        self._aliased: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        for variant in variants:
            for path, id in variant.aliases.items():
                self._aliased[variant.index, id].append(path)
        # (kind, the sentence's start, its end) -> the paths between them, and their components.
        self._found: dict[tuple[BlockerKind, str, str], dict[str, str]] = defaultdict(dict)
        self._affected: defaultdict[int, set[str]] = defaultdict(set)
        self._used: set[tuple[int, str]] = set()

    def _expects(self, entry: Entry, variant: Variant) -> bool:
        expected = {self._formats[name] for name in entry.formats}
        return not expected or "auto" in expected or variant.evidence.format in (None, *expected)

    def _serving(self, entry: Entry, name: str) -> list[Variant]:
        """Several components may have a variant of one name."""
        found = [each for each in self._variants if name in (each.evidence.package_variant, each.name)]
        preferences: tuple[Callable[[Variant], bool], ...] = (
            lambda each: each.belongs_with(entry) or (each.index, entry.id) in self._aliased,
            lambda each: self._expects(entry, each),
        )
        for prefer in preferences:
            found = list(filter(prefer, found)) or found
        return found

    def source(self, entry: Entry, blobs: Blobs) -> Source:
        required = {name: self._serving(entry, name) for name in entry.variants}
        serving = {each.index: each for found in required.values() for each in found}
        serving |= {each.index: each for each in self._variants if (each.index, entry.id) in self._aliased}
        owners = sorted((not each.belongs_with(entry), each.evidence.component_id) for each in serving.values())
        component = entry.component or (owners[0][1] if owners else family_of(entry.language))
        faults, columns, seen = list[int](), list[list[int]](), list[tuple[int, str]]()

        def block(value: int, kind: BlockerKind, start: str, end: str, path: str = entry.path) -> None:
            faults.append(value)
            self._found[kind, start, end][path] = component

        changed = entry.source_hash not in self._disk.hashes(entry.path)
        if changed:
            block(MISMATCH, "mismatch", "The inventory describes other text than that of", f". {_REBUILD}")
        for variant in serving.values():
            paths = self._paths(entry, variant)
            self._used.update((variant.index, path) for path in paths)
            if variant.fault:
                faults.append(variant.fault)
                self._affected[variant.index].add(component)
            elif not self._expects(entry, variant):
                start = f"{variant.name} is in the format {variant.evidence.format}, which is not expected for"
                block(UNMEASURED, "unsupported", start, ".")
            elif not changed:
                for path in paths:
                    file = variant.files[path]()
                    if not {entry.source_hash, *file.hashes}.issubset(self._disk.hashes(path)):
                        start = f"{variant.name} measured other text than the inventory's in"
                        block(MISMATCH, "mismatch", start, ".", path)
                    elif file.stale:
                        block(STALE, "stale", f"{variant.name} is stale for", ", edited while it ran.", path)
                    else:
                        columns.append(file.values(entry.regions))
                        seen.append((variant.index, path))
                        if file.incomplete and min(columns[-1]) < 0:
                            start = f"{variant.name} lists fewer records than it states for"
                            block(UNMEASURED, "malformed", start, ".", path)
        for name, found in required.items():
            if not found:
                block(MISSING, "missing", f"No artifact is of the variant {name}, which is required for", ".")
            elif not any(each.fault or self._paths(entry, each) for each in found):
                block(UNMEASURED, "unmeasured", f"{found[0].name} does not measure", ".")
        values = _combine(len(entry.regions), columns, min(faults, default=None))
        if not faults and UNMEASURED in values:
            block(UNMEASURED, "unmeasured", "No report settles some of the regions of", ".")
        digests = blobs.put(entry.regions), blobs.put(values)
        return Source(entry.id, entry.path, component, entry.source_hash, count(values), *digests, tuple(seen))

    def _paths(self, entry: Entry, variant: Variant) -> list[str]:
        """The entry's own file, unless an alias gives it to another, and the files that aliases give to it."""
        own = [] if entry.path in variant.aliases else [entry.path]
        return [path for path in (*own, *self._aliased.get((variant.index, entry.id), ())) if path in variant.files]

    def blockers(self) -> Iterator[Blocker]:
        known = {entry.id for entry in self._inventory.entries}
        for each in self._variants:
            components = tuple(sorted({each.evidence.component_id, *self._affected[each.index]}))
            if each.evidence.state != "fresh":
                yield Blocker(each.evidence.state, f"{each.name} has no evidence: {each.problem}.", components)
            if unknown := sorted(set(each.aliases.values()) - known):
                text = f"{each.name} has aliases for {some(unknown)}, which the inventory does not list."
                yield Blocker("unsupported", text, components)
        for (kind, start, end), paths in sorted(self._found.items(), key=lambda item: item[0][0] == "unmeasured"):
            yield Blocker(kind, f"{start} {some(paths)}{end}", tuple(sorted(set(paths.values()))))

    def notes(self, roles: Roles) -> Iterator[str]:
        listed = {entry.path for entry in self._inventory.entries}
        reported = {path for each in self._variants for path in each.files if path not in each.aliases}
        if extra := sorted(path for path in reported - listed if roles.of(path) not in ("test", "tool")):
            yield f"The inventory does not list {some(extra)}, so the figure leaves that code out. {_REBUILD}"
        used = {index for index, _ in self._used}
        if idle := [each.name for each in self._variants if each.files and each.index not in used]:
            yield f"No production entry takes evidence from {some(idle)}."


def _combine(size: int, columns: Sequence[Sequence[int]], fault: int | None) -> list[int]:
    """One hit covers a region. It is uncovered only when no variant that might have run it lacks evidence."""
    if not columns:
        return [fault or UNMEASURED] * size
    merged = (
        columns[0]
        if len(columns) == 1
        else [sum(n for n in row if n > 0) or max(row) for row in zip(*columns, strict=True)]
    )
    return [min(value, _MOST_HITS) if value > 0 else fault or value for value in merged]
