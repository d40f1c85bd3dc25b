"""The modules of a build, from its pom.xml files."""

import os
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from covledger_java_api import Module

_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")


class Pom:
    def __init__(self, file: Path, parent: "Pom | None") -> None:
        self.folder, self._parent = file.parent, parent
        try:
            self._root = ElementTree.parse(file).getroot()
        except (OSError, ValueError, LookupError, ElementTree.ParseError):
            # Maven will say what is wrong with it.
            self._root = ElementTree.Element("project")
        for each in self._root.iter():
            each.tag = each.tag.rpartition("}")[2]

    @cached_property
    def artifact(self) -> str:
        return self._root.findtext("artifactId", "").strip()

    @cached_property
    def lineage(self) -> list["Pom"]:
        """Itself, and the builds that list it, which are most often its parents."""
        return [self, *(self._parent.lineage if self._parent else ())]

    def texts(self, path: str) -> list[str]:
        return [(each.text or "").strip() for each in self._root.iterfind(path)]

    def inherited(self, path: str) -> list[str]:
        return [text for each in self.lineage for text in each.texts(path)]

    @cached_property
    def output(self) -> Path:
        return self._folder("build/directory", "target")

    @cached_property
    def classes(self) -> Path:
        return self._folder("build/outputDirectory", "${project.build.directory}/classes")

    def _folder(self, path: str, default: str) -> Path:
        written = self.expanded(next(iter(self.inherited(path)), default))
        return Path(os.path.normpath(self.folder / written))

    def expanded(self, text: str, depth: int = 0) -> str:
        def value(found: re.Match[str]) -> str:
            name = found[1].removeprefix("project.")
            if name == "build.directory" and not depth:
                return str(self._folder_of_build())
            known = {"basedir": str(self.folder), "artifactId": self.artifact}
            properties = (e for pom in self.lineage for e in pom._root.iterfind("properties/*") if e.tag == found[1])
            written = known.get(name) or next((each.text for each in properties), None)
            return self.expanded(written, depth + 1) if written and depth < 9 else found[0]

        return _PLACEHOLDER.sub(value, text)

    def _folder_of_build(self) -> Path:
        return self.folder / self.expanded(next(iter(self.inherited("build/directory")), "target"), 1)


def read_reactor(folder: Path, root: Path) -> list[Pom]:
    """With the modules of every profile, since which are active is known only to Maven."""
    found = dict[Path, Pom]()

    def add(file: Path, parent: Pom | None) -> None:
        if file.is_file() and file.is_relative_to(root) and file.parent not in found:
            found[file.parent] = pom = Pom(file, parent)
            for name in (*pom.texts(".//modules/module"), *pom.texts(".//subprojects/subproject")):
                path = Path(os.path.normpath(pom.folder / name))
                add(path if path.is_file() else path / "pom.xml", pom)

    add(folder / "pom.xml", None)
    return list(found.values())


def modules_of(poms: Collection[Pom]) -> list[Module]:
    direct = {pom.folder: set(_needed(pom, poms)) for pom in poms}
    modules = []
    for pom in poms:
        needs, left = set[Path](), [pom.folder]
        while left:
            new = direct[left.pop()] - needs
            needs |= new
            left += new
        modules.append(Module(pom.folder, (pom.classes,), (pom.output,), frozenset(needs)))
    return modules


def _needed(pom: Pom, poms: Collection[Pom]) -> Iterator[Path]:
    """As a dependency, a plugin or a processor. A list of managed versions needs nothing."""
    places = ("dependencies", "build", "profiles/profile/dependencies", "profiles/profile/build")
    parents = [each for each in poms if each.artifact in pom.texts("parent/artifactId")]
    holders = [each for holder in (pom, *parents) for each in holder.lineage]
    names = {pom.expanded(name) for e in holders for place in places for name in e.texts(f"{place}//artifactId")}
    # It may take sources or resources from any other folder.
    is_unknown = any("${" in name for name in names) or any("../" in text for text in pom.inherited("build//*"))
    yield from (each.folder for each in poms if is_unknown or each.artifact in names)
