"""The records that hooks yield. They only declare: work and heavy imports wait for the first call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar, final

from attrs import frozen

if TYPE_CHECKING:
    from contextlib import AbstractAsyncContextManager
    from pathlib import Path

    from .._coverage.model import FileCoverage
    from .._coverage.report import Report
    from .._daemon.client import Client
    from .._daemon.gateway import Gateway
    from .._hooks.baselines import Baseline, BaselineQuery
    from .._hooks.reviews import Finding, Subject
    from .._hooks.runners import Detection, RunnerOption, Setup, Site, TestJob, TestsRan
    from .._operations.context import Context
    from .._store.project import Project
    from .._wire.replies import Answer, Line, Reply

In = TypeVar("In")
Out = TypeVar("Out")


@final
@frozen
class Call(Generic[Out]):
    """An operation as its plugin's contract offers it to others."""

    name: str
    answer: type[Out]
    """The keys of its `data` that a caller may rely on, as an attrs class or `tuple[ThatClass, ...]`."""

    def read(self, reply: Reply) -> Out:
        import msgspec

        return msgspec.convert(reply.envelope["data"], self.answer)


@frozen
class ReportFormat:
    name: str
    summary: str
    detect: Callable[[bytes], bool]
    """Whether a report is of this format, from its first 64 KiB."""
    parse: Callable[[Report], Iterable[FileCoverage]]
    """A module-level function, so that a large report can be parsed in a worker process."""
    aliases: tuple[str, ...] = ()
    file_names: tuple[str, ...] = ()
    """Where its tools write by default, from the top of the repository."""
    splittable: bool = False
    """`parse` skips cheaply what `report.wanted` declines, so two processes can each take half of the files."""


@frozen
class Lookalike:
    """A kind of file that is taken for a usable report. It is tried only on one that is about to be refused."""

    name: str
    """While a format of this name is loaded, it is passed over."""
    what: str
    """As in "the file is an HTML page"."""
    mark: bytes
    """A regular expression for its first 4 KiB."""
    remedy: str | Callable[[str], str]
    """A module-level function is given what is said of the plugins that are not loaded."""
    file_names: tuple[str, ...] = ()
    """Where it is written by default. If no report is found, such a file is refused by name."""

    def advice(self, missing_plugins: str) -> str:
        """Host only."""
        return self.remedy if isinstance(self.remedy, str) else self.remedy(missing_plugins)


@frozen
class BaselineResolver:
    name: str
    """The value of `baseline.kind`."""
    summary: str
    resolve: Callable[[Context, BaselineQuery], Baseline]
    selector: Literal["snapshot_id", "worktree_id", "ref"] | None = None
    """The field of `baseline` that this kind requires."""


@frozen
class ReviewTask:
    name: str
    """The value of `task`."""
    summary: str
    run: Callable[[Subject], Finding]
    several: bool = False
    """It takes `measurement.snapshot_ids`, of which the subject's snapshot is the first."""
    arguments: type | None = None
    """An attrs class. A caller gives it under the task's name, and the task gets it by `subject.request.of`."""


@frozen
class Runner:
    name: str
    summary: str
    suffixes: tuple[str, ...]
    """Of its test files. Runners that share one are rivals for the same tests."""
    detect: Callable[[Site], Detection | None]
    """Whether the site's tests are this runner's, from its files alone."""
    inspect: Callable[[Site], Setup]
    """What would run them, and whether it can. It runs no test, and is called before every run."""
    run: Callable[[TestJob], TestsRan]
    """Builds the command, has the job execute it, and leaves the results in the job's journal."""
    options: tuple[RunnerOption, ...] = ()
    """The only flags that a caller may add."""
    needs: tuple[type | Call[Any], ...] = ()
    traces: str | None = None
    """How it says what each test ran: `files`, or the name of a language whose toolchain traces single tests.

    Without it, `verify` runs all tests.
    """
    project_files: tuple[str, ...] = ()
    """Names that mark a project's top, so that one below the checkout's top is found."""
    typed_as: str | None = None
    """How a Makefile starts it, such as `lua test.lua`. The options there that are `is_kept` apply to every run."""
    mutates: str | None = None
    """The harness that runs its tests against mutants. Without one, its statements are not judged."""
    other_commands: Callable[[Path], Iterable[str]] | None = None
    """Given a project's top: the command lines of its language's own task runners, which count like a Makefile's."""


@frozen
class Flag:
    """A command's option (`--base`) or positional argument (`TASK`), and the input field that it sets."""

    name: str
    """An option may have several, such as `-v --verbose`."""
    field: str
    """Dotted for a nested field, such as `baseline.ref`. For a field with `groups`, `parse` gives (name, value)."""
    help: str | None = None
    """The field's own help by default."""
    metavar: str | None = None
    parse: Callable[[str], object] | None = None
    """Turns one word into the field's JSON value, an item of it, or a map's (key, value). Raises ValueError."""
    is_path: bool = False
    """Make it absolute, since the daemon has another working folder."""


