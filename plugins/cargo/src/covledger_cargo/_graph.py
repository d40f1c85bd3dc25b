"""Which of the project's crates a target is built from, and which of its programs it may start."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ._build import Crate, Workspace
from ._manifests import read_toml
from ._targets import Target

_STARTS_PROGRAMS = re.compile(r"process::(?:\{[^}]*)?\bCommand\b|\bCommand::cargo_bin|cargo_bin|CARGO_BIN_EXE")


class Graph:
    def __init__(self, workspace: Workspace, crates: Sequence[Crate]) -> None:
        self._crates, self._of = crates, defaultdict[Path, list[Crate]](list)
        self._members = {Path(each.manifest_path).parent: each for each in workspace.packages}
        for crate in crates:
            self._of[crate.package].append(crate)
        # Only members' dependencies are known, and a patch may put a member below any other crate.
        is_patched = not {"patch", "replace"}.isdisjoint(read_toml(Path(workspace.workspace_root, "Cargo.toml")))
        self._is_known = not is_patched and self._of.keys() <= self._members.keys()

    def packages(self, crate: Crate, *, with_dev: bool) -> set[Path]:
        if not self._is_known:
            return set(self._of)
        first = self._dependencies(crate.package, ("dev",)) if with_dev else []
        return self._below([crate.package, *first])

    def _below(self, packages: Iterable[Path]) -> set[Path]:
        found, left = set[Path](), list(packages)
        while left:
            if (package := left.pop()) not in found:
                found.add(package)
                left += self._dependencies(package, (None, "build"))
        return found

    def _dependencies(self, package: Path, kinds: Sequence[str | None]) -> list[Path]:
        needs = self._members[package].dependencies if package in self._members else ()
        return [Path(each.path) for each in needs if each.path and each.kind in kinds]

    def linked(self, crate: Crate, *, with_dev: bool) -> set[Crate]:
        """With itself and the build scripts."""
        others = (each for package in self.packages(crate, with_dev=with_dev) for each in self._of.get(package, ()))
        return {crate, *(each for each in others if each.is_library or each.kind == "custom-build")}

    def programs(self, target: Target) -> set[Crate]:
        """Those that it may start: its package's, and any if it names the means."""
        linked = (each for each in self.linked(target.crate, with_dev=True) if each.kind != "custom-build")
        texts = (target.text(file) for crate in linked for file in crate.files if file.suffix == ".rs")
        programs = {each for each in self._crates if each.kind in ("bin", "example") and not each.is_test}
        if any(map(_STARTS_PROGRAMS.search, texts)):
            return programs
        own = (each for each in programs if each.package == target.crate.package and each.kind == "bin")
        return set(own) if target.crate.kind == "test" else set()

    def inputs(self, target: Target) -> set[Crate]:
        started = (each for program in self.programs(target) for each in self.linked(program, with_dev=False))
        return {*self.linked(target.crate, with_dev=True), *started}

    def run_by_builds(self, crates: Iterable[Crate]) -> set[Crate]:
        """The libraries that their build scripts use."""
        used = self._below(each for crate in crates for each in self._dependencies(crate.package, ("build",)))
        return {each for package in used for each in self._of.get(package, ()) if each.is_library}

    def has_outside_helpers(self, crate: Crate) -> bool:
        member = self._members.get(crate.package)
        return member is None or any(each.kind == "dev" and not each.path for each in member.dependencies)
