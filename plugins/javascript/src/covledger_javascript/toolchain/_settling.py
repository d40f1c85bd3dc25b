"""Turns the log that reporting.cjs writes into the job's journal.

No single process knows the outcome: Jest runs a test again after a failure, and a whole file again after its worker
dies, and a dead worker cannot say what it was doing. So every process logs what it sees, and the last word counts.
A unit is one test file in one project.
"""

import json
import posixpath
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from attrs import Factory, define

from covledger.api.services import TestJob

Entry = dict[str, Any]
_POLL_SECONDS = 0.25


def path_of(whole: str) -> str:
    return posixpath.normpath(whole.partition("::")[0])


@define
class _Unit:
    failure: list[Entry] | None = None
    """The causes, if the runner gave up on it."""
    running: dict[str, str] = Factory(dict)
    """Key -> id. Keys tell apart tests that have the same name."""
    results: dict[str, Entry] = Factory(dict)

    @property
    def is_explained(self) -> bool:
        """Whether it is known why its process would end badly."""
        has_failed = any(each["outcome"] in ("failed", "error") for each in self.results.values())
        return bool(self.failure) or (has_failed and not self.running)

    def add_result(self, key: str, result: Entry) -> None:
        self.running.pop(key, None)
        earlier = self.results.get(key)
        if earlier and result["outcome"] == "passed" and (earlier["outcome"] == "failed" or earlier.get("retried")):
            result["retried"] = True
        self.results[key] = result


@define
class Settler:
    _job: TestJob
    _log: Path
    _package: str
    _offset: int = 0
    _open: dict[str, _Unit] = Factory(dict)
    _planned: set[str] | None = None
    _loaded: set[str] = Factory(set)
    _matched: set[str] = Factory(set)
    _began: bool = False
    _finished: bool = False
    _bailed: bool = False
    unchecking: set[str] = Factory(set)
    """The tests that ran code and would notice no fault in it."""
    errors: list[str] = Factory(list)
    """The messages of what failed outside the tests."""
    has_worked: bool = False
    """Some test was listed, or has a result."""

    @property
    def planned(self) -> set[str]:
        return self._planned or set()

    @contextmanager
    def following(self) -> Iterator[None]:
        """Record each unit as it closes, so that a caller who waits sees progress."""
        done = threading.Event()

        def follow() -> None:
            while not done.wait(_POLL_SECONDS):
                self._catch_up()

        thread = threading.Thread(target=follow, name="node-log", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def finish(self, *, stopped: bool) -> None:
        self._catch_up()
        with self._reading():
            self._settle(stopped)

    def _settle(self, stopped: bool) -> None:
        for name, unit in self._open.items():
            if self._finished and not self._bailed and not unit.failure:
                unit.failure = [{"message": "Its worker ended without a result."}]
            self._record_unit(name, unit)
            if not self._finished:
                self._job.record("started", id=name, part=True)
                for test in unit.running.values():
                    self._job.record("started", id=test)
        if self._planned is not None:
            self._record_absent(self._planned)
        if self._finished:
            self._job.record("finished")
        elif stopped and not self._began:
            where = f"{self._package} was still in its configuration or global setup"
            self._job.record("note", message=f"No test file had started: {where}.")

    def _catch_up(self) -> None:
        with self._log.open("rb") as file:
            file.seek(self._offset)
            while (line := file.readline()).endswith(b"\n"):
                self._offset += len(line)
                try:
                    entry = json.loads(line.decode(errors="replace"))
                except (ValueError, RecursionError):
                    continue  # A blank line, or one whose writer was killed halfway through it.
                with self._reading():
                    self._add(entry.pop("event"), entry)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """A test can write to the log too. What is no entry makes the run a problem, and the rest is still read."""
        try:
            yield
        except (LookupError, TypeError, AttributeError) as error:
            message = f"The runner's reporter wrote an entry that cannot be read ({error!r})."
            self._job.record("problem", message=message)

    def _add(self, event: str, entry: Entry) -> None:
        if event == "planned":
            self._planned = {*(self._planned or ()), *map(str, entry["units"])}
        elif event == "finished":
            self._finished, self._bailed = True, entry["bailed"]
        elif "unit" in entry:
            self._began = True
            self._add_to_unit(entry.pop("unit"), event, entry)
        else:
            if event == "problem":
                self.errors.append(str(entry["message"]))
            self._job.record(event, **entry)

    def _add_to_unit(self, name: str, event: str, entry: Entry) -> None:
        unit = self._open.setdefault(name, _Unit())
        if event == "loaded":
            self._loaded.add(name)
            self._matched.update(entry["matched"])
            self._job.record("collected", ids=entry["ids"])
            self._job.record("deselected", ids=entry["deselected"])
            self.has_worked |= self._job.mode == "list" and bool(entry["ids"])
            unit.running.clear()
        elif event == "failed" or (event == "exited" and not unit.is_explained):
            unit.failure = entry["causes"]
            self.errors += (str(each["message"]) for each in entry["causes"])
        elif event == "started":
            unit.running[entry["key"]] = entry["id"]
        elif event == "result":
            unit.add_result(entry.pop("key"), entry)
            self.has_worked = True
        elif event == "unchecking":
            self.unchecking.add(str(entry["id"]))
        elif event == "closed":
            self._record_unit(name, self._open.pop(name))

    def _record_unit(self, name: str, unit: _Unit) -> None:
        for key, result in unit.results.items():
            if key not in unit.running:
                self._job.record("result", **result)
        if not unit.failure:
            return
        if unit.running:
            causes = [{"message": "The worker process died while this test was running."}, *unit.failure]
            for test in unit.running.values():
                self._job.record("result", id=test, outcome="error", causes=causes)
        elif unit.results:
            self._job.record("problem", message=f"{name} failed outside its tests: {unit.failure[0]['message']}")
        else:
            self._job.record("collection_error", id=name, causes=unit.failure)

    def _record_absent(self, planned: set[str]) -> None:
        paths = set(map(path_of, planned))
        # A file that did not load may still have the test.
        unknown = set(map(path_of, planned - self._loaded))

        def absent(whole: str) -> bool:
            path = path_of(whole)
            if "::" in whole:
                return whole not in self._matched and path not in unknown
            return path not in paths and not any(path == "." or other.startswith(f"{path}/") for other in paths)

        self._job.record("missing", ids=list(filter(absent, self._job.tests)))
        for whole in filter(absent, self._job.selectors):
            path = path_of(whole)
            reason = f"{path} has no such test" if path in paths else f"{self._package} finds no test file at {path}"
            self._job.record("problem", message=f"{whole!r} names nothing: {reason}. list_tests gives the ids.")
