"""Says which arcs each unit ran: a test, a shared fixture, a file's collection, an import, or the rest of the session.

A runner's process leads, by calling `lead` and then `enter` and `leave`. Every other process gives all that it runs
to the unit that started it.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

import covledger_measure
from covledger_bytecode import is_installed
from covledger_job import Journal
from covledger_residue import PROCESS, Residue
from covledger_state import is_plain, picture
from covledger_watch import Unit, Watcher, key_of

if TYPE_CHECKING:
    from covledger_arcs import Hooked
    from covledger_monitor import Monitor

_PARENT = "COVLEDGER_UNIT"
_HELD_SECONDS = 0.02
_STANDARD = os.path.dirname(os.__file__) + os.sep
_active: Tracer | None = None


def _picture_of(read: Callable[[], object]) -> object:
    try:
        return picture(read())
    except Exception:
        # Another thread is altering it, or it cannot be read. The new object equals no other picture.
        return object()


class Tracer:
    def __init__(
        self, plan: covledger_measure.Plan, root: str, folder: str, packages: list[str], *, direct: bool
    ) -> None:
        self._root, self._folder, self._journal = root + os.sep, folder, Journal(folder, "trace")
        self._stack = [Unit("session", "session")]
        self._parent: str | None = os.environ.get(_PARENT, key_of("session"))
        self._imported: set[str] = set()
        self._residue = Residue()
        self._shared: dict[str, tuple[Callable[[], object], object]] = {}
        # Kept now, since a test may patch any of them.
        self._environ, self._now, self._ident = os.environ, time.time, _thread.get_ident
        # The inside of `os.environ`, which is several times quicker and is written twice for each test.
        self._variables, self._put = vars(os.environ)["_data"], os.putenv
        self._name_of_parent = os.environ.encodekey(_PARENT)
        self._thread = self._ident()
        self._closing = self._closed = self._terminated = False
        self._packages, self._clock, self._flushed = packages, time.perf_counter, time.perf_counter()
        self._is_helper, self._written = _is_helper(), 0.0
        if not self._is_helper:
            self._journal.record("began", key=self._parent)
        self._arcs = _recorder(plan, root, direct=direct)
        self._watcher = Watcher(
            self._root,
            packages,
            lambda: self._stack[-1],
            self._stack[0],
            self._check_hook,
            self._save,
            self._arcs.watch,
        )
        # Tracing slows a runner's start, so it waits for the project's first code.
        if _PARENT in os.environ:
            self._arcs.begin()
        else:
            self._watcher.before_project_code = self._begin

    def _begin(self) -> None:
        if self._watcher.before_project_code and self._ident() == self._thread:
            self._watcher.before_project_code = None
            self._arcs.begin()

    def _check_hook(self) -> None:
        """It is also asked before each change of the trace function."""
        if self._ident() == self._thread and (why := self._arcs.blindness()):
            self._stack[-1].blind = why

    def _flush(self) -> None:
        unit, now = self._stack[-1], self._clock()
        unit.seconds, self._flushed = unit.seconds + now - self._flushed, now
        for file, arcs in self._arcs.take().items():
            unit.arcs.setdefault(file, set()).update(arcs)
        self._check_hook()
        if unit.blind and self._ident() == self._thread:
            self._arcs.recover()

    def _save(self) -> None:
        """Before another program takes this process's place, which runs no exit handler."""
        self._flush()
        self._write(self._stack[-1])

    def record(self, event: str, **fields: object) -> None:
        self._journal.record(event, **fields)

    def lead(self) -> None:
        if self._parent is not None:
            self._journal.record("ended", key=self._parent)
            self._parent, self._environ[_PARENT] = None, key_of("session")
            self.watch_imports(SourceFileLoader)

    def enter(self, name: str, kind: str, file: str | None) -> None:
        if self._parent is None:
            self._begin()
            self._flush()
            self._note_residue()
            self._stack.append(Unit(name, kind, file))
            self._tell_children()

    def leave(self, name: str, uses: Iterable[str]) -> None:
        # Fixtures can end out of turn, and a unit that is left open would take others' arcs.
        while self._parent is None and any(unit.name == name for unit in self._stack):
            self._flush()
            self._note_residue()
            unit = self._stack.pop()
            unit.uses.update(uses)
            if unit.writes and self._watcher.has_left_a_file(unit):
                unit.leaves.add(PROCESS)
            self._write(unit, leaves=list(unit.leaves))
            for each in unit.uses.intersection(self._shared) if unit.kind == "test" else ():
                self._compare(each)
            self._tell_children()

    def _tell_children(self) -> None:
        # A test that has emptied the environment may go on to check that it holds nothing else.
        if self._name_of_parent in self._variables:
            self._variables[self._name_of_parent] = key = self._environ.encodevalue(self._stack[-1].key)
            self._put(self._name_of_parent, key)

    def _note_residue(self) -> None:
        """A class's fixture runs inside its first test, and works on that test's module."""
        unit, own = self._stack[-1], next((each.file for each in reversed(self._stack) if each.file), None)
        # The session's arcs only grow, and it always runs.
        files = () if unit.kind == "session" else (*unit.arcs, *filter(None, [own]))
        unit.leaves.update(self._residue.left_by(files, own) if files else ())
        if self._watcher.has_touched_the_process:
            self._watcher.has_touched_the_process = False
            unit.leaves.update([PROCESS] if self._residue.has_process_changed() else ())

    def share(self, name: str, read: Callable[[], object] | None) -> None:
        if name in self._shared:
            self._compare(name)
            self._shared.pop(name, None)
        if read:
            self._shared[name] = read, _picture_of(read)
            with contextlib.suppress(Exception):
                self._write(Unit(name, "shared"), is_plain=is_plain(read()))

    def _compare(self, name: str) -> None:
        read, before = self._shared[name]
        if _picture_of(read) != before:
            del self._shared[name]
            self._write(Unit(name, "shared"), altered=True)

    def _write(self, unit: Unit, **more: object) -> None:
        # The runner's own programs, such as its workers, would cover the whole run.
        is_runner = unit.kind == "session" and self._parent is None
        fields = {
            **({} if self._parent else {"unit": unit.name, "kind": unit.kind, "file": unit.file}),
            "arcs": {file: list(arcs) for file, arcs in unit.arcs.items()},
            "uses": list(unit.uses),
            "opaque": unit.opaque or bool(unit.blind),
            "seconds": 0 if self._parent else round(unit.seconds, 4),
            "since": None if is_runner else unit.since,
            **(rare := unit.rare_fields(self._root)),
            **more,
        }
        given = {name: value for name, value in fields.items() if value}
        self._journal.hold({"event": "trace", "key": self._parent or unit.key, "at": (now := self._now()), **given})
        # A crash may lose a moment's arcs, but not what tells the tests' files from a person's edits.
        if rare or unit.kind == "session" or self._parent or now - self._written > _HELD_SECONDS:
            self._journal.flush()
            self._written = now

    def watch_imports(self, loader: Any) -> None:
        """A module's own code runs once, for whichever test comes first, so it is a unit of its own."""
        execute = loader.exec_module

        def exec_module(this: object, module: ModuleType) -> None:
            file = getattr(getattr(module, "__spec__", None), "origin", None) or ""
            ours = self._parent is None and self._ident() == self._thread and not is_installed(file)
            if not ours or not (file := os.path.realpath(file)).startswith(self._root) or file in self._imported:
                return execute(this, module)  # type: ignore[no-any-return]
            self._imported.add(file)
            self._stack[-1].uses.add(name := f"import:{file[len(self._root) :]}")
            self.enter(name, "import", file)
            try:
                return execute(this, module)  # type: ignore[no-any-return]
            finally:
                self._stack[-1].is_opaque_state = self._residue.watch(file, module)
                self.leave(name, ())

        # Under this name it counts neither in a warning's `stacklevel` nor in a traceback.
        exec_module.__code__ = exec_module.__code__.replace(co_filename="<frozen importlib._bootstrap>")
        loader.exec_module = exec_module

    def forked(self) -> None:
        self._parent = self._parent or self._stack[-1].key
        self._flush()
        # What a fork server has loaded is told by each process that it makes.
        session = self._stack[0] if self._is_helper else Unit("session", "session")
        self._stack[:], self._thread, self._is_helper = [session], self._ident(), False
        self._watcher.session, self._journal = self._stack[0], Journal(self._folder, "trace")
        self._journal.record("began", key=self._parent)
        self.close_when_terminated()

    def close_when_terminated(self) -> None:
        """That is how pools and servers are usually stopped."""

        def terminated(number: int, _: object) -> None:
            self._terminated = True
            signal.signal(number, signal.SIG_DFL)
            self.close()

        with contextlib.suppress(ValueError):
            if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
                signal.signal(signal.SIGTERM, terminated)

    def close(self) -> None:
        if self._closing:
            return
        self._closing = True
        if not (self._closed or self._is_helper):
            self._finish()
        self._closed, self._closing = True, False
        # Only now, since the signal may have come in the middle of the writing.
        if self._terminated:
            os.kill(os.getpid(), signal.SIGTERM)

    def _finish(self) -> None:
        with contextlib.suppress(Exception):
            self._flush()
            files = {
                vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is ModuleType
            }
            loaded = [
                file for file in files if isinstance(file, str) and not is_installed(file) and "covledger_" not in file
            ]
            self._write(self._stack[0], modules=[*loaded, *self._watcher.outside], copies=dict(self._copies()))
            if self._parent:
                self._journal.record("ended", key=self._parent)

    def _copies(self) -> Iterator[tuple[str, str]]:
        """The project's packages whose names were imported from somewhere else, and from where."""
        for source in self._packages:
            module = sys.modules.get(os.path.basename(source).removesuffix(".py"))
            facts = vars(module) if type(module) is ModuleType else {}
            if isinstance(place := next(iter(facts.get("__path__") or ()), facts.get("__file__")), str):
                place = os.path.realpath(place)
                is_standard = place.startswith(_STANDARD) and "-packages" not in place
                is_own = place.startswith(self._root) and "build" not in place[len(self._root) :].split(os.sep)
                if place != self._root + source and not is_standard and (is_installed(place) or not is_own):
                    yield self._root + source, place


