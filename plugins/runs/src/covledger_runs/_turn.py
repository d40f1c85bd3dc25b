"""One run while it is being executed."""

import contextlib
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from covledger.api import Context, Environment, Exit, Project, strip_escapes
from covledger_runs_api import Run

from ._capture import Capture
from ._logs import STREAMS, log_folder
from ._secrets.concealing import Concealer
from ._secrets.sweeping import remove_secrets
from ._settings import LOG_MAX_BYTES
from ._tee import Tee
from ._variables.watch import Watch


def remove_scratch(run: Run) -> None:
    shutil.rmtree(_scratch(run), ignore_errors=True)


def _scratch(run: Run) -> Path:
    return Path(tempfile.gettempdir()).resolve() / f"covledger-{run.id}"


class ActiveTurn:
    def __init__(self, project: Project, run: Run, environment: Environment, cancelled: Callable[[], bool]) -> None:
        self.run, self.environment, self.scratch = run, environment, _scratch(run)
        self.progress: Callable[[], str] = lambda: ""
        self._project, self._cancelled, self._started = project, cancelled, time.monotonic()
        self._captures: list[Capture] = []
        self._concealer = Concealer(environment)
        self._watch: Watch | None = None

    def open(self, held: contextlib.ExitStack) -> None:
        folder, most = log_folder(self._project, self.run.id), self._project.settings.of(LOG_MAX_BYTES)
        folder.mkdir(parents=True, exist_ok=True)
        self.scratch.mkdir(mode=0o700)
        held.callback(remove_scratch, self.run)
        for stream in STREAMS:
            capture = Capture(folder / f"{stream}.log", min(most, self.run.order.log_bytes or most), self._concealer)
            self._captures.append(held.enter_context(contextlib.closing(capture)))

    @property
    def truncated(self) -> bool:
        return any(capture.truncated for capture in self._captures)

    def unwritten(self) -> dict[str, bytes]:
        return {stream: capture.unwritten() for stream, capture in zip(STREAMS, self._captures, strict=False)}

    def execute(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        seconds: float | None = None,
        *,
        output: Callable[[str], object] | None = None,
    ) -> Exit:
        if seconds is None and (timeout := self.run.order.timeout_seconds):
            seconds = self._started + timeout - time.monotonic()
        stdout, stderr = self._captures
        stdout.recent = stderr.recent = b""
        one_at_a_time = threading.Lock()
        tees = [Tee(each.write, output, one_at_a_time) for each in self._captures] if output else []
        variables, watch = {**self.environment.variables, **env}, self._watch
        if watch:
            argv, variables = watch.hooked(argv, variables)
        exit = self._project.supervisor.run(
            argv,
            cwd=cwd,
            env=variables,
            mark=self.run.id,
            stdout=(tees[0] if tees else stdout).write,
            stderr=(tees[1] if tees else stderr).write,
            seconds=seconds,
            cancelled=lambda: self._cancelled() or bool(watch and watch.has_tripped()),
        )
        for tee in tees:
            tee.finish()
        for capture in self._captures:
            capture.flush()
        if watch:
            watch.raise_if_tripped()
        return exit

    @contextlib.contextmanager
    def watch(self, context: Context, command: str = "", *, always: bool = False) -> Iterator[Watch]:
        watch = Watch(context, self.environment, Path(tempfile.mkdtemp(dir=self.scratch)), command)
        self._watch = watch if always or watch.is_needed else None
        try:
            yield watch
        finally:
            self._watch = None

    def cancelled(self) -> bool:
        return self._cancelled()

    def output_tails(self) -> list[str]:
        ends = (strip_escapes(capture.recent.decode(errors="replace")).strip() for capture in self._captures)
        return list(filter(None, ends))

    def conceal(self, text: str) -> str:
        return self._concealer.text(text)

    def conceal_id(self, id: str) -> str:
        return self._concealer.id(id)

    def reveal(self, id: str) -> str:
        return self._concealer.reveal(id)

    def remove_secrets(self, cache: Path, spared: Collection[str] = ()) -> None:
        if self.environment.secrets:
            remove_secrets(self._concealer, cache, spared)
