"""What a runner plugin is handed: the site, and one job."""

import json
import secrets
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import TypeVar

from attrs import evolve, frozen

from covledger.api import Context, CovledgerError, Environment, Exit
from covledger.api.services import EarlyStop
from covledger_runs_api import Turn

from ._records import Plan

T = TypeVar("T")
_MOST_CAPTURED = 16 << 20
_MADE_FROM_SOURCES = ("bytecode", "coverage-*", "tmp*")


class ProjectSite:
    def __init__(
        self,
        context: Context,
        folder: Path,
        environment: Environment,
        python: str | None,
        turn: Turn | None = None,
        start: int = 0,
    ) -> None:
        self.folder, self.root, self.python, self.start = folder, context.checkout.root, python, start
        self.main = key if ((key := Path(context.checkout.key)) / ".git").is_dir() else self.root
        self.environment, self.roles = environment.variables, context.checkout.roles
        self._project, self._checkout, self._turn = context.project, context.checkout, turn

    @property
    def cache(self) -> Path:
        return self._project.caches.of(self.folder)

    def files(self) -> frozenset[str]:
        return self._checkout.sources().paths

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self._checkout.remember(("site", key), compute)

    def service(self, protocol: Callable[..., T]) -> T:
        return self._project.service(protocol)

    def ask(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, *, seconds: float = 30
    ) -> CompletedProcess[bytes]:
        stdout, stderr = bytearray(), bytearray()
        try:
            exit = self._project.supervisor.run(
                argv,
                cwd=self.folder,
                env={**self.environment, **(env or {})},
                mark=self._turn.run.id if self._turn else secrets.token_hex(8),
                stdout=lambda chunk: stdout.extend(chunk[: _MOST_CAPTURED - len(stdout)]),
                stderr=lambda chunk: stderr.extend(chunk[: _MOST_CAPTURED - len(stderr)]),
                seconds=seconds,
                cancelled=self._turn.cancelled if self._turn else lambda: False,
            )
        except CovledgerError as error:
            return CompletedProcess(argv, 127, b"", error.cause.encode(errors="replace"))
        if exit.code is None:
            stderr += f"\nIt was stopped: {exit.stopped}.".encode()
        return CompletedProcess(argv, 124 if exit.code is None else exit.code, bytes(stdout), bytes(stderr))


@frozen
class Harnessed:
    """What a harness of mutants adds to each program of a job."""

    variables: Mapping[str, str]
    launcher: Sequence[str]


class Job:
    def __init__(
        self,
        site: ProjectSite,
        plan: Plan,
        turn: Turn,
        attempt: int,
        *,
        exhaustive: bool = False,
        early_stop: EarlyStop | None = None,
        harness: Harnessed | None = None,
    ) -> None:
        self.is_for_mutants, self._harness = harness is not None, harness or Harnessed({}, ())
        self.site, self.mode, self.shaped = site, plan.mode, plan.shaped
        self.options = tuple((name, value and turn.reveal(value)) for name, value in plan.options)
        self.selectors, self.tests = (tuple(map(turn.reveal, ids)) for ids in (plan.selectors, plan.tests))
        self.skip = frozenset(map(turn.reveal, plan.skip))
        self.exhaustive = exhaustive
        self.early_stop = early_stop and evolve(early_stop, expected=frozenset(map(turn.reveal, early_stop.expected)))
        self.scratch, self.journal = (turn.scratch / f"{name}-{attempt}" for name in ("scratch", "journal"))
        self.scratch.mkdir()
        self.journal.mkdir()
        self._turn, self._started = turn, time.monotonic()

    def execute(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        *,
        output: Callable[[str], object] | None = None,
    ) -> Exit:
        timeout = self._turn.run.order.timeout_seconds
        left = None if timeout is None else self._started + timeout - time.monotonic()
        variables = {**(env or {}), **self._harness.variables}
        try:
            return self._turn.execute(
                [*self._harness.launcher, *argv], variables, cwd or self.site.folder, left, output=output
            )
        finally:
            self._turn.remove_secrets(self.site.cache, _MADE_FROM_SOURCES)

    def record(self, event: str, **fields: object) -> None:
        with (self.journal / "plugin.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps({"event": event, **fields}) + "\n")
