"""Reading large reports in their own process, so that a parse neither stalls the daemon nor stays in its memory."""

import gc
import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from pathlib import Path

from attrs import evolve

from .._cancellation import later
from .._errors import CovledgerError
from .._git.checkout import Checkout
from .._git.places import find_place
from .._languages.roles import Roles
from .._platform.children import finish_child, start_child
from .._text import decode
from .freshness import Witness
from .measuring import Measurement, measure
from .opening import is_compressed
from .reading import Job

_SMALL_BYTES = 1 << 19
_BUSY_CALLS, _BUSY_SECONDS = 4, 0.5


class Readers:
    """Each worker reads once and exits."""

    def __init__(self) -> None:
        self._keeps_spare = False
        self._spare: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._calls = deque([-math.inf] * _BUSY_CALLS, _BUSY_CALLS)

    def note_call(self) -> None:
        """While calls come thick, a worker takes one core and not two, so that they need not queue behind it."""
        self._calls.append(time.monotonic())

    def keep_spare(self) -> None:
        """From now on have a worker waiting, so that an import does not wait for a process to start."""
        self._keeps_spare = True
        self._refill()

    def measure(
        self, job: Job, checkout: Checkout, declared_commit: str | None, witness: Witness | None
    ) -> Measurement:
        root = checkout.root
        paths = [report.path for report in job.reports]
        if sum(path.stat().st_size for path in paths) < _SMALL_BYTES and not any(map(is_compressed, paths)):
            return _afresh(job, root, checkout.roles, declared_commit, witness)
        quiet = time.monotonic() - self._calls[0] > _BUSY_SECONDS
        try:
            request = pickle.dumps((evolve(job, may_fork=quiet), root, checkout.roles, declared_commit, witness))
        except (pickle.PicklingError, AttributeError):
            # A format declared with a lambda cannot be named to another process.
            return _afresh(job, root, checkout.roles, declared_commit, witness)
        with self._lock:
            spare, self._spare = self._spare, None
        try:
            done = finish_child(spare if spare and spare.poll() is None else _start(), request)
        finally:
            later(self._refill)
        if done.returncode:
            last = decode(done.stderr).strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            cause = f"The process that read {job.reports[0].name} died ({last}). Nothing was stored."
            raise CovledgerError("parser-failed", cause, "If memory ran out, split the report into shards.", 500)
        result: Measurement | CovledgerError = pickle.loads(done.stdout)
        if isinstance(result, CovledgerError):
            raise result
        return result

    def _refill(self) -> None:
        with self._lock:
            if self._keeps_spare and self._spare is None:
                self._spare = _start()

    def close(self) -> None:
        with self._lock:
            self._keeps_spare = False
            if self._spare:
                self._spare.kill()
                self._spare.communicate()


def _afresh(job: Job, root: Path, roles: Roles, declared_commit: str | None, witness: Witness | None) -> Measurement:
    """Without what the caller's checkout remembers, which may be from before the run that wrote the reports."""
    return measure(job, Checkout(find_place(root), roles), declared_commit, witness)


def _start() -> subprocess.Popen[bytes]:
    return start_child([sys.executable, "-P", "-m", __name__, str(os.getpid())])


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _main() -> None:
    # Parsing makes millions of short-lived objects and no cycles, so collecting only costs time.
    gc.disable()
    if not (request := sys.stdin.buffer.read()):
        return
    threading.Thread(target=_exit_with, args=(int(sys.argv[1]),), daemon=True).start()
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    result: Measurement | CovledgerError
    try:
        result = _afresh(*pickle.loads(request))
    except CovledgerError as error:
        result = error
    pickle.dump(result, results)
    results.flush()
    os._exit(0)


if __name__ == "__main__":
    _main()
