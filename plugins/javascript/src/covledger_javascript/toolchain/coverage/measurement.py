"""What each unit ran in each source, from the notes of a run's processes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from attrs import Factory, define

from covledger.api import Source, some

from .._settling import path_of
from .probes import Outline, outline
from .scripts import Functions, Note, Ran, Script, count, read_notes, read_script
from .sources import Sources

# Anything larger that no test loads is generated or vendored.
_MOST_UNLOADED_BYTES = 500_000


@define
class Covered:
    counts: dict[str, list[int]] = Factory(dict)
    """Source -> a count for each of its outline's counters."""
    unmeasured: set[str] = Factory(set)
    """The sources that it may have run unseen."""
    is_taken: bool = False


class Measurement:
    def __init__(self, sources: Sources, read: Callable[[str, bytes], Source], folder: Path) -> None:
        self.units: defaultdict[str | None, Covered] = defaultdict(Covered)
        """By test file. `None` is the session."""
        self.outlines: dict[str, Outline] = {}
        self._sources, self._read, self._folder = sources, read, folder
        self._scripts: dict[str, Script | None] = {}
        self._offsets: dict[tuple[str, str], list[Sequence[int]]] = {}
        self._counts: dict[tuple[str, str, Functions], list[int]] = {}
        self._stale: set[str] = set()
        self._unmapped: set[str] = set()
        for log in sorted(folder.glob("*.jsonl")):
            self._add_process(list(read_notes(log)))

    def _add_process(self, notes: Sequence[Note]) -> None:
        loaded = {note.loaded for note in notes}
        last = max((at for at, note in enumerate(notes) if note.ran is not None), default=-1)
        for at, note in enumerate(notes):
            covered = self.units[note.unit and path_of(note.unit)]
            covered.is_taken |= note.ran is not None
            unseen = [*note.lost, note.loaded if at > last else None, None if note.read in loaded else note.read]
            for file in filter(None, unseen):
                covered.unmeasured |= {file, *self._sources.behind(file)}
            for ran in note.ran or ():
                self._add_script(covered, ran)

    def _add_script(self, covered: Covered, ran: Ran) -> None:
        if ran.script not in self._scripts:
            self._scripts[ran.script] = read_script(self._folder, ran.script)
        if (script := self._scripts[ran.script]) is None:
            return
        covered.unmeasured.update(script.stale, script.lost)
        self._stale.update(filter(self._sources.is_measured, script.stale))
        for source in script.sources:
            self._add_built(covered, source)
            if not (self._sources.is_measured(source) and (found := self._outline(source))):
                continue
            if (key := (ran.script, source, ran.functions)) not in self._counts:
                if key[:2] not in self._offsets:
                    self._offsets[key[:2]] = script.offsets(source, found)
                self._counts[key] = count(found, self._offsets[key[:2]], ran.functions)
            covered.counts[source] = _sum([self._counts[key], *filter(None, [covered.counts.get(source)])])

    def _add_built(self, covered: Covered, file: str) -> None:
        if behind := self._sources.behind(file):
            covered.unmeasured |= behind
            self._unmapped.add(file)

    def add_reads(self, reads: Mapping[str, Collection[str]], folder: Path) -> None:
        """For a runner with coverage of its own, whose scripts were recorded only if built or outside `folder`."""
        recorded = {script.file for script in self._scripts.values() if script}
        for unit, files in reads.items():
            covered = self.units[unit]
            for file in set(files) - recorded:
                self._add_built(covered, file)
                if not (covered.is_taken or file.startswith(f"{folder}/")) and self._sources.is_measured(file):
                    covered.unmeasured.add(file)

    def add_unloaded(self, homes: Iterable[Path], known: Collection[str]) -> None:
        """The sources of these packages that no test has loaded. One that may have run unseen is not called idle."""
        unseen = set[str]().union(*(each.unmeasured for each in self.units.values()))
        for source in self._sources.of_packages(homes) - unseen - set(known):
            self._outline(source, _MOST_UNLOADED_BYTES)

    def _outline(self, source: str, most: int | None = None) -> Outline | None:
        if source not in self.outlines:
            try:
                data = Path(source).read_bytes()
            except OSError:
                return None
            if most is not None and len(data) > most:
                return None
            self.outlines[source] = outline(self._read(source, data))
        return self.outlines[source]

    def totals(self, source: str) -> list[int]:
        idle = [0] * len(self.outlines[source].counters())
        return _sum([idle, *(each.counts[source] for each in self.units.values() if source in each.counts)])

    def notes(self) -> list[str]:
        def named(files: Iterable[str]) -> str:
            return some(sorted(file.removeprefix(f"{self._sources.root}/") for file in files), 2)

        notes = []
        if self._stale:
            notes.append(f"The tests ran a build from before the last edit of {named(self._stale)}. Build it again.")
        if self._unmapped:
            notes.append(
                f"What the tests ran in {named(self._unmapped)} cannot be traced to its sources. Have the build write "
                "source maps."
            )
        return notes


def _sum(rows: Sequence[Sequence[int]]) -> list[int]:
    return list(map(sum, zip(*rows, strict=True)))
