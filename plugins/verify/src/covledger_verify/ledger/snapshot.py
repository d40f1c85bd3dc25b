"""The ledgers of one verification as a snapshot, and what that has lost since the base."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from attrs import evolve

from covledger.api import (
    Cache,
    Context,
    FileChange,
    FileCoverage,
    MeasuredFile,
    Measurement,
    NamedTests,
    Revision,
    Snapshot,
    add_hits,
    line_ranges,
    pack_file,
)
from covledger_verify_api import Ledger

from ..answer.records import Place
from ..change import Change
from .figures import Findings, unchecking

_packed: Cache[tuple[object, MeasuredFile]] = Cache(60_000)


def measured_by(findings: Findings, path: str) -> list[Ledger]:
    return [ledger for ledger in findings.ledgers.values() if path in ledger.shapes]


def coverage_of(findings: Findings, path: str) -> tuple[Ledger, FileCoverage] | None:
    """With the ledger that ran most of it. Other suites' lines add to that, since they may import it too."""
    found = [(ledger, findings.figures(ledger, path).coverage()) for ledger in measured_by(findings, path)]
    if not found:
        return None
    ledger, best = max(found, key=lambda each: sum(each[1].lines.values()))
    for _, other in (each for each in found if each[0] is not ledger):
        best.lines |= {line: min(add_hits(hits, other.lines.get(line, 0)), 1) for line, hits in best.lines.items()}
        best.branches = {key: hits or (other.branches or {}).get(key, 0) for key, hits in (best.branches or {}).items()}
        if best.regions and other.regions:
            best.regions = {key: hits or other.regions.get(key, 0) for key, hits in best.regions.items()}
            best.partial = {line for (line, *_), hits in best.regions.items() if not hits and best.lines.get(line)}
        called = {each.identity for each in other.functions or () if each.hits}
        best.functions = [evolve(each, hits=1) if each.identity in called else each for each in best.functions or ()]
    return ledger, best


def measurement_of(context: Context, revision: Revision, ledgers: Sequence[Ledger]) -> Measurement | None:
    """`None` if they measure no file."""
    excluded, present = context.options.excluder(), context.checkout.source_ids(revision)
    paths = {path for each in ledgers for path in each.shapes if path in present and not excluded(path)}
    if not paths:
        return None
    names = {
        name
        for each in ledgers
        if each.traces
        for name in (each.tests if each.traces_tests else map(each.unit_of, each.tests))
    }
    files = list(_pack_all(Findings(ledgers, {each.suite: unchecking(each) for each in ledgers}), paths, present))
    return context.gather(revision, files, names)


def _pack_all(findings: Findings, paths: Collection[str], ids: Mapping[str, str]) -> Iterator[MeasuredFile]:
    ledgers = findings.ledgers.values()
    for path in paths:
        # The objects themselves are kept in the cache, so that their ids are not used again.
        sources = [(each.marks.get(path), each.shapes.get(path)) for each in ledgers]
        ignored = [findings.figures(each, path).ignored for each in ledgers] if findings.has_ignored else ()
        key: tuple[object, ...] = path, ids[path], *ignored, *[(id(marks), id(shapes)) for marks, shapes in sources]
        yield _packed.get(key, partial(_pack, findings, path, ids[path], sources))[1]


def _pack(findings: Findings, path: str, source_id: str, sources: object) -> tuple[object, MeasuredFile]:
    measured = coverage_of(findings, path)
    assert measured is not None
    ledger, coverage = measured
    tests: list[NamedTests] = findings.figures(ledger, path).named_tests(coverage.lines)
    return sources, evolve(pack_file(coverage, tests), source_id=source_id)


def find_lost(context: Context, before: Snapshot, after: Snapshot, change: Change) -> list[Place]:
    store = context.project.snapshots
    old, moves = store.files(before), {each.path: each for each in change.files if each.path}
    pairs = [
        (old.get(moves[path].old_path or "" if path in moves else path), file)
        for path, file in store.files(after).items()
    ]
    differing = [
        (was, now)
        for was, now in pairs
        if was and was.version != now.version and (now.path in moves or was.source_id == now.source_id)
    ]
    found = zip(
        store.coverage([was for was, _ in differing]), store.coverage([now for _, now in differing]), strict=True
    )
    lost = [place for was, now in found for place in _lost(was, now, moves)]
    return sorted(lost, key=lambda place: -sum(end - start + 1 for start, end in place.ranges))


def _lost(was: FileCoverage, now: FileCoverage, moves: Mapping[str, FileChange]) -> Sequence[Place]:
    moved = moves[now.path].line_mapper() if now.path in moves else lambda line: line
    lines = [new for line, hits in was.lines.items() if hits > 0 and (new := moved(line)) and now.lines.get(new) == 0]
    between = set(range(max(lines, default=0))) - now.lines.keys()
    return [Place(now.path, tuple(line_ranges(lines, between)))] if lines else []
