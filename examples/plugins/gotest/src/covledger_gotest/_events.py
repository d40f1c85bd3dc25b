"""From the events of `go test -json` to covledger's journal, as they come, so that a killed run keeps its results."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

from covledger.api import Exit, clip
from covledger.api.services import TestJob

from ._toolchain import Package

_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: )|(PASS|FAIL|ok)(\s|$)|coverage: |warning: no packages|# ")
_LOGGED = re.compile(r"^\s*([^\s:][^:\n]*\.go):(\d+):", re.MULTILINE)
_STACK = re.compile(r"^\t(/.*\.go):(\d+)", re.MULTILINE)
# Before Go 1.24 this is plain text among the events.
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")
# An example runs only if it states its output.
_ALWAYS_RUN = re.compile(r"(?!TestMain$)(Test|Fuzz)(?![a-z])")
_MOST_LINES, _MOST_TEXT = 200, 8000


class Events:
    """A subtest is a part of its test: it has no result of its own, and its failure is one of the test's causes."""

    def __init__(self, job: TestJob, packages: Iterable[Package], choice: Mapping[str, set[str] | None]) -> None:
        self._job, self._choice = job, choice
        self._packages = {each.import_path: each for each in packages}
        self._said = defaultdict[tuple[str, str], deque[str]](lambda: deque(maxlen=_MOST_LINES))
        """(package, test) -> its last lines. The compiler's are under ("", "")."""
        self._running = defaultdict[str, dict[str, list[str]]](dict)
        """Package -> test -> its subtests that have failed."""
        self._failed: set[str] = set()
        self._not_built: list[str] = []

    def add(self, line: str) -> None:
        try:
            event: dict[str, Any] = json.loads(line)
            action, path, test = event["Action"], event.get("Package", ""), event.get("Test", "")
        except (ValueError, TypeError, KeyError):
            event, action, path, test = {"Output": line}, "output", "", ""
        if text := event.get("Output", "").rstrip("\n"):
            self._hear(path, test, text)
        if (package := self._packages.get(path)) is None:
            return
        name, _, subtest = test.partition("/")
        running = self._running[path]
        if action == "run" and not subtest:
            running[name] = []
            self._job.record("collected", ids=[package.id(name)])
            self._job.record("started", id=package.id(name))
        elif action == "fail" and subtest and name in running:
            running[name].append(test)
        elif action in _OUTCOMES and test in running:
            self._result(package, test, _OUTCOMES[action], event.get("Elapsed"))
        elif action in _OUTCOMES and not test:
            self._package_ended(package, failed=action == "fail")

    def finish(self, exit: Exit) -> None:
        """After each command."""
        for path in dict.fromkeys(self._not_built):
            self._job.record("collection_error", id=self._packages[path].folder, causes=[self._cause(None, "")])
        if exit.code and not (self._failed or self._not_built) and (said := self._text("", "")):
            self._job.record("problem", message=said)
        self._not_built.clear()
        self._said.clear()

    def _hear(self, path: str, test: str, text: str) -> None:
        package, names = self._packages.get(path), self._choice.get(path)
        if (broken := _NOT_BUILT.match(text)) and broken[1] in self._packages:
            self._not_built.append(broken[1])
        elif self._job.mode == "list" and package and text in package.tests:
            self._job.record("collected", ids=[package.id(text)] if names is None or text in names else [])
        elif not _FRAMING.match(text):
            self._said[path, test].append(clip(text, 2000))

    def _package_ended(self, package: Package, *, failed: bool) -> None:
        path = package.import_path
        # A test that exits, or panics on another goroutine, takes its package's process along.
        for test in list(self._running[path]):
            self._said[path, test].extend([*self._said[path, ""], "The package's tests ended during this one."])
            self._result(package, test, "error", None)
        if failed and path in self._failed:
            # Go never mentions the tests after a panic. Named here, they count as not run, and not as gone.
            names = self._choice.get(path) or filter(_ALWAYS_RUN.match, package.tests)
            self._job.record("collected", ids=[package.id(name) for name in names])
        if failed and path not in self._failed and path not in self._not_built:
            self._job.record("collection_error", id=package.folder, causes=[self._cause(package, "")])
        self._failed |= {path} if failed else set()

    def _result(self, package: Package, test: str, outcome: str, seconds: float | None) -> None:
        path = package.import_path
        subtests = self._running[path].pop(test)
        fields: dict[str, object] = {"reason": self._text(path, test)} if outcome == "skipped" else {}
        if outcome in ("failed", "error"):
            self._failed.add(path)
            speaking = [each for each in (*subtests, test) if self._said[path, each]]
            fields["causes"] = [self._cause(package, each) for each in speaking or [*subtests[:1], test][:1]]
        self._job.record("result", id=package.id(test), outcome=outcome, seconds=seconds, **fields)
        for key in [key for key in self._said if key[0] == path and key[1].partition("/")[0] == test]:
            del self._said[key]

    def _text(self, path: str, test: str) -> str:
        return clip("\n".join(line.removeprefix("    ") for line in self._said[path, test]), _MOST_TEXT).strip()

    def _cause(self, package: Package | None, test: str) -> dict[str, object]:
        text, top = self._text(package.import_path if package else "", test), self._job.site.folder
        # A test logs a file by its name alone, the compiler from the module's top, and a panic in full.
        folder = top / package.folder if package else top
        message, _, stack = text.partition("\ngoroutine ")
        places = _STACK.findall(stack.partition("\ngoroutine ")[0])[::-1] or _LOGGED.findall(text)[:1]
        frames = [{"file": str(folder / file), "line": int(line)} for file, line in places]
        if not frames and package and (file := package.tests.get(test.partition("/")[0])):
            frames = [{"file": str(top / file)}]
        whole = text if self._job.mode == "explain" else None
        phase = test.partition("/")[2] or None
        return {"phase": phase, "message": message or "It failed in silence.", "frames": frames, "traceback": whole}
