"""The MCP conformance suite's results: a folder for each run of a scenario, with a checks.json in it."""

import os
import re
from collections.abc import Container
from pathlib import Path

from ._files import Unreadable, parse_json, read_bytes
from ._model import Row, Side

FILE_NAME = "checks.json"
_STAMP = re.compile(r"-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3}Z\Z")


def key_of(folder: Path, top: Path, side: Side | None, known: Container[str]) -> str | None:
    """`None` for a run against an authorization server, which is of neither side."""
    below = folder.relative_to(top).parts if folder.is_relative_to(top) else ()
    depth = len(below) or 1
    key = _key(folder, depth, side, known)
    if key is None or key in known:
        return key
    # `top` may lie inside the folders that a `/` in the scenario's name made.
    longer = (_key(folder, each, side, known) for each in range(depth + 1, len(folder.parts)))
    return next((each for each in longer if each in known), key)


def buried_key(folder: Path, key: str, side: Side | None, known: Container[str]) -> str | None:
    """The known key that an unknown one would be without its leading folders, such as a CI job's."""
    shorter = (_key(folder, depth, side, known) for depth in range(key.count("/"), 0, -1))
    return None if key in known else next((each for each in shorter if each in known), None)


def _key(folder: Path, depth: int, side: Side | None, known: Container[str]) -> str | None:
    name = _STAMP.sub("", "/".join(folder.parts[-depth:]))
    if name.startswith("authorization-server-"):
        return None
    client, server = f"client:{name}", f"server:{name.removeprefix('server-')}"
    if not name.startswith("server-"):
        return client
    # The prefix marks a server's run, unless it is the start of a client scenario's own name.
    if side:
        return client if side == "client" else server
    if os.path.lexists(folder / "stdout.txt"):
        return client
    return client if client in known and server not in known else server


def read_rows(path: Path, limit: int) -> list[Row]:
    rows = parse_json(read_bytes(path, limit))
    if not isinstance(rows, list):
        raise Unreadable("it is not a JSON array of checks")
    for number, row in enumerate(rows, 1):
        if not (isinstance(row, dict) and isinstance(row.get("id"), str) and isinstance(row.get("status"), str)):
            raise Unreadable(f"check {number} lacks the string id or status")
    return [(row["id"], row["status"]) for row in rows]
