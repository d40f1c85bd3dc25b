"""Records the variables that this process looks up, and halts it at one that it must not go without.

`covledger_runs_api.runtimes.Hook` describes the files.
This starts with every Python process, so it imports nothing slow.
"""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

_PASSING_ON = ("os", "collections.abc", "_collections_abc", __name__)
# They ask how to print and where they run, or for a value in order to put it back later.
_RUNNERS = ("_pytest", "pytest", "coverage", "xdist", "execnet", "site", "sitecustomize")
_SECONDS_TO_BE_ENDED = 30


class Recorder:
    """Works whatever a test has patched: it keeps its own references, and holds no descriptor open."""

    def __init__(self, folder: str, root: str, vital: list[str]) -> None:
        self._folder, self._root, self.vital = folder, root + os.sep, vital
        self._open, self._write, self._close, self._exit, self._sleep = (
            os.open,
            os.write,
            os.close,
            os._exit,
            time.sleep,
        )
        self._recorded: set[tuple[str, str]] = set()

    def asked(self, name: str, is_set: bool, frame: FrameType | None) -> None:
        while frame and frame.f_globals.get("__name__") in _PASSING_ON:
            if frame.f_code.co_name in ("pop", "popitem"):
                return
            frame = frame.f_back
        self.record(name, is_set, self._reader(name, frame) if frame else "library")

    def record(self, name: str, is_set: bool, reader: str) -> None:
        if (reader, name) not in self._recorded:
            self._recorded.add((reader, name))
            self._append("seen", f"{reader} {name}")
        if not is_set and reader != "runner" and name in self.vital:
            self._halt(name)

    def _reader(self, name: str, frame: FrameType) -> str:
        file, package = frame.f_code.co_filename, str(frame.f_globals.get("__name__")).partition(".")[0]
        if (
            "-packages" not in file
            and (file.startswith(self._root) or package == "__main__")
            and "covledger_" not in file
        ):
            return "project"
        if package in _RUNNERS or package.startswith("covledger_"):
            return "library" if name.startswith("PYTEST_") and name != "PYTEST_THEME" else "runner"
        return "library"

    def _append(self, file: str, line: str) -> bool:
        try:
            descriptor = self._open(f"{self._folder}/{file}", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                self._write(descriptor, f"{line}\n".encode(errors="replace"))
            finally:
                self._close(descriptor)
        except OSError:
            return False
        return True

    def _halt(self, name: str) -> None:
        """Nothing is raised that the project could catch, not even by a signal's handler."""
        try:
            if self._append("stop", name):
                self._sleep(_SECONDS_TO_BE_ENDED)
        finally:
            self._exit(70)


def start(folder: str) -> None:
    try:
        with open(os.path.join(folder, "plan"), "rb") as file:
            root, vital, *hooks = os.fsdecode(file.read()).split("\0")
    except OSError:  # The run is over.
        return
    recorder = Recorder(folder, root, vital.split())
    for name in next((words[1:] for words in map(str.split, hooks) if words[0] == "PYTHONPATH"), ()):
        recorder.record(name, False, "library")
    _watch_environ(recorder)
    if recorder.vital:
        _watch_copies(recorder)


def _watch_environ(recorder: Recorder) -> None:
    kind: Any = type(os.environ)
    get, iterate, caller, decode = kind.__getitem__, kind.__iter__, sys._getframe, os.fsdecode
    # A copy asks for every name in turn, and that is no look-up. The next one is last here.
    copying: list[object] = []

    def get_watched(self: Any, key: Any) -> Any:
        if copying[-1:] == [key]:
            del copying[-1:]
        elif isinstance(key, (str, bytes)):
            recorder.asked(decode(key), self.encodekey(key) in self._data, caller().f_back)
        return get(self, key)

    def iterate_watched(self: Any) -> Iterator[Any]:
        names = list(iterate(self))
        _record_settings(recorder, caller().f_back, names)
        copying[:] = reversed(names)
        return iter(names)

    kind.__getitem__, kind.__iter__ = get_watched, iterate_watched


def _watch_copies(recorder: Recorder) -> None:
    class Copy(dict):  # type: ignore[type-arg]
        def __missing__(self, key: Any) -> Any:
            self.__contains__(key)
            raise KeyError(key)

        def __contains__(self, key: Any) -> bool:
            is_set = super().__contains__(key)
            if not is_set and isinstance(key, str):
                recorder.asked(key, False, sys._getframe())
            return is_set

        def get(self, key: Any, default: Any = None) -> Any:
            return self[key] if key in self else default  # noqa: SIM401

        def setdefault(self, key: Any, default: Any = None) -> Any:
            return self[key] if key in self else super().setdefault(key, default)

        def __reduce__(self) -> Any:
            return dict, (dict(self),)

    kind: Any = type(os.environ)
    kind.copy = lambda self: Copy(self)


def _record_settings(recorder: Recorder, frame: FrameType | None, present: list[Any]) -> None:
    """pydantic-settings copies the environment, and then looks in the copy for each field of a class."""
    while frame and str(frame.f_globals.get("__name__")).startswith((*_PASSING_ON, "pydantic_settings")):
        source = frame.f_locals.get("self") if frame.f_code.co_name == "_load_env_vars" else None
        if source is not None:
            for name in _fields(source):
                family = name + (getattr(source, "env_nested_delimiter", None) or "\0")
                known = (each for each in (*recorder.vital, *present) if isinstance(each, str))
                for each in {
                    name,
                    *(each for each in known if each.upper() == name or each.upper().startswith(family)),
                }:
                    recorder.record(each, each in present, "project")
                if "\0" not in family:
                    recorder.record(f"{family}*", True, "project")
            return
        frame = frame.f_back


def _fields(source: Any) -> list[str]:
    try:
        fields = source.settings_cls.model_fields.items()
        return [found[1].upper() for name, field in fields for found in source._extract_field_info(field, name)]
    except Exception:  # Another version. The search of the sources still applies.
        return []
