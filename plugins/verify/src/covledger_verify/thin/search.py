"""Tests that have stopped running or never began to, so that a run cannot turn green by running less."""

from collections.abc import Sequence

from covledger.api import FileChange

from ..ledger.evidence import Evidence
from .additions import Additions, Layout
from .diff import read_diff
from .edits import Edits
from .records import Thin, Thinning
from .runs import compare_runs
from .sources import Readers, Side, Sides, Texts

__all__ = ["Layout", "Readers", "Thin", "Thinning", "find_thin"]


def find_thin(
    readers: Readers,
    layout: Layout,
    base: Evidence | None,
    now: Evidence | None,
    changes: Sequence[FileChange],
    old_text: Texts,
    new_text: Texts,
) -> Thinning:
    """Without both runs, only what the diff shows. The texts of unchanged files are asked for too."""
    sides = Sides(readers, Side(readers, old_text, base), Side(readers, new_text, now), changes)
    edits = Edits(now, sides)
    additions = Additions(edits, layout)
    added = list(additions.idle())
    if base is None or now is None:
        found = read_diff(edits)
        added = added or list(additions.newly_named())
    else:
        found = compare_runs(base, now, sides)
        added += additions.unread(base)
    named = {each.id for each in found.thin}
    added = [each for each in added if each.id not in named]
    return Thinning.of([*found.thin, *added], found.renamed, found.removed_with_code)
