"""What the runners of JavaScript tests share. docs/reference/node-runners.md is the guide."""

from pathlib import Path
from typing import Protocol

from attrs import frozen

from covledger.api.services import Detection, Setup, Site, TestJob, TestsRan


@frozen
class Node:
    path: Path
    version: str | None
    """Such as `22.12.0`, or `None` if it does not say."""


@frozen
class Package:
    folder: Path
    """With links resolved, since pnpm keeps a package's own dependencies beside its real folder."""
    version: str


@frozen
class NodeTool:
    """A test runner that Node runs."""

    package: str
    """Its npm package, which is also its name in a `test` script."""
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
    is_installed: bool = True
    """If not, it needs Node alone: `package` is only a name, and `oldest` and `newest` are Node's versions."""
    is_measured: bool = False
    """It has no coverage of its own. The service then measures the processes that `driver` starts for the tests."""


class Nodes(Protocol):
    """Runs a `NodeTool` with the caller's Node, and with the flags and variables of the project's `test` script."""

    def find_node(self, site: Site) -> Node | None:
        """The first on the caller's PATH."""

    def find_package(self, name: str, start: Path) -> Package | None:
        """As Node would from a file in the folder `start`."""

    def detect(self, site: Site, tool: NodeTool) -> Detection | None: ...

    def inspect(self, site: Site, tool: NodeTool) -> Setup: ...

    def run(self, job: TestJob, tool: NodeTool) -> TestsRan: ...
