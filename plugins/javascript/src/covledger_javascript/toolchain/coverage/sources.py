"""The checkout's sources: which need a test, which package holds them, and which may lie behind built output."""

import json
import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from covledger.api.services import Site

from .._packages import manifest, section
from .._reads import CODE

_OUTPUTS = ("dist", "build", "out", "lib", "esm", "cjs", "es", "umd", "distribution")


class Sources:
    """Paths are absolute, with links resolved."""

    def __init__(self, site: Site) -> None:
        self.root, self._roles = site.root.resolve(), site.roles
        self._prefix = f"{self.root}/"
        self._listed = {self._prefix + path for path in site.files()}
        self.home_of, self.behind = cache(self._home_of), cache(self._behind)

    def is_measured(self, file: str) -> bool:
        path, roles = file.removeprefix(self._prefix), self._roles
        is_code = file in self._listed and file.endswith(CODE) and roles.is_code(path)
        return is_code and not (roles.is_test(path) or roles.is_configuration(path))

    def of_packages(self, homes: Iterable[Path]) -> set[str]:
        return {file for home in homes for file in self._by_home.get(home, ())}

    @cached_property
    def _by_home(self) -> dict[Path, list[str]]:
        found: dict[Path, list[str]] = {}
        for file in filter(self.is_measured, self._listed):
            if self._roles.needs_test(file.removeprefix(self._prefix)):
                found.setdefault(self.home_of(Path(file).parent), []).append(file)
        return found

    def _home_of(self, folder: Path) -> Path:
        """The package's top. A package.json that only says how to read the modules beside it makes none."""
        is_top = f"{folder}/package.json" in self._listed and manifest(folder).keys() - {"type"}
        return folder if is_top or folder == self.root or folder == folder.parent else self.home_of(folder.parent)

    def _behind(self, file: str) -> frozenset[str]:
        """The sources that a file with no source map may have been built from. None, if a person wrote it."""
        if not (file.endswith((".js", ".mjs", ".cjs")) and file.startswith(self._prefix) and Path(file).is_file()):
            return frozenset()
        stem = file.rpartition(".")[0]
        if twins := self._listed.intersection(stem + each for each in (".ts", ".tsx", ".mts", ".cts")):
            return frozenset(filter(self.is_measured, twins))
        home = self.home_of(Path(file).parent)
        top, *inner = Path(stem).relative_to(home).parts
        if file in self._listed:
            twins = self._listed.intersection(f"{home.joinpath('src', *inner)}{each}" for each in CODE)
            is_built = bool(inner) and (top == "dist" or (top in _OUTPUTS and bool(twins)))
        else:
            entries = json.dumps([manifest(home).get(key) for key in ("main", "module", "exports", "bin")])
            is_named = re.search(rf'"(?:\./)?{re.escape(top)}[/."]', entries) and top != "src"
            is_built = (bool(inner) and top in _OUTPUTS) or bool(is_named)
        if not is_built or "/node_modules/" in file.removeprefix(str(self.root)):
            return frozenset()
        return frozenset(each for each in self.of_packages(self._with_siblings(home)) if each != file)

    def _with_siblings(self, home: Path) -> set[Path]:
        """A bundle may hold the checkout's other packages that it requires."""
        named = {str(manifest(each).get("name")): each for each in self._by_home}
        found, left = {home}, [home]
        while left:
            at = left.pop()
            names = {*section(at, "dependencies"), *section(at, "devDependencies")}
            left += (more := {named[name] for name in names if name in named} - found)
            found |= more
        return found
