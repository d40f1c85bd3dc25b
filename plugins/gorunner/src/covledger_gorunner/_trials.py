"""Tries mutants in test binaries, each of which is compiled once with all of them."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from covledger.api import clip, decode
from covledger_mutation_api import Batch, Ending, Rig, Trial, Unfit, binaries

from ._modules import variables
from ._switches import MARK, write_overlay
from ._toolchain import find_go

_RESULT = re.compile(r"^--- (PASS|FAIL|SKIP): (\S+) \(([\d.]+)s\)", re.MULTILINE)


def open_rig(batch: Batch) -> AbstractContextManager[Rig]:
    binaries.require_contained(batch, "Go")
    return nullcontext(_Binaries(batch))


class _Binaries:
    def __init__(self, batch: Batch) -> None:
        self._batch, job = batch, batch.job((), {}, ())
        self._site, self._go = job.site, find_go(job.site)
        self._flags = [name if value is None else f"{name}={value}" for name, value in job.options]
        self._binaries: dict[Path, Path] = {}
        self._invalid: set[int] = set()

    def run(self, trial: Trial) -> Ending:
        by_package, deadline = defaultdict(list), time.monotonic() + trial.seconds
        for test in trial.tests:
            by_package[(self._site.folder / test.partition("::")[0]).parent].append(test)
        for folder, tests in by_package.items():
            if folder not in self._binaries:
                self._binaries[folder] = self._build(folder, deadline)
            if trial.mutant in self._invalid:
                trial.record("invalid")
            elif (ending := self._execute(trial, folder, tests, deadline - time.monotonic())) is not None:
                return ending
        return "ended"

    def _build(self, folder: Path, deadline: float) -> Path:
        """A package's errors hide those of the packages that import it, so it may take several rounds."""
        batch, binary = self._batch, self._batch.scratch / f"package-{len(self._binaries)}.test"
        mutated = {os.path.relpath((batch.root / each.path).parent, folder) for each in batch.sites}
        flags = [f"-gcflags=./{each}=-e" for each in sorted(mutated)]
        flags += (each for each in self._flags if each.startswith(("-tags", "-race")))
        while True:
            overlay = write_overlay(batch, self._invalid)
            words = [self._go.program, "test", "-c", "-vet=off", f"-overlay={overlay}", f"-o={binary}", *flags]
            argv = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(folder), *words]
            built = self._site.ask(argv, variables(self._site), seconds=max(deadline - time.monotonic(), 0.1))
            if not built.returncode:
                return binary
            if time.monotonic() > deadline:
                raise Unfit("the budget ran out while Go compiled the mutants; `covledger mutate` has none")
            said = decode(built.stderr)
            if not (wrong := set(map(int, MARK.findall(said))) - self._invalid):
                raise Unfit(f"Go could not compile the mutants: {clip(' '.join(said.split()), 200)}")
            self._invalid |= wrong

    def _execute(self, trial: Trial, folder: Path, tests: Sequence[str], seconds: float) -> Ending | None:
        binary, names = self._binaries[folder], dict.fromkeys(map(_function_of, tests))
        # Go ignores the sandbox's alarm.
        argv = [str(binary), "-test.v", f"-test.run=^({'|'.join(names)})$", f"-test.timeout={max(seconds, 0.1):.3f}s"]
        argv += [] if trial.allowed is None else ["-test.failfast"]
        argv += ["-test.short"] if "-short" in self._flags else []
        ran = binaries.execute(self._batch, trial, argv, folder, seconds, binary, {})
        _record_results(trial, tests, ran.printed)
        return ran.ending


def _function_of(test: str) -> str:
    return test.partition("::")[2].partition("/")[0]


def _record_results(trial: Trial, tests: Sequence[str], printed: str) -> None:
    """A subtest shares the result of its function."""
    results = {name: (word, float(seconds)) for word, name, seconds in _RESULT.findall(printed)}
    has_crashed = bool(re.search(r"^(?:panic|fatal error):", printed, re.MULTILINE))
    for test in (each for each in tests if _function_of(each) in results):
        word, seconds = results[_function_of(test)]
        if word == "FAIL":
            trial.record("failed", test=test, is_fault=has_crashed)
        else:
            trial.record("passed", test=test, seconds=0 if "/" in test.partition("::")[2] else seconds)
