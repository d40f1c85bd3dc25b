"""Which packages and tests a job runs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from covledger.api.services import TestJob

from ._packages import Package

Choice = Mapping[Package, Collection[str] | None]
"""The names of each package's tests and subtests, or `None` for all."""

_NAMES_IN_AN_ARGUMENT = 300


def choose(job: TestJob, packages: Collection[Package]) -> Choice:
    if not (job.selectors or job.tests):
        return {each: None for each in packages if not (each.files and all(file in job.skip for file in each.files))}
    of_file = {file: package for package in packages for file in package.files}
    whole, named = set[Package](), defaultdict[Package, set[str]](set)
    for id in (*job.selectors, *job.tests):
        file, _, name = id.partition("::")
        package = of_file.get(file)
        if package and name and (name.partition("/")[0], file) in package.tests:
            named[package].add(name)
        elif package and not name and job.exhaustive:
            # A failure that is being checked may come of another file of its package.
            whole.add(package)
        elif package and not name:
            named[package].update(test for test, home in package.tests if home == file)
        elif inside := [each for each in packages if _holds(id, each, below=bool(job.selectors))]:
            whole.update(inside)
        else:
            report_absent(job, id)
    return {each: None if each in whole else named[each] for each in packages if each in whole or named[each]}


def _holds(folder: str, package: Package, *, below: bool) -> bool:
    """As an id, a folder is one package that failed to build. As a selector, it is all below it too."""
    folder = folder.removesuffix("/...").removeprefix("./")
    return package.folder == folder or (below and (folder == "." or package.folder.startswith(f"{folder}/")))


def report_absent(job: TestJob, id: str) -> None:
    if job.tests:
        job.record("missing", ids=[id])
    else:
        job.record("problem", message=f"{id} names no package, test file or test that `go test` has here.")


def run_flags(names: Collection[str]) -> Iterator[str]:
    """One for each command. A test that is named runs with all its subtests."""
    outermost = sorted(name for name in names if not any(name[:at] in names for at in _slashes(name)))
    paths = ["/".join(f"^{_escaped(part)}$" for part in name.split("/")) for name in outermost]
    for start in range(0, len(paths), _NAMES_IN_AN_ARGUMENT):
        yield "-run=" + "|".join(paths[start : start + _NAMES_IN_AN_ARGUMENT])


def _slashes(name: str) -> Iterator[int]:
    return (at for at, letter in enumerate(name) if letter == "/")


def _escaped(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
