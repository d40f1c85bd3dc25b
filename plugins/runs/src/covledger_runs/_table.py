"""Runs as rows."""

import json
from typing import TYPE_CHECKING, Any

from attrs import astuple, fields

from covledger.api import Environment
from covledger_runs_api import Order, Run

if TYPE_CHECKING:
    from covledger.api import Session

CREATE = """
CREATE TABLE runs (
    id VARCHAR NOT NULL,
    executor VARCHAR NOT NULL,  -- the service that executes this kind of run
    series VARCHAR NOT NULL,    -- a command's id, or a tool and its folder
    name VARCHAR NOT NULL,
    command VARCHAR NOT NULL,
    checkout_path VARCHAR NOT NULL,
    cwd VARCHAR NOT NULL,
    request VARCHAR NOT NULL,   -- the executor's JSON
    "case" VARCHAR NOT NULL,
    idempotency_key VARCHAR,
    timeout_seconds DOUBLE,
    exclusive VARCHAR[] NOT NULL,
    log_bytes BIGINT,
    status VARCHAR NOT NULL,
    queued_at TIMESTAMPTZ NOT NULL,
    started_at TIMESTAMPTZ,
    ended_at TIMESTAMPTZ,
    cancellation_requested_at TIMESTAMPTZ,
    branch VARCHAR,             -- these two as they were at the start
    commit_sha VARCHAR,
    exit_code BIGINT,
    error VARCHAR,
    truncated BOOLEAN NOT NULL,
    result VARCHAR,             -- the executor's JSON
    marks VARCHAR[] NOT NULL,   -- flaky, thin
    environment VARCHAR NOT NULL,  -- JSON: the scrubbed variables, the allowed folders, and whether more was let in
    number BIGINT NOT NULL      -- the order of submission
)
"""
_ORDER = len(fields(Order))
_CHANGING = [field.name for field in fields(Run)[2:]]


def insert(session: "Session", run: Run, environment: Environment) -> None:
    withholding = environment.withheld, environment.vital, environment.knowing
    kept = json.dumps([environment.basics, environment.dirs, bool(environment.admitted), *withholding])
    row = (run.id, *astuple(run.order, recurse=False), *astuple(run, recurse=False)[2:], kept)
    session.rows(f"INSERT INTO runs SELECT {', '.join('?' * len(row))}, coalesce(max(number), 0) + 1 FROM runs", *row)


def update(session: "Session", run: Run) -> None:
    changes = ", ".join(f"{name} = ?" for name in _CHANGING)
    session.rows(f"UPDATE runs SET {changes} WHERE id = ?", *astuple(run, recurse=False)[2:], run.id)


def select(session: "Session", limit: int | None = None, **equal: str | None) -> list[Run]:
    """Newest first. A condition that is `None` does not apply."""
    given = {name: value for name, value in equal.items() if value is not None}
    where = " AND ".join(f'"{name}" = ?' for name in given) or "true"
    rows = session.rows(f"FROM runs WHERE {where} ORDER BY number DESC LIMIT ?", *given.values(), limit)
    return [_run(row) for row in rows]


def unfinished(session: "Session", home: str) -> list[tuple[Run, Environment | None]]:
    """Oldest first, each with its environment unless part of that was never stored."""
    found = []
    for row in session.rows("FROM runs WHERE ended_at IS NULL ORDER BY number"):
        basics, dirs, had_more, *withholding = json.loads(row[-2])
        withheld, vital, knowing = withholding or ((), (), False)
        environment = Environment(
            basics, tuple(dirs), withheld=tuple(withheld), vital=tuple(vital), knowing=knowing, home=home
        )
        found.append((_run(row), None if had_more else environment))
    return found


def prune(session: "Session", series: str, keep: int) -> tuple[str, ...]:
    newest = "SELECT id FROM runs WHERE series = ? AND ended_at IS NOT NULL ORDER BY ended_at DESC OFFSET ?"
    return tuple(id for (id,) in session.rows(f"DELETE FROM runs WHERE id IN ({newest}) RETURNING id", series, keep))


def _run(row: tuple[Any, ...]) -> Run:
    values: list[Any] = [tuple(value) if isinstance(value, list) else value for value in row[:-2]]
    return Run(values[0], Order(*values[1 : 1 + _ORDER]), *values[1 + _ORDER :])
