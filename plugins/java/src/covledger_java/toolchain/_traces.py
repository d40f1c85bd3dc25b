"""What each module's tests ran and may have read. Their reads are not seen, so they are taken from the build."""

import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from covledger.api.services import TestJob
from covledger_java_api import SUFFIXES, Module
from covledger_verify_api import is_prose
from covledger_verify_api.tracing import Trace, TraceWriter, UnseenReads

from ._measurement import Measurement
from ._reports import covered
from ._sources import Sources

_LEAVES_ITS_MODULE = re.compile(r'"\.\.["/]|\bProcessBuilder\b|\.exec\(|\bgetParent(?:File)?\(')


class Tracer:
    def __init__(self, job: TestJob, sources: Sources, modules: Sequence[Module], measurement: Measurement) -> None:
        self._site, self._sources, self._measurement = job.site, sources, measurement
        self._modules = {each.folder: each for each in modules}
        self._writer, self._unseen = TraceWriter(job), UnseenReads(job.site)
        self._since = (job.scratch / "jacoco/includes").stat().st_mtime

    def write(self, tests: Mapping[Path, Collection[str]], *, is_built: bool) -> None:
        """`tests` has the classes that ran in each module."""
        measurement, sources = self._measurement, self._sources
        outputs = [f"{each}/" for module in self._modules.values() for each in module.outputs]
        self._writer.session(Trace(writes=outputs, since=self._since, at=time.time()))
        if measurement.problem:
            self._writer.failed(measurement.problem)
            return
        for folder, owners in tests.items():
            known = sources.tests_of(folder)
            ran = {sources.file_of(folder, owner) or owner for owner in owners}
            files = [sources.id(each) if isinstance(each, Path) else each for each in {*known, *ran}]
            own = measurement.by_module[folder]
            coverage = {path: covered(path, measurement.whole[path], lines, sources) for path, lines in own.items()}
            # A run can pass over a module only by the test files that it knows.
            trace = self._trace(folder, is_opaque=not ran.issubset(known))
            self._writer.process(f"module {sources.id(folder)}", files, trace, coverage)
        # After a compiler's error, the classes may be those of an earlier text.
        for path in measurement.whole.keys() - self._writer.shaped if is_built else ():
            self._writer.shape(path, covered(path, measurement.whole[path], {}, sources))

    def _trace(self, folder: Path, *, is_opaque: bool) -> Trace:
        measurement, sources = self._measurement, self._sources
        users = [each for each in (folder, *self._partners(folder)) if each in self._modules]
        inputs = {folder, *(needed for each in users for needed in (each, *self._modules[each].needs))}
        reads = {name for each in inputs for name in self._reads(each)}
        texts = [sources.text(path) for path in sources.tests_of(folder)]
        reads.update(name for text in texts for name in self._unseen.named_in(text, folder))
        is_seen = folder in measurement.seen
        return Trace(
            reads=reads,
            unmeasured=[*map(str, measurement.unmeasured), *reads.intersection(self._unseen.templates)],
            spawns=True,
            opaque=is_opaque
            or not is_seen
            or folder in measurement.mixed
            or any(map(_LEAVES_ITS_MODULE.search, texts)),
            blind=None if is_seen else "its JVM gave no coverage",
        )

    def _partners(self, folder: Path) -> Iterator[Path]:
        """The modules whose branches this one is credited with. Its trace holds only while theirs does."""
        measurement = self._measurement
        for path, lines in measurement.by_module[folder].items():
            for piece, line in lines.items():
                if line.has_run and line.taken < measurement.whole[path][piece].taken:
                    yield from (other for other, ran in measurement.by_module.items() if path in ran)
                    break

    def _reads(self, folder: Path) -> Iterator[str]:
        root, roles = self._site.root, self._site.roles
        yield f"{folder}/"
        for path in self._sources.files[folder]:
            is_built_in = path.suffix in SUFFIXES or path.is_relative_to(folder / "src")
            if is_built_in or not is_prose(roles, str(path.relative_to(root))):
                yield str(path)
                yield from (f"{each}/" for each in path.parents if each.is_relative_to(folder))
