"""Telling a full disk from a damaged store from any other failure, since each has another remedy."""

import errno
import mmap
import os
import re
from pathlib import Path

from ._errors import CovledgerError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# DuckDB and SQLite say it only in words.
_FULL = (*map(os.strerror, _NO_ROOM), "database or disk is full")
_DAMAGED = re.compile(
    r"Corrupt (?:database|WAL) file|not a valid DuckDB|Could not read enough bytes|Failure while replaying WAL"
    r"|Serialization Error|file is not a database|disk image is malformed"
)
# The write-ahead log of DuckDB's 1.5 storage format: a header, then entries of size, checksum and content.
_LOG_HEADER = re.compile(rb"d\0be\0\x02f\0\x10(?:[\0-\x7f]|[\x80-\xff]\x01){16}g\0[\x80-\xff]*[\0-\x7f]\xff\xff")
_LONGEST_HEADER, _ENTRY_HEAD = 64, 16
_COMMIT = b"\xe7\xfe}r/\xed=^d\0d\xff\xff"


def storage_failed(path: Path, error: Exception, if_damaged: str = "") -> CovledgerError:
    """What to say of a failure to use `path`. `if_damaged` is the remedy for a file that is not a project's store."""
    if full := disk_full(error, path):
        return full
    if _DAMAGED.search(str(error)):
        return store_damaged(path, _reason(error), if_damaged)
    remedy = "Check the file's permissions, and that its disk works and has room. Nothing was deleted."
    return CovledgerError("storage-failed", f"{path} cannot be used: {_reason(error)}.", remedy, 500)


def disk_full(error: BaseException, path: Path | None = None) -> CovledgerError | None:
    """`None` if a lack of room is not what went wrong."""
    if isinstance(error, OSError):
        reason = error.strerror if error.errno in _NO_ROOM else None
    else:
        reason = next((words for words in _FULL if words in str(error)), None)
    if reason is None:
        return None
    cause = f"There is no room to write {path or getattr(error, 'filename', None) or 'a file'} ({reason})."
    return CovledgerError("disk-full", cause, "Free some space and try again. What was stored is whole.", 507)


def store_damaged(path: Path, reason: str, remedy: str = "") -> CovledgerError:
    # Without its id both commands would act on the reader's own repository, which may be another.
    id = path.parent.name if path.parent.parent.name == "projects" else "ID"
    remedy = remedy or (
        f"Put a backup in its place with `covledger restore FILE --project {id}`, or give up this project's history "
        f"with `covledger forget {id}`. Other projects are not affected."
    )
    return CovledgerError("store-damaged", f"The store {path} is damaged ({reason}). Nothing was deleted.", remedy, 500)


def _reason(error: Exception) -> str:
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return text.partition("\n")[0].rstrip(".!")


def log_is_sound(log: Path) -> bool:
    """DuckDB takes a log that it cannot follow for one that a crash cut off, and drops the commits in the rest."""
    if not log.exists() or log.stat().st_size <= _LONGEST_HEADER:
        return True
    with log.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (header := _LOG_HEADER.match(data[:_LONGEST_HEADER])) is None:
            # A power cut can leave room that was never written.
            return re.search(rb"[^\0]", data) is None
        at = header.end()
        while (end := at + _ENTRY_HEAD + int.from_bytes(data[at : at + 8], "little")) <= len(data):
            if end == at + _ENTRY_HEAD:
                break
            at = end
        return data.find(_COMMIT, at) < 0
