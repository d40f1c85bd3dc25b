"""From the events of `go test -json` to the journal, as they come, so that a killed run keeps its results."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from pathlib import Path

import msgspec
from attrs import Factory, asdict, define, evolve

from covledger.api import Exit, clip
from covledger.api.services import TestJob

from ._causes import Cause, Frame, read_cause
from ._choice import Choice, report_absent
from ._packages import Package, Packages
from ._toolchain import Go

_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: )|(?:PASS|FAIL)(?:\t|$)|ok  \t|coverage: |exit status \d+$")
# Before Go 1.20, a result is lost if it follows output with no line end.
_BURIED = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(\d")
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")
_HEADING = re.compile(r"# \[?([^\s\]]+)|package (\S+)$")
_NOISE = re.compile(r"warning: no packages being tested|go: downloading |FAIL$")
_FIRST_LINES, _LAST_LINES, _LONGEST_LINE, _MOST_TEXT = 100, 100, 2000, 8000


class Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    elapsed: float | None = None


class Said:
    """The start and the end of some output."""

    def __init__(self) -> None:
        self._first, self._last = list[str](), deque[str](maxlen=_LAST_LINES)

    def add(self, text: str) -> None:
        (self._first if len(self._first) < _FIRST_LINES else self._last).append(clip(text, _LONGEST_LINE))

    def __str__(self) -> str:
        return clip("".join(each.removeprefix("    ") for each in (*self._first, *self._last)), _MOST_TEXT).strip()


@define
class Test:
    id: str
    said: Said = Factory(Said)
    inner: list[Cause] = Factory(list)
    """Those of its subtests that failed."""
    buried: str | None = None


@define
class Progress:
    """Of one package."""

    running: dict[str, Test] = Factory(dict)
    seen: Counter[str] = Factory(Counter)
    said: Said = Factory(Said)
    has_failure: bool = False
    is_built: bool = True
    has_ended: bool = False


class Events:
    def __init__(self, job: TestJob, go: Go, packages: Packages, choice: Choice) -> None:
        self._job, self._go, self._packages, self._choice = job, go, packages, choice
        self._progress = {package: Progress() for package in choice}
        self._built = defaultdict[str, Said](Said)
        """What the compiler and vet said, by package."""
        self._heading, self._decode = "", msgspec.json.Decoder(Event).decode

    def add(self, line: str) -> None:
        try:
            event = self._decode(line)
        except ValueError:
            # Before Go 1.24, the build's messages are plain text among the events.
            event = Event("build-output", output=line.rstrip("\n") + "\n")
        if found := _NOT_BUILT.match(event.output):
            if (package := self._packages.own.get(found[1])) and package in self._progress:
                self._progress[package].is_built = False
        elif event.action == "build-output":
            self._add_built(event.output)
        elif (package := self._packages.own.get(event.package)) and package in self._progress:
            self._add_event(package, self._progress[package], event)

    def _add_built(self, text: str) -> None:
        if found := _HEADING.match(text):
            self._heading = (found[1] or found[2]).removesuffix("_test")
        if not (text.startswith("# ") or _NOISE.match(text)):
            self._built[self._heading].add(text)

    def _add_event(self, package: Package, progress: Progress, event: Event) -> None:
        if event.action == "output":
            self._add_output(package, progress, event)
        elif event.action == "run":
            self._start(package, progress, event.test)
        elif event.action in ("pause", "cont") and (test := progress.running.get(event.test)):
            self._job.record("ended" if event.action == "pause" else "started", id=test.id)
        elif event.action in _OUTCOMES and event.test in progress.running:
            self._end(package, progress, event.test, _OUTCOMES[event.action], event.elapsed)
        elif event.action in _OUTCOMES and not event.test:
            self._end_package(package, progress, has_failed=event.action == "fail")

    def _add_output(self, package: Package, progress: Progress, event: Event) -> None:
        if (found := _BURIED.search(event.output)) and (test := progress.running.get(found[2])):
            test.buried = _OUTCOMES[found[1].lower()]
        if not _FRAMING.match(event.output):
            (progress.running.get(event.test) or progress).said.add(event.output)

    def _start(self, package: Package, progress: Progress, name: str) -> None:
        function = name.partition("/")[0]
        progress.seen[name] += 1
        files = [file for test, file in package.tests if test == function] or package.files
        id = f"{files[min(progress.seen[function], len(files)) - 1]}::{name}"
        progress.running[name] = Test(id)
        self._job.record("started", id=id)

    def _end(self, package: Package, progress: Progress, name: str, outcome: str, seconds: float | None) -> None:
        for inner in [each for each in reversed(progress.running) if each.startswith(f"{name}/")]:
            self._end(package, progress, inner, progress.running[inner].buried or outcome, None)
        test, causes = progress.running.pop(name), list[Cause]()
        if outcome in ("failed", "error"):
            progress.has_failure = True
            own = [self._cause(package, str(test.said), name)] if str(test.said) or not test.inner else []
            causes = [*test.inner[:10], *own]
            if outer := next((each for each in reversed(progress.running) if name.startswith(f"{each}/")), None):
                progress.running[outer].inner.append(evolve(causes[0], phase=name.removeprefix(f"{outer}/")))
        reason = str(test.said) if outcome == "skipped" else None
        fields = {"outcome": outcome, "seconds": seconds, "reason": reason, "causes": list(map(asdict, causes))}
        self._job.record("result", id=test.id, **fields)

    def _end_package(self, package: Package, progress: Progress, *, has_failed: bool) -> None:
        progress.has_ended = True
        for name in list(reversed(progress.running)):
            test = progress.running[name]
            outcome = test.buried or ("error" if has_failed else "passed")
            if outcome == "error" and not test.inner:
                # A test that exits, or panics on another goroutine, takes its package's process along.
                test.said.add(str(progress.said) or "\nThe package's process ended during this test.")
            self._end(package, progress, name, outcome, None)
        if not progress.is_built:
            return
        if has_failed and not progress.has_failure:
            self._not_loaded(package, self._cause(package, str(progress.said), ""))
        else:
            self._account(package, progress, has_failed=has_failed)

    def _account(self, package: Package, progress: Progress, *, has_failed: bool) -> None:
        """Go never mentions the tests that a filter, a panic or a TestMain kept from running."""
        names, files = self._choice[package], dict(package.tests)
        if self._job.mode == "list":
            wanted = {each.partition("/")[0] for each in names or files}
            self._job.record("collected", ids=[f"{file}::{name}" for name, file in package.tests if name in wanted])
        elif names is None:
            absent = [f"{file}::{name}" for name, file in package.tests if name not in progress.seen]
            is_filtered = any(name in ("-run", "-skip") for name, _ in self._job.options)
            self._job.record("collected" if has_failed and not is_filtered else "deselected", ids=absent)

    def finish(self, exit: Exit) -> None:
        """After the last command. Raises if this machine cannot build the tests."""
        said = "\n".join(map(str, self._built.values())).strip()
        if exit.code:
            self._go.require_able(said)
        unbuilt = [each for each, progress in self._progress.items() if not (progress.is_built and progress.has_ended)]
        blamed = {each: text for each in unbuilt if exit.code and (text := self._build_errors(each))}
        for package in unbuilt:
            if package in blamed or not self._progress[package].is_built:
                self._not_loaded(package, read_cause(blamed.get(package, said), self._top, None, whole=False))
        if said and unbuilt and exit.code and all(self._progress[each].is_built for each in unbuilt) and not blamed:
            cause = read_cause(said, self._top, None, whole=False)
            self._job.record("collection_error", id=".", causes=[asdict(cause)])
        for package, names in self._choice.items():
            if names and package not in unbuilt and self._job.mode != "list":
                self._account_named(package, names)

    def _account_named(self, package: Package, names: Iterable[str]) -> None:
        progress, files = self._progress[package], dict(package.tests)
        for name in sorted(set(names) - progress.seen.keys()):
            id = f"{files[name.partition('/')[0]]}::{name}"
            if "/" in name and name.partition("/")[0] in progress.seen:
                report_absent(self._job, id)
            else:
                self._job.record("collected" if progress.has_failure else "deselected", ids=[id])

    def _build_errors(self, package: Package) -> str:
        """Its own, or else those of what it imports."""
        paths = dict.fromkeys([package.import_path, *self._packages.measured(package.import_path)])
        return next((text for path in paths if path in self._built and (text := str(self._built[path]))), "")

    def _not_loaded(self, package: Package, cause: Cause) -> None:
        self._job.record("collection_error", id=package.folder, causes=[asdict(cause)])

    @property
    def _top(self) -> Path:
        return self._job.site.folder

    def _cause(self, package: Package, text: str, name: str) -> Cause:
        function, written = name.partition("/")[0], None
        if file := dict(package.tests).get(function):
            lines = (each.line for each in self._packages.source(self._top / file).functions if each.name == function)
            written = Frame(str(self._top / file), next(lines), function)
        return read_cause(text, self._top / package.folder, written, whole=self._job.mode == "explain")
