"""`--watch`: a command again after each save."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import CovledgerError, invalid_argument
from .._git.edits import Edits, read_edits
from .._git.places import find_worktree

if TYPE_CHECKING:
    from .._wire.replies import Reply

_LEAST_PAUSE_SECONDS = 0.25


def watch(
    folder: str,
    written: Collection[Path],
    call: Callable[[], "Reply"],
    show: Callable[["Reply | CovledgerError"], None],
) -> None:
    """Until Ctrl-C. A save during a call starts another, and only the newest is shown. The call writes `written`."""
    if (worktree := find_worktree(folder)) is None:
        raise invalid_argument("--watch needs a git repository, to tell what changes.", "Run `git init`, and commit.")
    tree, is_repeat = _Tree(worktree.root, written), False
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            before, answer = tree.now(), _started(call)
            # A new file may be a test's own output, so only an edit to a tracked one ends the wait.
            while not wait([answer], tree.pause).done and _is_same_work(before, tree.now()):
                pass
            if not (answer.done() and _is_same_work(before, after := tree.now())):
                continue
            show(answer.result())
            is_repeat = after != before and not is_repeat
            while not is_repeat and tree.now() == after:
                time.sleep(tree.pause)


class _Tree:
    def __init__(self, root: Path, besides: Collection[Path]) -> None:
        self._root, self._besides, self.pause = root, besides, _LEAST_PAUSE_SECONDS

    def now(self) -> Edits:
        """Asking takes at most a tenth of the time."""
        began = time.monotonic()
        edits = read_edits(self._root, self._besides)
        self.pause = max(_LEAST_PAUSE_SECONDS, 10 * (time.monotonic() - began))
        return edits


def _is_same_work(one: Edits, other: Edits) -> bool:
    return (one.head, one.tracked) == (other.head, other.tracked)


def _started(call: Callable[[], "Reply"]) -> "Future[Reply | CovledgerError]":
    """On a thread that the command does not wait for when it ends."""
    future: Future[Reply | CovledgerError] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except CovledgerError as error:
            future.set_result(error)
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
