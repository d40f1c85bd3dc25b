"""From each target's output to the journal."""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence

from attrs import asdict

from covledger.api import strip_escapes
from covledger.api.services import TestJob

from ._cargo import BEGAN, ENDED
from ._causes import Cause, Frame, read_failure
from ._choice import Choice
from ._output import Output
from ._targets import WHOLE, Target

_OVERFLOWED = re.compile(r"thread '(.+)' (?:\(\d+\) )?has overflowed its stack")


class Outputs:
    """Splits Cargo's output among its targets."""

    def __init__(
        self, known: Mapping[Target, Sequence[str] | None], ended: Callable[[Target, Output], None] | None = None
    ) -> None:
        self._targets, self._known, self._ended = {each.number: each for each in known}, known, ended
        self.of: dict[Target, Output] = {}
        self.running: Target | None = None
        self.said: list[str] = []
        """Cargo's own last words."""
        self._began = 0.0

    def add(self, line: str) -> None:
        line = strip_escapes(line).rstrip("\r\n")
        # Cargo's own lines come by another pipe, and so at any moment.
        if re.match(r" +(?:Running|Doc-tests|Finished) ", line) and self.running is None:
            return
        if self.running is None and (found := re.fullmatch(rf"{BEGAN} (\d+)", line)):
            self.running, self._began = self._targets[int(found[1])], time.monotonic()
            names = self._known[self.running]
            self.of[self.running] = Output(None if names is None else set(names))
        elif self.running is None:
            self.said = [*self.said[-20:], line]
        elif found := re.fullmatch(rf"{ENDED} (\d+)", line):
            target, output, self.running = self.running, self.of[self.running], None
            output.status, output.seconds = int(found[1]), time.monotonic() - self._began
            if self._ended:
                self._ended(target, output)
        else:
            self.of[self.running].add(line)


class Results:
    def __init__(self, job: TestJob, choice: Choice) -> None:
        self._job, self._choice = job, choice
        self.has_failed = False

    def listed(self, target: Target, names: Sequence[str]) -> None:
        ids = [id for id in target.ids(names).values() if self._choice.takes(target, id)]
        self._job.record("collected", ids=ids)

    def ended(self, target: Target, output: Output) -> None:
        outcomes, unfinished = dict(output.outcomes), self._unfinished(target, output)
        if not (target.has_harness or target.is_doctests or output.has_summary):
            outcomes = {WHOLE: "failed" if output.status else "passed"}
        elif output.has_summary:
            # A child's output may have broken a test's line. Failures are named again at the end.
            outcomes |= dict.fromkeys(unfinished, "passed")
        elif unfinished:
            overflowed = [name for name in _OVERFLOWED.findall("\n".join(output.rest)) if name in unfinished]
            if blamed := overflowed or ([output.open] if output.open else unfinished if len(unfinished) == 1 else []):
                outcomes[blamed[0]] = "error"
        self._record(target, output, outcomes)
        is_explained = not {"failed", "error"}.isdisjoint(outcomes.values())
        if not is_explained and (output.status or (unfinished and not output.has_summary)):
            self.has_failed = True
            cause = self._cause(target, output, "", Frame(str(target.crate.root)))[0]
            self._job.record("collection_error", id=target.relative(target.crate.root), causes=[asdict(cause)])

    def stopped(self, target: Target, output: Output) -> None:
        """libtest starts its tests in the order of their names, one for each thread."""
        self._record(target, output, output.outcomes)
        given = dict(self._job.options).get("--test-threads") or self._job.site.environment.get("RUST_TEST_THREADS")
        threads = int(given) if given and given.isdigit() else os.cpu_count()
        for id in target.ids(sorted(self._unfinished(target, output))[:threads]).values():
            self._job.record("started", id=id)
        self._job.record("started", id=target.relative(target.crate.root), part=True)

    def _unfinished(self, target: Target, output: Output) -> list[str]:
        return [name for name in self._choice.names(target) or () if name not in output.outcomes]

    def _record(self, target: Target, output: Output, outcomes: Mapping[str, str]) -> None:
        # Only a target's time is known. `verify` needs it, to tell whether leaving some out would pay.
        seconds = output.seconds / len(outcomes) if outcomes and self._job.mode == "trace" else None
        for name, id in target.ids(outcomes).items():
            if not self._choice.takes(target, id):
                continue
            if (outcome := outcomes[name]) in ("failed", "error"):
                self.has_failed = True
                cause, printed = self._cause(target, output, name, target.written(name))
                self._job.record("result", id=id, outcome=outcome, causes=[asdict(cause)], stdout=printed)
            else:
                self._job.record("result", id=id, outcome=outcome, seconds=seconds, reason=output.reasons.get(name))

    def _cause(self, target: Target, output: Output, name: str, written: Frame) -> tuple[Cause, str]:
        lines = output.sections.get(name)
        if lines is None:
            lines = [each for each in output.rest if not re.match(r"running \d+ tests?$| +Running ", each)]
            lines = lines if output.has_summary else [*lines, f"Its process ended with status {output.status}."]
        return read_failure("\n".join(lines), target.folders, written, whole=self._job.mode == "explain")
