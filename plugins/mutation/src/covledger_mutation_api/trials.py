"""What a toolchain is asked, to run tests against mutants. docs/reference/mutation.md lists the events that it logs."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from attrs import frozen

from .sandbox import holds_files_and_network

if TYPE_CHECKING:
    from covledger.api import Runner
    from covledger.api.services import TestJob

Ending = Literal["ended", "timeout", "died"]


class Unfit(Exception):
    """No more mutants can be tried on this suite. The text completes "Not judged: "."""


@frozen
class Site:
    """A span of a source, and what may stand in its place."""

    number: int
    path: str
    """From the checkout's top."""
    start: int
    end: int
    is_statement: bool
    replacements: Mapping[int, str]
    """By the number of each mutant."""


@frozen
class Trial:
    tests: Sequence[str]
    """The likeliest to fail first."""
    mutant: int | None
    log: Path
    """An empty file, to which each event is appended as a line of JSON."""
    allowed: Collection[str] | None
    """The effects that are not refused. `None` makes it a control: it logs effects and sites, and runs every test."""
    is_fresh: bool
    """Load the project anew, since the mutant may act as it loads, or an earlier trial may have left something."""
    busy_seconds: float
    """Computing for longer is an endless loop."""
    seconds: float
    """Then it is stopped, whatever it does."""

    def record(self, event: str, **fields: object) -> None:
        with self.log.open("a", encoding="utf-8") as log:
            log.write(json.dumps({"event": event, **fields}) + "\n")


@frozen
class Batch:
    """All that may be tried on one suite."""

    root: Path
    runner: "Runner"
    texts: Mapping[str, bytes]
    """Each source that has sites, and each file that the tests must see with another text than its own."""
    sites: Sequence[Site]
    tests: Mapping[str, str | None]
    """Id -> its file, from the checkout's top."""
    scratch: Path
    """It holds the tests' temporary folder."""
    free: Sequence[Path]
    """The folders in which anything may be written: that, the run's own, and the runners' caches."""
    writes: Collection[str]
    """What the tests are known to write in the checkout."""
    is_asked_for: bool
    """The user wants mutants to run, even where they cannot be contained."""
    job: Callable[[Sequence[str], Mapping[str, str], Sequence[str]], "TestJob"]
    """Given tests, variables and a launcher."""

    @property
    def may_start_programs(self) -> bool:
        """No guard sees what a program is told through its input or its variables, so only a sandbox holds it."""
        return self.is_asked_for or holds_files_and_network()

    @cached_property
    def site_of(self) -> Mapping[int, Site]:
        """By a mutant's number."""
        return {mutant: each for each in self.sites for mutant in each.replacements}

    def rewritten(self, path: str, wrap: Callable[[Site, str], str]) -> str:
        """The file with each site passed through `wrap`, the inner ones first."""
        text = self.texts[path]
        own = (each for each in self.sites if each.path == path)
        left = sorted(own, key=lambda each: (each.start, -each.end, not each.is_statement), reverse=True)

        def between(start: int, end: int) -> str:
            parts = []
            while left and left[-1].start < end:
                site = left.pop()
                parts += [text[start : site.start].decode(), wrap(site, between(site.start, site.end))]
                start = site.end
            return "".join([*parts, text[start:end].decode()])

        return between(0, len(text))


class Rig(Protocol):
    """A suite, ready to run against a batch's mutants."""

    def run(self, trial: Trial) -> Ending:
        """Unless it is a control, it stops at the first failure. It may raise `Unfit`."""


@frozen
class Harness:
    """An extension, which a toolchain's plugin yields. A runner names it in `Runner.mutates`."""

    name: str
    open: Callable[[Batch], AbstractContextManager[Rig]]
    """It may raise `Unfit`."""
