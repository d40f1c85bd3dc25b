"""Records what runs in a checkout with coverage.py's tracer, before Python 3.12. An arc is `(from << 32) + to`."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterable, Mapping
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec, PathFinder
from typing import Any, cast

import covledger_measure
from covledger_bytecode import is_projects_source

_SAMPLE = "<covledger sample>"
# Kept now, since a test may patch them.
_hook, _frame, _references, _ident = sys.gettrace, sys._getframe, sys.getrefcount, threading.get_ident


class Hooked:
    """A trace function, which a debugger or a test of one may take. It does what `covledger_monitor.Monitor` does."""

    def __init__(self, plan: covledger_measure.Plan, root: str, *, direct: bool) -> None:
        self._tracer = Direct(_extension(plan), root) if direct else Collected(plan, root)
        self._ours: object = None
        self._for_threads, self._is_tracing = _thread_hook(), False
        self.take = self._tracer.take
        sys.settrace(None)

    def begin(self) -> None:
        self._is_tracing = False
        self._tracer.resume()
        self._ours, self._is_tracing = _hook(), True

    def watch(self, code: object) -> None:
        """A trace function sees all code by itself."""

    def blindness(self) -> str | None:
        is_ours = _hook() in (self._ours, self._for_threads) and _thread_hook() == self._for_threads
        return "it replaced the trace function" if self._is_tracing and not is_ours else None

    def recover(self) -> None:
        """What has only been cleared is ours to take back, so that the next unit is seen."""
        if _thread_hook() is None:
            threading.settrace(self._for_threads)
        if self._is_tracing and _hook() is None:
            self.begin()


def _thread_hook() -> Any:
    return getattr(threading, "_trace_hook", None)


def _follow_greenlets() -> Any:
    """In this thread. Each has a stack of its own, and this gives the function that tells the tracer which runs."""
    try:
        greenlet = import_module("greenlet")
        greenlet.settrace(_after_switch)
    except (ImportError, AttributeError):
        return None
    return greenlet.getcurrent


def _after_switch(*_: object) -> None:
    """The tracer picks its stack only at a call or a return, and a switch is neither. Python traces nothing here."""
    if type(tracer := cast(Any, _hook())).__name__ == "CTracer":
        tracer(_frame(), "call", None)
        tracer(_frame(), "return", None)


def _extension(plan: covledger_measure.Plan) -> Any:
    package = cast(
        Any, PathFinder.find_spec("coverage", [plan.lent] if plan.lent else None)
    ).submodule_search_locations[0]
    file = next(filter(os.path.exists, (os.path.join(package, f"tracer{suffix}") for suffix in EXTENSION_SUFFIXES)))
    loader = ExtensionFileLoader("covledger.tracer", file)
    module = loader.create_module(ModuleSpec(loader.name, loader, origin=file))
    loader.exec_module(module)
    return module


class Direct(dict[int, int]):
    """The C tracer by itself, which saves each process a fifth of a second. As a dict it unpacks the tracer's arcs."""

    def __init__(self, extension: Any, root: str) -> None:
        self._extension, self._root, self._real = extension, root + os.sep, os.path.realpath
        self._data: dict[str, set[int]] = {}
        self._held: list[tuple[str, set[int]]] = []
        """The sets that have left `_data`, and that a frame may still add to."""
        self._known: dict[str, object] = {}
        self._tracers: list[object] = []
        """One that is freed switches tracing off, in whichever thread frees it."""
        self._greenlet, self._thread = _follow_greenlets(), _ident()
        self._main = self._start()
        # How it packs two lines into a number has changed between versions, so ask it.
        exec(compile("a = 1\nb = 2\n", _SAMPLE, "exec"), {})
        sample = self._data.pop(_SAMPLE)
        self._bits = next(bits for bits in range(16, 32) if 1 + (2 << bits) in sample)
        if not {(1 << 32) + 2, (2 << 32) - 1} <= set(map(self.__getitem__, sample)):
            raise ValueError("unknown packing")
        threading.settrace(self._in_new_thread)

    def __missing__(self, packed: int) -> int:
        bits, signs = self._bits, packed >> 2 * self._bits
        start, end = packed & (1 << bits) - 1, packed >> bits & (1 << bits) - 1
        arc = self[packed] = ((-start if signs & 1 else start) << 32) + (-end if signs & 2 else end)
        return arc

    def _start(self) -> Any:
        tracer = self._extension.CTracer()
        tracer.data, tracer.trace_arcs, tracer.file_tracers = self._data, True, {}
        tracer.should_trace, tracer.should_trace_cache = self._decide, self._known
        tracer.warn = tracer.check_include = tracer.disable_plugin = lambda *_, **__: None
        tracer.should_start_context = tracer.switch_context = None
        tracer.concur_id_func = self._greenlet
        if hasattr(type(tracer), "lock_data"):
            tracer.lock_data = tracer.unlock_data = lambda: None
        self._tracers.append(tracer)
        return tracer.start()

    def resume(self) -> None:
        self._main = self._start()

    def _in_new_thread(self, frame: Any, event: str, arg: Any) -> Any:
        sys.settrace(None)
        if self._greenlet:
            _follow_greenlets()
        # Under gevent a thread is a greenlet, and a new tracer would lose the others' stacks.
        is_green = self._greenlet and _ident() == self._thread
        return (self._main.start() if is_green else self._start())(frame, event, arg)

    def _decide(self, name: str, _: object) -> Any:
        is_source = is_projects_source(name)
        decision = self._extension.CFileDisposition()
        decision.original_filename = name
        decision.canonical_filename = decision.source_filename = self._real(name) if is_source else name
        decision.trace = name == _SAMPLE or (is_source and decision.source_filename.startswith(self._root))
        decision.reason, decision.file_tracer, decision.has_dynamic_filename = "", None, False
        return decision

    def take(self) -> dict[str, list[int]]:
        """What has run since the last call. The tracer makes a file's set anew, so only files that ran are seen."""
        waiting, self._held = [*self._held, *[(file, self._data.pop(file)) for file in list(self._data)]], []
        found: dict[str, list[int]] = {}
        while waiting:
            file, arcs = waiting.pop()
            # Besides this variable and the argument.
            if _references(arcs) > 2:
                self._held.append((file, arcs))
            # Another thread may be adding to it.
            if seen := arcs.copy():
                arcs -= seen
                found.setdefault(file, []).extend(map(self.__getitem__, seen))
        return found


