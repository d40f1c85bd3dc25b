"""The packages of a run, as `go list` sees them."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

import msgspec
from attrs import frozen

from covledger.api import decode

from ._modules import modules_of
from ._sources import Source
from ._toolchain import Go, patterns

Names = tuple[str, ...]

# Go does not look for packages there.
_PASSED_OVER = re.compile(r"(?:^|/)(?:[._]|testdata/|vendor/)")


class Module(msgspec.Struct, rename="pascal", frozen=True):
    path: str = ""
    go_mod: str = ""


class Fault(msgspec.Struct, rename="pascal", frozen=True):
    err: str = ""


class Listed(msgspec.Struct, rename="pascal", frozen=True):
    """A package, or its variant for a test binary, whose `import_path` then ends in ` [x.test]`."""

    import_path: str
    dir: str = ""
    name: str = ""
    standard: bool = False
    dep_only: bool = False
    for_test: str = ""
    module: Module = Module()
    error: Fault | None = None
    imports: Names = ()
    go_files: Names = ()
    cgo_files: Names = ()
    test_go_files: Names = ()
    x_test_go_files: Names = ()
    embed_files: Names = ()
    ignored_go_files: Names = ()

    @property
    def plain_path(self) -> str:
        return self.import_path.partition(" ")[0]

    @property
    def folder(self) -> Path:
        return Path(self.dir)

    @property
    def code(self) -> list[Path]:
        return [self.folder / name for name in (*self.go_files, *self.cgo_files)]


@frozen(eq=False)
class Package:
    """One whose tests the run includes. Its paths are from the site's folder, as in ids."""

    import_path: str
    folder: str
    files: Names
    """Its test files."""
    tests: tuple[tuple[str, str], ...]
    """(function, file), in the order in which they run. Its two test packages may each have a function of one name."""

    def ids(self) -> Iterator[str]:
        return (f"{file}::{name}" for name, file in self.tests)


class NotListed(Exception):
    """With Go's own words."""


class Packages:
    def __init__(self, go: Go, flags: Sequence[str]) -> None:
        self._site, self.source = go.site, cache(Source)
        fields = ",".join(each.encode_name for each in msgspec.structs.fields(Listed))
        asked = go.ask("list", "-e", "-deps", "-test", f"-json={fields}", *flags, *patterns(go.site))
        # Go prints one indented object after another.
        objects = re.findall(rb"(?ms)^\{.*?^\}", asked.stdout)
        self._listed = {each.import_path: each for each in map(msgspec.json.Decoder(Listed).decode, objects)}
        go.require_able("\n".join(each.error.err for each in self._listed.values() if each.error))
        if asked.returncode:
            go.require_able(said := decode(asked.stderr).strip())
            raise NotListed(said)
        self.local = {
            path: each
            for path, each in self._listed.items()
            if self._is_local(each) and not each.for_test and not self._is_test_binary(each)
        }
        """Those whose sources are the checkout's own, in any module."""
        self.own = {path: self._package(each) for path, each in self.local.items() if not each.dep_only}

    def _is_local(self, listed: Listed) -> bool:
        root = self._site.root
        is_inside = listed.folder.is_relative_to(root) and not listed.standard
        # Vendored packages have no go.mod, and the module cache may lie in the checkout.
        return is_inside and bool(listed.module.go_mod) and "/@v/" not in listed.module.go_mod

    def _is_test_binary(self, listed: Listed) -> bool:
        tested = self._listed.get(listed.import_path.removesuffix(".test"), listed)
        return tested is not listed and tested.dir == listed.dir

    def _package(self, listed: Listed) -> Package:
        folder = listed.folder.relative_to(self._site.folder)
        files = tuple(str(folder / name) for name in (*listed.test_go_files, *listed.x_test_go_files))
        tests = tuple((name, file) for file in files for name in self._tests_in(file))
        return Package(listed.import_path, str(folder), files, tests)

    def _tests_in(self, file: str) -> list[str]:
        return [each.name for each in self.source(self._site.folder / file).functions if each.is_test]

    def linked(self, import_path: str) -> list[Listed]:
        """What a package and its tests are built from, without the standard library."""
        found, left = dict[str, Listed](), [f"{import_path}.test", import_path]
        while left:
            if (each := self._listed.get(left.pop())) and not each.standard and each.import_path not in found:
                found[each.import_path] = each
                left += each.imports
        return [each for each in found.values() if not self._is_test_binary(each)]

    def measured(self, import_path: str) -> list[str]:
        return sorted({each.plain_path for each in self.linked(import_path)} & self.local.keys())

    @cached_property
    def constrained(self) -> list[str]:
        """The ids of the tests in files that build constraints leave out."""
        site, modules = self._site, set(modules_of(self._site))
        top = "" if site.folder == site.root else f"{site.folder.relative_to(site.root)}/"
        files = {path.removeprefix(top) for path in site.files() if path.startswith(top)}
        built = {file for package in self.own.values() for file in package.files}

        def module(file: str) -> str | None:
            return next((str(each) for each in Path(file).parents if str(each / "go.mod") in files), None)

        others = (file for file in files - built if file.endswith("_test.go") and not _PASSED_OVER.search(file))
        return [
            f"{file}::{name}" for file in sorted(others) if module(file) in modules for name in self._tests_in(file)
        ]