@frozen
class Command:
    name: str
    """One word, or a group and a word."""
    flags: tuple[Flag, ...] | None = None
    """By default, an option for each top-level field."""
    defaults: Mapping[str, object] | None = None
    """Dotted field -> value, where a person wants another default than an agent."""
    document: str | None = None
    """The output field that is the command's standard output. The text then goes to standard error."""
    help: str | None = None
    """The operation's summary by default."""
    default: bool = False
    """In a group: it is also what the group's name alone means."""
    rest: str | None = None
    """The list field that takes the words after `--`, and options that are not the command's own."""
    confirm: str | None = None
    """A field of both input and output. The command shows a first answer, asks, and calls again with its value."""
    local: bool = False
    """The operation is this command's alone, and runs in its process: no daemon, and no `context.project`.

    It gets `--json` as its input field `json`, and renders that itself. A wrong argument exits 64.
    """
    groups: Mapping[str, type] | None = None
    """Those of the input's `groups` that have flags. A command loads only its own plugin, so it knows no others."""
    watches: bool = False
    """It has `--watch`, which calls it again after each change to the working tree."""


@frozen
class Route:
    method: Literal["GET", "POST", "PATCH"]
    path: str
    """`{field}` takes a segment as that input field, and `{field:path}` the rest."""


@final
@frozen
class Operation(Generic[In, Out]):
    """Written once; its tool, routes, resource and command all come from this record."""

    name: str
    summary: str
    input: type[In]
    """An attrs class. Annotate its fields with `Arg`."""
    output: Any
    """An attrs class, or `tuple[ThatClass, ...]`."""
    effect: Literal["read", "write", "execute"]
    handler: Callable[[Context, In], Answer[Out]]
    render: Callable[[Out], Iterable[Line]]
    """The whole answer as short text, for the terminal and for MCP's `content`."""
    toolsets: tuple[str, ...] = ()
    """It is an MCP tool if it is in any."""
    guidance: str = ""
    """What MCP's `initialize` instructions say about the tool."""
    resource: str | None = None
    """An MCP resource URI, with `{field}` for input fields."""
    routes: tuple[Route, ...] = ()
    command: Command | None = None
    needs: tuple[type | Call[Any], ...] = ()
    """Service protocols, and `Call`s of operations, without which the plugin is set aside."""
    preload: tuple[str, ...] = ()
    """Modules that an idle daemon imports, to spare the first call."""
    essentials: tuple[str, ...] = ()
    """The output's fields that a lean MCP client gets beside the text, in place of the whole envelope."""


@frozen
class Mount:
    handlers: Sequence[Any]
    """Litestar route handlers. The host's guards stand before them."""
    lifespan: Callable[[], AbstractAsyncContextManager[object]] | None = None
    public: tuple[str, ...] = ()
    """The paths of static files, which need no token."""
    signed_out: Callable[[], str] | None = None
    """The page for a browser that shows no key. Its script signs in, and fetches the real page with the key."""
    pages: tuple[str, ...] = ("*",)
    """With `signed_out`: globs of the paths that a browser's key opens."""


@frozen
class TransportCommand(Generic[In]):
    """A command that runs in the caller's process and talks to the daemon."""

    name: str
    summary: str
    input: type[In]
    run: Callable[[Client, In], int]
    aliases: tuple[str, ...] = ()
    flags: tuple[Flag, ...] | None = None


@frozen
class Transport:
    name: str
    summary: str
    mount: Callable[[Gateway], Mount]
    commands: tuple[TransportCommand[Any], ...] = ()


@frozen
class Service:
    protocol: type
    create: Callable[[Project], object]
    """Called once for each project, on first use. If the result has `close`, it is closed with the project."""
    needs: tuple[type | Call[Any], ...] = ()
    resumes: bool = False
    """A daemon creates it as it starts, in each project that was left busy."""
    stateless: bool = False
    """`create` ignores its argument, so `Context.service` can give it where there is no store."""
    preload: tuple[str, ...] = ()
    """As an operation's."""

    @property
    def name(self) -> str:
        return f"{self.protocol.__module__}.{self.protocol.__qualname__}"


@frozen
class Migration:
    """A step in the making of a plugin's own tables. Append new ones; never edit or reorder old ones."""

    name: str
    sql: str


@frozen
class Worker:
    name: str
    interval_seconds: float
    run: Callable[[Project], None]
    """One pass over one open project, in the daemon."""
    needs: tuple[type | Call[Any], ...] = ()


@frozen
class Subscriber:
    name: str
    event: type
    handle: Callable[[Project, Any], None]
    """Called after the write that published the event has committed."""
    needs: tuple[type | Call[Any], ...] = ()


class Extension(Protocol):
    """An attrs record whose class another plugin's contract defines. That plugin asks the registry for it by class."""

    @property
    def name(self) -> str: ...
