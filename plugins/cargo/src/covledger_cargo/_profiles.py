"""From a target's raw profiles to what it covered."""

import os
import shutil
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import msgspec

from covledger.api import decode
from covledger.api.services import Site
from covledger_verify_api.tracing import Covered

from ._sources import Source
from ._toolchain import Llvm

Coverage = Mapping[Path, Covered]

# Its output may be larger than a helper's can be.
_EXPORT = """profdata=$1 cov=$2 kept=$3; shift 3
"$profdata" merge --sparse --failure-mode=all "--input-files=$kept/inputs" "--output=$kept/merged" &&
"$cov" export --skip-functions --skip-expansions "--instr-profile=$kept/merged" "$@" > "$kept/export.json"
"""
_SECONDS = 600


class Segment(msgspec.Struct, array_like=True):
    line: int
    column: int
    count: int
    has_count: bool
    is_entry: bool
    is_gap: bool = False

    @property
    def begins_code(self) -> bool:
        return self.is_entry and self.has_count and not self.is_gap


class _File(msgspec.Struct):
    filename: str
    segments: msgspec.Raw


class _Export(msgspec.Struct):
    files: list[_File]


class _Document(msgspec.Struct):
    data: list[_Export]


class NotRead(Exception):
    """With the tool's own words."""


class Profiles:
    def __init__(self, site: Site, llvm: Llvm, top: Path) -> None:
        self._site, self._llvm, self._top, self.source = site, llvm, top, cache(Source)

    def read(self, kept: Path, profiles: Collection[Path], objects: Sequence[Path]) -> Coverage:
        """`kept` is a folder to work in. With no profiles, it gives what could be covered."""
        if not objects:
            return {}
        (kept / "nothing.proftext").touch()
        (kept / "inputs").write_bytes(
            b"".join(b"1,%b\n" % bytes(each) for each in profiles or [kept / "nothing.proftext"])
        )
        named = [str(objects[0]), *(f"--object={each}" for each in objects[1:])]
        argv = ["/bin/sh", "-c", _EXPORT, "sh", self._llvm.profdata, self._llvm.cov, str(kept), *named]
        asked = self._site.ask(argv, seconds=_SECONDS)
        if asked.returncode:
            if "no coverage data found" in (said := decode(asked.stderr).strip()).lower():
                return {}
            raise NotRead(said)
        document = msgspec.json.decode((kept / "export.json").read_bytes(), type=_Document)
        found: dict[Path, Covered] = {}
        for file in (each for export in document.data for each in export.files):
            if self.is_wanted(path := Path(os.path.normpath(self._top / file.filename))):
                covered = self._covered(path, msgspec.json.decode(file.segments, type=list[Segment]))
                found[path] = merged([found[path], covered]) if path in found else covered
        return found

    def is_wanted(self, path: Path) -> bool:
        root = self._site.root
        return path.is_relative_to(root) and not self._site.roles.is_test(str(path.relative_to(root)))

    def _covered(self, path: Path, segments: Sequence[Segment]) -> Covered:
        source, starts = self.source(path), [each for each in segments if each.begins_code]
        covered, points = Covered(dict(lines_of(segments))), [(each.line, each.column) for each in starts]
        for (line, column), segment in zip(points, starts, strict=True):
            if not source.is_aside((line, column)):
                covered.regions[line, column, line, column] = segment.count > 0
        for name, start, end in source.functions:
            if (place := bisect_left(points, start)) < len(points) and points[place] < end:
                covered.functions[name, start[0], end[0]] = starts[place].count > 0
        return covered


def lines_of(segments: Iterable[Segment]) -> Iterator[tuple[int, bool]]:
    """By the rules of `llvm-cov show`: a line has the count that is carried into it, and those that begin on it."""
    carried: Segment | None = None
    for line, group in groupby(segments, lambda each: each.line):
        here = list(group)
        counts = [each.count for each in here if each.begins_code]
        if carried and carried.has_count:
            yield from ((between, carried.count > 0) for between in range(carried.line + 1, line))
            if not (here[0].is_entry and not here[0].has_count):
                counts.append(carried.count)
        if counts:
            yield line, any(counts)
        carried = here[-1]


def merged(several: Iterable[Covered]) -> Covered:
    whole = Covered()
    for each in several:
        whole.lines |= {key: ran or whole.lines.get(key, False) for key, ran in each.lines.items()}
        whole.regions |= {key: ran or whole.regions.get(key, False) for key, ran in each.regions.items()}
        whole.functions |= {key: ran or whole.functions.get(key, False) for key, ran in each.functions.items()}
    return whole


def collect_strays(top: Path, since: float, into: Path) -> list[Path]:
    """A program that is started with an empty environment writes its profile where it runs."""
    found = list[Path]()
    for folder, inner, names in os.walk(top):
        inner[:] = [each for each in inner if each not in ("target", ".git", "node_modules")]
        for file in (Path(folder, each) for each in names if each.startswith("default") and each.endswith(".profraw")):
            if file.stat().st_mtime >= since:
                found.append(Path(shutil.move(file, into / f"stray-{len(found)}.profraw")))
    return found


def write_lcov(coverages: Collection[Coverage], file: Path) -> Path:
    with file.open("w", encoding="utf-8", errors="surrogateescape") as out:
        for path in sorted({path for each in coverages for path in each}):
            covered = merged(each[path] for each in coverages if path in each)
            out.write(f"SF:{path}\n")
            for number, ((name, line, last), has_run) in enumerate(covered.functions.items()):
                out.write(f"FNL:{number},{line},{last}\nFNA:{number},{has_run:d},{' '.join(name.split())}\n")
            out.writelines(f"DA:{line},{has_run:d}\n" for line, has_run in sorted(covered.lines.items()))
            out.write("end_of_record\n")
    return file
