"""What failed when another kind of run, such as a verification, last ran a suite. `rerun_failed` runs that too."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import astuple, frozen

if TYPE_CHECKING:
    from covledger.api import Project, Session
    from covledger_runs_api import RunsForgotten

CREATE = """
CREATE TABLE test_unresolved (  -- one row for each suite, of its last run outside the test tools
    run_id VARCHAR NOT NULL,
    folder VARCHAR NOT NULL,
    runner VARCHAR NOT NULL,
    python VARCHAR,
    ids VARCHAR[] NOT NULL
)
"""


@frozen
class Unresolved:
    run_id: str
    folder: str
    runner: str
    python: str | None
    ids: Sequence[str]

    def write(self, session: "Session") -> None:
        session.rows("DELETE FROM test_unresolved WHERE folder = ? AND runner = ?", self.folder, self.runner)
        session.rows("INSERT INTO test_unresolved VALUES (?, ?, ?, ?, ?)", *astuple(self, recurse=False))


def unresolved_under(project: "Project", folder: Path, checkout: Path) -> list[Unresolved]:
    """Of the suites in a folder, those with failures first."""
    from covledger_runs_api import Runs

    with project.database.read() as session:
        every = [Unresolved(*row) for row in session.rows("FROM test_unresolved ORDER BY len(ids) = 0, folder, runner")]
    inside = (each for each in every if Path(each.folder).is_relative_to(folder))
    # A linked worktree may lie inside this one.
    return [each for each in inside if project.service(Runs).get(each.run_id).order.checkout_path == str(checkout)]


def forget_unresolved(project: "Project", event: "RunsForgotten") -> None:
    with project.database.write() as session:
        session.rows("DELETE FROM test_unresolved WHERE run_id IN (SELECT unnest(?))", list(event.ids))
