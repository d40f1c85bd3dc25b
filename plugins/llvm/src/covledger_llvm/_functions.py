"""Sorting an export's one list of functions into the functions, regions and branches of each file."""

import re
from collections.abc import Collection
from operator import attrgetter

from msgspec import Raw, Struct

from covledger.api import MAX_LINE, Function, Report, add_hits, decode_json, quote

from ._branches import Arms, arms_of, best_of, read_branches
from ._shapes import CODE_REGION, EXPANSION_REGION, Instantiation, Region, load_list, unclamped

# Clang puts its source file before the name of a static function. An Objective-C name has colons of its own.
_FILE_PREFIX = re.compile(r"\A[^\[]*\.[\w+]{1,4}[:;](?=[^:])")


class Details(Struct):
    """What the functions say about one file."""

    instantiations: list[Function] = []
    """Those of one function share an identity, so the host adds them up."""
    regions: dict[tuple[int, int, int, int], int] = {}
    arms: dict[tuple[int, str], list[Arms]] = {}
    """For each function's identity, the arms of each instantiation."""
    has_macros: bool = False

    def branches(self) -> Arms:
        branches: Arms = {}
        for instantiations in self.arms.values():
            for key, hits in best_of(instantiations).items():
                branches[key] = add_hits(branches[key], hits) if key in branches else hits
        return branches


def read_functions(report: Report, raw: Raw, paths: Collection[str]) -> dict[str, Details]:
    """Details for `paths`. The list also holds functions of files that the export was told to leave out."""
    details = {path: Details() for path in paths}
    functions, odd = load_list(raw, Instantiation)
    for text in odd:
        report.warn("An unreadable function is left out", quote(text))
    for function in functions:
        if not details.keys().isdisjoint(function.filenames):
            try:
                _add(report, function, details)
            except ValueError:
                report.warn("An unreadable function is left out", quote(function.name))
    return details


def _add(report: Report, function: Instantiation, details: dict[str, Details]) -> None:
    hits, regions = unclamped(decode_json(function.count, int)), decode_json(function.regions, list[Region])
    if not all(0 <= region.file_id < len(function.filenames) for region in regions):
        raise ValueError("a region is in no file")
    uses = _macro_uses(regions)
    own = [region for region in regions if region.file_id not in uses]
    if not own or not 0 < own[0].line <= MAX_LINE:
        raise ValueError("it has no place")
    files = [details.get(path) for path in function.filenames]
    _add_regions(regions, files)
    for file in filter(None, files if len(files) > 1 else ()):
        file.has_macros = True
    first = own[0]
    if home := files[first.file_id]:
        # rustc's first region is only the signature.
        last = max(region.end_line for region in own if region.file_id == first.file_id)
        end = last if first.line <= last <= MAX_LINE else None
        name = _FILE_PREFIX.sub("", function.name or "(unnamed)")
        record = Function(name, first.line, hits, end, str(first.column))
        home.instantiations.append(record)
        if branches := read_branches(report, function.filenames[first.file_id], function.branches):
            home.arms.setdefault(record.identity, []).append(arms_of(branches, uses))


def _macro_uses(regions: list[Region]) -> dict[int, Region]:
    """A macro's file id -> the outermost use that led to it. An outer macro has a lower id than those it uses."""
    uses: dict[int, Region] = {}
    for region in sorted((region for region in regions if region.kind == EXPANSION_REGION), key=attrgetter("file_id")):
        uses[region.expanded_file_id] = uses.get(region.file_id, region)
    return uses


def _add_regions(regions: list[Region], files: list[Details | None]) -> None:
    for region in regions:
        file = files[region.file_id]
        if file and region.kind == CODE_REGION and 0 < region.line <= region.end_line <= MAX_LINE:
            key, hits = (region.line, region.column, region.end_line, region.end_column), unclamped(region.count)
            file.regions[key] = add_hits(file.regions[key], hits) if key in file.regions else hits
