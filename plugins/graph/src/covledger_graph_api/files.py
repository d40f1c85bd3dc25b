"""The files of one commit, as the search for an imported module sees them."""

import posixpath
from collections.abc import Iterable
from typing import Protocol


class Files(Protocol):
    """Only parsed files are in it. It notes each question, so that a file is linked again when an answer changes."""

    def exists(self, path: str) -> bool: ...

    def inside(self, directory: str) -> list[str]: ...

    def with_stem(self, name: str) -> list[str]: ...

    def in_folders_named(self, name: str) -> list[str]: ...

    def packages(self, manifest: str) -> list[tuple[str, str]]:
        """(name, folder) for each manifest of that file name, longest name first."""

    def is_test(self, path: str) -> bool: ...


def folder(path: str) -> str:
    return path.rpartition("/")[0]


def stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def nearest(path: str, others: Iterable[str]) -> list[str]:
    """Those that share the most folders with `path`."""
    shared = {each: posixpath.commonprefix([path, each]).count("/") for each in others}
    most = max(shared.values(), default=0)
    return [each for each, count in shared.items() if count == most]


def only_nearest(path: str, others: Iterable[str]) -> str | None:
    found = nearest(path, others)
    return found[0] if len(found) == 1 else None


def first_existing(files: Files, paths: Iterable[str]) -> str | None:
    return next((each for each in paths if files.exists(each)), None)


def ending(paths: Iterable[str], tail: str) -> list[str]:
    return [each for each in paths if f"/{each}".endswith(f"/{tail}")]
