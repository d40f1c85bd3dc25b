"""The list of projects. A project is found by its path, so each can do without a list that is damaged."""

import logging
from datetime import UTC, datetime

from .._errors import CovledgerError
from .._settings import Settings
from . import schema
from .database import Database
from .ids import ProjectEntry
from .migrating import open_store

log = logging.getLogger("covledger")
_START_ANEW = (
    "It holds only the list of projects, which all still work. Run `covledger daemon stop`, and move it away with any "
    ".wal file beside it; each project is listed again when it is next used."
)


class Register:
    def __init__(self, settings: Settings) -> None:
        self.entries: dict[str, ProjectEntry] = {}
        self.damage: CovledgerError | None = None
        """Why `entries` has only the projects that this process opened."""
        self._database: Database | None = None
        try:
            self._database = open_store(settings.common_db, schema.COMMON, settings)
            with self._database.read() as session:
                rows = session.rows("SELECT id, repo_key FROM projects ORDER BY created_at")
            self.entries = {id: ProjectEntry(id, key) for id, key in rows}
        except CovledgerError as error:
            self.close()
            if error.code != "store-damaged":
                raise
            self._database, self.damage = None, CovledgerError(error.code, error.cause, _START_ANEW, error.status)
            log.warning("%s", self.damage)

    def add(self, entry: ProjectEntry) -> None:
        if self._database and entry.id not in self.entries:
            with self._database.write() as session:
                session.rows("INSERT INTO projects VALUES (?, ?, ?)", entry.id, entry.repo_key, datetime.now(UTC))
        self.entries[entry.id] = entry

    def remove(self, entry: ProjectEntry) -> None:
        if self._database:
            with self._database.write() as session:
                session.rows("DELETE FROM projects WHERE id = ?", entry.id)
        self.entries.pop(entry.id, None)

    def close(self) -> None:
        if self._database:
            self._database.close()
