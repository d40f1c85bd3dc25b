"""From import paths to repository files, by the go.mod files."""

import posixpath
import re

from covledger.api import Report, decode

_MODULE = re.compile(r"""^[^\S\n]*+module(?:\s*+\(\s*+|[ \t]+|(?=["`]))["`]?([^\s"`()]+)""", re.MULTILINE)
_FILE_PATH = re.compile(r"/|[A-Za-z]:/|\.\.?/")


class Modules:
    def __init__(self, report: Report) -> None:
        self._sources = report.sources
        folders: dict[str, list[str]] = {}
        for manifest in self._sources.ending_with("go.mod"):
            text = decode(self._sources.read(manifest) or b"").removeprefix("\ufeff")
            if found := _MODULE.search(re.sub(r"//.*", "", text)):
                folders.setdefault(found[1], []).append(manifest[: -len("go.mod")])
        self._folders = {module: _nearest(found, report.folder) for module, found in folders.items()}
        """Module path -> its folders, each empty or ending in a slash."""

    def locate(self, name: str) -> tuple[str, tuple[str, ...] | None]:
        """The path to report, and the files that it can be; `None` leaves that to the host."""
        # Outside any module or GOPATH, Go writes a folder as `_/its/absolute/path`.
        name = name[1:] if name.startswith("_/") else name
        slashed = name.replace("\\", "/")
        if not self._folders or _FILE_PATH.match(slashed):
            return name, None
        module = slashed
        while module := module.rpartition("/")[0]:
            if module in self._folders:
                inside = slashed[len(module) + 1 :]
                paths = [posixpath.normpath(folder + inside) for folder in self._folders[module]]
                return name, tuple(file for path in paths for file in self._spellings(path))
        # A dependency or the standard library, whatever names it shares with the repository.
        return name, ()

    def _spellings(self, path: str) -> list[str]:
        """The file itself, else those that differ from it only in case or Unicode normalisation."""
        if path in self._sources:
            return [path]
        return [file for file in self._sources.ending_with(path) if file.count("/") == path.count("/")]


def _nearest(folders: list[str], report_folder: str | None) -> list[str]:
    """Of several modules with one path, the one that holds the report, else all that Go would build."""
    built = [folder for folder in folders if not {"testdata", "vendor"} & set(folder.split("/"))]
    holding = [folder for folder in folders if report_folder is not None and f"{report_folder}/".startswith(folder)]
    return [max(holding, key=len)] if holding else built or folders
