"""Records what runs in a checkout with `sys.monitoring`, on Python 3.12 and later. An arc is `(from << 32) + to`.

Each place reports once and is then switched off, so that hot code runs at full speed. `take` switches them on
again. Only the project's code is watched, so libraries lose nothing. A line is an arc to itself.
"""

from __future__ import annotations

import gc
import os
import sys
from collections import defaultdict
from types import CodeType, FunctionType
from typing import Any, Union

from covledger_bytecode import is_projects_source
from covledger_flow import ASYNC_LOOP_END, Flow, Way, is_long_and_straight

Event = Union[int, Way]
"""A line; the complement of a return's offset; or a way."""

_monitoring: Any = vars(sys)["monitoring"]
_EVENTS, _DISABLE = _monitoring.events, _monitoring.DISABLE
# Python keeps the others for a debugger, coverage.py, a profiler and an optimizer.
_TOOLS, _NAME = (4, 3), "covledger"
_MOST_REMEMBERED, _REPEATS_BEFORE_ANALYSIS = 200, 20
_ASYNC = 0x80 | 0x200
"""The flags of a coroutine and of an asynchronous generator."""
# Unlike `id`, it calls no audit hook. Equal code in two files has the same `hash`.
_identity = object.__hash__


class _Function:
    def __init__(self, code: CodeType, file: str) -> None:
        self.code, self.file, self.flow = code, file, Flow(code)
        self.repeats = 0
        self._async_loops = self.flow.async_loops()
        self._known: dict[frozenset[Event], list[int]] = {}

    def arcs(self, events: frozenset[Event]) -> list[int]:
        """Most tests take a path that another has taken."""
        if (arcs := self._known.get(events)) is None:
            if len(self._known) > _MOST_REMEMBERED:
                self._known.clear()
            arcs = self._known[events] = self._arcs(events)
        return arcs

    def _arcs(self, events: frozenset[Event]) -> list[int]:
        flow, arcs = self.flow, []
        if is_long_and_straight(self.code):
            # It has returned, so all of it has run.
            events |= flow.lines()
        for event in (*events, *self._async_loops):
            if type(event) is int:
                arcs.append((event << 32) + event if event >= 0 else (flow.line_at(~event) << 32) + flow.exit)
            elif event[1]:  # type: ignore[index]
                for start, end in flow.trail(event):  # type: ignore[arg-type]
                    if end > 0 and end not in events:
                        break
                    arcs.append((start << 32) + end)
        return arcs


class _Functions(dict[int, _Function]):
    """By the identity of their code. One is made when it first runs."""

    def __init__(self) -> None:
        self.watched: dict[int, tuple[CodeType, str]] = {}

    def __missing__(self, key: int) -> _Function:
        return self.setdefault(key, _Function(*self.watched[key]))


class Monitor:
    def __init__(self, root: str) -> None:
        self._root, self._real = root + os.sep, os.path.realpath
        self._files: dict[str, str | None] = {}
        self._functions = _Functions()
        self._evident: dict[tuple[int, int, int], Way | tuple[()]] = {}
        """A function and a way -> the other way, if the lines that run tell whether that is taken."""
        self._fired: defaultdict[int, set[Event]] = defaultdict(set)
        free = [tool for tool in _TOOLS if _monitoring.get_tool(tool) is None]
        if not free:
            raise RuntimeError("other tools have taken every id of sys.monitoring")
        self._tool, self._set_events, self._restart = free[0], _monitoring.set_local_events, _monitoring.restart_events
        _monitoring.use_tool_id(self._tool, _NAME)
        callbacks = self._local_callbacks()
        self._local = sum(callbacks)
        callbacks[_EVENTS.EXCEPTION_HANDLED] = self._on_handled
        for event, callback in callbacks.items():
            _monitoring.register_callback(self._tool, event, callback)
        # A .pth file may have imported some of the project already.
        for each in gc.get_objects():
            if type(each) is FunctionType:
                self.watch(each.__code__)

    def begin(self) -> None:
        """Nothing is slowed down before `watch`."""

    def blindness(self) -> str | None:
        is_ours = _monitoring.get_tool(self._tool) == _NAME
        return None if is_ours else "it took covledger's id in sys.monitoring"

    def recover(self) -> None:
        """An id is not taken back from another tool."""

    def _local_callbacks(self) -> dict[int, Any]:
        fired, evident = self._fired, self._evident

        def on_line(code: CodeType, line: int) -> object:
            fired[_identity(code)].add(line)
            return _DISABLE

        def on_return(code: CodeType, offset: int, _: object) -> object:
            fired[_identity(code)].add(~offset)
            return _DISABLE

        def on_way(code: CodeType, source: int, target: int) -> object:
            fired[_identity(code)].add((source, target))
            return _DISABLE

        def on_either_way(code: CodeType, source: int, target: int) -> object:
            """Before Python 3.14, switching one way off switches off both."""
            events, way = fired[key := _identity(code)], (source, target)
            other = evident.get((key, source, target))
            if way not in events:
                events.add(way)
                if (source, 0) in events:
                    return _DISABLE
                events.add((source, 0))
            elif other is None:
                other = self._look_into(key, way)
            if not other:
                return None
            # It counts only if its first line runs.
            events.add(other)
            return _DISABLE

        callbacks: dict[int, Any] = {_EVENTS.LINE: on_line, _EVENTS.PY_RETURN: on_return}
        if hasattr(_EVENTS, "BRANCH_LEFT"):
            return callbacks | {_EVENTS.BRANCH_LEFT: on_way, _EVENTS.BRANCH_RIGHT: on_way}
        return callbacks | {_EVENTS.BRANCH: on_either_way}

    def _look_into(self, key: int, way: Way) -> Way | tuple[()]:
        function = self._functions[key]
        function.repeats += 1
        # A short loop is over before the analysis would be.
        if function.repeats < _REPEATS_BEFORE_ANALYSIS:
            return ()
        return self._evident.setdefault((key, *way), function.flow.evident_other(way) or ())

    def watch(self, code: CodeType) -> None:
        """Code that is about to be run or given to a function, with all that it defines."""
        if (name := code.co_filename) not in self._files:
            real = self._real(name) if is_projects_source(name) else ""
            self._files[name] = real if real.startswith(self._root) else None
        if not (file := self._files[name]) or _identity(code) in self._functions.watched:
            return
        self._functions.watched[_identity(code)] = code, file
        self._set_events(self._tool, code, _EVENTS.PY_RETURN if is_long_and_straight(code) else self._local)
        if code.co_flags & _ASYNC and ASYNC_LOOP_END in code.co_code[::2]:
            _monitoring.set_events(self._tool, _EVENTS.EXCEPTION_HANDLED)
        for each in code.co_consts:
            if type(each) is CodeType:
                self.watch(each)

    def _on_handled(self, code: CodeType, offset: int, error: BaseException) -> None:
        """That is how an `async for` comes to its end."""
        is_ours = isinstance(error, StopAsyncIteration) and _identity(code) in self._functions.watched
        if is_ours and code.co_code[offset] == ASYNC_LOOP_END:
            self._fired[_identity(code)].add((offset, offset))

    def take(self) -> dict[str, list[int]]:
        """What has run since the last call."""
        found: dict[str, list[int]] = {}
        for key in list(self._fired):
            function, events = self._functions[key], self._fired.pop(key, ())
            found.setdefault(function.file, []).extend(function.arcs(frozenset(events)))
        if found:
            self._restart()
        return found
