"""One ledger from those of a suite's shards."""

from collections.abc import Sequence

from attrs import evolve

from covledger_verify_api import Ledger, Marks, Shape, Test, Unit, join_arc, split_arc

from ..ledger.traces import joined
from ..ledger.update import marks_from


def union(parts: Sequence[Ledger], blank: Ledger, order: Sequence[str]) -> Ledger:
    """They have been localised, and hold for this machine. `order` is that of the tests in an earlier whole run."""
    assert blank.conditions is not None
    conditions = [each.conditions for each in parts if each.conditions]
    tests, shapes = _tests(parts), _shapes(parts)
    new = sorted(tests, key=lambda id: tests[id].file or "")
    deselected: dict[str, dict[str, None]] = {}
    for file, ids in (pair for each in parts for pair in each.deselected.items()):
        deselected.setdefault(file, {}).update(dict.fromkeys(id for id in ids if id not in tests))
    return evolve(
        blank,
        outside={path: stamp for each in parts for path, stamp in each.outside.items()},
        units=_units(parts),
        marks=_marks(parts, shapes),
        shapes=shapes,
        outlines={path: outline for each in parts for path, outline in each.outlines.items()},
        tests={id: tests[id] for id in (*order, *new) if id in tests},
        deselected={file: list(ids) for file, ids in deselected.items() if ids},
        failures=tuple({failure.id: failure for each in parts for failure in each.failures}.values()),
        conditions=evolve(
            blank.conditions,
            looked_up=frozenset().union(*(each.looked_up for each in conditions)),
            programs={name: file for each in conditions for name, file in each.programs.items()},
        ),
        scope="whole",
        is_isolated=all(each.is_isolated for each in parts),
        has_threshold=any(each.has_threshold for each in parts),
        copies={path: copy for each in parts for path, copy in each.copies.items()},
        writes=frozenset().union(*(each.writes for each in parts)),
    )


def _tests(parts: Sequence[Ledger]) -> dict[str, Test]:
    """One that ran in several has failed if it did in any."""
    tests: dict[str, Test] = {}
    for id, test in (pair for each in parts for pair in each.tests.items()):
        if id not in tests or test.has_failed or tests[id].outcome == "skipped":
            tests[id] = test
    return tests


def _units(parts: Sequence[Ledger]) -> dict[str, Unit]:
    units: dict[str, Unit] = {}
    for name, unit in (pair for each in parts for pair in each.units.items()):
        known = units.get(name)
        units[name] = evolve(joined(known, unit), seconds=max(known.seconds, unit.seconds)) if known else unit
    return units


def _shapes(parts: Sequence[Ledger]) -> dict[str, tuple[Shape, ...]]:
    """A runner's guess at a file that it did not load gives way to the shape that another shard ran."""
    ran = {path for each in parts for path in each.marks}
    found: dict[str, dict[str, Shape]] = {}
    for part in parts:
        for path, shapes in part.shapes.items():
            if path in part.marks or path not in ran:
                found.setdefault(path, {}).update({each.id: each for each in shapes})
    return {path: tuple(shapes.values()) for path, shapes in found.items()}


def _marks(parts: Sequence[Ledger], shapes: dict[str, tuple[Shape, ...]]) -> dict[str, Marks]:
    hits: dict[str, dict[str, list[int]]] = {}
    for part in parts:
        for path, marks in part.marks.items():
            table = marks.table
            if not part.traces_tests:
                ids = [each.id for each in shapes[path]]
                numbers = [ids.index(each.id) for each in part.shapes[path]]
                table = tuple(join_arc(numbers[number], index) for number, index in map(split_arc, table))
            for unit, mask in marks.masks():
                hits.setdefault(path, {}).setdefault(unit, []).extend(Marks(table).of(mask))
    return {path: marks_from(found) for path, found in hits.items()}
