"""One DuckDB file: its lock, a bounded pool of connections, deadlines, and one writer at a time."""

import contextlib
import errno
import itertools
import os
import queue
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from .._cancellation import cancellation, later
from .._errors import CovledgerError, busy
from .._faults import storage_failed
from .._settings import Settings

_LOG_BYTES, _RENEWAL_SESSIONS = 1 << 20, 500
CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "storage_compatibility_version": "v1.5.0",
    # Small blocks: with the default of 256 KiB, a few dozen columns alone take megabytes.
    "default_block_size": 16384,
    "checkpoint_threshold": "1GB",  # `Database` checkpoints much sooner, off the writer's time.
    "threads": 2,
}


class Session:
    """A connection, for the length of a `read()` or `write()` block. Values go in parameters, never in the SQL."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor
        self._events: list[object] = []

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with cancellation().stopping(self._cursor.interrupt):
            return self._cursor.execute(sql, parameters).fetchall()

    def insert(self, table: str, columns: Mapping[str, str], rows: Sequence[Sequence[object]]) -> None:
        """Add many rows; `columns` maps names to SQL types. `executemany` is a thousand times slower."""
        if rows:
            names, values = ", ".join(columns), ", ".join(map(unnested, columns.values()))
            self.rows(f"INSERT INTO {table} ({names}) SELECT {values}", *map(as_json, zip(*rows, strict=True)))

    def publish(self, event: object) -> None:
        """Have subscribers told of `event`, if and when this write commits."""
        self._events.append(event)


def unnested(sql_type: str) -> str:
    """SQL for a column of values, passed as one `as_json` parameter."""
    if sql_type == "BLOB":
        return """from_base64(unnest(from_json(?, '["VARCHAR"]')))"""
    return f"""unnest(from_json(?, '["{sql_type}"]'))"""


def as_json(values: Sequence[object]) -> str:
    return msgspec.json.encode(values).decode()


def log_of(path: Path) -> Path:
    return path.with_name(path.name + ".wal")


def clear_draft(path: Path) -> Path:
    """The place where the store's next file is built, emptied of what a crash left there."""
    draft = path.with_name(path.name + ".new")
    for leftover in (log_of(draft), draft):
        leftover.unlink(missing_ok=True)
    return draft


