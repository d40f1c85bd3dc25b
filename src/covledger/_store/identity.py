"""Which repository a store belongs to, so that its history follows a move, and no stranger at its path inherits it."""

import contextlib
from pathlib import Path

import msgspec
from attrs import frozen

from .._errors import CovledgerError
from .._git.commands import run_git

_FILE = "repository.json"


@frozen
class Mark:
    """Of a git folder, read without writing to it."""

    made_ns: int
    """A move keeps it, even to another disk. A new clone has another."""
    inode: int


@frozen
class Identity:
    path: str
    """Where the store's rows say that the repository is."""
    mark: Mark | None
    """`None` without git."""
    first_commit: str | None

    def is_at(self, path: str) -> bool:
        """The same folder, or another clone of its history."""
        return self.mark is None or self.mark == mark_of(path) or self._has_first_commit(path)

    def has_moved(self, old: str, new: str) -> bool:
        def made(path: str) -> int | None:
            return mark.made_ns if (mark := mark_of(path)) else None

        if self.mark is None or self.mark.made_ns != made(new) or self.mark.made_ns == made(old):
            return False
        return self._has_first_commit(new) or self.mark == mark_of(new)

    def _has_first_commit(self, path: str) -> bool:
        return bool(self.first_commit and _ask(path, "cat-file", "-t", self.first_commit))

    def write(self, folder: Path) -> None:
        (draft := folder / f"{_FILE}.new").write_bytes(msgspec.json.encode(self))
        draft.replace(folder / _FILE)


def mark_of(path: str) -> Mark | None:
    # The last is for a bare repository, whose worktrees are elsewhere.
    for name in (".git/description", ".git/objects/info", "objects/info"):
        with contextlib.suppress(OSError):
            about = Path(path, name).stat()
            return Mark(about.st_mtime_ns, about.st_ino)
    return None


def read_identity(folder: Path) -> Identity | None:
    try:
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=Identity)
    except (OSError, msgspec.DecodeError):
        return None


def identify(path: str, known: Identity | None) -> Identity:
    if (mark := mark_of(path)) is None:
        return Identity(path, None, None)
    if known and known.first_commit and known.mark == mark:
        return Identity(path, mark, known.first_commit)
    return Identity(path, mark, _ask(path, "rev-list", "--max-parents=0", "HEAD", "--").rpartition("\n")[2] or None)


def _ask(path: str, *arguments: str) -> str:
    try:
        done = run_git(Path(path), arguments, env={"GIT_CEILING_DIRECTORIES": str(Path(path).parent)})
    except CovledgerError:
        return ""
    return "" if done.returncode else done.stdout.decode().strip()
