"""Modules of the product that have a test file's name, such as Jinja's `tests.py` or an `ab_test.py`."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from covledger.api import CovledgerError, Roles, decode, git_output

_IMPORT = re.compile(r"\s*(?:from\s+(\.*)([\w.]*)\s+)?import\s+\(?([^#]*)")
_FRAMEWORK = re.compile(r"\s*(?:from|import)\s+(?:pytest|unittest|django\.test)\b")
_GLOBS = {"GIT_LITERAL_PATHSPECS": "0"}


def misnamed_sources(root: Path, roles: Roles, paths: Collection[str]) -> set[str]:
    """Those of `paths` that a source imports, that lie in no folder of tests, and that import no test framework."""
    named = {
        path
        for path in paths
        if path.endswith(".py") and roles.holds_tests(path) and not roles.is_test(posixpath.dirname(path) + "/")
    }
    if not (named and (root / ".git").exists()):
        return set()
    imported = set[str]()
    for path, line in _imports_about_tests(root):
        if roles.of(path) == "source":
            imported.update(_modules(path, line))
        elif _FRAMEWORK.match(line):
            named.discard(path)
    return {path for path in named if not imported.isdisjoint(_names(path))}


def _imports_about_tests(root: Path) -> Iterator[tuple[str, str]]:
    asked = ["grep", "--untracked", "--no-color", "--no-line-number", "--no-column", "-I", "-z", "-E"]
    try:
        found = git_output(root, [*asked, r"^[[:space:]]*(from|import)[[:space:]].*test", "--", "*.py"], env=_GLOBS)
    except CovledgerError:
        return  # Also when no line matches.
    for row in found.splitlines():
        path, _, line = row.partition(b"\0")
        yield os.fsdecode(path), decode(line)


def _modules(path: str, line: str) -> Iterator[str]:
    """As paths with no suffix: from the checkout's top with a leading slash, or else from some folder of packages."""
    if not (found := _IMPORT.match(line)):
        return
    dots, module = found[1] or "", (found[2] or "").replace(".", "/")
    for name in ["", *re.findall(r"(?:^|,)\s*([\w.]+)", found[3])]:
        tail = posixpath.join(module, name.replace(".", "/")).rstrip("/")
        yield "/" + posixpath.normpath(posixpath.join(posixpath.dirname(path), "../" * (len(dots) - 1), tail))
        if not dots:
            yield tail if "/" in tail else f"/{tail}"


def _names(path: str) -> Iterator[str]:
    parts = path.removesuffix(".py").split("/")
    yield "/" + "/".join(parts)
    yield from ("/".join(parts[start:]) for start in range(len(parts) - 1))
