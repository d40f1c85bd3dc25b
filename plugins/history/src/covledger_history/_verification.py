"""Whether a recorded measurement of exactly an entity's text executed its body."""

from collections.abc import Sequence

from attrs import frozen

from covledger.api import plural, some
from covledger.api.services import CodeFile, Entity, Index, Measured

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
    return [found for each in measured if (found := _execution(file, bodies, each))]


def _body(file: CodeFile, entity: Entity, measured: Measured) -> tuple[bool | None, set[int]]:
    """Whether it ran, and the lines that run only when it is called."""
    hits = measured.coverage.lines
    # Its first line may also run when it is defined.
    first = entity.body_line if file.language == "go" else max(entity.body_line, entity.start_line + 1)
    lines = [line for line in range(first, entity.end_line + 1) if hits.get(line, -1) >= 0]
    # coverage.py derives a function's count from its lines, so there it adds nothing.
    heading = range(entity.start_line, max(entity.body_line, entity.start_line + 1))
    functions = measured.coverage.functions if file.language != "python" else None
    calls = [each.hits > 0 for each in functions or () if each.line in heading and each.hits >= 0]
    if calls and not any(calls):
        return False, set(lines)
    if lines:
        # The closing line may be shared with the code around it.
        return any(hits[line] for line in lines[:-1] or lines), set(lines)
    return (True if calls and all(calls) else None), set()


def _execution(file: CodeFile, bodies: Sequence[Entity], measured: Measured) -> Execution | None:
    states = [state for each in bodies if (state := _body(file, each, measured))[0] is not None]
    if not states:
        return None
    snapshot, hits = measured.snapshot, measured.coverage.lines
    origin = f"Run {snapshot.run_id}" if snapshot.run_id else f"Imported snapshot {snapshot.id}"
    origin += f" (suite {snapshot.suite}{', some tests only' * (not snapshot.complete)})"
    ended = f" That run ended as {snapshot.run_status}." if snapshot.run_status not in (None, "passed") else ""
    if not any(ran for ran, _ in states):
        return Execution(measured, False, f"{origin} measured this text, and its body never ran.{ended}")
    total = {line for _, lines in states for line in lines}
    run = {line for ran, lines in states if ran for line in lines if hits[line]}
    tests = sorted({name for each in measured.tests if not run.isdisjoint(each.lines) for name in each.names})
    what = f"{len(run)} of the {plural(len(total), 'line')} of its {'body' if len(bodies) == 1 else 'functions'}"
    by = f", in {plural(len(tests), 'test')}: {some(name[:200] for name in tests)}" if tests else "; it names no tests"
    return Execution(measured, True, f"{origin} executed {what if total else 'it'}{by}.{ended}")
