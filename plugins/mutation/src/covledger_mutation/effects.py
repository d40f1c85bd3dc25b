"""What the unmutated tests do to the world. A mutant may do the same, and the files are then put back."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from attrs import frozen

_MOST_FILES, _MOST_BYTES = 500, 32 << 20


@frozen
class _Saved:
    mode: int
    data: bytes
    """A file's content, or a link's target."""


class Effects:
    def __init__(self, *, may_start_programs: bool) -> None:
        self._may_start_programs = may_start_programs
        self.allowed: set[str] = set()
        self._places: set[Path] = set()

    def learn(self, effects: Iterable[str]) -> None:
        """A place that is too large to put back stays forbidden."""
        for effect in set(effects) - self.allowed:
            verb, _, path = effect.partition(" ")
            if verb == "start" and not self._may_start_programs:
                continue
            if verb not in ("write", "remove"):
                self.allowed.add(effect)
            elif _is_small(Path(path)):
                self.allowed.add(effect)
                self._places.add(Path(path))

    @contextlib.contextmanager
    def undone(self) -> Iterator[None]:
        before = self._look()
        try:
            yield
        finally:
            after = self._look()
            for path in sorted(after.keys() - before.keys(), reverse=True):
                _remove(path)
            for path, saved in sorted(before.items()):
                if after.get(path) != saved:
                    _put_back(path, saved)

    def _look(self) -> dict[Path, _Saved]:
        found = {}
        for path in (each for place in self._places for each in _tree(place)):
            with contextlib.suppress(OSError):
                mode = path.lstat().st_mode
                if stat.S_ISLNK(mode):
                    found[path] = _Saved(mode, os.fsencode(path.readlink()))
                elif stat.S_ISREG(mode) or stat.S_ISDIR(mode):
                    found[path] = _Saved(mode, path.read_bytes() if stat.S_ISREG(mode) else b"")
        return found


def _tree(top: Path) -> Iterator[Path]:
    yield top
    for folder, subfolders, names in os.walk(top) if not top.is_symlink() else ():
        yield from (Path(folder, name) for name in (*subfolders, *names))


def _is_small(top: Path) -> bool:
    paths = list(islice(_tree(top), _MOST_FILES + 1))
    return len(paths) <= _MOST_FILES and sum(each.lstat().st_size for each in paths if each.exists()) <= _MOST_BYTES


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _put_back(path: Path, saved: _Saved) -> None:
    if os.path.lexists(path) and (stat.S_ISLNK(saved.mode) or stat.S_IFMT(path.lstat().st_mode ^ saved.mode)):
        _remove(path)
    if stat.S_ISLNK(saved.mode):
        path.symlink_to(os.fsdecode(saved.data))
        return
    if stat.S_ISDIR(saved.mode):
        path.mkdir(exist_ok=True)
    else:
        # In place, since a process may hold it open.
        path.write_bytes(saved.data)
    path.chmod(stat.S_IMODE(saved.mode))
