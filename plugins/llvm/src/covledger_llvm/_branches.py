"""Branches, keyed by position. One inside a macro belongs to the line that uses the macro, as in llvm-cov's LCOV."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec import Raw

from covledger.api import Report, quote

from ._shapes import ABSENT, Branch, Expansion, File, Region, load_list, unclamped

Arms = dict[tuple[int, str], int]


def read_branches(report: Report, path: str, raw: Raw) -> list[Branch]:
    branches, odd = load_list(raw, Branch)
    if odd:
        report.warn("An unreadable branch is left out", f"{quote(odd[0])} for {path}", count=len(odd))
    return branches


def arms_of(branches: Iterable[Branch], uses: Mapping[int, Region]) -> Arms:
    """The arms of one instantiation. `uses` gives, for a macro's file id, where the function uses it."""
    arms: Arms = {}
    seen = Counter[tuple[int, str]]()
    for branch in branches:
        line, key = _place(branch, uses.get(branch.file_id))
        # One macro may use another twice.
        earlier = seen.get((line, key), 0)
        seen[line, key] = earlier + 1
        if earlier:
            key += f"#{earlier + 1}"
        arms[line, f"{key} true"] = unclamped(branch.true_count)
        arms[line, f"{key} false"] = unclamped(branch.false_count)
    return arms


def best_of(instantiations: Iterable[Arms]) -> Arms:
    """As `llvm-cov report` counts a generic function: once, by the instantiation that took most arms."""
    arms: Arms = {}
    # The others still supply what `if constexpr` kept out of the best.
    for each in sorted(instantiations, key=lambda each: sum(hits > 0 for hits in each.values())):
        arms |= each
    return arms


def file_arms(report: Report, file: File) -> Arms:
    """For an export without functions. It does not say which instantiation a branch is of, so the best stands."""
    listed = [] if file.branches == ABSENT else read_branches(report, file.filename, file.branches)
    # Newer releases list a macro's branches where it is defined, as well as under each use.
    parts = [arms_of([branch], {}) for branch in listed if branch.file_id == 0]
    expansions, odd = ([], []) if file.expansions == ABSENT else load_list(file.expansions, Expansion)
    if odd:
        report.warn("The branches of an unreadable macro expansion are left out", file.filename, count=len(odd))
    for expansion in expansions:
        uses = dict.fromkeys((branch.file_id for branch in expansion.branches), expansion.source_region)
        parts.append(arms_of(expansion.branches, uses))
    arms: Arms = {}
    for part in parts:
        for key, hits in part.items():
            arms[key] = max(arms.get(key, 0), hits) or min(arms.get(key, 0), hits)
    return arms


def _place(branch: Branch, use: Region | None) -> tuple[int, str]:
    span = f"{branch.column}-{branch.end_line}:{branch.end_column}"
    return (branch.line, span) if use is None else (use.line, f"{use.column} macro {branch.line}:{span}")
