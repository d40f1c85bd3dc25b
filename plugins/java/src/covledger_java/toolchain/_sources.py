"""The sources of a build: which module each is in, and which holds a class."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path

from covledger.api import decode
from covledger.api.services import Site
from covledger_java_api import SUFFIXES
from covledger_verify_api import Listing

from ..reader import list_tests, parse

_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)", re.MULTILINE)


class Sources:
    def __init__(self, site: Site, modules: Collection[Path]) -> None:
        self._site, self._modules = site, {site.folder, *modules}
        self.files = defaultdict[Path, list[Path]](list)
        """Each module's, of any kind."""
        for path in (site.root / each for each in site.files()):
            if module := self.module_of(path):
                self.files[module].append(path)
        self.text, self.listing, self.file_of = cache(self._text), cache(self._listing), cache(self._file_of)

    def module_of(self, path: Path) -> Path | None:
        return next((each for each in path.parents if each in self._modules), None)

    def id(self, path: Path) -> str:
        return os.path.relpath(path, self._site.folder)

    def tests_of(self, module: Path) -> list[Path]:
        """With their helpers."""
        return [each for each in self.files[module] if each.suffix in SUFFIXES and self._is_for_tests(each, module)]

    def _is_for_tests(self, path: Path, module: Path) -> bool:
        is_named_so = self._site.roles.is_test(str(path.relative_to(self._site.root)))
        return is_named_so or path.is_relative_to(module / "src/test")

    def package(self, path: Path) -> str:
        found = _PACKAGE.search(self.text(path))
        return found[1] if found else ""

    def class_of(self, path: Path) -> str:
        return f"{self.package(path)}.{path.stem}".lstrip(".")

    @cached_property
    def packages(self) -> set[str]:
        """Of the whole checkout, since a build may take sources from outside its folder."""
        listed = (self._site.root / each for each in self._site.files() if each.endswith(SUFFIXES))
        return {self.package(each) for each in listed if each.name != "module-info.java"}

    def _text(self, path: Path) -> str:
        return decode(path.read_bytes()) if path.is_file() else ""

    def _listing(self, path: Path) -> Listing:
        return list_tests(parse(self.text(path)), path.stem) if path.suffix == ".java" else Listing(())

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in (self._site.root / each for each in self._site.files() if each.endswith(SUFFIXES)):
            found[path.stem].append(path)
        return found

    def named(self, module: Path, package: str, name: str) -> Path | None:
        """The source of that name, with or without its suffix. The module's own comes before any other."""
        stem = name.partition(".")[0]
        fitting = [e for e in self._by_stem.get(stem, ()) if name in (stem, e.name) and self.package(e) == package]
        own = [each for each in fitting if self.module_of(each) == module]
        # A release's variant of a class has a longer path.
        return min(own or fitting[: len(fitting) == 1], key=lambda each: len(str(each)), default=None)

    def _file_of(self, module: Path, owner: str) -> Path | None:
        """Of a test class, by its binary name."""
        package, _, name = owner.partition("$")[0].rpartition(".")
        declares = re.compile(rf"\b(?:class|record|object)\s+{re.escape(name)}\b")
        others = (e for e in self.tests_of(module) if self.package(e) == package and declares.search(self.text(e)))
        return self.named(module, package, name) or next(others, None)