class Collected:
    """coverage.py as a whole, with this in the place of its database."""

    def __init__(self, plan: covledger_measure.Plan, root: str) -> None:
        measurer = covledger_measure.start_in_folder(plan, everything_in=root, greenlets=bool(_follow_greenlets()))
        self._collector = cast(Any, measurer._collector)
        self._collector.covdata = self
        self._found: dict[str, list[int]] = {}

    def resume(self) -> None:
        self._collector._start_tracer()

    def add_arcs(self, arcs: Mapping[str, Iterable[tuple[int, int]]]) -> None:
        self._found = {file: [(start << 32) + end for start, end in pairs] for file, pairs in arcs.items()}

    def add_file_tracers(self, _: object) -> None:
        """With `add_arcs`, this is all that the collector asks of its data."""

    def take(self) -> dict[str, list[int]]:
        self._found = {}
        self._collector.flush_data()
        return self._found


if __name__ == "__main__":
    # Exits 0 if `Direct` works here. The tracer's interface is private, and a mismatch can crash the interpreter.
    trial = Direct(_extension(covledger_measure.Plan("", "", sys.argv[1] or None)), os.path.dirname(os.__file__))
    thread = threading.Thread(target=exec, args=(compile("a = 1", _SAMPLE, "exec"), {}))
    thread.start()
    thread.join()
    sys.exit(not trial.take())
