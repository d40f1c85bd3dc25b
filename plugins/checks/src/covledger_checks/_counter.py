"""The `Checks` service."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from covledger.api import CovledgerError
from covledger_checks_api import Case, CheckCount, ShortScenario

from ._comparing import absent, compare
from ._files import Unreadable
from ._junit import NotJUnit, read_cases
from ._manifest import load
from ._results import Results, result_files

_FEW = 5


@frozen
class Counter:
    _limit: int

    def stamps(self, results: Path) -> Mapping[Path, object]:
        found = {}
        for file in result_files(results):
            with contextlib.suppress(OSError):
                about = file.stat()
                found[file] = about.st_mtime_ns, about.st_size, about.st_ino
        return found

    def cases(self, results: Path, before: Mapping[Path, object]) -> list[Case]:
        found = []
        for file, stamp in self.stamps(results).items():
            try:
                found += read_cases(file, self._limit) if before.get(file) != stamp and file.suffix == ".xml" else []
            except NotJUnit:
                continue
            except Unreadable as error:
                cause = f"The JUnit file {file} cannot be read: {error}."
                raise CovledgerError("runner-unavailable", cause, "Have the command write it whole.") from None
        return found

    def count(
        self, results: Path, manifest: Path, before: Mapping[Path, object], spec_version: str | None
    ) -> CheckCount:
        now = self.stamps(results)
        # A results folder keeps the runs of earlier days, which must not fill this one's gaps.
        if not (fresh := [file for file, stamp in now.items() if before.get(file) != stamp]):
            return CheckCount("skipped_stale" if now else "missing")
        try:
            loaded = load(manifest, self._limit)
            found = Results(self._limit, None, loaded.scenarios)
            found.read(results, fresh)
        except CovledgerError as error:
            return CheckCount("failed", problems=(str(error),))
        problems = tuple(found.warnings[:_FEW]) or None
        if not found.runs:
            return CheckCount("failed", problems=problems or ("The run wrote no checks.json or JUnit suite there.",))
        baselines, kinds = loaded.baselines(spec_version), tuple({f"{run.kind}:" for run in found.runs})
        counts = [
            ShortScenario(each.run.key, coverage.expected, coverage.emitted, coverage.missing[:_FEW])
            for each in compare(found.runs, baselines)
            if (coverage := each.coverage)
        ]
        # One manifest may serve a command that tests the client and another that tests the server.
        for key in absent(found.runs, baselines):
            if key.startswith(kinds):
                ids = sorted(set(baselines[key]))
                counts.append(ShortScenario(key, len(ids), 0, tuple(ids[:_FEW])))
        if not counts:
            return CheckCount("no_baseline", problems=problems)
        short = sorted((each for each in counts if each.emitted < each.expected), key=lambda s: s.emitted - s.expected)
        expected, emitted = sum(each.expected for each in counts), sum(each.emitted for each in counts)
        return CheckCount("counted", expected, emitted, len(short), tuple(short[:_FEW]), problems)
