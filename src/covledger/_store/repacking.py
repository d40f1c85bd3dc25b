"""Moving the blobs that only old snapshots use into packs, where one file's versions compress together."""

import threading
from collections.abc import Iterator, Sequence
from itertools import groupby

from .._text import plural
from .blobs import AMONG, Blobs, among, encode_pack
from .database import Database, Session, as_json, unnested
from .records import Snapshot

# Reading one snapshot decompresses its whole generation, and reading one file a whole pack.
_GENERATION, _PACK_BYTES = 32, 1 << 19
_STEP_BLOBS, _STEP_BYTES = 8000, 2 << 20
_ROW_BYTES = 24
_PACK = {"id": "BIGINT", "generation": "BIGINT", "mean_size": "BIGINT", "data": "BLOB"}
_PACKED = {"id": "BIGINT", "pack": "BIGINT", "position": "BIGINT", "digest": "BLOB"}
_USES = """
    SELECT snapshot, 'hits' AS kind, path, hits AS id FROM snapshot_files JOIN file_versions v ON v.id = version
    UNION ALL SELECT snapshot, 'shape', path, shape FROM snapshot_files JOIN file_versions v ON v.id = version
    UNION ALL SELECT snapshot, 'tests', path, tests FROM snapshot_files JOIN file_versions v ON v.id = version
    UNION ALL SELECT snapshot, 'edit', path, text FROM snapshot_edits
    UNION ALL SELECT number, 'names', '', tests FROM snapshots
"""
# The generation's own packs are made anew, so that snapshots which age one by one still end up together.
_PLAN = f"""
    WITH uses AS NOT MATERIALIZED ({_USES}),
    old AS (SELECT snapshot FROM compacted_snapshots UNION SELECT {unnested("BIGINT")}),
    own AS (
        SELECT id, min((kind, path)) AS place FROM uses SEMI JOIN old USING (snapshot)
        WHERE snapshot BETWEEN ? AND ? GROUP BY id
    ),
    movable AS (
        SELECT id, octet_length(data) AS size FROM blobs SEMI JOIN own USING (id)
        ANTI JOIN (SELECT id FROM uses ANTI JOIN old USING (snapshot)) USING (id)
        UNION ALL SELECT b.id, mean_size FROM packed_blobs b JOIN packs p ON p.id = b.pack
        WHERE generation = ? AND b.id NOT IN (SELECT id FROM blobs)
    )
    SELECT id, size FROM movable JOIN own USING (id) ORDER BY place, id
"""
_CHECKS = {
    ("blob", "that a snapshot uses cannot be found"): f"""
        SELECT count(DISTINCT id) FROM ({_USES}) ANTI JOIN blobs USING (id)
        ANTI JOIN (SELECT id FROM packed_blobs WHERE pack IN (SELECT id FROM packs)) USING (id)
    """,
    ("snapshot", "with another number of files than was stored"): """
        SELECT count(*) FROM snapshots LEFT JOIN (
            SELECT snapshot, count(*) AS found FROM snapshot_files WHERE version IN (SELECT id FROM file_versions)
            GROUP BY snapshot
        ) ON snapshot = number WHERE file_count != coalesce(found, 0)
    """,
    ("compacted snapshot", "missing from the history"): """
        SELECT count(*) FROM compacted_snapshots ANTI JOIN snapshots ON snapshot = number
    """,
}


class Repacker:
    """It decides nothing: which snapshots are old, and when space is worth returning, is a plugin's policy."""

    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database, self._blobs = database, blobs
        self._alone = threading.Lock()
        self._compacted: frozenset[int] | None = None
        self._lock = threading.Lock()

    def compacted(self) -> frozenset[int]:
        """Each compacted `Snapshot.number`."""
        with self._lock:
            if self._compacted is None:
                with self._database.read() as session:
                    self._compacted = frozenset(number for (number,) in session.rows("FROM compacted_snapshots"))
            return self._compacted

    def repack(self, snapshots: Sequence[Snapshot]) -> Iterator[int]:
        """Yields after each bounded transaction how many snapshots it finished. It is safe to stop at any of them."""
        with self._alone:
            numbers = sorted({each.number for each in snapshots} - self.compacted())
            for generation, group in groupby(numbers, lambda number: number // _GENERATION):
                new, first = list(group), generation * _GENERATION
                with self._database.unhurried() as session:
                    plan = session.rows(_PLAN, as_json(new), first, first + _GENERATION - 1, generation)
                for ids in _batches(plan, _STEP_BYTES):
                    self._move(ids, generation)
                    yield 0
                with self._database.write() as session:
                    unused = "FROM packs WHERE id NOT IN (SELECT pack FROM packed_blobs)"
                    session.rows(f"INSERT INTO discarded SELECT coalesce(sum(octet_length(data)), 0) {unused}")
                    session.rows(f"DELETE {unused}")
                    session.insert("compacted_snapshots", {"snapshot": "BIGINT"}, [(number,) for number in new])
                with self._lock:
                    self._compacted = None
                yield len(new)

    def _move(self, ids: list[int], generation: int) -> None:
        contents = self._blobs.read(ids)
        groups = list(_batches([(id, len(contents[id])) for id in ids], _PACK_BYTES))
        packs = [
            (
                generation,
                sum(len(contents[id]) for id in group) // len(group),
                encode_pack([contents[id] for id in group]),
            )
            for group in groups
        ]
        asked = among(ids)
        with self._database.write() as session:
            digests = _shape_digests(session, asked)
            first = session.rows("SELECT coalesce(max(id), 0) + 1 FROM packs")[0][0]
            freed = f"coalesce(sum(octet_length(data) + {_ROW_BYTES}), 0)"
            session.rows(f"INSERT INTO discarded SELECT {freed} FROM blobs WHERE {AMONG}", *asked)
            for table in ("blobs", "packed_blobs"):
                session.rows(f"DELETE FROM {table} WHERE {AMONG}", *asked)
            session.insert("packs", _PACK, [(id, *pack) for id, pack in enumerate(packs, first)])
            rows = [
                (id, pack, position, digests.get(id))
                for pack, group in enumerate(groups, first)
                for position, id in enumerate(group)
            ]
            session.insert("packed_blobs", _PACKED, rows)

    def discarded_bytes(self) -> int:
        """Roughly what repacking has deleted since the space was last returned."""
        with self._database.read() as session:
            return int(session.rows("SELECT coalesce(sum(bytes), 0) FROM discarded")[0][0])

    def return_space(self) -> None:
        with self._alone:
            self._database.rewrite(emptied="discarded")

    def problems(self) -> tuple[str, ...]:
        """Where the snapshots and their stored detail disagree."""
        with self._database.read() as session:
            counts = {what: session.rows(sql)[0][0] for what, sql in _CHECKS.items()}
        return tuple(f"{plural(count, noun)} {fault}" for (noun, fault), count in counts.items() if count)


def _shape_digests(session: Session, asked: tuple[object, ...]) -> dict[int, bytes]:
    """Only a shape has to be known again: its id is part of what makes two file versions equal."""
    both = "(SELECT id, digest FROM blobs UNION ALL SELECT id, digest FROM packed_blobs)"
    shapes = f"SELECT id, digest FROM {both} WHERE {AMONG} AND id IN (SELECT shape FROM file_versions)"
    return dict(session.rows(shapes, *asked))


def _batches(sized: Sequence[tuple[int, ...]], most_bytes: int) -> Iterator[list[int]]:
    batch: list[int] = []
    total = 0
    for id, size in sized:
        batch.append(id)
        total += size
        if total >= most_bytes or len(batch) == _STEP_BLOBS:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
