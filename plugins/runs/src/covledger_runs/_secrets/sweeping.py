"""Removing from a runner's cache the files in which it has put a secret."""

import contextlib
import os
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path

from .concealing import Concealer

# A file system's clock may be coarse.
_MARGIN_NS = 20_000_000


def remove_secrets(concealer: Concealer, cache: Path, spared: Collection[str]) -> None:
    """It reads what was written since the last sweep, which includes what a run left when the daemon died."""
    marker, since = cache / "swept", 0
    with contextlib.suppress(OSError, ValueError):
        since = int(marker.read_text()) - _MARGIN_NS
    marker.touch()
    began = marker.stat().st_mtime_ns
    for folder, subfolders, names in os.walk(cache):
        if folder == str(cache):
            subfolders[:] = [name for name in subfolders if not any(fnmatch(name, glob) for glob in spared)]
        for name in names:
            with contextlib.suppress(OSError):
                file = Path(folder, name)
                if file.stat().st_ctime_ns >= since and file.is_file() and concealer.finds_any(file.read_bytes()):
                    file.unlink()
    marker.write_text(str(began))
