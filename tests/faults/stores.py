import duckdb

_FIRST_TABLES = "covledger_migrations blobs file_versions snapshots snapshot_files snapshot_edits"


def make_first_version(store):
    """Take from a closed store, which was never compacted, all that came after the host's first migration."""
    with duckdb.connect(store) as connection:
        for (table,) in connection.execute("SHOW TABLES").fetchall():
            if table not in _FIRST_TABLES.split():
                connection.execute(f"DROP TABLE {table}")
        connection.execute("DELETE FROM covledger_migrations WHERE (owner, name) != ('covledger', 'snapshots')")
