"""The index file: each part's records under their keys. A new one is built aside, and swapped in whole."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import duckdb
import msgspec
import zstandard

from covledger.api import Session

T = TypeVar("T")

UNREADABLE = (duckdb.Error, msgspec.DecodeError, zstandard.ZstdError)
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "storage_compatibility_version": "v1.5.0",
    "default_block_size": 16384,
    "threads": 1,  # With no threads of its own, a part can fork.
}
_CREATE = """
CREATE TABLE IF NOT EXISTS records (
    key VARCHAR PRIMARY KEY,                            -- the part's name, a slash, and its own key
    data BLOB NOT NULL USING COMPRESSION uncompressed   -- MessagePack in one zstd frame
)
"""
_BATCH, _PENDING_BYTES = 1000, 4 << 20
# Most of the file is soon read once and never again, so a larger cache would only hold memory.
_CACHE = "SET memory_limit = '160MB'"


class IndexFile:
    def __init__(self, connection: duckdb.DuckDBPyConnection, table: str) -> None:
        self._connection, self._table = connection, table
        self._pending: dict[str, bytes] = {}
        self._pending_bytes = 0

    @classmethod
    def read_only(cls, path: Path) -> "IndexFile":
        """Attached to a private database, since `connect` would give this process's older file of that name."""
        connection = duckdb.connect(config=_CONFIG | {"temp_directory": ""})
        literal = str(path).replace("'", "''")  # ATTACH takes no parameter.
        connection.execute(f"ATTACH '{literal}' AS served (READ_ONLY); SET enable_external_access = false")
        return cls(connection, "served.records")

    def read(self, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        stored = []
        for key in dict.fromkeys(keys):
            if key in self._pending:
                yield key, self._pending[key]
            else:
                stored.append(key)
        for batch, marks in _batches(stored):
            with self._connection.cursor() as cursor:
                rows = cursor.execute(f"FROM {self._table} WHERE key IN ({marks})", batch).fetchall()
            yield from rows

    def read_whole(self) -> None:
        """DuckDB tests each block's checksum as it reads it."""
        self._connection.execute(f"SELECT max(hash(key, data)) FROM {self._table}")

    def keys(self, prefix: str) -> set[str]:
        with self._connection.cursor() as cursor:
            rows = cursor.execute(f"SELECT key FROM {self._table} WHERE starts_with(key, ?)", (prefix,)).fetchall()
        return {key for (key,) in rows} | {key for key in self._pending if key.startswith(prefix)}

    def write(self, key: str, data: bytes) -> None:
        self._pending[key] = data
        self._pending_bytes += len(data) + 200
        if self._pending_bytes > _PENDING_BYTES:
            self.flush()

    def flush(self) -> None:
        rows, self._pending_bytes = list(self._pending.items()), 0
        self.delete(list(self._pending))
        Session(self._connection).insert("records", {"key": "VARCHAR", "data": "BLOB"}, rows)

    def delete(self, keys: list[str]) -> None:
        for batch, marks in _batches(keys):
            self._connection.execute(f"DELETE FROM records WHERE key IN ({marks})", batch)
        for key in keys:
            self._pending.pop(key, None)


def _batches(keys: list[str]) -> Iterator[tuple[list[str], str]]:
    """A list of constants, unlike a join, is looked up in the key's index."""
    for start in range(0, len(keys), _BATCH):
        batch = keys[start : start + _BATCH]
        yield batch, ",".join("?" * len(batch))


@contextlib.contextmanager
def drafting(path: Path, *, afresh: bool) -> Iterator[IndexFile]:
    """With the index's lock held. Unless the block ends well, the file at `path` is untouched."""
    draft = path.with_suffix(".draft")

    def clear() -> None:
        for leftover in (draft, draft.with_suffix(".draft.wal")):
            leftover.unlink(missing_ok=True)

    clear()
    try:
        if not afresh:
            shutil.copyfile(path, draft)
        with duckdb.connect(draft, config=_CONFIG) as connection:
            connection.execute(f"{_CACHE}; {_CREATE}")
            yield (file := IndexFile(connection, "records"))
            file.flush()
            connection.execute("CHECKPOINT")
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        clear()


class PartShelf:
    def __init__(self, file: IndexFile, part: str) -> None:
        self._file, self._prefix = file, f"{part}/"

    def get(self, key: str, kind: type[T]) -> T | None:
        return self.many([key], kind).get(key)

    def many(self, keys: Iterable[str], kind: type[T]) -> dict[str, T]:
        decode, expand = msgspec.msgpack.Decoder(kind).decode, zstandard.ZstdDecompressor().decompress
        found = self._file.read(self._prefix + key for key in keys)
        return {key.removeprefix(self._prefix): decode(expand(data)) for key, data in found}

    def names(self) -> Collection[str]:
        return {key.removeprefix(self._prefix) for key in self._file.keys(self._prefix)}

    def put(self, key: str, value: object) -> None:
        self._file.write(self._prefix + key, zstandard.compress(msgspec.msgpack.encode(value), 1))

    def drop(self, keys: Iterable[str]) -> None:
        self._file.delete([self._prefix + key for key in keys])
