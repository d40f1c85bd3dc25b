"""What the runners of tests on the JVM share."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, Protocol

from attrs import frozen

from covledger.api import CovledgerError, Exit
from covledger.api.services import Setup, Site, TestJob, TestsRan

SUFFIXES = (".java", ".kt", ".groovy", ".scala")


@frozen
class BuildTool:
    name: str
    """Its program's."""
    program: Path | None
    version: str | None
    command: tuple[str, ...]
    """What a person types to run the tests."""
    remedy: str
    """How to install it."""


@frozen
class Module:
    """A part of the build whose tests have processes of their own."""

    folder: Path
    classes: tuple[Path, ...]
    """The folders of its compiled code, without the tests'."""
    outputs: tuple[Path, ...]
    """The folders that the build writes."""
    needs: frozenset[Path]
    """The folder of every module that goes into it or its tests, directly or not."""


@frozen
class Named:
    """A test class, with the classes inside it, or one of its methods."""

    module: Path
    owner: str
    """Its binary name, such as `shop.CartTest$Empty`."""
    method: str | None


@frozen
class Choice:
    named: tuple[Named, ...]
    """If there are any, only these need run."""
    skipped: frozenset[Path]
    """The folders of the modules whose tests need not run. They must compile all the same."""


@frozen
class Result:
    module: Path
    owner: str
    """The binary name of its class."""
    name: str
    """As JUnit's own reports have it, such as `adds(int)[2]`. Empty for the class as a whole."""
    outcome: Literal["passed", "failed", "error", "skipped"]
    seconds: float | None = None
    message: str = ""
    stack: str = ""
    retried: bool = False


class JvmRun(Protocol):
    """One job. The runner starts the build, and tells this what happened."""

    @property
    def choice(self) -> Choice | None:
        """`None` if the build need not start."""

    @property
    def agent(self) -> str | None:
        """The option that each JVM with tests needs, if the job measures."""

    def started(self, owner: str) -> None:
        """A test class has begun."""

    def ended(self, owner: str) -> None: ...

    def add(self, result: Result) -> None: ...

    def not_compiled(self, module: Path, said: str) -> None: ...

    def finish(self, exit: Exit, modules: Sequence[Module], *, is_complete: bool = True) -> TestsRan:
        """`is_complete` unless a failure kept the build from some of its tests."""


class Jvms(Protocol):
    """The JDK and JaCoCo, for a runner whose build tool starts the tests."""

    def inspect(self, site: Site, tool: BuildTool) -> Setup:
        """With the caller's JDK, and JaCoCo from wherever it is installed."""

    def require_newer(self, site: Site, said: str) -> CovledgerError | None:
        """The error to raise if a build's complaint is that the JDK is too old."""

    def begin(self, job: TestJob, modules: Collection[Path]) -> JvmRun:
        """`modules` are their folders."""
