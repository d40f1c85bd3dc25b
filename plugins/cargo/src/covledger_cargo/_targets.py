"""What Cargo runs as one: a test binary, or a library's doctests. And the ids of their tests."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

from covledger.api import decode

from ._build import Crate
from ._causes import Frame, find_file
from ._manifests import has_harness, read_toml

WHOLE = "main"
"""The one test of a binary with `harness = false` that names none."""

_DOCTEST = re.compile(r"(.*?) - (?:(.*) )?\(line (\d+)\)")
_MAY_HOLD_DOCTESTS = re.compile(r"```|~~~|//[/!] {4}|/\*[*!]|\bdoc\b")
_MODULE = re.compile(r'(?:\bpath\s*=\s*"([^"]+)"[^;{}]*?)?\bmod\s+(?:r#)?(\w+)\s*;')


class Tree(Protocol):
    """A site, or a copy of one."""

    @property
    def root(self) -> Path: ...

    @property
    def folder(self) -> Path: ...


class Target:
    def __init__(self, site: Tree, crate: Crate, number: int) -> None:
        self._site, self.crate, self.number = site, crate, number
        self.is_doctests = not crate.is_test
        self.has_harness = has_harness(read_toml(crate.package / "Cargo.toml"), crate.kind, crate.name)
        self.names: list[str] | None = None
        """Its tests, as its harness lists them. Doctests are not listed ahead, which would compile them twice."""
        self.text, self._modules = cache(_text), cache(self._modules_in)

    @property
    def title(self) -> str:
        kind = "doctests" if self.is_doctests else f"{self.crate.kind} {self.crate.name}"
        return f"{kind} of {self.relative(self.crate.root)}"

    @property
    def folders(self) -> list[Path]:
        """Those from which its output names files."""
        return [self.crate.top, self.crate.package]

    def relative(self, file: Path) -> str:
        return os.path.relpath(file, self._site.folder)

    @cached_property
    def files(self) -> frozenset[str]:
        """The units that it runs as, once its tests have been listed."""
        if self.is_doctests:
            holding = [each for each in self._sources if _MAY_HOLD_DOCTESTS.search(self.text(each))]
        else:
            holding = [self._locate(name.split("::"))[0] for name in self.names or ()]
        return frozenset(map(self.relative, [self.crate.root, *holding]))

    @cached_property
    def _sources(self) -> set[Path]:
        return {each for each in self.crate.files if each.suffix == ".rs" and each.is_relative_to(self._site.root)}

    def ids(self, names: Iterable[str]) -> dict[str, str]:
        """Name -> id. A doctest's is by its place among its item's, so that it outlasts an edit above it."""
        if not self.is_doctests:
            return {name: self._id(*self._locate(name.split("::"))) for name in names}
        found, counts = dict[str, str](), Counter[str]()
        for name in sorted(names, key=lambda each: (_parts(each)[0], _parts(each)[2])):
            path, item, _ = _parts(name)
            file, inner = self._locate(_without_generics(item).split("::") if item else [], whole=True)
            named = find_file(path, self.folders)
            if named and Path(named) in self._sources and Path(named) != file:
                file, inner = Path(named), _without_generics(item).split("::")[-2:]
            id = self._id(file if self.relative(file) in self.files else self.crate.root, [*filter(None, inner)])
            counts[id] += 1
            found[name] = f"{id}[doc{f' {counts[id]}' if counts[id] > 1 else ''}]"
        return found

    def _id(self, file: Path, names: Sequence[str]) -> str:
        return "::".join([self.relative(file), *(names or ["self"])])

    def written(self, name: str) -> Frame:
        if self.is_doctests:
            path, _, line = _parts(name)
            return Frame(find_file(path, self.folders) or str(self.crate.root), line)
        file, inner = self._locate(name.split("::"))
        found = re.search(rf"\bfn\s+{re.escape(inner[-1])}\b", text := self.text(file))
        return Frame(str(file), text.count("\n", 0, found.start()) + 1 if found else None)

    def _locate(self, names: Sequence[str], *, whole: bool = False) -> tuple[Path, list[str]]:
        """The file of a path in the crate, and the path's rest there. With `whole`, the last may be a module too."""
        file, folder, inner = self.crate.root, self.crate.root.parent, list[str]()
        for name in names if whole else names[:-1]:
            plain = name.removeprefix("r#")
            stated = [(folder if inner else file.parent) / path for path in self._modules(file).get(plain, ()) if path]
            usual = [folder / f"{plain}.rs", folder / plain / "mod.rs"] if plain in self._modules(file) else []
            places = (Path(os.path.normpath(each)) for each in (*stated, *usual))
            if found := next((each for each in places if each in self._sources), None):
                file, inner, folder = found, [], folder / plain if found in usual else found.parent
            else:
                inner, folder = [*inner, name], folder / plain
        return file, inner if whole else [*inner, names[-1]]

    def _modules_in(self, file: Path) -> dict[str, list[str]]:
        """Those with files of their own, and any #[path]."""
        found: dict[str, list[str]] = {}
        for path, name in _MODULE.findall(self.text(file)):
            found.setdefault(name, []).append(path)
        return found


def find_targets(site: Tree, crates: Iterable[Crate], *, doctests: bool) -> Iterator[Target]:
    # A library may be built twice, as when a build script uses it too.
    libraries = {each.package: each for each in crates if each.has_doctests and each.is_library and doctests}
    for number, crate in enumerate([*(each for each in crates if each.is_test), *libraries.values()]):
        yield Target(site, crate, number)


def _text(file: Path) -> str:
    return decode(file.read_bytes()) if file.is_file() else ""


def _parts(doctest: str) -> tuple[str, str, int]:
    """Its file, item and line."""
    found = _DOCTEST.match(doctest)
    return (found[1], found[2] or "", int(found[3])) if found else ("", doctest, 1)


def _without_generics(item: str) -> str:
    while (plainer := re.sub(r"<[^<>]*>", "", item)) != item:
        item = plainer
    return re.sub(r"[^\w:#]", "", item)
