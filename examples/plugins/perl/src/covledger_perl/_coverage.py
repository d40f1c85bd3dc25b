"""What Devel::Covledger saw each test file load and run."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from covledger.api.services import TestJob
from covledger_verify_api.tracing import Covered, Trace, TraceWriter, UnseenReads


class Coverage:
    def __init__(self, job: TestJob) -> None:
        self._job, self._folders = job, dict[str, Path]()

    def variables(self, test: str) -> dict[str, str]:
        self._folders[test] = Path(tempfile.mkdtemp(dir=self._job.scratch))
        return {
            "COVLEDGER_PERL_LINES": str(self._folders[test]),
            "COVLEDGER_PERL_START": f"{self._job.site.folder}/lib/",
        }

    def write_traces(self) -> None:
        site, writer = self._job.site, TraceWriter(self._job)
        unseen, listed = UnseenReads(site), [site.root / path for path in site.files()]
        # Only the modules of lib/ are seen, so any script or helper may have been read.
        others = [each for each in listed if each.suffix in (".pl", ".pm") and site.folder / "lib" not in each.parents]
        for test, folder in self._folders.items():
            covered, text = _read([folder]), (site.folder / test).read_text(errors="replace")
            reads = [*map(str, (site.folder / test, *covered, *others)), *unseen.named_in(text, site.folder)]
            # `spawns` has it run after a change to any data, since its reads are not seen.
            blind = None if any(folder.iterdir()) else "it ended before its coverage was written"
            trace = Trace(reads=reads, spawns=True, opaque=bool(blind), blind=blind)
            writer.process(f"perl {test}", [test], trace, covered)

    def write_lcov(self) -> Path:
        report = self._job.scratch / "lcov.info"
        with report.open("w", encoding="utf-8") as out:
            for path, covered in _read(self._folders.values()).items():
                lines = "".join(f"DA:{line},{has_run:d}\n" for line, has_run in sorted(covered.lines.items()))
                out.write(f"SF:{path}\n{lines}end_of_record\n")
        return report


def _read(folders: Iterable[Path]) -> dict[Path, Covered]:
    found = defaultdict[Path, Covered](Covered)
    for file in (each for folder in folders for each in folder.iterdir()):
        for path, line, has_run in (each.rsplit("\t", 2) for each in os.fsdecode(file.read_bytes()).splitlines()):
            lines = found[Path(path)].lines
            if number := int(line):
                lines[number] = lines.get(number, False) or has_run == "1"
    return found
