"""The plugin's tables: a row for each composite, and blobs that are shared by digest."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
import zstandard

from covledger.api import Cache, CovledgerError, Project, quote

from ._records import Composite, Source
from ._shapes import Region

_AMONG = """digest IN (SELECT unnest(from_json(?, '["VARCHAR"]')))"""
_BATCH = 500


class Blobs(dict[str, bytes]):
    """Those of a composite that is being made."""

    def put(self, value: object) -> str:
        data = msgspec.json.encode(value)
        digest = hashlib.sha256(data).hexdigest()[:32]
        if digest not in self:
            self[digest] = zstandard.compress(data, 3)
        return digest


class Store:
    def __init__(self, project: Project) -> None:
        self._project, self._database = project, project.database
        self._sources: Cache[Sequence[Source]] = Cache(4)
        self._regions: Cache[Sequence[Region]] = Cache(256)
        self._values: Cache[Sequence[int]] = Cache(512)

    def add(self, composite: Composite, blobs: Mapping[str, bytes]) -> None:
        with self._database.write() as session:
            known = {row[0] for row in session.rows(f"SELECT digest FROM composite_blobs WHERE {_AMONG}", _json(blobs))}
            new = [row for row in blobs.items() if row[0] not in known]
            session.insert("composite_blobs", {"digest": "VARCHAR", "data": "BLOB"}, new)
            session.rows(
                "INSERT INTO composite_snapshots SELECT coalesce(max(number), 0) + 1, ?, ?, ? FROM composite_snapshots",
                composite.id,
                composite.run_id,
                msgspec.json.encode(composite).decode(),
            )

    def _select(self, condition: str, *values: object) -> list[Composite]:
        with self._database.read() as session:
            rows = session.rows(f"SELECT record FROM composite_snapshots {condition} ORDER BY number DESC", *values)
        return [msgspec.json.decode(row[0], type=Composite) for row in rows]

    def all(self) -> list[Composite]:
        return self._select("")

    def of_run(self, run_id: str) -> Composite | None:
        return next(iter(self._select("WHERE run_id = ?", run_id)), None)

    def get(self, id: str) -> Composite:
        for composite in self._select("WHERE id = ?", id):
            return composite
        self._project.ids.refuse_foreign(id)
        if any(snapshot.id == id for snapshot in self._project.snapshots.all()):
            cause = f"{quote(id)} is an ordinary snapshot, and is given where a composite belongs."
            raise CovledgerError("mixed-selectors", cause, "Take an id from `covledger composites list`.")
        cause = f"This project has no composite {quote(id)}."
        raise CovledgerError("snapshot-not-found", cause, "Take an id from `covledger composites list`.", 404)

    def sources(self, composite: Composite) -> Sequence[Source]:
        """In the order of their paths."""
        digest = composite.sources
        return self._sources.get(digest, lambda: msgspec.json.decode(self._one(digest), type=list[Source]))

    def regions(self, source: Source) -> Sequence[Region]:
        digest = source.regions
        return self._regions.get(digest, lambda: msgspec.json.decode(self._one(digest), type=list[Region]))

    def values(self, source: Source) -> Sequence[int]:
        digest = source.values
        return self._values.get(digest, lambda: msgspec.json.decode(self._one(digest), type=list[int]))

    def each_values(self, sources: Sequence[Source]) -> Iterator[list[int]]:
        return (msgspec.json.decode(data, type=list[int]) for data in self._read([each.values for each in sources]))

    def each_regions(self, sources: Sequence[Source]) -> Iterator[list[Region]]:
        return (msgspec.json.decode(data, type=list[Region]) for data in self._read([each.regions for each in sources]))

    def _one(self, digest: str) -> bytes:
        return next(self._read([digest]))

    def _read(self, digests: Sequence[str]) -> Iterator[bytes]:
        for start in range(0, len(digests), _BATCH):
            batch = digests[start : start + _BATCH]
            with self._database.read() as session:
                found = dict(session.rows(f"SELECT digest, data FROM composite_blobs WHERE {_AMONG}", _json(batch)))
            yield from (zstandard.decompress(found[digest]) for digest in batch)


def _json(digests: Iterable[str]) -> str:
    return msgspec.json.encode(list(digests)).decode()
