"""What one report says about a source's canonical regions, and the sources on disk."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from covledger.api import FileCoverage, SourceTree

from ._names import UNMEASURED
from ._shapes import Region, hashes_of
from ._spans import SpanFile


@frozen
class Observed:
    """One file of one report."""

    counts: FileCoverage | SpanFile
    stale: bool = False

    @property
    def hashes(self) -> set[str]:
        """Of the text that the report says it measured, if it says."""
        return self.counts.hashes if isinstance(self.counts, SpanFile) else set()

    @property
    def incomplete(self) -> bool:
        return not isinstance(self.counts, SpanFile) and self.counts.incomplete

    def values(self, regions: Sequence[Region]) -> list[int]:
        """The hits of each region, or UNMEASURED where the report does not settle them."""
        if isinstance(self.counts, SpanFile):
            return _named(regions, self.counts.hits)
        lines, spans = self.counts.lines, self.counts.regions or {}
        # A count that several regions share says that one of them ran, but not which.
        width = 4 if spans else 1
        sharing, values = Counter(region[:width] for region in regions), []
        by_lines: dict[tuple[int, int], int] = {}
        if any(first < last and not (column or end) for first, column, last, end, _ in regions):
            for (first, _, last, _), hits in spans.items():
                by_lines[first, last] = min(by_lines.get((first, last), hits), hits)
        for region in regions:
            first, column, last, end, _ = region
            if not spans:
                hits = lines.get(first, UNMEASURED)
            elif column or end:
                hits = spans.get(region[:4], UNMEASURED)
            else:
                hits = lines.get(first, UNMEASURED) if first == last else by_lines.get((first, last), UNMEASURED)
            values.append(UNMEASURED if hits > 0 and sharing[region[:width]] > 1 else hits)
        return values

    def regions(self) -> Iterable[Region] | None:
        """Its own spans, if it has any."""
        if isinstance(self.counts, SpanFile):
            return self.counts.hits
        return [(*span, "") for span in self.counts.regions] if self.counts.regions else None

    def lines(self) -> Iterable[int]:
        return {region[0] for region in self.counts.hits} if isinstance(self.counts, SpanFile) else self.counts.lines


def _named(regions: Sequence[Region], hits: Mapping[Region, int]) -> list[int]:
    """A region with no discriminator has run when all that the report has in its place have."""
    places: dict[tuple[int, ...], int] = {}
    if not all(region[4] or region in hits for region in regions):
        for region, count in hits.items():
            for place in (region[:4], (region[0], 0, region[2], 0), (region[0], 0, region[0], 0)):
                places[place] = min(places.get(place, count), count)
    return [hits.get(each, UNMEASURED if each[4] else places.get(each[:4], UNMEASURED)) for each in regions]


class Disk:
    """The checkout's files, ignored ones too, but never one that a link puts outside it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._hashes: dict[str, tuple[str, ...]] = {}

    def read(self, path: str) -> bytes | None:
        real = Path(os.path.realpath(self._root / path))
        if not real.is_relative_to(self._root):
            return None
        inside = real.relative_to(self._root).as_posix()
        return SourceTree(self._root, [inside]).read(inside)

    def hashes(self, path: str) -> tuple[str, ...]:
        if path not in self._hashes:
            self._hashes[path] = hashes_of(self.read(path))
        return self._hashes[path]
