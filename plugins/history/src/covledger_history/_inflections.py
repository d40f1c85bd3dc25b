"""Unusually large commits."""

import math
import statistics
from collections.abc import Callable, Sequence

from attrs import frozen

from ._stored import Commit

LEAST_COMMITS, _LEAST_LINES, _LEAST_FILES, _LEAST_SCORE = 12, 200, 8, 3.5


@frozen
class Inflection:
    commit: Commit
    score: float
    reasons: Sequence[str]


def _deviations(counts: Sequence[int]) -> tuple[Callable[[int], float], int]:
    """How far above the median a count is, in robust standard deviations of the logarithms; and that median."""
    logs = list(map(math.log1p, counts))
    median = statistics.median(logs)
    spread = max(1.4826 * statistics.median(abs(each - median) for each in logs), 0.05)
    return lambda count: max(0, (math.log1p(count) - median) / spread), round(math.expm1(median))


def inflections(commits: Sequence[Commit]) -> list[Inflection]:
    """Merges have no size of their own, and would drag the median to nothing."""
    sized = [(each, each.size) for each in commits if each.size and len(each.parents) < 2]
    if len(commits) < LEAST_COMMITS or not sized:
        return []
    by_lines, usual_lines = _deviations([size.additions + size.deletions for _, size in sized])
    by_files, usual_files = _deviations([size.files for _, size in sized])
    found = []
    for commit, size in sized:
        if (lines := size.additions + size.deletions) < _LEAST_LINES and size.files < _LEAST_FILES:
            continue
        score = math.hypot(by_lines(lines), by_files(size.files)) / math.sqrt(2)
        score *= (1 - 0.65 * size.generated / size.files) * (0.75 if size.clerical else 1)
        if score >= _LEAST_SCORE:
            reasons = [f"Changed lines: {lines} (median {usual_lines}). Files: {size.files} (median {usual_files})."]
            reasons += [f"Discounted for {size.generated} generated or vendored files."] * bool(size.generated)
            reasons += ["Discounted, as only changelogs, versions and manifests changed."] * size.clerical
            found.append(Inflection(commit, score, reasons))
    return found
