"""Which modules and tests a job runs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from covledger.api.services import TestJob
from covledger_java_api import Choice, Named

from ._sources import Sources


def choose(job: TestJob, sources: Sources) -> Choice | None:
    tests = {module: found for module in list(sources.files) if (found := sources.tests_of(module))}
    if not (wanted := [*job.selectors, *job.tests]):
        skipped = (module for module, files in tests.items() if all(sources.id(each) in job.skip for each in files))
        return Choice((), frozenset(skipped))
    paths = [Path(os.path.normpath(job.site.folder / id.partition("::")[0])) for id in wanted]
    if job.exhaustive or all(path in sources.files for path in paths):
        # A failure that is being checked may come of another class of its module.
        whole = {module for module in tests for path in paths if _holds(path, module, sources)}
        return Choice((), frozenset(tests.keys() - whole)) if any(map(Path.exists, paths)) else None
    named = {each for id, path in zip(wanted, paths, strict=True) for each in _named(id, path, sources)}
    return Choice(tuple(sorted(named, key=repr)), frozenset()) if named else None


def _holds(path: Path, module: Path, sources: Sources) -> bool:
    return module.is_relative_to(path) or sources.module_of(path) == module


def _named(id: str, path: Path, sources: Sources) -> Iterator[Named]:
    if path.is_dir():
        for module in list(sources.files):
            files = (each for each in sources.tests_of(module) if each.is_relative_to(path))
            yield from (Named(module, sources.class_of(each), None) for each in files if _may_have_tests(each))
    elif (home := sources.module_of(path)) and path.is_file():
        *classes, last = id.partition("[")[0].split("::")
        if not classes:
            yield Named(home, sources.class_of(path), None)
            return
        is_class = bool(re.search(rf"\bclass\s+{re.escape(last)}\b", sources.text(path)))
        inner, method = ([*classes[1:], last], None) if is_class else (classes[1:], last)
        # The first may be a second class at the file's top.
        owners = {"$".join([sources.class_of(path), *inner]), f"{sources.package(path)}.{'$'.join(inner)}".lstrip(".")}
        yield from (Named(home, owner, method) for owner in owners if owner and not owner.endswith("."))


def _may_have_tests(path: Path) -> bool:
    """By Surefire's names, which leave out the integration tests."""
    return bool(re.search(r"^Test|(?:Tests?|TestCase|Spec)$", path.stem)) and path.is_file()


def is_selected(id: str, wanted: str) -> bool:
    """Whether a test is, or lies in, what was asked for. A case stands for its method, which runs whole."""
    wanted = os.path.normpath(wanted.partition("[")[0])
    return wanted == "." or id == wanted or id.startswith((f"{wanted}/", f"{wanted}::", f"{wanted}["))
