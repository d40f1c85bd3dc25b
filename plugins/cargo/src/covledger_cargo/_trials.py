"""Tries mutants in test binaries that are compiled once with all of them. Doctests take no part."""

import re
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from covledger.api import clip, decode
from covledger_mutation_api import Batch, Ending, Rig, Trial, Unfit, binaries

from ._build import Crate, Messages, read_workspace
from ._cargo import install_shims
from ._options import OF_BUILD, flags
from ._switches import Copy
from ._targets import Target, find_targets
from ._toolchain import find_rust

_RESULT = re.compile(r"^test (\S+)(?: - should panic)? \.\.\. (ok|FAILED|ignored)", re.MULTILINE)
_PANIC = re.compile(r"thread '(\S+)'.* panicked at (\S+?):(\d+):\d+:?\n(.*)")


def open_rig(batch: Batch) -> AbstractContextManager[Rig]:
    binaries.require_contained(batch, "Rust")
    return nullcontext(_Binaries(batch))


class _Binaries:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._job = batch, batch.job((), {}, ())
        self._site, self._rust = self._job.site, find_rust(self._job.site)
        self._copy, self._built = Copy(batch, self._site), self._site.cache / "target-mutants"
        self._invalid: set[int] = set()
        self._tests: dict[str, tuple[Target, str]] | None = None
        """Id -> its binary, and its name there."""

    def run(self, trial: Trial) -> Ending:
        deadline = time.monotonic() + trial.seconds
        if self._tests is None:
            self._tests = self._list(self._build(deadline))
            # A site with no mutant that compiles has no switch, and no test is seen to come there.
            for site in (each for each in self._batch.sites if self._invalid.issuperset(each.replacements)):
                trial.record("saw", site=site.number)
        if trial.mutant in self._invalid:
            trial.record("invalid")
            return "ended"
        by_target = defaultdict[Target, dict[str, str]](dict)
        for test in filter(self._tests.__contains__, trial.tests):
            target, name = self._tests[test]
            by_target[target][name] = test
        for target, tests in by_target.items():
            if ending := self._execute(trial, target, tests, deadline - time.monotonic()):
                return ending
        return "ended"

    def _build(self, deadline: float) -> list[Crate]:
        """The compiler checks borrows only once the types are right, so it takes several rounds."""
        site, copy, workspace = self._site, self._copy, read_workspace(self._rust)
        roots = {Path(target.src_path) for each in workspace.packages for target in each.targets}
        top = copy.root / Path(workspace.workspace_root).relative_to(site.root)
        words = [self._rust.cargo, "test", "--no-run", "--message-format=json", f"--target-dir={self._built}"]
        argv = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(copy.folder), *words, *flags(self._job, OF_BUILD)]
        variables = {"RUSTC_WORKSPACE_WRAPPER": str(install_shims(site.cache / "shims") / "covledger-lenient")}
        while True:
            copy.write(roots, self._invalid)
            built = site.ask(argv, variables, seconds=max(deadline - time.monotonic(), 0.1))
            messages = Messages(site, top, [], {}, [])
            for line in decode(built.stdout).splitlines():
                messages.add(line)
            if not built.returncode:
                return messages.crates
            if time.monotonic() > deadline:
                raise Unfit("the budget ran out while Cargo compiled the mutants; `covledger mutate` has none")
            wrong = {mutant for place in messages.error_places for mutant in copy.mutants_at(*place)}
            if wrong <= self._invalid:
                said = next(iter(messages.errors), decode(built.stderr))
                raise Unfit(f"Cargo could not compile the mutants: {clip(' '.join(said.split()), 200)}")
            self._invalid |= wrong

    def _list(self, crates: list[Crate]) -> dict[str, tuple[Target, str]]:
        found: dict[str, tuple[Target, str]] = {}
        for target in (each for each in find_targets(self._copy, crates, doctests=False) if each.has_harness):
            listed = decode(self._site.ask([str(target.crate.program), "--list"]).stdout)
            target.names = re.findall(r"(?m)^(\S+): test$", listed)
            found |= {id: (target, name) for name, id in target.ids(target.names).items()}
        return found

    def _execute(self, trial: Trial, target: Target, tests: Mapping[str, str], seconds: float) -> Ending | None:
        argv, package = [str(target.crate.program), "--exact", *tests], target.crate.package
        variables = {"CARGO_MANIFEST_DIR": str(package)}
        ran = binaries.execute(self._batch, trial, argv, package, seconds, self._built, variables)
        crashed = {name for name, *place in _PANIC.findall(ran.printed) if not _is_assertion(target, *place)}
        for name, word in _RESULT.findall(ran.printed):
            if word == "FAILED":
                trial.record("failed", test=tests.get(name), is_fault=name in crashed)
            else:
                trial.record("passed", test=tests.get(name), seconds=ran.seconds / len(tests))
        return ran.ending


def _is_assertion(target: Target, file: str, line: str, message: str) -> bool:
    """One with a message of its own does not say that it is one."""
    lines = target.text(target.crate.top / file).split("\n")[int(line) - 1 : int(line)]
    return message.startswith("assertion") or bool(re.search(r"\bassert", "".join(lines)))
