"""A measurement as trace entries, or as Istanbul's report. Keys are those of shapes.cjs and the istanbul plugin."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from .._settling import Entry
from .measurement import Measurement
from .probes import Outline, Span


def write_hits(measurement: Measurement, units: Collection[str], folder: Path, journal: Path) -> None:
    """`units` are the test files that were to run, from `folder`. Others may have been loaded for their set-up."""
    shapes = {source: _shape(source, outline) for source, outline in measurement.outlines.items()}
    entries = list(shapes.values())
    for unit, covered in measurement.units.items():
        if unit is None:
            entry: Entry = {"unit": "session", "kind": "session"}
        elif unit in units:
            entry = {"unit": unit, "kind": "file", "file": os.path.normpath(folder / unit)}
        else:
            continue
        hits = {
            shapes[source]["id"]: [at for at, ran in enumerate(row) if ran] for source, row in covered.counts.items()
        }
        unmeasured = sorted(covered.unmeasured)
        entries.append(
            {"event": "trace", **entry, "hits": hits, "reads": list(covered.counts), "unmeasured": unmeasured}
        )
    (journal / "node-v8.trace").write_text("".join(json.dumps(entry) + "\n" for entry in entries), "utf-8")


def _shape(source: str, outline: Outline) -> Entry:
    seen = Counter[tuple[int, str]]()

    def distinct(line: int, key: str) -> str:
        seen[line, key] += 1
        return f"{key}#{seen[line, key]}" if seen[line, key] > 1 else key

    def branches() -> Iterator[tuple[int, str]]:
        for branch in outline.branches:
            line, column, last, end = branch.span
            for arm, _ in branch.arms:
                yield line, distinct(line, f"{branch.kind} {column}-{last}:{end} {arm[0]}:{arm[1]}")

    shape = {
        "path": source,
        "regions": [span for span, _ in outline.statements],
        "branches": list(branches()),
        "functions": [
            (each.name, each.head[0], each.body[2], distinct(each.head[0], str(each.head[1])))
            for each in outline.functions
        ],
    }
    return {"event": "shape", "id": hashlib.sha256(json.dumps(shape).encode()).hexdigest()[:20], **shape}


def write_report(measurement: Measurement, report: Path) -> None:
    files = {source: _file(source, each, measurement.totals(source)) for source, each in measurement.outlines.items()}
    report.parent.mkdir(exist_ok=True)
    report.write_text(json.dumps(files), "utf-8")


def _file(source: str, outline: Outline, totals: list[int]) -> Entry:
    counts = iter(totals)
    return {
        "path": source,
        "statementMap": {at: _place(span) for at, (span, _) in enumerate(outline.statements)},
        "s": {at: next(counts) for at, _ in enumerate(outline.statements)},
        "branchMap": {
            at: {"type": each.kind, "loc": _place(each.span), "locations": [_place(arm) for arm, _ in each.arms]}
            for at, each in enumerate(outline.branches)
        },
        "b": {at: [next(counts) for _ in each.arms] for at, each in enumerate(outline.branches)},
        "fnMap": {
            at: {"name": each.name, "decl": _place(each.head), "loc": _place(each.body)}
            for at, each in enumerate(outline.functions)
        },
        "f": {at: next(counts) for at, _ in enumerate(outline.functions)},
    }


def _place(span: Span) -> Entry:
    return {"start": {"line": span[0], "column": span[1]}, "end": {"line": span[2], "column": span[3]}}
