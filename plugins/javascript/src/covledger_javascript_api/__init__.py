"""What the runners of JavaScript tests share."""

from pathlib import Path
from typing import Protocol

from attrs import frozen

from covledger.api.services import Detection, Setup, Site, TestJob, TestsRan


@frozen
class NodeTool:
    """A test runner that is an npm package."""

    package: str
    oldest: int
    """The first major version that `driver` works with."""
    configurations: tuple[str, ...]
    """Patterns for the names of its configuration files."""
    driver: Path
    """The script that runs it. Its plan and its reporting functions are in `require(process.env.COVLEDGER_JS)`."""
    coverage: tuple[str, ...] = ()
    """Packages, released in step with it, of which coverage needs one."""
    newest: int | None = None
    """The last major version that `driver` is known to work with. A later one is tried, and never called failing."""


class Nodes(Protocol):
    """Runs a `NodeTool` with the caller's Node, and with the flags and variables of the project's `test` script."""

    def detect(self, site: Site, tool: NodeTool) -> Detection | None: ...

    def inspect(self, site: Site, tool: NodeTool) -> Setup: ...

    def run(self, job: TestJob, tool: NodeTool) -> TestsRan: ...
