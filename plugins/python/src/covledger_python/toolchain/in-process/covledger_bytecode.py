"""Keeps PYTHONPYCACHEPREFIX from compiling all over again what Python has compiled before."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader

_STANDARD = os.path.dirname(os.__file__) + os.sep
# Covers coarse file clocks, and an edit between reading a source and writing its bytecode.
_MARGIN_SECONDS = 2
_stat = os.stat


def is_installed(file: str) -> bool:
    return file.startswith(_STANDARD) or f"site-packages{os.sep}" in file or f"dist-packages{os.sep}" in file


def is_projects_source(file: str) -> bool:
    return file.endswith(".py") and not is_installed(file) and f"in-process{os.sep}" not in file


def is_settled(bytecode: str | os.PathLike[str], source: str | os.PathLike[str]) -> bool:
    """Whether it was compiled well after its source last changed, and so is surely of today's text.

    Python checks only a source's size and whole seconds, which a quick edit can keep.
    """
    try:
        status = _stat(source)
        # ctime also moves when a tool restores the modification time.
        return max(status.st_mtime, status.st_ctime) + _MARGIN_SECONDS < _stat(bytecode).st_mtime
    except OSError:
        return False


def is_trusted(bytecode: str | os.PathLike[str], source: str | os.PathLike[str]) -> bool:
    return is_installed(os.fspath(source)) or is_settled(bytecode, source)


def usual_place(source: str, cached: str) -> str | None:
    """The same bytecode in the source's own `__pycache__`, if that can be trusted."""
    usual = os.path.join(os.path.dirname(source), "__pycache__", os.path.basename(cached))
    return usual if is_trusted(usual, source) else None


def reuse() -> None:
    """Where our cache lacks a module or may be out of date, read the usual one."""
    prefix, read = sys.pycache_prefix, SourceFileLoader.get_data
    if not prefix:
        return

    def get_data(self: SourceFileLoader, path: str) -> bytes:
        if not str(path).startswith(prefix) or path == self.path:
            return read(self, path)
        if is_trusted(path, self.path):
            try:
                return read(self, path)
            except FileNotFoundError:
                pass
        if usual := usual_place(str(self.path), path):
            return read(self, usual)
        raise FileNotFoundError(path)

    SourceFileLoader.get_data = get_data  # type: ignore[assignment, method-assign]
