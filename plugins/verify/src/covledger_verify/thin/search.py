"""Tests that ran at the base and no longer do, so that a run cannot turn green by running less."""

from collections.abc import Callable, Sequence

from covledger.api import FileChange

from ..ledger.evidence import Evidence
from .diff import read_diff
from .records import Thin, Thinning
from .runs import compare_runs
from .sources import Side, Sides

__all__ = ["Thin", "Thinning", "find_thin"]


def find_thin(
    base: Evidence | None,
    now: Evidence | None,
    changes: Sequence[FileChange],
    old_text: Callable[[str], bytes | None],
    new_text: Callable[[str], bytes | None],
) -> Thinning:
    """Without both runs, only what the diff shows. The texts of unchanged files are asked for too."""
    if base is None or now is None:
        return read_diff(now, Sides(Side(old_text, None), Side(new_text, None), changes))
    return compare_runs(base, now, Sides(Side(old_text, base), Side(new_text, now), changes))
