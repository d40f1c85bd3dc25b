"""Whether a recorded measurement of exactly an entity's text executed its body."""

from collections.abc import Sequence

from attrs import frozen

from covledger.api import plural, some
from covledger_evidence_api import CodeFile, Entity, GraphReader, Index, Measured

_CALLABLE = frozenset(("function", "method", "constructor", "test"))


@frozen
class Execution:
    measured: Measured
    ran: bool
    sentence: str

    @property
    def passed(self) -> bool:
        """An imported report has no run, and so no known failure."""
        return self.measured.snapshot.run_status in (None, "passed")


def executions(index: Index, file: CodeFile, entity: Entity, measured: Sequence[Measured]) -> list[Execution]:
    """One for each measurement that can tell. A class or a file counts by its functions, since loading is no test."""
    bodies = [entity]
    if entity.kind not in _CALLABLE:
        bodies = [
            each
            for each in next(index.graph.entities([file]))
            if each.kind in _CALLABLE and entity.start_line <= each.start_line <= each.end_line <= entity.end_line
            if entity.kind == "file" or each.qualified_name.startswith(f"{entity.qualified_name}::")
        ]
    return [found for each in measured if (found := _execution(index.graph, file, bodies, each))]


def _execution(graph: GraphReader, file: CodeFile, bodies: Sequence[Entity], measured: Measured) -> Execution | None:
    judged = [graph.body_lines(file, each, measured) for each in bodies]
    total = {line for lines in judged for line in lines}
    run = {line for lines in judged for line, hit in lines.items() if hit}
    if not total:
        return None
    snapshot = measured.snapshot
    origin = f"Run {snapshot.run_id}" if snapshot.run_id else f"Imported snapshot {snapshot.id}"
    origin += f" (suite {snapshot.suite}{', some tests only' * (not snapshot.complete)})"
    ended = f" That run ended as {snapshot.run_status}." if snapshot.run_status not in (None, "passed") else ""
    if not run:
        return Execution(measured, False, f"{origin} measured this text, and its body never ran.{ended}")
    tests = sorted({name for each in bodies for name in graph.tests_of(file, each, measured)})
    what = f"{len(run)} of the {plural(len(total), 'line')} of its {'body' if len(bodies) == 1 else 'functions'}"
    by = f", in {plural(len(tests), 'test')}: {some(name[:200] for name in tests)}" if tests else "; it names no tests"
    return Execution(measured, True, f"{origin} executed {what}{by}.{ended}")
