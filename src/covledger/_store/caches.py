"""What plugins keep for a folder of a checkout. It goes when that folder does."""

import contextlib
import hashlib
import os
import shutil
import time
from pathlib import Path

_OWNER = "folder"
# One that is being made has no owner yet.
_UNOWNED_SECONDS = 60


class Caches:
    def __init__(self, top: Path) -> None:
        self._top = top

    def of(self, folder: Path) -> Path:
        """A private folder that lasts as long as `folder` exists. Whatever is in it must be safe to delete."""
        cache = self._top / hashlib.sha256(bytes(folder)).hexdigest()[:12]
        if not (cache / _OWNER).exists():
            cache.mkdir(parents=True, exist_ok=True)
            (cache / _OWNER).write_bytes(bytes(folder))
            self.sweep()
        return cache

    def sweep(self) -> None:
        """Delete those of folders that are gone, such as removed worktrees."""
        for cache in self._top.glob("*/"):
            with contextlib.suppress(OSError):
                if _is_left_over(cache):
                    shutil.rmtree(cache)


def _is_left_over(cache: Path) -> bool:
    if (cache / _OWNER).is_file() and (owner := (cache / _OWNER).read_bytes()):
        return not Path(os.fsdecode(owner)).is_dir()
    return cache.stat().st_mtime < time.time() - _UNOWNED_SECONDS
