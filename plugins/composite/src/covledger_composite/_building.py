"""`covledger inventory build`: the regions that full reports list, tied to the text that they measured."""

import json
import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from attrs import evolve, frozen
from pathspec import GitIgnoreSpec

from covledger.api import (
    Context,
    CovledgerError,
    Line,
    Styled,
    invalid_argument,
    plural,
    quote,
    relative_path,
    some,
)
from covledger_composite_api import Descriptor, SourceAlias

from . import _spans
from ._evidence import Disk, Observed
from ._inventory import read_inventory
from ._inventory_commands import DEFAULT_OUTPUT, BuildRequest
from ._names import INVENTORY, REGIONS, family_of, language_of
from ._shapes import Region
from ._variants import shown_path

_LABEL = re.compile(r"([\w.+-]+)(?:/([\w.+-]+))?=(.+)")


@frozen
class _Report:
    path: str
    component: str
    variant: str | None
    language: str
    format: str
    files: Mapping[str, Observed]
    warnings: Sequence[str]


@frozen
class _Entry:
    logical_source_id: str
    path: str
    component_id: str
    package: str
    language: str
    role: str
    source_hash: str
    variants: Sequence[str]
    expected_formats: Sequence[str]
    regions: Sequence[int | Sequence[int | str]]


@frozen
class _Built:
    inventory: str
    inventory_hash: str
    total_regions: int
    components: Mapping[str, int]
    reports: Mapping[str, str]
    unmeasured_files: Sequence[str]
    warnings: Sequence[str]


def _id(path: str) -> str:
    return f"{language_of(path)}:{path}"


def _aliases(given: Sequence[str], disk: Disk) -> dict[str, str]:
    aliases = {}
    for text in given:
        copy, _, source = text.partition("=")
        if not (copy and source):
            raise invalid_argument(f"--alias {quote(text)} does not name two files.", "Write it like COPY=SOURCE.")
        copy, source = relative_path(copy, "--alias"), relative_path(source, "--alias")
        if set(disk.hashes(copy)).isdisjoint(disk.hashes(source)):
            raise invalid_argument(f"{copy} and {source} are not two files with the same text.", "Alias only copies.")
        aliases[copy] = source
    if chained := [source for source in aliases.values() if aliases.get(source, source) != source]:
        raise invalid_argument(f"{chained[0]} is both a copy and a source.", "Point each copy at the original.")
    return aliases


def _read(context: Context, given: str, aliases: Mapping[str, str], disk: Disk) -> _Report:
    folder, root = Path(os.path.realpath(str(context.repo))), context.checkout.root
    label = None if os.path.lexists(folder / given) else _LABEL.fullmatch(given)
    file = folder / (label[3] if label else given)
    name = relative_path(shown_path(root, Path(os.path.realpath(file.parent), file.name)), "A report")
    measured = context.measure([root / name], generated=[*aliases, *aliases.values()])
    if stale := [each.path for each in measured.files if each.freshness == "stale"]:
        cause = f"{name} is stale: it did not measure the present text of {some(stale)}."
        raise CovledgerError("report-stale", cause, "Run all the tests with coverage again, then build the inventory.")
    if measured.formats == (REGIONS,):
        files = {path: Observed(each) for path, each in _spans.read(root / name).files.items() if disk.hashes(path)}
    else:
        files = {each.path: Observed(each.coverage()) for each in measured.files}
    if not files:
        remedy = " ".join(measured.warnings[:1]) or "Check what the coverage tool was pointed at."
        raise CovledgerError("no-measured-lines", f"{name} measures no file of this repository.", remedy)
    language = Counter(map(language_of, sorted(files))).most_common(1)[0][0]
    component, variant = (label[1], label[2]) if label else (family_of(language), None)
    return _Report(name, component, variant, language, measured.formats[0], files, measured.warnings)


def _named(reports: Sequence[_Report]) -> list[_Report]:
    """A component's only report is named after it; one of several, after its file."""
    sizes = Counter(each.component for each in reports)
    named = [
        evolve(each, variant=each.variant or (each.component if sizes[each.component] == 1 else Path(each.path).stem))
        for each in sorted(reports, key=lambda each: (each.component, each.path))
    ]
    for names in ([each.path for each in named], [f"{each.component}/{each.variant}" for each in named]):
        if (most := Counter(names).most_common(1)[0])[1] > 1:
            remedy = "Give each report once, with a variant of its own, as in rust/wasm=target/wasm.json."
            raise invalid_argument(f"Two reports are both {most[0]}.", remedy)
    return named


def _regions(files: Sequence[Observed]) -> Iterator[int | Sequence[int | str]]:
    """Spans where every variant has them, since a line's count cannot say which of its spans ran."""
    spans = [file.regions() for file in files]
    if None in spans:
        yield from sorted({line for file in files for line in file.lines()})
    else:
        found: set[Region] = {region for each in spans for region in each or ()}
        yield from (region if region[4] else region[:4] for region in sorted(found))


