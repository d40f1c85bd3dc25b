"""Which of the projects below a folder its pytest leaves to runs of their own."""

import posixpath
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from pathlib import Path

from covledger.api.services import Site
from covledger_python_api import Layout, Pythons

from ._configuration import Configuration, configuration, read

_OWN_ENVIRONMENT = (".venv", "venv", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile")


def apart(site: Site) -> list[str]:
    layout = site.service(Pythons).layout(site)
    if not layout.projects:
        return []
    own = configuration(site.folder)
    # The projects' tests may use the fixtures of a conftest.py above them.
    if own is None and not (site.folder / "conftest.py").is_file():
        return list(layout.projects)
    own = own or Configuration({})
    paths = [posixpath.normpath(each) for each in own.words("testpaths")] or ["."]
    named = [each for each in layout.projects if any(_overlap(each, path) for path in paths)]
    unnamed = [each for each in layout.projects if each not in named and "." in paths]
    reached = [each for each in unnamed if not _stands_alone(site, own, each)]
    if "importlib" not in own.flag("--import-mode") and _have_one_name(site, layout, reached):
        reached = []
    included = {each for each in (*named, *reached) if not _is_ignored(own, each)}
    return [each for each in layout.projects if each not in included]


def has_environment(folder: Path) -> bool:
    return any((folder / name).exists() for name in _OWN_ENVIRONMENT)


def _overlap(project: str, pattern: str) -> bool:
    """Whether a pattern of `testpaths` names the project, a folder in it or one around it."""
    for part, wanted in zip(project.split("/"), pattern.split("/"), strict=False):
        if wanted == "**":
            return True
        if not fnmatch(part, wanted):
            return False
    return True


def _is_ignored(own: Configuration, project: str) -> bool:
    ignored = [posixpath.normpath(each) for each in own.flag("--ignore", "--ignore-glob")]
    unentered = [each.rstrip("/") for each in own.words("norecursedirs")]
    return any(
        any(fnmatch(folder, each) for each in (*ignored, *unentered))
        or any(fnmatch(posixpath.basename(folder), each) for each in unentered)
        for folder in _lineage(project)
    )


def _lineage(path: str) -> Iterator[str]:
    while path:
        yield path
        path = posixpath.dirname(path)


def _stands_alone(site: Site, own: Configuration, project: str) -> bool:
    folder = site.folder / project
    if configuration(folder) or has_environment(folder):
        return True
    said = f"{own.settings} {read(site.folder, 'conftest.py')}".lower()
    return (folder / "manage.py").is_file() and not ("django" in said or own.flag("--ds"))


def _have_one_name(site: Site, layout: Layout, projects: Collection[str]) -> bool:
    """One process cannot import two packages named `tests`, so such projects are run one by one."""
    left_out = [each for each in layout.projects if each not in projects]
    packages = set[str]()
    for folder in set(map(posixpath.dirname, layout.own_tests(left_out))):
        top = None
        while folder and (site.folder / folder / "__init__.py").is_file():
            top, folder = folder, posixpath.dirname(folder)
        packages.update(filter(None, [top]))
    return len(set(map(posixpath.basename, packages))) < len(packages)
