"""What the last verification of a checkout left unsettled in a suite. It outlasts runs that leave no ledger."""

import re
from typing import TYPE_CHECKING

import msgspec
from attrs import Factory, frozen

if TYPE_CHECKING:
    from covledger.api import Project, Session

_ADDRESS = re.compile(r"0x[0-9a-f]+")


@frozen
class Shown:
    """A failure that was reported."""

    message: str
    is_sure: bool
    stands_apart: bool
    """It shows without the rest of its suite. Otherwise only a whole run can clear it."""


@frozen
class Standing:
    failures: dict[str, Shown] = Factory(dict)
    units: frozenset[str] = frozenset()
    """What must run to meet the last failures again."""
    owed: str | None = None
    """Why the suite must run whole, whatever its single tests do."""
    strays: frozenset[str] = frozenset()
    """Untracked files that changed during a run, with no test seen to write them."""


def without_addresses(message: str) -> str:
    return _ADDRESS.sub("", message)


def is_alike(message: str, other: str) -> bool:
    return without_addresses(message) == without_addresses(other)


def read_standings(project: "Project", checkout_path: str) -> dict[str, Standing]:
    with project.database.read() as session:
        rows = session.rows("SELECT suite, data FROM standings WHERE checkout_path = ?", checkout_path)
    return {suite: msgspec.json.decode(data, type=Standing) for suite, data in rows}


def write_standing(session: "Session", checkout_path: str, suite: str, standing: Standing) -> None:
    session.rows("DELETE FROM standings WHERE checkout_path = ? AND suite = ?", checkout_path, suite)
    session.rows("INSERT INTO standings VALUES (?, ?, ?)", suite, checkout_path, msgspec.json.encode(standing).decode())
