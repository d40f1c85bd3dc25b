"""Scopes, annotations and the audit. They are in SQLite, since several processes write them."""

import contextlib
import os
import secrets
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from attrs import astuple, frozen

from covledger.api import Checkout, CovledgerError, storage_failed, timestamp
from covledger_evidence_api import Annotation

AUDIT_ROWS, _VERSION = 1000, 1
_START_ANEW = (
    "Move it away, which gives up its annotations and audit; coverage is not affected. Then run "
    "`covledger evidence index`, `enable` and `config` again in each checkout."
)
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS scopes (
    repo_id TEXT PRIMARY KEY, root BLOB NOT NULL UNIQUE, repo_key BLOB NOT NULL, enabled INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS annotations (
    repo_id TEXT NOT NULL, id TEXT NOT NULL, author TEXT NOT NULL, body TEXT NOT NULL, decision TEXT NOT NULL,
    created_at TEXT NOT NULL, revision_sha TEXT, entity_id TEXT, related_event_id TEXT
);
CREATE TABLE IF NOT EXISTS audit (
    repo_id TEXT NOT NULL, at TEXT NOT NULL, session_id TEXT NOT NULL, operation TEXT NOT NULL, status TEXT NOT NULL,
    duration_ms INTEGER NOT NULL, result_count INTEGER NOT NULL, response_bytes INTEGER NOT NULL
);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


@frozen
class AuditRow:
    at: str
    session_id: str
    operation: str
    status: str
    duration_ms: int
    result_count: int
    response_bytes: int


def access_file(home: Path) -> Path:
    return home / "evidence" / "access.sqlite"


def now() -> str:
    return timestamp(datetime.now(UTC))


@frozen
class Scope:
    """One checkout, under an id that says nothing about it."""

    database: Path
    repo_id: str

    @classmethod
    def of(cls, home: Path, checkout: Checkout) -> "Scope":
        """A new one is disabled."""
        database = access_file(home)
        with connected(database, "rwc") as connection:
            return cls(
                database, enrol(connection, secrets.token_hex(16), bytes(checkout.root), os.fsencode(checkout.key))
            )

    @classmethod
    def enabled(cls, home: Path, checkout: Checkout) -> "Scope | None":
        if not (database := access_file(home)).exists():
            return None
        with connected(database, "rw") as connection:
            asked = "SELECT repo_id FROM scopes WHERE root = ? AND enabled"
            row = connection.execute(asked, (bytes(checkout.root),)).fetchone()
        return cls(database, row[0]) if row else None

    @property
    def index_file(self) -> Path:
        return self.database.parent / self.repo_id / "index.duckdb"

    @property
    def refreshing_file(self) -> Path:
        """It is there while a run's results are on their way to the index."""
        return self.index_file.with_name("refreshing")

    def _rows(self, sql: str, *parameters: object) -> list[Any]:
        with connected(self.database, "rw") as connection:
            return connection.execute(sql, (self.repo_id, *parameters)).fetchall()

    def state(self) -> tuple[Path | None, bool]:
        """Its checkout, or `None` for an unknown id; and whether it is enabled."""
        for root, enabled in self._rows("SELECT root, enabled FROM scopes WHERE repo_id = ?"):
            return Path(os.fsdecode(root)), bool(enabled)
        return None, False

    def allow(self, enabled: bool) -> None:
        self._rows("UPDATE scopes SET enabled = ?2 WHERE repo_id = ?1", enabled)

    def annotate(self, annotation: Annotation) -> None:
        self._rows("INSERT INTO annotations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *astuple(annotation))

    def annotations(self) -> list[Annotation]:
        return [
            Annotation(*row[1:]) for row in self._rows("SELECT * FROM annotations WHERE repo_id = ? ORDER BY rowid")
        ]

    def record(self, row: AuditRow) -> None:
        with connected(self.database, "rw") as connection:
            # Losing the last rows to a power cut is better than a wait for the disk on every call.
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (self.repo_id, *astuple(row)))
            oldest = "SELECT rowid FROM audit WHERE repo_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            connection.execute(f"DELETE FROM audit WHERE rowid IN ({oldest})", (self.repo_id, AUDIT_ROWS))

    def audit(self) -> list[AuditRow]:
        return [AuditRow(*row[1:]) for row in self._rows("SELECT * FROM audit WHERE repo_id = ? ORDER BY rowid DESC")]

    def clear_audit(self) -> int:
        return len(self._rows("DELETE FROM audit WHERE repo_id = ? RETURNING 1"))


def enrol(connection: sqlite3.Connection, repo_id: str, root: bytes, repo_key: bytes) -> str:
    """A checkout's id, which is `repo_id` if it had none."""
    connection.execute("INSERT OR IGNORE INTO scopes VALUES (?, ?, ?, 0)", (repo_id, root, repo_key))
    connection.execute("UPDATE scopes SET repo_key = ?1 WHERE root = ?2 AND repo_key != ?1", (repo_key, root))
    return str(connection.execute("SELECT repo_id FROM scopes WHERE root = ?", (root,)).fetchone()[0])


@contextlib.contextmanager
def connected(database: Path, mode: str) -> Iterator[sqlite3.Connection]:
    if mode == "rwc":
        database.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        with contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode={mode}", timeout=3, uri=True)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                cause = f"{database} was written by a newer covledger. It was left untouched."
                raise CovledgerError("store-newer", cause, "Upgrade covledger.", 500)
            if not version and mode == "rwc":
                connection.executescript(_SCHEMA)
            with connection:
                yield connection
    except sqlite3.Error as error:
        if "database is locked" in str(error):
            raise CovledgerError("busy", f"Another process holds {database}.", "Try again shortly.", 503) from None
        raise storage_failed(database, error, _START_ANEW) from None
