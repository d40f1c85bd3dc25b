"""What coverage is reported for when a project does not say."""

import os
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from covledger.api.services import Site

from ..misnamed import misnamed_sources
from ._managers import is_environment

_NEVER = frozenset({"node_modules", "site-packages", "__pycache__"})
_BUILT = frozenset({"build", "dist"})


def project_sources(site: Site, apart: Collection[Path], besides: Collection[str] = ()) -> list[Path]:
    """The folder's Python files, without tests, environments, what git ignores and the projects that are `apart`.

    `besides` are paths from the checkout's top that the caller does not need.
    """

    @cache
    def is_foreign(folder: Path) -> bool:
        return folder != site.folder and (folder in apart or _is_foreign(folder) or is_foreign(folder.parent))

    top = site.folder.relative_to(site.root).as_posix() + "/" if site.folder != site.root else ""
    names = [name for name in site.files() if name.endswith(".py") and name.startswith(top)]
    files = [site.root / name for name in names if name not in besides and not site.roles.is_test(name[len(top) :])]
    if not (site.root / ".git").exists() or not names:
        files = list(_walk(site.folder))
    files = [file for file in files if is_source(site, site.folder, file)]
    misnamed = misnamed_sources(site.root, site.roles, [name for name in names if name not in besides])
    files += (site.root / name for name in misnamed if (site.root / name).is_file())
    return sorted(file for file in set(files) if not is_foreign(file.parent))


def is_source(site: Site, top: Path, file: Path) -> bool:
    return not site.roles.is_test(file.relative_to(top).as_posix()) and file.is_file() and not file.is_symlink()


def _is_foreign(folder: Path) -> bool:
    return folder.name.startswith(".") or folder.name in _NEVER or is_environment(folder)


def _walk(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        built = _BUILT if Path(folder) == top else ()
        subfolders[:] = [name for name in subfolders if name not in built and not _is_foreign(Path(folder, name))]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))
