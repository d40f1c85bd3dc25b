"""Each package's own cover profile and log of files, from tests that `go test` runs side by side."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from covledger.api import decode
from covledger.api.services import TestJob

from ._packages import Package, Packages
from ._toolchain import Go

Block = tuple[int, int, int, int, int]
"""Line, column, last line, column, and the number of its statements."""
Profile = Mapping[Path, Mapping[Block, bool]]

# Go would merge the packages' profiles. It starts each binary in its package's folder, which tells them apart.
# The log is the one by which Go's own cache of results knows the files that tests open.
_STARTER = """out={kept}$(pwd -P)/-
: > "$out.began"
"$@" "-test.coverprofile=$out.profile" "-test.testlogfile=$out.log"
status=$?
: > "$out.ended"
exit $status
"""
# `go tool cover` appends a table of a source's blocks.
_TABLES = """cover=$1; shift
for file; do echo "//covledger $file"; "$cover" -mode=set -var=covledger "$file" | sed -n '/^var covledger = /,$p'; done
"""
_PROFILED = re.compile(r"^(.+)/([^/]+):(\d+)\.(\d+),(\d+)\.(\d+) (\d+) (\d+)$", re.MULTILINE)
_POSITION = re.compile(r"^\s*(\d+), (\d+), (0x[0-9a-f]+), // \[\d+\]$", re.MULTILINE)
_STATEMENTS = re.compile(r"^\s*(\d+), // \d+$", re.MULTILINE)
_FILES_AT_ONCE = 300


class Profiles:
    def __init__(self, job: TestJob, go: Go, packages: Packages) -> None:
        self._job, self._go, self._packages = job, go, packages
        self._kept, self._starter = job.scratch / "packages", job.scratch / "start.sh"
        self._starter.write_text(_STARTER.format(kept=shlex.quote(str(self._kept))), "utf-8")

    def file(self, package: Package, kind: str) -> Path:
        return Path(f"{self._kept}{(self._job.site.folder / package.folder).resolve()}/-.{kind}")

    def flags(self, packages: Collection[Package]) -> list[str]:
        """Without -coverpkg, a line would count only if its own package's tests ran it."""
        for package in packages:
            self.file(package, "log").parent.mkdir(parents=True, exist_ok=True)
        measured = {path for package in packages for path in self._packages.measured(package.import_path)}
        if len(packages) > 1:
            # The list of a large module's packages is too long for one argument.
            measured = {f"{self._packages.local[path].module.path}/..." for path in measured}
        return [f"-coverpkg={','.join(sorted(measured))}", f"-exec=/bin/sh '{self._starter}'"]

    def of(self, package: Package) -> Profile | None:
        """`None` if its process left none, as after a panic."""
        file = self.file(package, "profile")
        if not (text := decode(file.read_bytes()) if file.exists() else ""):
            return None
        found, linked = defaultdict[Path, dict[Block, bool]](dict), set(self._packages.measured(package.import_path))
        for path, name, first, start, last, end, statements, count in _PROFILED.findall(text):
            if path in linked:
                blocks = found[self._packages.local[path].folder / name]
                block = int(first), int(start), int(last), int(end), int(statements)
                blocks[block] = blocks.get(block, False) or count != "0"
        return found

    def of_the_rest(self, known: Collection[Path]) -> Profile:
        """The sources that no test links, and those with nothing to run."""
        files = [file for each in self._packages.local.values() for file in each.code if file not in known]
        found: dict[Path, Mapping[Block, bool]] = {
            file: {} for file in files if "func" not in self._packages.source(file).text
        }
        if rest := [str(file) for file in files if file not in found]:
            cover = os.fsdecode(self._go.ask("tool", "-n", "cover").stdout.strip())
            for start in range(0, len(rest), _FILES_AT_ONCE):
                argv = ["/bin/sh", "-c", _TABLES, "sh", cover, *rest[start : start + _FILES_AT_ONCE]]
                for part in os.fsdecode(self._job.site.ask(argv, seconds=300).stdout).split("//covledger ")[1:]:
                    file, _, tables = part.partition("\n")
                    if tables:
                        found[Path(file)] = dict.fromkeys(_blocks(tables), False)
        return found

    def report(self, packages: Iterable[Package]) -> tuple[Path, ...]:
        """One profile of them all, with absolute paths."""
        profiles = [profile for package in packages if (profile := self.of(package)) is not None]
        if not profiles:
            return ()
        profiles.append(self.of_the_rest({file for profile in profiles for file in profile}))
        with (report := self._job.scratch / "cover.out").open("w", encoding="utf-8", errors="surrogateescape") as out:
            out.write("mode: set\n")
            for file, blocks in (each for profile in profiles for each in profile.items()):
                for (first, start, last, end, statements), has_run in blocks.items():
                    out.write(f"{file}:{first}.{start},{last}.{end} {statements} {has_run:d}\n")
        return (report,)


def _blocks(tables: str) -> Iterable[Block]:
    for (first, last, columns), statements in zip(_POSITION.findall(tables), _STATEMENTS.findall(tables), strict=True):
        end, start = divmod(int(columns, 16), 1 << 16)
        yield int(first), start, int(last), end, int(statements)
