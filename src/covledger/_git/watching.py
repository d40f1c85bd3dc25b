"""Knowing that a checkout has not changed, without asking git.

`git status` visits every file, which is most of the time of a repeated review. The kernel queues an inotify event
before the write that caused it returns, so an empty queue proves that nothing was written. Wherever that cannot be
relied on (another system, a network or shared folder, too many folders), git is asked every time.
"""

import os
import sys
import threading
import time
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import psutil

from .commands import git_output
from .places import GitFolders, Place

_LOCAL_FILE_SYSTEMS = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "tmpfs", "overlay", "zfs"})
_MOST_FOLDERS = 8_000
_MOST_CHECKOUTS = 8
# Bounds what no event reports: a write through a hard link elsewhere, or an edit of the global ignore file.
_TRUST_SECONDS = 10.0


class _Watcher:
    def __init__(self, root: Path, git: GitFolders) -> None:
        self._root, self._git = root, git
        self._inotify: Any = None
        self._usable = sys.platform == "linux" and _is_local(root) and _is_local(git.common)
        self._memo: dict[Hashable, Any] | None = None
        self._layout: tuple[int, bytes] | None = None
        self._since = 0.0
        self._lock = threading.Lock()

    def memo(self) -> dict[Hashable, Any]:
        with self._lock:
            if not self._usable:
                return {}
            from inotify_simple import flags

            events = self._inotify.read(timeout=0) if self._inotify else []
            moved = self._layout is None or self._layout[0] != self._root.stat().st_ino
            if events or moved or self._memo is None or time.monotonic() - self._since > _TRUST_SECONDS:
                # The first call may be the only one, so watching starts with the second.
                first, self._memo, self._since = self._memo is None, {}, time.monotonic()
                reshaped = flags.ISDIR | flags.Q_OVERFLOW | flags.IGNORED | flags.MOVE_SELF
                rules = (".gitignore", "exclude", "config", "index")
                if not first and (moved or not events or any(e.mask & reshaped or e.name in rules for e in events)):
                    self._watch(rebuild=moved or any(event.mask & reshaped for event in events))
            return self._memo if self._inotify else {}

    def _watch(self, rebuild: bool) -> None:
        from inotify_simple import INotify, flags

        layout, self._layout = self._layout, None
        asked = "status --porcelain -z -unormal --ignored=matching --no-renames --ignore-submodules=all"
        listing = git_output(self._root, asked.split()).split(b"\0")
        ignored = sorted(entry[3:-1] for entry in listing if entry.startswith(b"!! ") and entry.endswith(b"/"))
        current = self._root.stat().st_ino, b"\0".join(ignored)
        if rebuild or layout != current:
            self._close()
            changes = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
            mask = changes | flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF | flags.ONLYDIR
            skipped = {bytes(self._root) + b"/" + name for name in ignored}
            own, common = self._git.own, self._git.common
            deep = self._root, common / "refs", common / "info", common / "reftable", own / "reftable"
            pending = [bytes(folder) for folder in deep if folder.is_dir()]
            try:
                self._inotify = INotify()
                for folder in (own, common):
                    self._inotify.add_watch(folder, mask)
                for _ in range(_MOST_FOLDERS):
                    if not pending:
                        break
                    # Watch, then list: a folder made in between shows up as an event.
                    self._inotify.add_watch(parent := pending.pop(), mask)
                    with os.scandir(parent) as entries:
                        inside = [e.path for e in entries if e.is_dir(follow_symlinks=False) and e.name != b".git"]
                    pending += [path for path in inside if path not in skipped]
                self._usable = not pending
            except OSError as error:
                # A folder that vanished meanwhile is worth another try; the kernel's limits are not.
                self._usable = isinstance(error, FileNotFoundError | NotADirectoryError)
                self._close()
                return
            if pending:
                self._close()
        self._layout = current

    def _close(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None

    def close(self) -> None:
        with self._lock:
            self._usable = False
            self._close()


def _is_local(path: Path) -> bool:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    return bool(mounts) and max(reversed(mounts), key=lambda m: len(m.mountpoint)).fstype in _LOCAL_FILE_SYSTEMS


class Watchers:
    """One watcher for each of the most recently used checkouts."""

    def __init__(self) -> None:
        self._watchers: dict[Place, _Watcher] = {}
        self._lock = threading.Lock()

    def memo(self, place: Place) -> dict[Hashable, Any]:
        """A store for answers about `place`: the previous one if nothing has changed, else an empty one."""
        if not isinstance(place.git, GitFolders):
            return {}
        with self._lock:
            watcher = self._watchers.pop(place) if place in self._watchers else _Watcher(place.root, place.git)
            self._watchers[place] = watcher
            if len(self._watchers) > _MOST_CHECKOUTS:
                self._watchers.pop(next(iter(self._watchers))).close()
        return watcher.memo()

    def close(self) -> None:
        with self._lock:
            while self._watchers:
                self._watchers.popitem()[1].close()
