"""The files and folders that stand behind what watching.cjs logged."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

CODE = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
# Resolvers and compilers look for these in native code, or once for many test files.
_SETTINGS = ("package.json", "tsconfig.json", "jsconfig.json", ".swcrc")
_NOT_PROJECT = {"node_modules", ".git"}
_RANDOM_CHARACTERS = 6


def expand(read: str, root: Path) -> Iterator[str]:
    """The files and listed folders behind one read, by the name that was used and by the one that a link leads to."""
    named, tree, folders_only = read.partition("/**")
    try:
        real = os.path.realpath(named)
    except ValueError:  # No file has such a name.
        return
    for path in {os.path.normpath(named), real}:
        if not Path(path).is_relative_to(root):
            continue
        if not os.path.isdir(path):  # noqa: PTH112 (it never raises)
            yield path
            if read.endswith("/") or not os.path.splitext(path)[1]:  # noqa: PTH122
                yield f"{path}/"  # It may become a folder.
        elif tree:
            for at, folders, files in os.walk(path):
                folders[:] = set(folders) - _NOT_PROJECT
                yield f"{at}/"
                yield from () if folders_only else (f"{at}{os.sep}{name}" for name in files)
        elif read.endswith("/"):
            yield f"{path}/"


def covering(read: str) -> Iterator[str]:
    """The ways in which a write of this path may be logged: as itself, a folder above it, or mkdtemp's prefix."""
    path = read.partition("/**")[0].rstrip("/")
    yield path
    while path:
        yield f"{path}/"
        yield f"{path[:-_RANDOM_CHARACTERS]}*"
        path = path.rpartition("/")[0]


def candidates(sought: str) -> Iterator[str]:
    """The files that an import of this path may load."""
    # TypeScript lets `./a.js` stand for `./a.ts`.
    stem = re.sub(r"\.[cm]?jsx?$", "", sought)
    yield from (sought, f"{sought}/")
    yield from (stem + suffix for suffix in (*CODE, ".json"))


def listings(root: Path, files: Iterable[str]) -> set[str]:
    folders = {path.rpartition("/")[0] for path in files}
    return {f"{root / at}/" for folder in map(Path, folders) for at in (folder, *folder.parents)}


def settings(reads: Collection[str], root: Path) -> set[str]:
    """Present or not, since a new one takes over from that above it."""
    modules = (Path(read) for read in reads if read.endswith((*CODE, ".json")))
    folders = {at for folder in {file.parent for file in modules} for at in (folder, *folder.parents)}
    waiting = [str(at / name) for at in folders if at.is_relative_to(root) for name in _SETTINGS]
    found = set()
    while waiting:
        if (file := waiting.pop()) not in found and file.startswith(f"{root}/"):
            found.add(file)
            waiting += _extended(file) if not file.endswith("/package.json") else ()
    return found


def _extended(file: str) -> Iterator[str]:
    """The other configurations that a tsconfig.json extends or refers to."""
    try:
        text = Path(file).read_text("utf-8", errors="replace")
    except (OSError, ValueError):
        return
    folder = Path(file).parent
    for names in re.findall(r'"(?:extends|path)"\s*:\s*(\[[^\]]*|"[^"]*")', text):
        for name in re.findall(r'"([^"\0]+)"', names):
            # A workspace's package is a link in node_modules.
            starts = [folder] if name.startswith(".") else [at / "node_modules" for at in (folder, *folder.parents)]
            paths = (f"{start / name}{ending}" for start in starts for ending in ("", ".json", "/tsconfig.json"))
            yield from (os.path.realpath(path) for path in paths if os.path.isfile(path))  # noqa: PTH113
