"""Stored ledgers. They only speed runs up and stand for a base, so old ones go."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import zstandard
from attrs import frozen

from covledger.api import Cache, Roles
from covledger_verify_api import Ledger

if TYPE_CHECKING:
    from covledger.api import Project, Session

_KEPT = 15
SHARED = "shared"
"""In place of a checkout's path, for ledgers that were made elsewhere."""


@frozen
class Stored:
    number: int
    suite: str
    checkout_path: str
    code: str
    commit_sha: str | None
    snapshot_id: str | None


def _code_digest(roles: Roles, ids: Mapping[str, str]) -> str:
    """Equal for a working tree and for the commit that is later made of it."""
    return hashlib.sha256(ascii(sorted(each for each in ids.items() if roles.is_code(each[0]))).encode()).hexdigest()[
        :32
    ]


class Ledgers:
    def __init__(self, project: "Project") -> None:
        self._database, self._loaded = project.database, Cache[Ledger](6)
        self._roles = project.roles

    def all(self) -> list[Stored]:
        """Newest first."""
        with self._database.read() as session:
            asked = (
                "SELECT number, suite, checkout_path, code, commit_sha, snapshot_id FROM ledgers ORDER BY number DESC"
            )
            return [Stored(*row) for row in session.rows(asked)]

    def load(self, stored: Stored) -> Ledger:
        def read() -> Ledger:
            with self._database.read() as session:
                [(data,)] = session.rows("SELECT data FROM ledgers WHERE number = ?", stored.number)
            return msgspec.msgpack.decode(zstandard.decompress(data), type=Ledger)

        return self._loaded.get(stored, read)

    def of_files(self, among: Iterable[Stored], files: Mapping[str, str]) -> Iterator[Stored]:
        """Those made when the working tree held a commit's files."""
        code = _code_digest(self._roles, files)
        return (each for each in among if each.code == code and files.items() <= self.load(each).ids.items())

    def add(
        self, session: "Session", ledger: Ledger, checkout_path: str, snapshot_id: str | None, *, is_commit: bool
    ) -> None:
        [(number,)] = session.rows("SELECT coalesce(max(number), 0) + 1 FROM ledgers")
        stored = Stored(
            number, ledger.suite, checkout_path, _code_digest(self._roles, ledger.ids), ledger.commit, snapshot_id
        )
        row = number, stored.suite, checkout_path, stored.code, stored.commit_sha, snapshot_id, is_commit
        data = zstandard.compress(msgspec.msgpack.encode(ledger), 1)
        session.rows("INSERT INTO ledgers VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row, data)
        older = "row_number() OVER (PARTITION BY suite, checkout_path, is_commit ORDER BY number DESC) > ?"
        session.rows(f"DELETE FROM ledgers WHERE number IN (SELECT number FROM ledgers QUALIFY {older})", _KEPT)
        self._loaded.get(stored, lambda: ledger)

    def drop_removed(self, session: "Session", stored: Iterable[Stored]) -> None:
        """What was kept for the edits in worktrees that are gone. Their commits may still be a base."""
        for path in {each.checkout_path for each in stored} - {SHARED}:
            if not Path(path).is_dir():
                session.rows("DELETE FROM standings WHERE checkout_path = ?", path)
                session.rows("DELETE FROM ledgers WHERE checkout_path = ? AND NOT is_commit", path)
                session.rows("UPDATE ledgers SET checkout_path = ? WHERE checkout_path = ?", SHARED, path)

    def keep_as_commit(self, session: "Session", stored: Stored) -> None:
        """Its edits have been committed since, so later edits must not push it out."""
        session.rows("UPDATE ledgers SET is_commit = true WHERE number = ? AND NOT is_commit", stored.number)
