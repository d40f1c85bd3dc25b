"""Notices, by Python's audit events, the files that a unit reads and the programs that it starts."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from covledger_bytecode import is_installed
from covledger_residue import OWN_VARIABLES

_OF_THE_PROCESS = ("os.putenv", "os.unsetenv", "os.chdir")
_NEEDED = ("COVLEDGER_TRACE", "COVLEDGER_UNIT")
# They read sources to import them, or to show a line.
_READS_SOURCES = re.compile(r"importlib|_pytest|coverage|hypothesis|traceback|warnings|logging|unittest|covledger_")
_LISTS_FOR_ITSELF = re.compile(r"importlib|_pytest|coverage|hypothesis|unittest|pkg_resources|covledger_")
_PASSING = re.compile(r"/pytest-of-|/covledger-[0-9a-f]{16}/|/cache/[0-9a-f]{12}/")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_WITHOUT_SITE = re.compile(r"(?:python|pypy)[\d.]*\S*\s+(?:-\w+\s+)*-[a-zA-Z]*[IES]|\benv\s+-|PYTHONPATH=")
_MAY_BE_PYTHON = re.compile(r"python|pypy|(?:^|/)(?:ba|da|z)?sh(?:\s|$)|\bmake\b")


def key_of(name: str) -> str:
    data = name.encode(errors="replace")
    return f"{zlib.crc32(data):x}{zlib.adler32(data):x}"


class Unit:
    def __init__(self, name: str, kind: str, file: str | None = None) -> None:
        self.name, self.kind, self.file, self.key = name, kind, file, key_of(name)
        self.arcs: dict[str, set[int]] = {}
        self.uses: set[str] = set()
        self.reads: set[str] = set()
        self.readers: set[str] = set()
        """The project's functions that were under way at a read. One of them may keep what it read."""
        self.spawns = self.opaque = self.scripted = self.is_opaque_state = False
        self.programs: set[str] = set()
        """The names that it may have looked for on PATH."""
        self.writes: set[str] = set()
        self.leaves: set[str] = set()
        self.unmeasured: set[str] = set()
        """The files that it named to a program which cannot be traced."""
        self.since: float | None = None
        """When it first started a program."""
        self.blind: str | None = None
        self.seconds = 0.0

    def rare_fields(self, root: str) -> dict[str, object]:
        if not (self.reads or self.writes or self.spawns or self.scripted or self.blind or self.is_opaque_state):
            return {}
        return {
            "reads": list(self.reads),
            "readers": list(self.readers),
            "writes": [file for file in self.writes if file.startswith(root)],
            "spawns": self.spawns,
            "programs": list(self.programs),
            "unmeasured": list(self.unmeasured),
            "scripted": self.scripted,
            "blind": self.blind,
            "is_opaque_state": self.is_opaque_state,
        }