def build(context: Context, request: BuildRequest) -> list[Line]:
    root = context.checkout.root
    disk, output = Disk(root), Path(request.output or root / DEFAULT_OUTPUT)
    aliases = _aliases(request.aliases, disk)
    try:
        patterns = GitIgnoreSpec.from_lines(request.catalogue)
    except ValueError as error:
        raise invalid_argument(f"--catalogue: {error}.", "Write it as in .gitignore.") from None
    reports = _named([_read(context, each, aliases, disk) for each in request.reports])

    def counted(path: str) -> bool:
        return context.checkout.roles.of(path) not in ("test", "tool") and not patterns.match_file(path)

    measuring: defaultdict[str, list[tuple[_Report, Observed]]] = defaultdict(list)
    for report in reports:
        for path, file in report.files.items():
            measuring[aliases.get(path, path)].append((report, file))
    uses, entries = Counter(each.variant for each in reports), []
    for path, found in sorted(measuring.items()):
        own = [report for report, _ in found]
        home = min(own, key=lambda each: (family_of(each.language) != family_of(language_of(path)), each.component))
        variants = {
            str(each.variant) if uses[each.variant] == 1 else f"{each.component}/{each.variant}" for each in own
        }
        entries.append(
            _Entry(
                logical_source_id=_id(path),
                path=path,
                component_id=home.component,
                package=home.component,
                language=language_of(path),
                role="production" if counted(path) else "catalogue",
                source_hash=disk.hashes(path)[0],
                variants=sorted(variants),
                expected_formats=sorted({each.format for each in own}),
                regions=list(_regions([file for _, file in found])) if counted(path) else [],
            )
        )
    if not any(each.regions for each in entries):
        remedy = "Point the coverage tools at the sources, or narrow --catalogue."
        raise CovledgerError("no-measured-lines", "The reports measure no production code.", remedy)
    descriptors = {
        each.path: Descriptor(
            component_id=each.component,
            package_variant=each.variant,
            language=each.language,
            format=each.format,
            logical_source_aliases=tuple(SourceAlias(c, _id(s)) for c, s in sorted(aliases.items()) if c in each.files),
        )
        for each in reports
    }
    name = shown_path(root, output)
    if name in descriptors or name in measuring:
        raise invalid_argument(f"{name} is a report or a source, and would be overwritten.", "Give another --output.")
    _write(output, context.checkout.status().head or "uncommitted", descriptors, entries)
    families, excluded = {family_of(each.language) for each in entries}, context.options.excluder()
    others = (
        path
        for path in context.checkout.sources().paths - measuring.keys() - aliases.keys()
        if context.checkout.roles.is_code(path)
    )
    alike = [path for path in others if family_of(language_of(path)) in families and counted(path)]
    totals = Counter[str]()
    for entry in entries:
        totals[entry.component_id] += len(entry.regions)
    built = _Built(
        name,
        read_inventory(output, name, context.settings.max_report_bytes).hash,
        totals.total(),
        dict(sorted(totals.items())),
        {each.path: f"{each.component}/{each.variant}" for each in reports},
        sorted(path for path in alike if not excluded(path) and (disk.read(path) or b"").strip()),
        [warning for each in reports for warning in each.warnings],
    )
    if request.json:
        return list(json.dumps(msgspec.to_builtins(built), indent=2).split("\n"))
    return list(_describe(built, os.path.relpath(output, str(context.repo))))


def _write(output: Path, revision: str, descriptors: Mapping[str, Descriptor], entries: Sequence[_Entry]) -> None:
    """One line for each entry, so that a diff shows which sources changed."""
    reports = {path: {k: v for k, v in msgspec.to_builtins(each).items() if v} for path, each in descriptors.items()}
    head = {"format": INVENTORY, "mapping_version": "1", "source_revision": revision, "reports": reports}
    rows = b",\n    ".join(map(msgspec.json.encode, entries))
    scratch = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.write_bytes(
                b'%b,\n  "entries": [\n    %b\n  ]\n}\n' % (json.dumps(head, indent=2)[:-2].encode(), rows)
            )
            scratch.replace(output)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise invalid_argument(f"{output} cannot be written: {error.strerror}.", "Give another --output.") from None


def _describe(built: _Built, typed: str) -> Iterator[Line]:
    shares = ", ".join(f"{name} {size}" for name, size in built.components.items())
    yield f"Wrote {built.inventory}: {plural(built.total_regions, 'production region')} ({shares})."
    yield from (f"  {variant}: {path}" for path, variant in built.reports.items())
    yield from (Styled("warn", f"Warning: {warning}") for warning in built.warnings)
    if missed := built.unmeasured_files:
        yield Styled("warn", f"Warning: no report measures {some(missed, 10)}, so the inventory leaves that code out.")
        yield Styled("warn", "  Have the coverage tools include files that no test loads, or name them in --catalogue.")
    yield "Next, register the command that writes those reports:"
    yield f"  covledger commands register NAME COMMAND --inventory {shlex.quote(typed)}"
