"""What a test runner plugin is given, and what it returns. docs/reference/runners.md is the guide."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from attrs import Factory, frozen

from .._errors import CovledgerError

if TYPE_CHECKING:
    from .._languages.roles import Roles
    from .._supervisor import Exit

T = TypeVar("T")


@frozen
class Detection:
    strength: Literal[1, 2, 3, 4]
    """4: the project's test command runs it. 3: it is configured or required here. 2: the folder is a project's top
    and has such tests. 1: it only has such tests."""
    evidence: tuple[str, ...]
    """Short phrases, such as "the Makefile has a check target"."""
    members: tuple[str, ...] | None = None
    """The projects below the site's folder whose tests its run includes, as folders from there, or `None` for all.

    Each other project is detected by itself, and may be a suite of its own.
    """
    starts: int = 1
    """How many times the project's test command starts the runner here. Each is a suite; `Site.start` says which."""


@frozen
class RunnerOption:
    names: tuple[str, ...]
    """Its spellings, such as `-x` and `--exitfirst`. The runner is given the last."""
    value: Literal["text", "number", "path"] | None = None
    """What follows it. A path must lie inside the project."""
    selects: bool = False
    """It only leaves tests out or stops early, so it cannot change what a test does."""
    choices: tuple[str, ...] = ()
    is_kept: bool = False
    """It adds tests or checks, so it is taken from the project's Makefile. See `Runner.typed_as`."""


class Site(Protocol):
    """Where tests would run, and for whom."""

    @property
    def folder(self) -> Path:
        """The project's top. Selectors and test ids start here."""

    @property
    def root(self) -> Path:
        """The checkout's top, which holds `folder`."""

    @property
    def main(self) -> Path:
        """The top of the repository's main checkout: `root`, except in a linked worktree."""

    @property
    def environment(self) -> Mapping[str, str]:
        """What the tests get of the caller's. Find programs on its PATH, never on this process's."""

    @property
    def python(self) -> str | None:
        """The caller's `python` argument."""

    @property
    def start(self) -> int:
        """Which of the `Detection.starts` this is about, from 0."""

    @property
    def cache(self) -> Path:
        """A folder outside the project that lasts between runs, for what would be cached in the project."""

    @property
    def roles(self) -> "Roles": ...

    def files(self) -> Collection[str]:
        """Those that git does not ignore, from the checkout's top."""

    def service(self, protocol: Callable[..., T]) -> T: ...

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, or its earlier result while no file that git lists has changed."""

    def ask(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, *, seconds: float = 30
    ) -> CompletedProcess[bytes]:
        """Run a helper program in `folder`, with `env` over `environment`, and capture what it prints.

        One that cannot start, or takes too long, has a non-zero status and the reason in `stderr`.
        """


@frozen
class RunnerStart:
    runner: str
    folder: Path
    """The project's top."""
    start: int = 0
    """As `Site.start`."""


@frozen
class Step:
    """Another part of the project's own test command, such as a linter before the runner, or a second runner."""

    command: str
    """As the project wrote it."""
    argv: tuple[str, ...] | None = None
    """How to run it. Without this it is not run, and so prevents `tested`."""
    folder: Path | None = None
    """Where it starts, if not in the site's folder."""
    variables: Mapping[str, str] = Factory(dict)
    is_build: bool = False
    """It makes what the tests need, so it runs before them."""
    only_checks: bool = True
    """It is known to write nothing. Any other, and a build, is held by `approval = "confirm"`."""
    remedy: str | None = None
    """What to do if one of its programs is not installed."""
    starts: RunnerStart | None = None
    """The tests that it runs. If they are a suite too, the step is left out."""
    cannot_start: str | None = None
    """A pattern of what it prints when the machine is at fault, and not the code. `remedy` then applies too."""


@frozen
class Setup:
    interpreter: str
    """Its path and why it was chosen, such as "/usr/bin/make (on the PATH)"."""
    command: tuple[str, ...]
    """How a person would run the same tests."""
    versions: Mapping[str, str | None]
    """Of the interpreter, the runner and its coverage tool. `None` for one that is not installed."""
    fingerprint: str
    """Changes when the interpreter or the installed packages do, and not with where they or the checkout are."""
    problem: CovledgerError | None = None
    """Why no test can run."""
    coverage_problem: CovledgerError | None = None
    """Why coverage cannot be measured."""
    steps: tuple[Step, ...] = ()
    """What else the project's test command does that can fail on a change."""
    packages: Mapping[str, str] = Factory(dict)
    """The installed packages' versions, to name what has changed when `fingerprint` has."""


@frozen
class EarlyStop:
    """Leave to end a run soon after a failure. It ends in order, with every fixture torn down."""

    seconds: float
    """How long to go on after the first failure."""
    expected: frozenset[str] = frozenset()
    """The tests whose failure does not count."""


class TestJob(Protocol):
    """One run of a runner. With neither `selectors` nor `tests`, it is of the whole suite."""

    @property
    def site(self) -> Site: ...

    @property
    def mode(self) -> Literal["run", "list", "explain", "coverage", "trace"]:
        """`list` runs no test. `explain` adds whole tracebacks and local variables. `trace` says what each test ran."""

    @property
    def is_for_mutants(self) -> bool:
        """The harness that `Runner.mutates` names has asked for it, and reads its results. The mode is `run`."""

    @property
    def selectors(self) -> Sequence[str]:
        """Folders, files or test ids, as a person would give them. One that names nothing is an error."""

    @property
    def tests(self) -> Sequence[str]:
        """Ids from an earlier journal, perhaps thousands. Those that are gone are reported, and the rest run."""

    @property
    def skip(self) -> Collection[str]:
        """Test files that need not be loaded, and ids that need not run. Only for a runner that traces."""

    @property
    def shaped(self) -> Collection[str]:
        """In `trace` mode: the sources, from the checkout's top, whose `shape` is known already."""

    @property
    def exhaustive(self) -> bool:
        """The project's own shortcuts, such as running only what failed last or stopping early, must be off."""

    @property
    def early_stop(self) -> EarlyStop | None:
        """A runner may ignore it."""

    @property
    def options(self) -> Sequence[tuple[str, str | None]]:
        """(name, value) of the caller's flags, checked against `Runner.options`."""

    @property
    def scratch(self) -> Path:
        """An empty private folder, removed after the run."""

    @property
    def journal(self) -> Path:
        """The folder of `*.jsonl` files, one for each writer, that the results are read from."""

    def execute(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        *,
        output: Callable[[str], object] | None = None,
    ) -> "Exit":
        """Run the tests under the job's deadline, with `env` over the site's environment. No shell is involved.

        `output` is given each line of standard output and error as it comes, one at a time, cut at 1 MiB.
        """

    def record(self, event: str, **fields: object) -> None:
        """Add an entry to the journal from here."""


@frozen
class TestsRan:
    exit: "Exit"
    """That of the last command executed, or of the first that failed."""
    reports: tuple[Path, ...] = ()
    """In `coverage` mode, what the run wrote, in a format that a plugin reads and with absolute paths."""
