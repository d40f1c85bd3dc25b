"""Learns what the unmutated tests do to the world, by Python's audit events, and refuses a mutant anything else."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import covledger_confine
from covledger_trial import Log

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_HARMLESS = re.compile(r"/dev/(?:null|zero|full|tty|ptmx|pts/|shm/|fd/|std)|/proc/\d+/fd/")
_OWN_ADDRESSES = ("127.0.0.1", "::1", "localhost", "0.0.0.0", "::", "")
Effects = Iterator[str]


class Guard:
    def __init__(self, log: Log, scratch: Iterable[str], allowed: Iterable[str] | None) -> None:
        """With no `allowed`, it only logs."""
        self._log, self._scratch = log, tuple(os.path.realpath(each) + os.sep for each in scratch)
        self._is_learning, self._known = allowed is None, set(allowed or ())
        self._passing = re.compile("|".join(re.escape(each) + r"\S*" for each in self._scratch))
        self._tightened: set[int] = set()
        """The threads, since Landlock holds each by itself."""
        self._bound: weakref.WeakSet[Any] = weakref.WeakSet()
        # Kept now, since a test may patch any of them.
        self._real, self._is_folder, self._readlink, self._getcwd = (
            os.path.realpath,
            os.path.isdir,
            os.readlink,
            os.getcwd,
        )
        self._handlers: dict[str, Callable[..., Effects]] = {
            "open": lambda path, _, flags: self._file("write", path) if flags & _WRITING else iter(()),
            "os.mkdir": self._make_folder,
            "os.remove": self._remove,
            "os.rmdir": self._remove,
            "shutil.rmtree": lambda path, folder=None: self._remove(path, folder, os.sep),
            "os.rename": self._rename,
            "os.link": self._rename,
            "os.symlink": lambda _, path, folder: self._file("write", path, folder, follows=False),
            "os.truncate": lambda path, _: self._file("write", path),
            "os.chmod": lambda path, _, folder: self._file("write", path, folder),
            "os.chown": lambda path, _, __, folder: self._file("write", path, folder),
            "os.utime": lambda path, _, __, folder: self._file("write", path, folder),
            "sqlite3.connect": self._open_database,
            "subprocess.Popen": lambda _, words, folder, __: self._start(words, folder),
            "os.posix_spawn": lambda _, words, __: self._start(words),
            "os.exec": lambda _, words, __: self._start(words),
            "os.spawn": lambda _, __, words, ___: self._start(words),
            "os.system": self._start,
            "os.kill": self._signal,
            "os.killpg": self._signal,
            "socket.bind": self._bind,
            "socket.connect": self._connect,
            "socket.sendto": self._connect,
            "socket.sendmsg": self._connect,
        }
        sys.addaudithook(self._hear)

    def _hear(self, event: str, given: tuple[Any, ...]) -> None:
        if event not in self._handlers:
            return
        try:
            effects = list(self._handlers[event](*given))
        except (TypeError, ValueError):
            # It is no path or address, and the call itself will say so.
            return
        for effect in effects:
            if self._is_known(effect):
                continue
            if not self._is_learning:
                self._log.record("refused", effect=effect)
                raise PermissionError(f"covledger does not let a mutant {effect}")
            self._known.add(effect)
            self._log.record("did", effect=effect)
        if not self._is_learning and effects and effects[0].startswith("start "):
            self._tighten()

    def _tighten(self) -> None:
        """A program has no guard. So from now on the kernel lets no file be made or removed beside the project's."""
        if (thread := threading.get_ident()) not in self._tightened:
            self._tightened.add(thread)
            verbs = [each.partition(" ") for each in self._known]
            paths = [path for verb, _, path in verbs if verb in ("write", "remove")]
            own = [each for each in paths if each.endswith(os.sep) or not self._is_folder(each)]
            ports = (to.rpartition(":")[2] for verb, _, to in verbs if verb == "connect")
            known = [*map(int, filter(str.isdigit, ports)), *self._own_ports()]
            covledger_confine.confine([*self._scratch, *own], ports=known)

    def _is_known(self, effect: str) -> bool:
        """Whatever lies in a folder that the tests make or remove is theirs."""
        verb, _, path = effect.partition(" ")
        if effect in self._known or verb not in ("write", "remove"):
            return effect in self._known
        folders = (each.partition(" ")[2] for each in self._known if each.endswith(os.sep))
        return (path + os.sep).startswith(tuple(folders))

    def _file(self, verb: str, path: Any, folder: int | None = None, ending: str = "", follows: bool = True) -> Effects:
        if isinstance(path, int):
            return
        name = os.fsdecode(path)
        if folder not in (None, -1) and not os.path.isabs(name):
            try:
                name = os.path.join(self._readlink(f"/proc/self/fd/{folder}"), name)
            except OSError:
                # Without /proc, only the top of a tree that is removed is seen.
                return
        above, last = os.path.split(name.rstrip(os.sep) or os.sep)
        whole = self._real(name) if follows or last in ("", ".", "..") else os.path.join(self._real(above), last)
        if not (whole.startswith(self._scratch) or _HARMLESS.match(whole)):
            yield f"{verb} {whole}{ending}"

    def _make_folder(self, path: Any, _: int, folder: int | None) -> Effects:
        return iter(()) if self._is_folder(path) else self._file("write", path, folder, os.sep)

    def _remove(self, path: Any, folder: int | None, ending: str = "") -> Effects:
        return self._file("remove", path, folder, ending, follows=False)

    def _rename(self, source: Any, target: Any, source_folder: int, target_folder: int) -> Effects:
        ending = os.sep if self._is_folder(source) else ""
        yield from self._remove(source, source_folder, ending)
        yield from self._file("write", target, target_folder, ending, follows=False)

    def _open_database(self, database: Any) -> Effects:
        name = os.fsdecode(database)
        file = name.removeprefix("file:").partition("?")[0]
        if file not in ("", ":memory:") and "mode=memory" not in name and "mode=ro" not in name:
            for suffix in ("", "-journal", "-wal", "-shm"):
                yield from self._file("write", file + suffix)

    def _start(self, words: Any, folder: Any = None) -> Effects:
        """With its arguments, since the same program may do harm with others."""
        line = " ".join(map(os.fsdecode, [words] if isinstance(words, (str, bytes, os.PathLike)) else words))
        place = self._real(os.fsdecode(folder) if folder else self._getcwd())
        yield self._passing.sub("SCRATCH", f"start {line} in {place}.")

    def _signal(self, pid: int, number: int) -> Effects:
        # Only a process's own children can be waited for.
        with contextlib.suppress(AttributeError, OSError):
            if pid != os.getpid():
                os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return
        if number:
            yield f"signal the process {pid}"

    def _bind(self, socket: Any, address: Any) -> Effects:
        self._bound.add(socket)
        if not isinstance(address, tuple):
            yield from self._file("write", address)

    def _connect(self, _: object, address: Any) -> Effects:
        if isinstance(address, tuple):
            # A server of the tests' own has another port each time.
            if not (address[0] in _OWN_ADDRESSES and address[1] in self._own_ports()):
                yield f"connect to {address[0]}:{address[1]}"
        elif address and not (name := os.fsdecode(address)).startswith(self._scratch):
            yield f"connect to {name}"

    def _own_ports(self) -> Iterator[int]:
        for socket in list(self._bound):
            with contextlib.suppress(OSError, IndexError):
                yield from (each for each in socket.getsockname()[1:2] if isinstance(each, int))
