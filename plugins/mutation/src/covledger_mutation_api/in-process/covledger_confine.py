"""Has the kernel hold this process, and all that it starts, to some folders and to a bounded memory.

As a program: `covledger_confine.py RULES COMMAND...`, where RULES is a JSON object of the fields of a `Sandbox`.
It needs only the standard library, since the project's own interpreter imports it too.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import json
import os
import resource
import signal
import struct
import sys
from collections.abc import Iterable

_MEMORY, _FILE_SIZE = 4 << 30, 1 << 30
# Landlock's numbers, which are the same on every architecture.
_CREATE, _ADD_RULE, _RESTRICT, _NO_NEW_PRIVILEGES = 444, 445, 446, 38
_EXECUTE, _WRITE_FILE, _REMOVE_OR_MAKE, _REFER, _TRUNCATE = 1, 2, 0x1FF0, 1 << 13, 1 << 14
_CONNECT, _SIGNAL = 2, 2
_NEW_USERS, _NEW_NETWORK, _SET_FLAGS, _UP = 0x10000000, 0x40000000, 0x8914, 1
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")
_libc = ctypes.CDLL(None, use_errno=True)


def landlock_version() -> int:
    """0 where there is none."""
    return max(_call(_CREATE, None, 0, 1), 0) if sys.platform == "linux" else 0


def _call(number: int, *arguments: object) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments))
    return int(_libc.syscall(*words))


def confine(writable: Iterable[str], programs: Iterable[str] | None = None, ports: Iterable[int] | None = None) -> None:
    """`None` is any program, or any port to connect to. Without Landlock, only the bounds apply."""
    _bound(resource.RLIMIT_DATA, _MEMORY)
    _bound(resource.RLIMIT_FSIZE, _FILE_SIZE)
    _bound(resource.RLIMIT_CORE, 0)
    # The first version forbids every move between two folders.
    if (version := landlock_version()) < 2:
        return
    writing = _WRITE_FILE | _REMOVE_OR_MAKE | _REFER | (_TRUNCATE if version >= 3 else 0)
    handled = [writing | (0 if programs is None else _EXECUTE)]
    handled += [0 if ports is None else _CONNECT] if version >= 4 else []
    handled += [_SIGNAL] if version >= 6 else []
    rules = _call(_CREATE, struct.pack(f"{len(handled)}Q", *handled), 8 * len(handled), 0)
    for path in (*writable, *_DEVICES):
        _allow(rules, path, writing if os.path.isdir(path) else writing & (_WRITE_FILE | _TRUNCATE))
    for path in programs or ():
        _allow(rules, path, _EXECUTE)
    for port in ports or () if version >= 4 else ():
        _call(_ADD_RULE, rules, 2, struct.pack("QQ", _CONNECT, port), 0)
    if _libc.prctl(*map(ctypes.c_long, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0))) or _call(_RESTRICT, rules, 0):
        raise OSError(ctypes.get_errno(), "Landlock refused its rules")
    os.close(rules)


def _leave_network() -> bool:
    """Moves this process to one that has only a loopback of its own, where the system lets any user do so."""
    import socket

    user, group = os.getuid(), os.getgid()
    if _libc.unshare(_NEW_USERS | _NEW_NETWORK):
        return False
    try:
        for name, text in (("uid_map", f"{user} {user} 1"), ("setgroups", "deny"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    except OSError:
        return False
    return True


def _bound(limit: int, most: int) -> None:
    soft, hard = resource.getrlimit(limit)
    with contextlib.suppress(ValueError, OSError):  # macOS takes no bound on data.
        resource.setrlimit(limit, (most if soft == resource.RLIM_INFINITY else min(soft, most), hard))


def _allow(rules: int, path: str, access: int) -> None:
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_PATH)
        _call(_ADD_RULE, rules, 1, struct.pack("=Qi", access, descriptor), 0)
        os.close(descriptor)


if __name__ == "__main__":
    given = json.loads(sys.argv[1])
    signal.setitimer(signal.ITIMER_REAL, given.pop("seconds"))
    if busy := given.pop("busy_seconds"):
        resource.setrlimit(resource.RLIMIT_CPU, (busy, busy))
    if given.pop("has_own_network") and sys.platform == "linux" and _leave_network():
        given["ports"] = None
    confine(**given)
    # Python ignores these, and a program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])
