"""Backing up, restoring, forgetting and checking what the evidence server keeps."""

import os
import re
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from covledger.api import CovledgerError, FileLock

from ._access import Scope, connected, enrol
from ._shelves import UNREADABLE, IndexFile


def back_up(database: Path, file: Path) -> None:
    if database.exists():
        with connected(database, "rw") as connection:
            connection.execute("VACUUM INTO ?", (str(file),))


def restore(database: Path, file: Path, repo_key: str | None) -> int:
    """Annotations are only ever added, so merging loses none that came after the backup."""
    with connected(file, "ro") as saved:
        scopes = saved.execute("SELECT repo_id, root, repo_key FROM scopes").fetchall()
        annotations = saved.execute("SELECT * FROM annotations ORDER BY rowid").fetchall()
    with connected(database, "rwc") as connection:
        ids = {
            # The id is a folder's name, and a client's configuration holds it.
            id: enrol(connection, id if re.fullmatch("[0-9a-f]{32}", id) else secrets.token_hex(16), root, key)
            for id, root, key in scopes
            if repo_key is None or key == os.fsencode(repo_key)
        }
        known = set(connection.execute("SELECT repo_id, id FROM annotations"))
        new = [(ids[id], *rest) for id, *rest in annotations if id in ids and (ids[id], rest[0]) not in known]
        connection.executemany("INSERT INTO annotations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", new)
    return len(new)


def forget(database: Path, repo_key: str) -> None:
    if not database.exists():
        return
    with connected(database, "rw") as connection:
        connection.execute("PRAGMA secure_delete = ON")
        asked = "SELECT repo_id FROM scopes WHERE repo_key = ?"
        for (id,) in connection.execute(asked, (os.fsencode(repo_key),)).fetchall():
            if (index := Scope(database, id).index_file).parent.exists():
                if FileLock(index.with_suffix(".lock")).is_held():
                    raise CovledgerError("busy", "It is being indexed.", "Wait for that to end, and ask again.", 503)
                shutil.rmtree(index.parent)
            for table in ("scopes", "annotations", "audit"):
                connection.execute(f"DELETE FROM {table} WHERE repo_id = ?", (id,))


def problems(database: Path) -> Iterator[CovledgerError]:
    if not database.exists():
        return
    try:
        with connected(database, "rw") as connection:
            if connection.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("database disk image is malformed")
            scopes = connection.execute("SELECT repo_id, root FROM scopes").fetchall()
    except CovledgerError as error:
        yield error
        return
    for id, root in scopes:
        try:
            if (index := Scope(database, id).index_file).exists():
                IndexFile.read_only(index).read_whole()
        except UNREADABLE:
            cause = f"The evidence index of {os.fsdecode(root)} cannot be read."
            yield CovledgerError("store-damaged", cause, "Run `covledger evidence index --full` there.", 500)