def _is_helper() -> bool:
    """multiprocessing's own processes end after the run has, which must not pass for code that ran unseen."""
    starts = ("from multiprocessing.resource_tracker import main", "from multiprocessing.forkserver import main")
    return any(start in word for word in getattr(sys, "orig_argv", ()) for start in starts)


def _recorder(plan: covledger_measure.Plan, root: str, *, direct: bool) -> Monitor | Hooked:
    if hasattr(sys, "monitoring"):
        from covledger_monitor import Monitor

        return Monitor(root)
    from covledger_arcs import Hooked

    return Hooked(plan, root, direct=direct)


def start(plan_file: str) -> None:
    global _active
    try:
        with open(plan_file, encoding="utf-8") as stream:
            fields = json.load(stream)
    except OSError:
        # The run is over, and this process has outlived it.
        return
    root, folder, packages, direct = map(fields.pop, ("root", "journal", "packages", "direct"))
    try:
        tracer = _active = Tracer(covledger_measure.Plan(**fields), root, folder, packages, direct=direct)
    except Exception as error:
        Journal(folder, "trace").record("failed", message=f"{type(error).__name__}: {error}")
        return
    leave = os._exit

    def close_and_leave(status: int) -> NoReturn:
        tracer.close()
        leave(status)

    atexit.register(tracer.close)
    os._exit = close_and_leave
    if _PARENT in os.environ:
        tracer.close_when_terminated()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=tracer.forked)


def lead(*loaders: object) -> None:
    """This process runs tests. `loaders` are the classes that it imports with, besides Python's own."""
    if _active:
        _active.lead()
        for loader in loaders:
            _active.watch_imports(loader)


def record(event: str, **fields: object) -> None:
    """Add an entry to the trace."""
    if _active:
        _active.record(event, **fields)


def enter(name: str, kind: str, file: object = None) -> None:
    """`kind` is `test`, `shared` for a fixture that outlasts a test, or `file` for the collection of one."""
    if _active:
        _active.enter(name, kind, None if file is None else str(file))


def share(name: str, read: Callable[[], object] | None) -> None:
    """`read` gives what a shared unit has handed to the tests. Before its teardown, call this again with None."""
    if _active:
        _active.share(name, read)


def leave(name: str, uses: Iterable[str] = ()) -> None:
    """`uses` are the shared units that it relied on."""
    if _active:
        _active.leave(name, uses)
