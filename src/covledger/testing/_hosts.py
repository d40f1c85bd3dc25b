"""A real host in the test's own process."""

from collections.abc import Mapping
from typing import Any, TypeVar

from attrs import evolve, frozen

from .._caller import Caller, Environment
from .._coverage import packing
from .._coverage.model import FileCoverage, NamedTests
from .._host import Host
from .._operations.context import Context
from .._operations.hosting import Surface
from .._wire.replies import Reply
from ._repos import Repo

R = TypeVar("R")


@frozen
class Coverage:
    """What reports hold once the host has validated, matched and merged them."""

    files: Mapping[str, FileCoverage]
    formats: tuple[str, ...]
    warnings: tuple[str, ...]
    freshness: Mapping[str, str]
    tests: tuple[str, ...]
    named_tests: Mapping[str, list[NamedTests]]

    def lines_of(self, test: str) -> dict[str, list[int]]:
        """Path -> the lines that a named test ran."""
        return {path: list(g.lines) for path, groups in self.named_tests.items() for g in groups if test in g.names}


class ScratchHost:
    def __init__(self, host: Host, repo: Repo) -> None:
        self.repo = repo
        self.registry = host.registry
        self._host = host
        self.environment = evolve(Environment.here(host.settings), withheld=(), vital=())
        """The caller's, for the tests that later calls run. What else this process has plays no part."""

    def reply(self, operation: str, /, *, as_command: bool = False, **arguments: object) -> Reply:
        """An operation's envelope and text, `as_command` for a person's own. A refusal raises `CovledgerError`."""
        surface: Surface = "cli" if as_command else "call"
        return self._host.call(operation, arguments, str(self.repo.path), surface, self._caller())

    def call(self, operation: str, /, **arguments: object) -> Any:
        """An operation's `data`."""
        return self.reply(operation, as_command=False, **arguments).envelope["data"]

    def context(self) -> Context:
        """What a handler would be given now."""
        return Context(self._host, str(self.repo.path), "call", self._caller())

    def _caller(self) -> Caller:
        return Caller(self.environment, self._host.settings.run_wait_seconds)

    def read(self, *reports: str, format: str = "auto", commit: str | None = None) -> Coverage:
        """Read reports as an import does. It needs no plugin but their formats."""
        found = self.context().measure([self.repo.path / name for name in reports], format, commit)
        return Coverage(
            {f.path: f.coverage() for f in found.files},
            found.formats,
            found.warnings,
            {f.path: f.freshness for f in found.files},
            found.tests,
            {f.path: packing.unpack_tests(packing.decompress(f.tests)) for f in found.files if f.tests},
        )

    def close(self) -> None:
        self._host.close()


def loaded(host: ScratchHost, kind: type[R], name: str | None) -> R:
    """The record of that name, or else the first, which is the plugin's own."""
    records = host.registry.declared(kind)
    aside = [f"{each.name}: {each.reason}" for each in host.registry.plugins() if each.state != "loaded"]
    assert not aside, f"a plugin is not loaded: {aside}"
    assert records, f"the plugin yields no {kind.__name__}"
    return records[name] if name else next(iter(records.values()))