def sync(path: Path) -> None:
    """Never for an open database: closing any descriptor of it drops DuckDB's lock."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Database:
    def __init__(self, path: Path, settings: Settings, release: Callable[[], None]) -> None:
        self.path = path
        self.deliver: Callable[[object], None] = lambda event: None
        """Host only."""
        self._settings, self._release = settings, release
        self._gate, self._renewing, self._sessions = threading.Lock(), threading.Lock(), itertools.count(1)
        self._checkpoint_due = self._closing = self._invalid = False
        self._idle: queue.LifoQueue[duckdb.DuckDBPyConnection] = queue.LifoQueue()
        self._unhurried: set[duckdb.DuckDBPyConnection] = set()
        self._connect()

    def _connect(self) -> None:
        self._connection = duckdb.connect(self.path, config=CONFIG)
        self._cursors = [self._connection.cursor() for _ in range(self._settings.db_pool_size)]
        for cursor in self._cursors:
            cursor.execute(f"SET max_execution_time = {self._settings.db_query_timeout_ms}")
            self._idle.put(cursor)

    @contextlib.contextmanager
    def read(self) -> Iterator[Session]:
        self._revive()
        with self._borrowed() as session:
            yield session

    @contextlib.contextmanager
    def _borrowed(self) -> Iterator[Session]:
        if self._closing:
            raise busy(f"{self.path} has just been closed.")
        with self._renewing:
            pass  # Or a stream of readers would never leave the pool whole.
        try:
            cursor = self._idle.get(timeout=self._settings.db_acquire_timeout_ms / 1000)
        except queue.Empty:
            remedy = "Try again shortly, or raise COVLEDGER_DB_POOL_SIZE."
            raise busy(f"All {len(self._cursors)} connections to {self.path} stayed in use.", remedy) from None
        try:
            cancellation().check()
            yield Session(cursor)
        except duckdb.Error as error:
            cancellation().check()
            raise self._explain(error) from error
        finally:
            self._idle.put(cursor)
            if next(self._sessions) == _RENEWAL_SESSIONS:
                later(self._renew)

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction. When the block ends without an error, its writes are on disk."""
        with self._only_writer():
            self._reconnect()
            with self._borrowed() as session:
                try:
                    session.rows("BEGIN")
                    yield session
                    session.rows("COMMIT")
                except BaseException:
                    with contextlib.suppress(duckdb.Error):
                        session._cursor.execute("ROLLBACK")
                    raise
            log = log_of(self.path)
            if not self._checkpoint_due and log.exists() and log.stat().st_size > _LOG_BYTES:
                self._checkpoint_due = True
                later(self._checkpoint)
        for event in session._events:
            self.deliver(event)

    def _revive(self) -> None:
        if self._invalid:
            with self._only_writer(self._settings.db_acquire_timeout_ms):
                self._reconnect()

    def _reconnect(self) -> None:
        """With the gate held. After a fatal error, such as a checkpoint on a full disk, DuckDB must be opened anew."""
        if self._invalid and not self._closing:
            try:
                with self._disconnected():
                    pass
            except duckdb.Error as error:
                raise storage_failed(self.path, error) from error

    @contextlib.contextmanager
    def _only_writer(self, wait_ms: int | None = None) -> Iterator[None]:
        if not self._gate.acquire(timeout=(wait_ms or self._settings.db_query_timeout_ms) / 1000):
            raise busy(f"Another write to {self.path} is still running.")
        try:
            yield
        finally:
            self._gate.release()

    @contextlib.contextmanager
    def unhurried(self) -> Iterator[Session]:
        """Host only. A connection outside the pool, with no deadline. Never during `rewrite`."""
        self._revive()
        try:
            with self._renewing:
                self._unhurried.add(cursor := self._connection.cursor())
            try:
                with cursor:
                    yield Session(cursor)
            finally:
                self._unhurried.discard(cursor)
        except duckdb.Error as error:
            raise self._failed(error) from error

    def disk_bytes(self) -> int:
        """The size of the file and its write-ahead log."""
        size = self.path.stat().st_size
        with contextlib.suppress(FileNotFoundError):
            size += log_of(self.path).stat().st_size
        return size

    def copy(self, target: Path) -> None:
        """Write a new file with all that has been committed. Writers wait for it, and readers do not."""
        with self._only_writer():
            self._reconnect()
            try:
                self._copy(target)
            except (OSError, duckdb.Error) as error:
                raise storage_failed(target, error) from error

    def read_whole(self) -> None:
        """Host only. DuckDB tests a block's checksum when it reads it, so this raises for a damaged file."""
        with self._only_writer():
            self._reconnect()
            with self.unhurried() as session:
                for (table,) in session.rows("SELECT table_name FROM duckdb_tables() WHERE NOT temporary"):
                    name = table.replace('"', '""')
                    session.rows(f'SELECT max(hash(COLUMNS(*))) FROM "{name}"')

    def rewrite(self, emptied: str) -> None:
        """Host only. Copy all but the rows of the table `emptied` into a new file, and swap it in.

        DuckDB shrinks no other way. Writers wait throughout, and readers for the swap alone. The old file is whole
        until the rename.
        """
        with self._only_writer():
            self._reconnect()
            try:
                try:
                    draft = clear_draft(self.path)
                    self._copy(draft, emptied)
                    with self._disconnected():
                        # A log of the old file would be replayed onto the new one.
                        if log_of(self.path).exists() or log_of(draft).exists():
                            raise OSError("its write-ahead log could not be folded in")
                        sync(draft)
                        sync(self.path.parent)
                        draft.replace(self.path)
                        sync(self.path.parent)
                finally:
                    clear_draft(self.path)
            except (OSError, duckdb.Error) as error:
                raise storage_failed(self.path, error) from error

    def _copy(self, draft: Path, emptied: str | None = None) -> None:
        with self.unhurried() as session:
            name = session.rows("SELECT current_database()")[0][0]
            asked = "SELECT used_blocks * block_size FROM pragma_database_size() WHERE database_name = ?"
            needed, free = session.rows(asked, name)[0][0], shutil.disk_usage(draft.parent).free
        if free < needed:
            raise OSError(errno.ENOSPC, f"its copy needs up to {needed} bytes, and the disk has {free} free")
        try:
            with self.unhurried() as session:
                literal = str(draft).replace("'", "''")  # ATTACH takes no parameter.
                session.rows(f"ATTACH '{literal}' AS draft")
                session.rows(f'COPY FROM DATABASE "{name}" TO draft')
                if emptied:
                    session.rows(f"DELETE FROM draft.{emptied}")
                session.rows("CHECKPOINT draft")
                session.rows("DETACH draft")
        except CovledgerError:
            # After a failed write DuckDB may refuse all further work, until it is opened again.
            draft.unlink(missing_ok=True)
            with self._disconnected():
                raise

    @contextlib.contextmanager
    def _disconnected(self, wait_ms: int | None = None) -> Iterator[None]:
        """With the gate held."""
        deadline, patience = time.monotonic() + (wait_ms or self._settings.db_acquire_timeout_ms) / 1000, 0.05
        held: list[duckdb.DuckDBPyConnection] = []
        while len(held) < len(self._cursors):
            try:
                held.append(self._idle.get(timeout=patience))
            except queue.Empty:
                # The reader that is left may be waiting for a second connection.
                while held:
                    self._idle.put(held.pop())
                if self._closing or time.monotonic() > deadline:
                    raise busy(f"{self.path} stayed in use, so it could not be opened anew.") from None
                time.sleep(0.01)
                patience = min(patience * 2, 1)
        try:
            for connection in (*held, self._connection):
                with contextlib.suppress(duckdb.Error):
                    connection.close()
            yield
        finally:
            try:
                self._connect()
                self._invalid = False
            except duckdb.Error:
                # The next call tries again, and says why; an empty pool would only ever be busy.
                self._invalid = True
                for cursor in held:
                    self._idle.put(cursor)
                raise

    def _checkpoint(self) -> None:
        """Fold the write-ahead log into the file. After a failure the log stays, and the next write tries again."""
        with self._gate:
            self._checkpoint_due = False
            try:
                with self._connection.cursor() as cursor:
                    cursor.execute("CHECKPOINT")
            except duckdb.Error as error:
                self._failed(error)

    def _renew(self) -> None:
        """Until it is closed, DuckDB keeps each block that it has read, and kilobytes for each filtered query."""
        if not self._closing:
            self._checkpoint()  # Closing would do it too, but with the readers waiting.
        with self._gate, self._renewing:
            self._sessions = itertools.count(1)
            # Opening a file that has been removed would make an empty one.
            if not (self._closing or self._unhurried) and self.path.exists():
                with contextlib.suppress(CovledgerError, duckdb.Error), self._disconnected(wait_ms=200):
                    pass

    def _explain(self, error: duckdb.Error) -> CovledgerError:
        if isinstance(error, duckdb.InterruptException):
            cause = f"A query ran past its deadline of {self._settings.db_query_timeout_ms} ms."
            return CovledgerError("timeout", cause, "Ask for less, or raise COVLEDGER_DB_QUERY_TIMEOUT_MS.", 504)
        return self._failed(error)

    def _failed(self, error: duckdb.Error) -> CovledgerError:
        self._invalid |= isinstance(error, duckdb.FatalException | duckdb.InternalException)
        return storage_failed(self.path, error)

    def close(self) -> None:
        """Host only."""
        if self._closing:
            return
        self._closing = True
        for cursor in (*self._cursors, *self._unhurried):
            with contextlib.suppress(duckdb.Error):
                cursor.interrupt()
        for _ in self._cursors:
            with contextlib.suppress(queue.Empty):
                self._idle.get(timeout=2).close()
        alone = self._gate.acquire(timeout=30)
        with contextlib.suppress(duckdb.Error):
            self._connection.close()
        if alone:
            self._gate.release()
        self._release()
