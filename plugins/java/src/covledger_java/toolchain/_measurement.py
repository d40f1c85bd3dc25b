"""What JaCoCo saw each module's tests run.

`CovledgerMeasure` follows a plan, and writes its findings. Both are lines of words between tabs, and name a module by
a number. A `class` is followed by its `lines`, for `all` and for each module that ran it. Each line is its number, the
instructions that ran, the branches taken, all branches, and whether it is a lambda's.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import Factory, define

from covledger.api import clip, decode
from covledger.api.services import TestJob
from covledger_java_api import Module

from ._jacoco import INSTALL, find_jacoco, helpers, no_jacoco
from ._jdk import find_jdk
from ._sources import Sources

Piece = tuple[str, int]
"""A class, and a place among its lines. Two methods on one line are two pieces."""


@define
class Line:
    number: int
    has_run: bool
    taken: int
    branches: int
    is_lambda: bool


Lines = dict[Piece, Line]


@define
class Measurement:
    whole: dict[Path, Lines] = Factory(lambda: defaultdict(dict))
    """By source, for all processes together."""
    by_module: dict[Path, dict[Path, Lines]] = Factory(lambda: defaultdict(lambda: defaultdict(dict)))
    """Also for those that were skipped, if their last run still holds."""
    unmeasured: set[Path] = Factory(set)
    """Sources whose classes have no line numbers, or were rewritten as they were loaded."""
    seen: set[Path] = Factory(set)
    """The modules for which a process gave coverage."""
    mixed: set[Path] = Factory(set)
    """Those that may have been given another's."""
    problem: str | None = None


class Measurer:
    def __init__(self, job: TestJob, sources: Sources) -> None:
        if (jacoco := find_jacoco(job.site)) is None:
            raise no_jacoco()
        self._job, self._sources, self._jdk, self._version = job, sources, find_jdk(job.site), jacoco.version
        self._helpers, self._folder = helpers(job.site, self._jdk, jacoco), job.scratch / "jacoco"
        self._folder.mkdir()
        (self._folder / "includes").write_text(_includes(sources.packages), "utf-8")
        self.agent = f"-javaagent:{self._helpers.agent}={self._folder}"

    def measure(
        self, modules: Sequence[Module], tests: Mapping[Path, set[str]], skipped: Collection[Path]
    ) -> Measurement:
        """`tests` has the classes that ran in each module."""
        plan, found = self._folder / "plan", self._folder / "found"
        plan.write_text("".join("\t".join(map(str, e)) + "\n" for e in self._plan(modules, tests, skipped)), "utf-8")
        argv = [str(self._jdk.java), "-XX:TieredStopAtLevel=1", "-cp", self._helpers.classpath, "CovledgerMeasure"]
        done = self._job.site.ask([*argv, str(plan), str(found)], seconds=900)
        if done.returncode:
            said = [line for line in decode(done.stderr).splitlines() if line[:1].strip()][-1:]
            problem = f"JaCoCo {self._version} cannot read the classes ({clip(''.join(said), 200)}). {INSTALL}"
            return Measurement(problem=problem)
        return self._read(found.read_text("utf-8"), [each.folder for each in modules])

    def _plan(
        self, modules: Sequence[Module], tests: Mapping[Path, set[str]], skipped: Collection[Path]
    ) -> Iterator[Sequence[object]]:
        for number, module in enumerate(modules):
            yield ("group", number, *(owner.replace(".", "/") for owner in tests.get(module.folder, ())))
        yield from (("process", each) for each in self._folder.glob("*.exec") if each.stat().st_size)
        # JaCoCo only counts a line's branches, so those that two modules take can be added up by it alone.
        for number, module in enumerate(modules if self._job.mode == "trace" and modules[1:] else ()):
            kept = self._kept(module)
            if module.folder in tests:
                for each in kept.parent.glob(f"{kept.name.partition('-')[0]}-*"):
                    each.unlink(missing_ok=True)
                yield "save", number, kept
            elif module.folder in skipped and kept.exists():
                yield "load", number, kept
        for number, module in enumerate(modules):
            yield from (("classes", number, each) for each in module.classes if each.is_dir())

    def _kept(self, module: Module) -> Path:
        """Named by the module, and by all the code that went into it."""
        folders = sorted({module.folder, *module.needs})
        code = (each for folder in folders for each in self._sources.files[folder] if "src" in each.parts)
        digest = hashlib.sha256(self._version.encode())
        for each in filter(Path.is_file, code):
            digest.update(hashlib.sha256(each.read_bytes()).digest())
        name = hashlib.sha256(bytes(module.folder)).hexdigest()
        return self._job.site.cache / "executions" / f"{name[:16]}-{digest.hexdigest()[:16]}"

    def _read(self, text: str, folders: Sequence[Path]) -> Measurement:
        found, owner, source = Measurement(), "", None
        for kind, *words in (line.split("\t") for line in text.splitlines()):
            if kind in ("alone", "mixed"):
                found.seen.add(folders[int(words[0])])
                if kind == "mixed":
                    found.mixed.add(folders[int(words[0])])
            elif kind != "lines":
                owner, (package, _, name) = words[1], words[1].replace("/", ".").rpartition(".")
                source = self._sources.named(folders[int(words[0])], package, words[2] or name.partition("$")[0])
                if source and kind == "unmeasured":
                    found.unmeasured.add(source)
            elif source:
                sources = found.whole if words[0] == "all" else found.by_module[folders[int(words[0])]]
                for place, numbers in enumerate(words[1].split(",")[:-1]):
                    number, ran, taken, branches, is_lambda = map(int, numbers.split())
                    sources[source][owner, place] = Line(number, ran > 0, taken, branches, is_lambda > 0)
        return found


def _includes(packages: Collection[str]) -> str:
    """Libraries are left alone. The names in the unnamed package cannot be told from theirs by a pattern."""
    outermost = (each for each in packages if not any(each.startswith(f"{other}.") for other in packages))
    return "*" if "" in packages else ":".join(f"{each}.*" for each in sorted(outermost)) or "*"