class Watcher:
    def __init__(
        self,
        root: str,
        packages: list[str],
        current: Callable[[], Unit],
        session: Unit,
        on_settrace: Callable[[], None],
        on_exec: Callable[[], None],
        on_code: Callable[[CodeType], None],
    ) -> None:
        self._root, self._current, self.session, self._now = root, current, session, time.time
        self._packages, self._bytecode = packages, sys.pycache_prefix or "\0"
        self._exists, self.outside = os.path.lexists, set[str]()
        """`outside` has the files beyond the checkout that the project's own code read."""
        self._made: set[str] = set()
        """Files that this process wrote from the start, so that reading one depends on no earlier content."""
        self._own = os.path.dirname(__file__)
        self._absolute, self._real, self._decode = os.path.abspath, os.path.realpath, os.fsdecode
        self.has_touched_the_process = False
        """A variable has been set, or the working folder."""
        self.before_project_code: Callable[[], None] | None = None

        def replace_process(given: tuple[Any, ...]) -> None:
            self._spawn(given[1], given[2])
            on_exec()

        def execute(given: tuple[Any, ...]) -> None:
            on_code(given[0])
            self._execute(given[0].co_filename)

        handlers: dict[str, Callable[[tuple[Any, ...]], object]] = {
            "open": lambda given: self._open(*given),
            "exec": execute,
            "function.__new__": lambda given: on_code(given[0]),
            "object.__setattr__": lambda given: given[1] == "__code__" and on_code(given[2]),  # type: ignore[func-returns-value]
            "sqlite3.connect": lambda given: self._connect(given[0]),
            "sys.settrace": lambda given: on_settrace(),
            "os.rename": lambda given: self._rename(*given),
            "os.mkdir": lambda given: self._write(given[0], given[2]),
            "os.remove": lambda given: self._write(given[0], given[1]),
            "os.link": lambda given: self._rename(*given),
            "os.symlink": lambda given: self._write(given[1], given[2]),
            "os.truncate": lambda given: self._write(given[0]),
            "os.chmod": lambda given: self._write(given[0], given[2]),
            "os.utime": lambda given: self._write(given[0], given[3]),
            "shutil.rmtree": lambda given: self._write(given[0], ending=os.sep),
            "os.listdir": lambda given: self._read(given[0] or ".", os.sep),
            "os.scandir": lambda given: self._read(given[0] or ".", os.sep),
            "subprocess.Popen": lambda given: self._spawn(given[1], given[3], given[2]),
            "os.posix_spawn": lambda given: self._spawn(given[1], given[2]),
            "os.exec": replace_process,
            "os.system": lambda given: self._spawn(["sh", given[0]], None),
        }

        watched = frozenset([*handlers, *_OF_THE_PROCESS])

        def hook(event: str, given: tuple[Any, ...]) -> None:
            if event not in watched:
                return
            if event in _OF_THE_PROCESS:
                self.has_touched_the_process |= type(given[0]) is not bytes or given[0] not in OWN_VARIABLES
                return
            # What raises here would raise in the test.
            with contextlib.suppress(Exception):
                handlers[event](given)

        sys.addaudithook(hook)

    def _inside(self, path: Any) -> str | None:
        file = self._place(path)
        return file if file and (file + os.sep).startswith(self._root) else None

    def _place(self, path: Any) -> str | None:
        """Its real path, unless it is Python's, a package's, the system's or ours."""
        if isinstance(path, int) or is_installed(whole := self._absolute(self._decode(path))) or "__pycache__" in whole:
            return None
        if whole.endswith((".jsonl", ".trace", ".pyc")) and not whole.startswith(self._root):
            return None
        if whole.startswith(self._bytecode):
            return None
        return None if whole.startswith(("/dev/", "/proc/", "/sys/")) else self._real(whole)

    def _execute(self, file: str) -> None:
        if self.before_project_code and not file.startswith("<") and "covledger_" not in file and self._inside(file):
            self.before_project_code()
        if file.startswith("<doctest") or (
            not file.startswith("<") and not file.endswith(".py") and self._inside(file)
        ):
            self._current().scripted = True

    def _open(self, path: Any, mode: str | None, flags: int) -> None:
        if type(path) is str and path.startswith(self._bytecode):
            return
        # `os.open` may start from another folder's descriptor, as when a tree is removed.
        if not flags & (os.O_WRONLY | os.O_TRUNC) and (mode or os.path.isfile(path)):
            self._read(path)
        if flags & _WRITING and (file := self._write(path)) and flags & (os.O_TRUNC | os.O_EXCL):
            self._made.add(file)

    def _write(self, path: Any, folder_descriptor: int | None = None, ending: str = "") -> str | None:
        if folder_descriptor not in (None, -1) or (file := self._place(path)) is None:
            return None
        self._current().writes.add(file + ending)
        return file

    def has_left_a_file(self, unit: Unit) -> bool:
        """But for those in a folder that the runner made for this test."""
        return any(self._exists(file) for file in unit.writes if not _PASSING.search(file.removeprefix(self._root)))

    def _rename(self, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        ending = os.sep if os.path.isdir(source) else ""
        self._write(source, source_folder, ending)
        self._write(target, target_folder, ending)

    def _connect(self, database: Any) -> None:
        file = self._decode(database).removeprefix("file:").partition("?")[0]
        if file and file != ":memory:":
            if os.path.exists(file):
                self._read(file)
            for suffix in ("", "-journal", "-wal", "-shm"):
                self._write(file + suffix)

    def _read(self, path: Any, ending: str = "") -> None:
        if (file := self._place(path)) is None or file in self._made:
            return
        between, readers = self._callers()
        if not (file + os.sep).startswith(self._root):
            if readers and not (ending or any("-packages" in each or _READS_SOURCES.search(each) for each in between)):
                self.outside.add(file)
            return
        unit = self._current()
        if ending:
            # The library that lists it decides, as Django does for migrations. The runner is always further up.
            asker = next((each for each in between if "-packages" in each or _LISTS_FOR_ITSELF.search(each)), None)
            if _LISTS_FOR_ITSELF.search(asker) if asker else not readers:
                return
        elif file.endswith(".py") and (not readers or any(map(_READS_SOURCES.search, between))):
            return
        # A library may keep what it read, such as a template, for tests that never open the file.
        if any("-packages" in each and "covledger_" not in each for each in between) and not (
            unit.kind == "file" and not readers
        ):
            unit = self.session
        unit.reads.add(file + ending)
        unit.readers.update(readers)

    def _callers(self) -> tuple[list[str], list[str]]:
        """The files between the read and the project's code, and the project's functions above them."""
        between, readers = list[str](), list[str]()
        frame: FrameType | None = sys._getframe()
        while frame:
            file = frame.f_code.co_filename
            if file.startswith(self._own):
                pass
            elif not (file.startswith("<") or is_installed(file) or f"in-process{os.sep}covledger_" in file):
                readers.append(frame.f_code.co_name)
            elif not readers:
                between.append(file)
            frame = frame.f_back
        return between, readers

    def _spawn(self, argv: Any, env: Any, cwd: Any = None) -> None:
        unit = self._current()
        words = [self._decode(word) for word in ([argv] if isinstance(argv, (str, bytes)) else argv)]
        variables = {self._decode(name): value for name, value in (os.environ if env is None else env).items()}
        follows = all(name in variables for name in _NEEDED) and self._own in self._decode(
            variables.get("PYTHONPATH", "")
        )
        line, unit.spawns, unit.since = " ".join(words), True, unit.since or self._now()
        commands = re.findall(r"(?:^|[;&|(]| -c )\s*([\w.+-]+)(?=\s|$)", line)
        unit.programs.update(name for name in commands if not _is_script(name))
        named = [self._inside(os.path.join(self._decode(cwd or ""), word)) for word in line.split()[:50]]
        files = [file for file in named if file and os.path.isfile(file)]
        # Python says for itself what it ran of a script.
        unit.reads.update(file for file in files if not (file.endswith(".py") and _MAY_BE_PYTHON.search(line)))
        if _WITHOUT_SITE.search(line) or (
            not follows and (files or _MAY_BE_PYTHON.search(line) or _is_script(words[0]))
        ):
            unit.opaque = True
            unit.unmeasured.update(files, self._modules_named(line))

    def _modules_named(self, line: str) -> Iterator[str]:
        """The project's, as in `-m shop.cli` or `-c "import shop"`."""
        for name in re.findall(r"[A-Za-z_][\w.]*", line)[:200]:
            top, *parts = name.split(".")
            for package in (each for each in self._packages if os.path.basename(each).removesuffix(".py") == top):
                stem = os.path.join(self._root + package.removesuffix(".py"), *parts)
                files = (f"{stem}.py", f"{stem}/__init__.py", f"{stem}/__main__.py")
                yield from filter(os.path.isfile, files)


def _is_script(program: str) -> bool:
    """Such as the project's own console command."""
    return (
        os.path.exists(os.path.join(os.path.dirname(sys.executable), os.path.basename(program)))
        and sys.prefix != "/usr"
    )
