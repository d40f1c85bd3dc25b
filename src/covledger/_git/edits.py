"""Whether a working tree has changed, told with one git process and no daemon."""

import hashlib
import os
import stat
from collections.abc import Collection
from pathlib import Path

from attrs import frozen

from .commands import git_output

_LARGEST_READ = 1 << 20
# How many words come before the path, by the kind of entry.
_FIELDS = {b"1": 8, b"u": 10, b"?": 1}


@frozen
class Edits:
    head: str | None
    tracked: str
    untracked: str
    """Digests of what differs from `head`. Each is empty if nothing does."""


def read_edits(root: Path, besides: Collection[Path] = ()) -> Edits:
    """`root` is the checkout's top."""
    asked = "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "-z"
    head, tracked, untracked = None, list[bytes](), list[bytes]()
    for entry in git_output(root, ("--no-optional-locks", *asked), b"").split(b"\0"):
        if entry.startswith(b"# branch.oid ") and not entry.endswith(b"(initial)"):
            head = entry.split()[2].decode()
        elif entry[:1] in _FIELDS:
            path = entry.split(b" ", _FIELDS[entry[:1]])[-1]
            if (file := root / os.fsdecode(path)) not in besides:
                (untracked if entry[:1] == b"?" else tracked).append(path + b"\0" + _stamp(file))
    return Edits(head, _digest(tracked), _digest(untracked))


def _stamp(file: Path) -> bytes:
    try:
        about = file.lstat()
        if stat.S_ISREG(about.st_mode) and about.st_size <= _LARGEST_READ:
            return hashlib.sha256(file.read_bytes()).digest()
    except OSError:
        return b"gone"
    return b"%d %d" % (about.st_size, about.st_mtime_ns)


def _digest(entries: list[bytes]) -> str:
    return hashlib.sha256(b"\0".join(sorted(entries))).hexdigest()[:32] if entries else ""
