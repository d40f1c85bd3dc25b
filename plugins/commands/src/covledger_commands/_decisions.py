"""What has become of a command that needs a person: that some caller was kept waiting, or that it was rejected."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from covledger.api import Project

State = Literal["waiting", "rejected"]
CREATE = """
CREATE TABLE command_decisions (  -- approval, which is in `commands`, overrides these
    id VARCHAR NOT NULL,
    state VARCHAR NOT NULL        -- waiting or rejected
)
"""


def state_of(project: "Project", id: str) -> State | None:
    with project.database.read() as session:
        rows = session.rows("SELECT state FROM command_decisions WHERE id = ?", id)
    return rows[0][0] if rows else None


def note(project: "Project", id: str, state: State) -> None:
    with project.database.write() as session:
        session.rows("DELETE FROM command_decisions WHERE id = ?", id)
        session.rows("INSERT INTO command_decisions VALUES (?, ?)", id, state)
