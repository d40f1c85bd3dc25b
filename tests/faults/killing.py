"""Killing a process at a moment that is chosen from outside it."""

import contextlib
import http.client
import json
import os
import signal
import time

import psutil

from covledger.testing import is_alive, wait_until


def kill(pid):
    """Returns what it had started. It is stopped first, so that it starts nothing more while they are listed."""
    os.kill(pid, signal.SIGSTOP)
    try:
        children = [child.pid for child in psutil.Process(pid).children(recursive=True)]
    finally:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid))
    return children


def check_gone(children, seconds=10):
    with contextlib.suppress(AssertionError):
        wait_until(lambda: not any(map(is_alive, children)), seconds)
    left = [psutil.Process(pid) for pid in children if is_alive(pid)]
    names = [process.cmdline() for process in left]
    for process in left:
        process.kill()
    assert not left, f"left behind {names}"


def watch(condition):
    """As `wait_until`, for a state that lasts a millisecond."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.0002)


def size(file):
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0


def watch_changes(file, count, done):
    """Until the file's size has changed `count` times, or `done`."""
    for _ in range(count):
        watch(lambda before=size(file): size(file) != before or done())  # noqa: B008


class Daemon:
    def __init__(self, cli):
        self._cli, self._lease = cli, cli.daemon()

    def post(self, path, **body):
        """The answer's data, or `None` if the daemon died first. Nothing starts another."""
        headers = {"Authorization": f"Bearer {self._cli.token}", "x-coverage-mcp-repo": str(self._cli.folder)}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._lease.port, timeout=120)) as connection:
            try:
                connection.request("POST", path, json.dumps(body), headers)
                answer = json.loads(connection.getresponse().read())
            except (OSError, http.client.HTTPException):
                return None
        assert "data" in answer, answer
        return answer["data"]

    def kill(self):
        return kill(self._lease.pid)
