"""Values that are stored once, by their digest: loose at first, and in a pack once only old snapshots use them."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import count
from typing import Any

import msgspec
import zstandard

from .._cache import Cache
from .._coverage import packing
from .._faults import store_damaged
from .database import Database, Session, as_json, unnested

AMONG = f"id BETWEEN ? AND ? AND id IN (SELECT {unnested('BIGINT')})"
_BY_DIGEST = f"digest IN (SELECT {unnested('BLOB')})"
_LOOSE = {"id": "BIGINT", "digest": "BLOB", "data": "BLOB"}
_PACK_LEVEL = 9


def among(ids: Collection[int]) -> tuple[object, ...]:
    """The parameters of `AMONG`."""
    return min(ids), max(ids), as_json(list(ids))


def encode_pack(contents: list[bytes]) -> bytes:
    return zstandard.ZstdCompressor(level=_PACK_LEVEL, write_checksum=True).compress(msgspec.msgpack.encode(contents))


class Blobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._packs: Cache[list[bytes]] = Cache(8)

    def store(self, session: Session, blobs: list[bytes | None]) -> dict[bytes | None, int | None]:
        """The id of each zstd frame. One that is packed is stored loose again, so that new snapshots read quickly."""
        rows = {packing.digest(blob): (blob,) for blob in dict.fromkeys(blobs) if blob is not None}
        last = session.rows("SELECT coalesce(max(id), 0) FROM packed_blobs")[0][0]
        asked = f"SELECT digest, id FROM packed_blobs WHERE {_BY_DIGEST}"
        packed = dict(session.rows(asked, as_json(list(rows)))) if last else {}
        ids = store_once(session, "blobs", _LOOSE, rows, last, packed)
        return {None: None, **{blob: ids[digest] for digest, (blob,) in rows.items()}}

    def read(self, ids: Iterable[int]) -> dict[int, bytes]:
        """The content of each, decompressed."""
        if not (wanted := set(ids)):
            return {}
        with self._database.read() as session:
            rows = session.rows(f"SELECT id, data FROM blobs WHERE {AMONG}", *among(wanted))
        found = {id: packing.decompress(data) for id, data in rows}
        # A pack can be replaced between the two queries, so look until the answer stays the same.
        places: list[tuple[Any, ...]] | None = None
        while missing := wanted - found.keys():
            with self._database.read() as session:
                asked = f"SELECT pack, position, id FROM packed_blobs WHERE {AMONG} ORDER BY ALL"
                before, places = places, session.rows(asked, *among(missing))
            if places == before:
                raise store_damaged(self._database.path, f"the blob {min(missing)} is missing")
            for pack, position, id in places:
                if contents := self._packs.get(pack, partial(self._read_pack, pack)):
                    found[id] = contents[position]
        return found

    def _read_pack(self, id: int) -> list[bytes]:
        with self._database.read() as session:
            rows = session.rows("SELECT data FROM packs WHERE id = ?", id)
        try:
            return msgspec.msgpack.decode(packing.decompress(rows[0][0]), type=list[bytes]) if rows else []
        except (zstandard.ZstdError, msgspec.DecodeError) as error:
            raise store_damaged(self._database.path, f"the pack {id} cannot be read") from error


def store_once(
    session: Session,
    table: str,
    columns: Mapping[str, str],
    rows: Mapping[bytes, tuple[Any, ...]],
    last_elsewhere: int = 0,
    earlier: Mapping[bytes, int] | None = None,
) -> dict[bytes, int]:
    """Insert the rows whose digest is new, and return every digest's id. An `earlier` row gets its id back."""
    last = session.rows(f"SELECT coalesce(max(id), 0) FROM {table}")[0][0]
    asked = f"SELECT digest, id FROM {table} WHERE {_BY_DIGEST}"
    ids: dict[bytes, int] = dict(session.rows(asked, as_json(list(rows)))) if last else {}
    fresh, known = count(max(last, last_elsewhere) + 1), earlier or {}
    new = {digest: known.get(digest) or next(fresh) for digest in rows if digest not in ids}
    session.insert(table, columns, [(id, digest, *rows[digest]) for digest, id in new.items()])
    return ids | new
