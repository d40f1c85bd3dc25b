"""Adding up records of one file."""

from typing import TypeVar

from attrs import astuple

from .model import UNRELIABLE, FileCoverage, Function

K = TypeVar("K")


def add_hits(a: int, b: int) -> int:
    """A real hit outweighs an unreliable count, and an unreliable count outweighs a miss."""
    if a >= 0 and b >= 0:
        return a + b
    return max(a, b) if max(a, b) > 0 else UNRELIABLE


def merge(into: FileCoverage, other: FileCoverage, *, same_format: bool = True) -> bool:
    """Add `other` to `into`. Returns whether the branch figure is now only a lower bound.

    Two formats name the same branch or function differently, so between them the better figure of each line stands.
    """
    partial: set[int] = set()
    if into.partial or other.partial:
        partial = {line for line in into.partial if line in other.partial or other.lines.get(line, 0) <= 0}
        partial |= {line for line in other.partial if into.lines.get(line, 0) <= 0}
    _add(into.lines, other.lines)
    lower_bound = _merge_branches(into, other, same_format)
    if other.functions is not None:
        merger = merge_functions if same_format else _best_functions
        into.functions = merger(into.functions or [], other.functions)
    if other.regions is not None and (same_format or into.regions is None):
        into.regions = _add(into.regions or {}, other.regions)
    if partial and into.regions:
        # Each side may have run the part that the other missed.
        missed = [(first, last) for (first, _, last, _), hits in into.regions.items() if hits == 0]
        partial = {line for line in partial if any(first <= line <= last for first, last in missed)}
    into.partial = partial or ()
    into.incomplete |= other.incomplete
    if other.statements:
        into.statements = {*into.statements, *other.statements}
    return lower_bound


def _add(into: dict[K, int], other: dict[K, int]) -> dict[K, int]:
    for key, hits in other.items():
        known = into.get(key, 0)
        into[key] = known + hits if known >= 0 and hits >= 0 else add_hits(known, hits)
    return into


def _merge_branches(into: FileCoverage, other: FileCoverage, same_format: bool) -> bool:
    if other.branches is None and other.branch_counts is None:
        return False
    one_sided = not (into.branches or into.branch_counts) or not (other.branches or other.branch_counts)
    if not into.branch_counts and not other.branch_counts and (same_format or one_sided):
        into.branches = _add(into.branches or {}, other.branches or {})
        return False
    counts, lower_bound = into.branches_by_line(), False
    for line, (taken, total) in other.branches_by_line().items():
        known_taken, known_total = counts.get(line, (0, 0))
        counts[line] = best = max(taken, known_taken), max(total, known_total)
        lower_bound |= taken > 0 and known_taken > 0 and best[0] < best[1]
    into.branches, into.branch_counts = None, counts
    return lower_bound


def merge_functions(known: list[Function], more: list[Function]) -> list[Function]:
    """Add `more` to `known`, and return that."""
    lines = {function.line for function in more}
    near = {function.identity: function for function in known if function.line in lines}
    for function in more:
        if twin := near.get(function.identity):
            twin.name, twin.hits = min(twin.name, function.name), add_hits(twin.hits, function.hits)
            twin.end_line = twin.end_line or function.end_line
        else:
            near[function.identity] = Function(*astuple(function))
            known.append(near[function.identity])
    return known


def _best_functions(known: list[Function], more: list[Function]) -> list[Function]:
    # Formats disagree even on where a function starts, so one side's list stands whole.
    return max(known, more, key=lambda functions: (sum(f.hits > 0 for f in functions), len(functions)))
