"""The files of a checkout: which there are, and reading them without leaving it."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from .._errors import CovledgerError
from .._text import quote

MAX_SOURCE_BYTES = 16 << 20


def fold(path: str) -> str:
    """Equal for names that differ only in case or Unicode normalisation."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()


def relative_path(path: str, argument: str) -> str:
    """A caller's repository-relative path in normal form. Refuses one that could leave the repository."""
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
    if not parts or ".." in parts or "\0" in path or re.match(r"[/\\]|[A-Za-z]:[/\\]", path):
        raise CovledgerError(
            "path-outside-repository",
            f"{argument} must lie inside the repository, and {quote(path)} does not say that it does.",
            "Give a path from the repository's top folder, with no `..`.",
        )
    return "/".join(parts)


def disk_name(root: Path, path: str) -> bytes:
    """The bytes that name `path` below `root`. They differ from its UTF-8 only for a Latin-1 name."""
    name = path.encode()
    if not path.isascii() and max(path) <= "\xff" and not os.path.lexists(os.fsencode(root) + b"/" + name):
        latin = path.encode("latin-1")
        return latin if os.path.lexists(os.fsencode(root) + b"/" + latin) else name
    return name


def read_source(root: Path, path: str) -> tuple[bytes, os.stat_result] | None:
    """A regular file's bytes and status. `None` for a link, a missing file or one past MAX_SOURCE_BYTES."""
    try:
        fd = os.open(os.fsencode(root) + b"/" + disk_name(root, path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_SOURCE_BYTES:
            return None
        return os.read(fd, status.st_size), status
    finally:
        os.close(fd)


class SourceTree:
    """The repository's files that a report may name: tracked or untracked, but not ignored."""

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self.root = root
        self.paths = frozenset(paths)

    def __contains__(self, path: str) -> bool:
        return path in self.paths

    def ending_with(self, tail: str) -> Sequence[str]:
        """Files whose last whole components are `tail`. Case and normalisation count only if some file is exact."""
        folded = self.ending_like(fold(tail))
        return [path for path in folded if f"/{path}".endswith(f"/{tail}")] or folded

    def ending_like(self, folded_tail: str) -> Sequence[str]:
        return self._tails.get(folded_tail, ())

    def read(self, path: str) -> bytes | None:
        found = read_source(self.root, path) if path in self.paths else None
        return found[0] if found else None

    @cached_property
    def _tails(self) -> dict[str, list[str]]:
        tails: dict[str, list[str]] = {}
        for path in sorted(self.paths):
            tail = fold(path)
            while tail:
                tails.setdefault(tail, []).append(path)
                tail = tail.partition("/")[2]
        return tails
