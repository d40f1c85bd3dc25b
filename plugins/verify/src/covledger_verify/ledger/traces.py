"""Reading the trace files of one run."""

import json
import os
import posixpath
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

import msgspec
from attrs import Factory, define, evolve

from covledger_verify_api import Shape, Unit

_SESSION, _NOTHING = "session", frozenset[str]()


class _Entry(msgspec.Struct, frozen=True, gc=False):
    event: str
    unit: str | None = None
    key: str | None = None
    kind: str = "session"
    file: str | None = None
    path: str = ""
    message: str = ""
    arcs: dict[str, list[int]] = {}
    hits: dict[str, list[int]] = {}
    uses: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    readers: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    spawns: bool = False
    opaque: bool = False
    altered: bool = False
    scripted: bool = False
    blind: str | None = None
    writes: tuple[str, ...] = ()
    copies: dict[str, str] = {}
    unmeasured: tuple[str, ...] = ()
    leaves: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    is_plain: bool = False
    is_opaque_state: bool = False
    seconds: float = 0
    since: float | None = None
    at: float = 0


@define
class Traces:
    units: dict[str, Unit] = Factory(dict)
    arcs: dict[str, dict[str, list[int]]] = Factory(dict)
    """Path -> unit -> arcs."""
    hits: dict[str, dict[str, list[int]]] = Factory(dict)
    """A shape's id -> unit -> indices."""
    shapes: dict[str, dict[str, Shape]] = Factory(dict)
    used: set[str] = Factory(set)
    """Every file that was loaded or read, by absolute path."""
    writes: set[str] = Factory(set)
    unwatched: list[tuple[float, float]] = Factory(list)
    """From when until when a program ran whose writes are not known."""
    copies: dict[str, str] = Factory(dict)
    programs: set[str] = Factory(set)
    events: set[str] = Factory(set)
    problem: str | None = None

    def wrote(self, path: str) -> bool:
        """A folder's listing counts as written if something in it is."""
        if path.endswith("/"):
            return any(posixpath.dirname(each.rstrip("/")) == path[:-1] for each in self.writes)
        return path in self.writes or any(each.endswith("/") and path.startswith(each) for each in self.writes)


def read_traces(folder: Path, root: Path, conceal_id: Callable[[str], str]) -> Traces:
    traces, prefix, entries = Traces(), f"{root}{os.sep}", list[_Entry]()
    decode = msgspec.json.Decoder(_Entry).decode
    for file in sorted(folder.glob("*.trace")):
        for line in filter(bytes.strip, file.read_bytes().split(b"\n")[:-1]):
            try:
                entry = decode(line := _encodable(line))
                entries.append(_concealed(entry, conceal_id))
                if entry.event == "shape" and entry.path.startswith(prefix):
                    shape = msgspec.json.decode(line, type=Shape)
                    traces.shapes.setdefault(entry.path[len(prefix) :], {})[shape.id] = shape
            except (ValueError, RecursionError) as error:
                traces.problem = f"a trace cannot be read ({error})"
    traces.problem = next((entry.message for entry in entries if entry.event == "failed"), traces.problem)
    traces.events = {entry.event for entry in entries}
    named = {entry.key: entry.unit for entry in entries if entry.unit and entry.key}
    ends = {entry.unit: entry.at for entry in entries if entry.unit and entry.event == "trace"}
    for entry in entries:
        if entry.event == "trace":
            name = entry.unit or named.get(entry.key or "", _SESSION)
            # A process that outlived the unit which started it may have worked for any later one.
            if entry.unit is None and entry.at > ends.get(name, entry.at):
                _add(traces, _SESSION, entry, prefix)
            _add(traces, name, entry, prefix)
    begun = Counter(entry.key for entry in entries if entry.event == "began")
    for key in begun - Counter(entry.key for entry in entries if entry.event == "ended"):
        _add(traces, named.get(key or "", _SESSION), _Entry("trace", opaque=True), prefix)
    return traces


def _concealed(entry: _Entry, conceal_id: Callable[[str], str]) -> _Entry:
    is_same = entry.unit is None or (unit := conceal_id(entry.unit)) == entry.unit
    return entry if is_same else msgspec.structs.replace(entry, unit=unit)


def _encodable(line: bytes) -> bytes:
    """Without lone surrogates, as the journal has it."""
    if b"\\ud" not in line:
        return line
    return json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace")


def _set_of(names: Collection[str]) -> frozenset[str]:
    """Most are empty, and each empty set would take 200 bytes."""
    return frozenset(names) if names else _NOTHING


def joined(one: Unit, other: Unit) -> Unit:
    """Two parts of one unit's work."""
    return Unit(
        one.kind,
        one.file or other.file,
        one.uses | other.uses,
        one.reads | other.reads,
        one.readers | other.readers,
        one.spawns or other.spawns,
        one.opaque or other.opaque,
        one.altered or other.altered,
        one.scripted or other.scripted,
        one.blind or other.blind,
        one.unmeasured | other.unmeasured,
        one.leaves | other.leaves,
        one.is_plain or other.is_plain,
        one.is_opaque_state or other.is_opaque_state,
        one.seconds + other.seconds,
    )


def _add(traces: Traces, name: str, entry: _Entry, prefix: str) -> None:
    file = entry.file[len(prefix) :] if entry.file and entry.file.startswith(prefix) else None
    unit = Unit(
        entry.kind,
        file,
        _set_of(entry.uses),
        _set_of([path[len(prefix) :] or "/" for path in entry.reads if path.startswith(prefix)]),
        _set_of(entry.readers),
        entry.spawns,
        entry.opaque,
        entry.altered,
        entry.scripted,
        entry.blind,
        _set_of([path.removeprefix(prefix) for path in entry.unmeasured]),
        _set_of([path.removeprefix(prefix) for path in entry.leaves]),
        entry.is_plain,
        entry.is_opaque_state,
        entry.seconds,
    )
    if (known := traces.units.get(name)) is not None:
        unit = evolve(joined(known, unit), kind=entry.kind if entry.unit else known.kind)
    traces.units[name] = unit
    traces.programs.update(entry.programs)
    if entry.writes or entry.copies:
        traces.writes.update(path[len(prefix) :] for path in entry.writes if path.startswith(prefix) and path != prefix)
        traces.copies |= {path[len(prefix) :]: copy for path, copy in entry.copies.items() if path.startswith(prefix)}
    if entry.since is not None:
        traces.unwatched.append((entry.since, entry.at))
    traces.used.update(entry.reads, entry.modules)
    for path, arcs in entry.arcs.items():
        if path.startswith(prefix):
            traces.arcs.setdefault(path[len(prefix) :], {}).setdefault(name, []).extend(arcs)
    for shape, indices in entry.hits.items():
        traces.hits.setdefault(shape, {}).setdefault(name, []).extend(indices)
