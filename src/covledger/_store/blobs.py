"""Values that are stored once, by their digest."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from .._coverage import packing
from .database import Database, Session, as_json, unnested


class Blobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def store(self, session: Session, blobs: list[bytes | None]) -> dict[bytes | None, int | None]:
        """The id of each zstd frame."""
        rows = {packing.digest(blob): (blob,) for blob in dict.fromkeys(blobs) if blob is not None}
        ids = store_once(session, "blobs", {"id": "BIGINT", "digest": "BLOB", "data": "BLOB"}, rows)
        return {None: None, **{blob: ids[digest] for digest, (blob,) in rows.items()}}

    def read(self, ids: Iterable[int]) -> dict[int, bytes]:
        """The content of each, decompressed."""
        if not (wanted := sorted(set(ids))):
            return {}
        with self._database.read() as session:
            asked = f"SELECT id, data FROM blobs WHERE id BETWEEN ? AND ? AND id IN (SELECT {unnested('BIGINT')})"
            rows = session.rows(asked, wanted[0], wanted[-1], as_json(wanted))
        return {id: packing.decompress(data) for id, data in rows}


def store_once(
    session: Session, table: str, columns: Mapping[str, str], rows: Mapping[bytes, tuple[Any, ...]]
) -> dict[bytes, int]:
    """Insert the rows whose digest is new, and return every digest's id."""
    first = session.rows(f"SELECT coalesce(max(id), 0) + 1 FROM {table}")[0][0]
    asked = f"SELECT digest, id FROM {table} WHERE digest IN (SELECT {unnested('BLOB')})"
    ids: dict[bytes, int] = dict(session.rows(asked, as_json(list(rows)))) if first > 1 else {}
    new = dict(zip((digest for digest in rows if digest not in ids), count(first), strict=False))
    session.insert(table, columns, [(id, digest, *rows[digest]) for digest, id in new.items()])
    return ids | new
