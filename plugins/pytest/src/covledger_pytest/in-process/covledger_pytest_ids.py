"""Test ids, and the choice of tests by id."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

import pytest
from covledger_job import Job


class Ids:
    """pytest's node ids, but from the project's folder, since pytest's rootdir moves with its arguments."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._paths: dict[object, str] = {}
        self._key = pytest.StashKey[str]()

    def of_path(self, path: str | os.PathLike[str]) -> str:
        if path not in self._paths:
            whole, top = os.fspath(path), self._folder + os.sep
            is_plain = whole.startswith(top) and ".." not in whole
            relative = whole[len(top) :] if is_plain else os.path.relpath(whole, self._folder)
            self._paths[path] = relative.replace(os.sep, "/")
        return self._paths[path]

    def of(self, node: pytest.Item | pytest.Collector) -> str:
        """As it was when first asked, since xdist's groups and other plugins rename tests later."""
        if self._key not in node.stash:
            _, separator, names = node.nodeid.partition("::")
            node.stash[self._key] = self.of_path(node.path) + separator + names
        return node.stash[self._key]


def lineage(test: str) -> Iterator[str]:
    """An id, and those of its function, classes, file and folders."""
    path, _, names = test.partition("::")
    yield test
    parts = names.partition("[")[0].split("::") if names else []
    yield from ("::".join([path, *parts[:count]]) for count in range(len(parts), 0, -1))
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield "."


def scope(test: str) -> str:
    """What an id stands for. That of a conftest.py which failed to load stands for its folder."""
    folder, _, name = test.rpartition("/")
    return (folder or ".") if name == "conftest.py" and "::" not in test else test


def outermost(places: Iterable[str]) -> list[str]:
    """Given a folder and something in it, pytest 8 runs only the latter, and pytest 7 runs that twice."""
    named: dict[str, str] = {}
    for place in places:
        path, separator, names = place.partition("::")
        named.setdefault(os.path.relpath(path or ".") + separator + names, place)
    return [place for name, place in named.items() if named.keys().isdisjoint(set(lineage(name)) - {name})]


class Wanted:
    """`job.tests`. pytest is given only their files, because one id that it cannot find makes it run nothing."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._scopes = {scope(test) for test in job.tests} | {each.rstrip("/") for each in job.selectors}

    def is_everything(self) -> bool:
        return "." in self._scopes

    def places(self) -> list[str]:
        paths = dict.fromkeys(scope(test).partition("::")[0] for test in self._job.tests)
        found = [path for path in paths if os.path.exists(os.path.join(self._job.folder, path))]
        # pytest takes a bracket in a path for parameters, so such a file is reached through a folder above it.
        usable = (os.path.dirname(path.partition("[")[0]) if "[" in path else path for path in found)
        return list(dict.fromkeys(os.path.join(".", path) for path in usable))

    def includes(self, test: str) -> bool:
        return not self._scopes.isdisjoint(lineage(test))

    def missing(self, collected: Iterable[str], unloaded: Iterable[str]) -> list[str]:
        """Those that name nothing. A test in a file that was skipped or failed to load may well exist."""
        unknown = {scope(each) for each in unloaded}
        present = {name for test in (*collected, *unknown) for name in lineage(test)}
        return [test for test in self._job.tests if scope(test) not in present and unknown.isdisjoint(lineage(test))]
