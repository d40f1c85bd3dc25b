"""Opening a store: refusing what is not ours or is newer, and bringing an older one up to date."""

from collections.abc import Sequence
from pathlib import Path

import duckdb

from .._errors import CovledgerError, busy
from .._faults import log_is_sound, storage_failed, store_damaged
from .._platform.locks import FileLock
from .._plugins.declarations import Migration
from .._settings import Settings
from .database import CONFIG, Database, clear_draft, log_of

HOST = "covledger"
_LEDGER = """
CREATE TABLE covledger_migrations (
    owner VARCHAR NOT NULL,  -- 'covledger', or a plugin's name; the host's count is the format version
    name VARCHAR NOT NULL
)
"""


def open_store(path: Path, migrations: Sequence[Migration], settings: Settings) -> Database:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(path.with_name(path.name + ".lock"))
    if not lock.acquire(wait=settings.db_acquire_timeout_ms / 1000):
        raise busy(f"Another process owns the store {path}.", "Stop that process; do not delete the lock file.")
    try:
        if path.exists():
            _check(path, migrations)
            clear_draft(path)
        elif log_of(path).exists():
            raise store_damaged(path, "it is gone, and only its write-ahead log is left")
        else:
            _create(path, migrations)
        database = Database(path, settings, lock.release)
    except BaseException as error:
        lock.release()
        if isinstance(error, duckdb.Error | OSError):
            raise storage_failed(path, error) from error
        raise
    try:
        migrate(database, HOST, migrations)
    except BaseException:
        database.close()
        raise
    return database


def _create(path: Path, migrations: Sequence[Migration]) -> None:
    """Aside and then renamed, so that a crash cannot leave a file that looks like a stranger's."""
    draft = clear_draft(path)
    with duckdb.connect(draft, config=CONFIG) as connection:
        connection.execute(f"BEGIN; {_LEDGER}")
        for migration in migrations:
            connection.execute(migration.sql)
            connection.execute("INSERT INTO covledger_migrations VALUES (?, ?)", (HOST, migration.name))
        connection.execute("COMMIT")
    draft.rename(path)


def _check(path: Path, migrations: Sequence[Migration]) -> None:
    """Read-only, since merely opening a file for writing can change it."""
    if not log_is_sound(log_of(path)):
        raise store_damaged(path, f"its write-ahead log, {log_of(path).name}, cannot be read to its last commit")
    try:
        with duckdb.connect(path, read_only=True, config=CONFIG) as connection:
            applied = connection.execute("SELECT name FROM covledger_migrations WHERE owner = ?", (HOST,)).fetchall()
    except duckdb.Error as error:
        if "lock on file" in str(error):
            raise busy(f"Another program has the store {path} open.", "Close it there.") from None
        if isinstance(error, duckdb.CatalogException | duckdb.BinderException) or "sqlite" in _without(path, error):
            cause = f"{path} is not a store that covledger can read: another program wrote it. It was left untouched."
            remedy = "Move it away, or choose another COVLEDGER_HOME."
            raise CovledgerError("store-foreign", cause, remedy, 500) from None
        if "version number" in str(error):
            cause = f"{path} is in a storage format that this DuckDB cannot read. It was left untouched."
            raise CovledgerError("store-newer", cause, "Upgrade covledger.", 500) from None
        raise
    _refuse_newer(path, HOST, [name for (name,) in applied], migrations)


def _without(path: Path, error: Exception) -> str:
    return str(error).replace(str(path), "")


def _refuse_newer(path: Path, owner: str, applied: Sequence[str], migrations: Sequence[Migration]) -> None:
    if set(applied) - {migration.name for migration in migrations}:
        cause = (
            f"{path} was written by a newer {owner} (format version {len(applied)}; this one reads "
            f"{len(migrations)}). It was left untouched."
        )
        raise CovledgerError("store-newer", cause, f"Upgrade {owner}.", 500)


def migrate(database: Database, owner: str, migrations: Sequence[Migration]) -> None:
    """Apply what is missing, all or nothing."""
    with database.write() as session:
        applied = [name for (name,) in session.rows("SELECT name FROM covledger_migrations WHERE owner = ?", owner)]
        _refuse_newer(database.path, owner, applied, migrations)
        for migration in migrations:
            if migration.name not in applied:
                session.rows(migration.sql)
                session.rows("INSERT INTO covledger_migrations VALUES (?, ?)", owner, migration.name)
