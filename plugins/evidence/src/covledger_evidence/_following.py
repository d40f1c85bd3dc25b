"""Bringing an enabled index up to date once a run has stored its results."""

import contextlib
import logging
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from covledger.api import Context, Project, inspect_daemon, own_command
from covledger_runs_api import Runs

from ._access import Scope

log = logging.getLogger("covledger")
_RUN_SECONDS, _INDEX_SECONDS, _POLL_SECONDS = 30, 600, 0.02


class Follower:
    def __init__(self, project: Project) -> None:
        self._project, self._worker = project, ThreadPoolExecutor(1)
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._waiting: set[Path] = set()
        self._child: subprocess.Popen[bytes] | None = None

    def follow(self, context: Context, run_id: str | None) -> None:
        """It returns at once, with a sign left for a server to wait by."""
        if (scope := Scope.enabled(context.settings.home, context.checkout)) is None or not scope.index_file.exists():
            return
        with self._lock:
            scope.refreshing_file.touch()
            if (root := context.checkout.root) not in self._waiting and not self._closing.is_set():
                self._waiting.add(root)
                self._worker.submit(self._refresh, root, scope, run_id)

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            if self._child:
                self._child.terminate()
        self._worker.shutdown()

    def _refresh(self, root: Path, scope: Scope, run_id: str | None) -> None:
        from ._indexing import take_up

        try:
            try:
                self._await(run_id)
            finally:
                with self._lock:
                    self._waiting.remove(root)
            context = self._project.context(str(root))
            if (
                not take_up(context, scope)
                and not self._closing.is_set()
                and inspect_daemon(context).pid == os.getpid()
            ):
                self._index(root)
        except Exception:
            log.exception("The evidence index was not refreshed")
        finally:
            with self._lock:
                if root not in self._waiting:
                    scope.refreshing_file.unlink(missing_ok=True)

    def _await(self, run_id: str | None) -> None:
        """A run's own record is stored after its results."""
        runs = self._project.optional(Runs) if not self._closing.is_set() else None
        for _ in range(int(_RUN_SECONDS / _POLL_SECONDS)):
            if not (runs and run_id) or runs.get(run_id).terminal or self._closing.wait(_POLL_SECONDS):
                return

    def _index(self, root: Path) -> None:
        """New commits are parsed by forked workers, so that is for a process of its own, which asks the daemon."""
        settings, nothing = self._project.settings, subprocess.DEVNULL
        with self._lock:
            if self._closing.is_set():
                return
            argv, env = [*own_command(), "evidence", "index"], os.environ | {"COVLEDGER_HOME": str(settings.home)}
            child = self._child = subprocess.Popen(
                argv, cwd=root, env=env, stdin=nothing, stdout=nothing, stderr=nothing
            )
        with child, contextlib.suppress(subprocess.TimeoutExpired):
            try:
                child.wait(_INDEX_SECONDS)
            finally:
                child.kill()
