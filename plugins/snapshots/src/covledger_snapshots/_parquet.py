"""A folder of Parquet files that only ever gains whole ones.

A file is named after the snapshot or run that it holds. So the folder needs no index and no lock, and whoever writes
or copies the same thing again adds no row.
"""

import contextlib
import os
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import msgspec

from ._tables import TABLES, Row, Table

_ABANDONED_SECONDS = 86400
_CONFIG = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false", "threads": "1"}


class Folder:
    def __init__(self, root: Path, project: str, check: Callable[[], None]) -> None:
        """`check` raises once the work should stop."""
        self._root, self._project, self._check = root, project, check
        # Spark and Trino pass over names that begin with an underscore.
        self._staging = root / "_staging"
        self._staging.mkdir(parents=True, exist_ok=True)
        for left in self._staging.glob("*.tmp"):
            with contextlib.suppress(OSError):
                if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                    left.unlink()
        self._scratch = TemporaryDirectory(prefix="covledger-")
        self._duckdb = duckdb.connect(config={**_CONFIG, "temp_directory": self._scratch.name})
        self._duckdb.execute("SET enable_progress_bar = false")

    def close(self) -> None:
        self._duckdb.close()
        self._scratch.cleanup()

    def path(self, table: Table, moment: datetime, name: str) -> Path:
        day = moment.astimezone(UTC).date()
        return self._root / table.name / f"project={self._project}" / f"date={day}" / f"{name}.parquet"

    def add(self, moment: datetime, name: str, parts: Iterable[tuple[Table, Iterable[Row]]]) -> bool:
        """Write the parts that are missing, and only then show them, in their order. Says whether any was."""
        staged: dict[Path, Path] = {}
        try:
            for table, rows in parts:
                if not (target := self.path(table, moment, name)).exists():
                    staged[target] = self._staging / f"{secrets.token_hex(12)}.tmp"
                    self._write(table.columns, rows, staged[target])
            for target, file in staged.items():
                _publish(file, target)
        finally:
            for file in staged.values():
                file.unlink(missing_ok=True)
        return bool(staged)

    def declare_empty_tables(self) -> None:
        """Readers take a table without files for an error, so such a one gets a file without rows."""
        for table in TABLES:
            if not any((self._root / table.name).glob("*/*/*.parquet")):
                self.add(datetime.fromtimestamp(0, UTC), "empty", [(table, ())])

    def _write(self, columns: Mapping[str, str], rows: Iterable[Row], target: Path) -> None:
        # Through a file, DuckDB streams the rows; as parameters it would hold them all.
        source, encode = Path(self._scratch.name, "rows.json"), msgspec.json.Encoder().encode
        with source.open("wb") as file:
            for row in rows:
                self._check()
                file.write(encode(row) + b"\n")
        values = ", ".join(f'{"unnest" * kind.endswith("]")}("{name}") AS "{name}"' for name, kind in columns.items())
        types = ", ".join(f"'{name}': '{kind}'" for name, kind in columns.items())
        read = f"read_json($source, format = 'newline_delimited', hive_partitioning = false, columns = {{{types}}})"
        copy = f"COPY (SELECT {values} FROM {read}) TO $target (FORMAT parquet, COMPRESSION zstd)"
        try:
            self._duckdb.execute(copy, {"source": str(source), "target": str(target)})
        except duckdb.IOException as error:
            raise OSError(0, str(error).partition("\n")[0]) from error
        with target.open("rb") as written:
            os.fsync(written.fileno())


def _publish(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Unlike a rename, a link never replaces what another export has just put there.
        os.link(file, target)
    except OSError:
        # Some file systems have no links.
        if not target.exists():
            file.replace(target)
