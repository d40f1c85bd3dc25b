"""The Python projects below a folder."""

import posixpath
import re
from functools import lru_cache
from pathlib import Path

from covledger.api.services import Site
from covledger_python_api import Layout

from ._documents import read_text

# A file's name -> what it holds at a project's top, as opposed to one that only configures a linter.
_MARKS = {
    "pyproject.toml": r"(?m)^\[(?:project|build-system|dependency-groups|tool\.(?:poetry|pytest))\b",
    "setup.py": r"\bsetup\(",
    "setup.cfg": r"(?m)^\[(?:metadata|tool:pytest)\]",
    "pytest.ini": r"",
    "tox.ini": r"(?m)^\[(?:pytest|testenv)\]",
    "manage.py": r"django|execute_from_command_line",
}
_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")
# No suite is looked for in these, so their tests stay with the project around them.
_NO_PROJECTS = re.compile(r"(?:^|/)(?:\.[^/]*|examples?|samples?|fixtures?|templates?|docs?|vendor|third_party)/")


def layout(site: Site) -> Layout:
    return site.remember((__name__, "layout", site.folder), lambda: _find_layout(site))


def _find_layout(site: Site) -> Layout:
    top = _prefix(site)
    files = [path.removeprefix(top) for path in _telling_files(site) if path.startswith(top)]
    tests = tuple(path for path in files if path.rpartition("/")[2] not in _MARKS)
    folders = {path.rpartition("/")[0] for path in tests}
    with_tests = {parent for folder in folders for parent in _parents(f"{folder}/")}
    marks = [path for path in files if "/" in path and path.rpartition("/")[2] in _MARKS]
    projects = (
        folder for path in marks if (folder := posixpath.dirname(path)) in with_tests and _is_top(site, top + path)
    )
    return Layout(tests, tuple(sorted(set(map(posixpath.dirname, marks)))), tuple(sorted(set(projects))))


def project_tops(site: Site) -> set[Path]:
    """Of the whole checkout, with tests or without."""
    marks = (path for path in _telling_files(site) if path.rpartition("/")[2] in _MARKS)
    return {(site.root / path).parent for path in marks if _is_top(site, path)}


def upward(site: Site) -> list[Path]:
    """The site's folder, and those above it within the checkout."""
    return [site.folder, *(folder for folder in site.folder.parents if folder.is_relative_to(site.root))]


def _prefix(site: Site) -> str:
    return "" if site.folder == site.root else f"{site.folder.relative_to(site.root).as_posix()}/"


def _telling_files(site: Site) -> list[str]:
    """Each folder of a large repository is asked about, so the others are sifted out once."""
    return site.remember((__name__, site.root), lambda: sorted(filter(_is_telling, site.files())))


@lru_cache(1 << 17)
def _is_telling(path: str) -> bool:
    return path.rpartition("/")[2] in _MARKS or bool(_TEST_FILE.search(path))


def _parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts))]


def _is_top(site: Site, mark: str) -> bool:
    folder, name = posixpath.split(mark)
    if _NO_PROJECTS.search(mark) or site.roles.is_test(f"{folder}/"):
        return False
    is_package = folder and name != "manage.py" and f"{folder}/__init__.py" in site.files()
    return not is_package and bool(re.search(_MARKS[name], read_text(site.root / mark)))
