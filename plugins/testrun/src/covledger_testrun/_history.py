"""Each test's outcomes, from which flakiness is known without a rerun."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import astuple, frozen

from covledger_testrun_api import RecordedOutcome

if TYPE_CHECKING:
    from covledger.api import Contents, Context, Project, Session
    from covledger_runs_api import RunsForgotten

CREATE = """
CREATE TABLE test_outcomes (
    run_id VARCHAR NOT NULL,
    conditions VARCHAR,  -- a digest of the sources, runner, packages, flags and environment; NULL if edited meanwhile
    attempt INTEGER NOT NULL,
    test_id VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    seconds DOUBLE
);
CREATE TABLE test_trees (  -- working trees that differ from an earlier one only by files that a run wrote
    run_id VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    same_as VARCHAR NOT NULL
)
"""
_COLUMNS = {
    "run_id": "VARCHAR",
    "conditions": "VARCHAR",
    "attempt": "INTEGER",
    "test_id": "VARCHAR",
    "outcome": "VARCHAR",
    "seconds": "DOUBLE",
}
_PASSED = {"passed": True, "failed": False, "error": False}


@frozen
class Observed:
    attempt: int
    test_id: str
    outcome: str
    seconds: float | None


@frozen
class Setting:
    """All but the sources that an outcome depends on."""

    runner: str
    folder: str
    fingerprint: str
    flags: tuple[tuple[str, str | None], ...]
    """Without those that only select."""
    environment: str


class History:
    """One run's part in it."""

    def __init__(
        self,
        context: "Context",
        run_id: str,
        before: "Contents",
        written: frozenset[str],
        setting: Setting,
        seen: Sequence[Observed],
    ) -> None:
        self._project, self._run_id = context.project, run_id
        # The run's own outputs among the ignored files are no condition of it, nor do they set the next run apart.
        ignored = context.checkout.ignored()
        inputs = {
            path: ignored[path] for path in ignored if not _is_newer(context.checkout.root / path, before.taken_ns)
        }
        tree = _digest(before, inputs)
        after = context.checkout.contents() if written else before
        with self._project.database.read() as session:
            self._tree = next(iter(session.rows("SELECT same_as FROM test_trees WHERE digest = ?", tree)), [tree])[0]
        steady = written <= before.untracked | after.untracked and not any(map(context.checkout.roles.is_code, written))
        conditions = ascii((self._tree, astuple(setting)))
        digest = hashlib.sha256(conditions.encode()).hexdigest()[:32] if steady else None
        self._outcomes = [RecordedOutcome(e.test_id, e.attempt, e.outcome, e.seconds, digest) for e in seen]
        self._left = _digest(after, ignored) if steady and (written or inputs != ignored) else None

    def flaky(self) -> list[str]:
        """This run's tests that have both passed and failed under its conditions."""
        return list(StoredOutcomes(self._project).contradicted(self._outcomes))

    def write(self, session: "Session") -> None:
        StoredOutcomes(self._project).add(session, self._run_id, self._outcomes)
        if self._left:
            session.rows("INSERT INTO test_trees VALUES (?, ?, ?)", self._run_id, self._left, self._tree)


def _digest(contents: "Contents", ignored: Mapping[str, str]) -> str:
    return hashlib.sha256(ascii((contents.digest(), sorted(ignored.items()))).encode()).hexdigest()


def _is_newer(file: Path, than_ns: int) -> bool:
    try:
        return file.is_file() and file.stat().st_mtime_ns > than_ns
    except OSError:
        return True


@frozen
class StoredOutcomes:
    _project: "Project"

    def of_run(self, run_id: str) -> Sequence[RecordedOutcome]:
        asked = "SELECT test_id, attempt, outcome, seconds, conditions FROM test_outcomes WHERE run_id = ?"
        with self._project.database.read() as session:
            return [RecordedOutcome(*row) for row in session.rows(f"{asked} ORDER BY ALL", run_id)]

    def add(self, session: "Session", run_id: str, outcomes: Sequence[RecordedOutcome]) -> None:
        rows = [(run_id, e.conditions, e.attempt, e.test_id, e.outcome, e.seconds) for e in outcomes]
        session.insert("test_outcomes", _COLUMNS, rows)

    def contradicted(self, outcomes: Sequence[RecordedOutcome]) -> Sequence[str]:
        # Tests that share an id count as one, which has failed if any has.
        now: dict[tuple[str, str, int], bool] = {}
        for each in outcomes:
            if each.conditions and each.outcome in _PASSED:
                key = each.conditions, each.test_id, each.attempt
                now[key] = now.get(key, True) and _PASSED[each.outcome]
        earlier = """
            SELECT DISTINCT conditions, test_id, bool_and(outcome = 'passed') FROM test_outcomes
            WHERE conditions = ? AND outcome IN ('passed', 'failed', 'error')
            GROUP BY conditions, test_id, run_id, attempt
        """
        known = {(conditions, id, passed) for (conditions, id, _), passed in now.items()}
        with self._project.database.read() as session:
            for conditions in {key[0] for key in now}:
                known.update(session.rows(earlier, conditions))
        opposed = (id for (conditions, id, _), passed in now.items() if (conditions, id, not passed) in known)
        return list(dict.fromkeys(opposed))


def forget(project: "Project", event: "RunsForgotten") -> None:
    with project.database.write() as session:
        for table in ("test_outcomes", "test_trees"):
            session.rows(f"DELETE FROM {table} WHERE run_id IN (SELECT unnest(?))", list(event.ids))
