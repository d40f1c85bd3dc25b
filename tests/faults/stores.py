"""Closed stores, and the formats that they are in."""

import hashlib
import re
from pathlib import Path

import duckdb

from covledger._store import schema
from covledger_evidence import _access
from covledger_snapshots import _saved
from covledger_upkeep import _archive

FIXTURES = Path(__file__).with_name("fixtures")
MADE_IN = Path("/tmp/covledger-fixture")
_FIRST_TABLES = "covledger_migrations blobs file_versions snapshots snapshot_files snapshot_edits"


def make_first_version(store):
    """Take from a closed store, which was never compacted, all that came after the host's first migration."""
    with duckdb.connect(store) as connection:
        for (table,) in connection.execute("SHOW TABLES").fetchall():
            if table not in _FIRST_TABLES.split():
                connection.execute(f"DROP TABLE {table}")
        connection.execute("DELETE FROM covledger_migrations WHERE (owner, name) != ('covledger', 'snapshots')")


def _digest(sql):
    """Comments and spacing may change."""
    return hashlib.sha256(" ".join(re.sub(r"--.*", "", sql).split()).encode()).hexdigest()[:16]


def formats(registry):
    """Each migration's place, name and SQL, and each other format's version."""
    owners = {"common": schema.COMMON, "project": schema.PROJECT, **registry.migrations()}
    return {
        *(f"{owner} {n} {m.name} {_digest(m.sql)}" for owner, each in owners.items() for n, m in enumerate(each, 1)),
        f"access.sqlite {_access._VERSION} {_digest(_access._SCHEMA)}",
        f"saved-snapshot {_saved.VERSION}",
        f"backup {_archive.VERSION}",
    }


def tables(store):
    with duckdb.connect(store, read_only=True) as connection:
        names = [name for (name,) in connection.execute("SHOW TABLES").fetchall()]
        return {name: connection.execute(f"FROM {name}").fetchall() for name in names}
