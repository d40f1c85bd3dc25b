"""What a handler is given for one call."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .._caller import Caller, Environment
from .._errors import CovledgerError
from .._plugins.declarations import BaselineResolver, Call, ReportFormat, Service
from .._text import quote
from .._wire.budget import Budget, Fitter, Listing, Window
from .._wire.replies import SCHEMA_REVISION, Answer, Forwarded, Page, Reply
from .hosting import Hosting, Surface

if TYPE_CHECKING:
    from .._coverage.focusing import Focus
    from .._coverage.measuring import MeasuredFile, Measurement
    from .._git.checkout import Checkout
    from .._git.contents import Contents
    from .._git.revisions import Revision
    from .._hooks.baselines import Baseline
    from .._languages.catalogue import Languages
    from .._options import Options
    from .._store.project import Project
    from .._store.projects import Projects

Out = TypeVar("Out")
T = TypeVar("T")


class Context:
    def __init__(self, host: Hosting, repo: str | None, surface: Surface, caller: Caller | None = None) -> None:
        """Host only."""
        self.settings = host.settings
        self.registry = host.registry
        self.surface = surface
        """`cli` is the operation's own command, typed by a person; `call` is `covledger call`.

        `dashboard` is a page in a signed-in browser.
        """
        self.repo = repo
        """The folder or project id that the caller selected, if any."""
        self._host = host
        self._caller = caller or Caller(Environment.here(host.settings), host.settings.run_wait_seconds)
        self.environment = self._caller.environment
        """What the caller's tests run in."""
        self.must_wait = self._caller.must_wait
        """The caller will not be there later, so work that it starts has to end within the call."""

    @cached_property
    def checkout(self) -> "Checkout":
        if self.repo is None:
            remedy = "Give repo_path, or the header x-coverage-mcp-repo, as a checkout's absolute path."
            raise CovledgerError("no-repository", "No repository is selected.", remedy)
        return self._host.checkout(self.repo)

    @property
    def languages(self) -> "Languages":
        return self.registry.languages

    @cached_property
    def project(self) -> "Project":
        return self._host.projects.open(self.checkout.key)

    @cached_property
    def options(self) -> "Options":
        """The repository's analysis options."""
        from .._options import Option, load_options

        return load_options(self.checkout.root, self.registry.declared(Option).values())

    def options_in(self, file: Path) -> "Options":
        """Those of a file that a person named."""
        from .._options import Option, read_options

        return read_options(file, self.registry.declared(Option).values())

    def source_path(self, path: str, argument: str = "file_path") -> str:
        """The source or folder that a caller names. A backslash is a separator, unless it is in such a name."""
        from .._git.sources import relative_path

        if "\\" in path:
            literal = path.removeprefix("./").rstrip("/")
            present = any(f"{each}/".startswith(f"{literal}/") for each in self.checkout.sources().paths)
            if present or self.project.snapshots.file_history(literal):
                return literal
        return relative_path(path, argument)

    def service(self, protocol: Callable[..., T]) -> T:
        """As `project.service`, but a stateless one needs no project."""
        for service in self.registry.declared(Service).values():
            if service.protocol is protocol and service.stateless:
                return cast(T, service.create(cast(Any, None)))
        return self.project.service(protocol)

    def optional(self, protocol: Callable[..., T]) -> T | None:
        """As `service`, for a plugin that can do without it."""
        provided = any(each.protocol is protocol for each in self.registry.declared(Service).values())
        return self.service(protocol) if provided else None

    def baseline(self, ref: str | None, revision: "Revision", *, dirty: bool = False) -> "Baseline":
        """The merge base of `revision` with `ref`, or the default baseline, with no snapshot and so no store."""
        from .._hooks.baselines import BaselineQuery, BaselineSelector

        kind = "ref" if ref else "default"
        if (resolver := self.registry.declared(BaselineResolver).get(kind)) is None:
            remedy = self.registry.missing() or "Install the plugin baselines."
            raise CovledgerError("plugin-unavailable", f"No loaded plugin finds the {kind} baseline.", remedy)
        branch = self.checkout.status().branch
        return resolver.resolve(self, BaselineQuery(BaselineSelector(ref=ref), None, revision, branch, dirty))

    @property
    def projects(self) -> "Projects":
        """All of the home's, whichever is selected."""
        return self._host.projects

    def select(self, repo: str) -> None:
        """Turn this call to another folder or project id, as its answer will then say."""
        self.repo = repo
        for known in ("checkout", "project", "options"):
            self.__dict__.pop(known, None)

    def call(self, operation: str, arguments: object) -> Reply:
        """Another operation's answer for this checkout."""
        return self._host.call(operation, arguments, self.repo, "call", self._caller)

    def ask(self, call: Call[T], /, **arguments: object) -> T:
        """As `call`, for the record that the operation's contract promises."""
        return call.read(self.call(call.name, arguments))

    def forward(self, operation: str, arguments: object) -> Answer[Forwarded]:
        """Another operation's answer as this one's. Its `render` is then `Forwarded.lines`."""
        reply = self.call(operation, arguments)
        page = reply.envelope["page"] and Page(**reply.envelope["page"])
        text = reply.lines[:-1] if page and page.left_out else reply.lines
        data = reply.envelope["data"]
        return Answer(Forwarded(text), reply.envelope["context"]["suite"], page, data, reply.exit_code)

    def wait(self, done: threading.Event, progress: Callable[[], str]) -> bool:
        """Wait for `done` as long as the caller can, telling it the progress. Raises if it goes away."""
        return self._caller.wait(done, progress, self._host.closing)

    def work(self, job: Callable[[Callable[[str], None]], T]) -> T:
        """Do a long job outside the call's deadline. It is given a function to tell its progress to.

        That function raises once the caller has gone or can wait no longer.
        """
        from concurrent.futures import ThreadPoolExecutor

        done, stop, progress = threading.Event(), threading.Event(), "starting"

        def step(doing: str) -> None:
            nonlocal progress
            progress = doing
            if stop.is_set():
                raise CovledgerError("cancelled", f"It was stopped at: {doing}.", "Run it again, as a command.", 503)

        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(job, step)
            future.add_done_callback(lambda _: done.set())
            try:
                self.wait(done, lambda: progress)
            finally:
                stop.set()
        return future.result()

    def measure(
        self,
        reports: Sequence[Path],
        format: str = "auto",
        commit: str | None = None,
        *,
        since: "Contents | None" = None,
        focus: "Focus | None" = None,
        generated: Iterable[str] = (),
    ) -> "Measurement":
        """Read reports as one measurement of the working tree, or of `commit`. Nothing is stored.

        `since` is the working tree as it was when the run that wrote them started. `generated` are files that git
        ignores, and that the reports may name all the same.
        """
        from .._coverage.freshness import Witness
        from .._coverage.reading import Job, ReportFile

        root, files = self.checkout.root, []
        for path in dict.fromkeys(reports):
            inside = path.relative_to(root) if path.is_relative_to(root) else None
            name = str(inside or path)
            try:
                if not path.is_file():
                    raise FileNotFoundError(0, "it is not a regular file" if path.exists() else "there is no such file")
                path.open("rb").close()
            except OSError as error:
                remedy = "Run the tests with coverage first, and give the report's path from the repository's top."
                raise CovledgerError("report-missing", f"{name} cannot be read: {error.strerror}.", remedy) from None
            files.append(ReportFile(path, name, "/".join(inside.parts[:-1]) if inside else None))
        formats = tuple(self.registry.declared(ReportFormat).values())
        asked = self.format_named(format)
        job = Job(
            tuple(files),
            formats,
            asked,
            self.registry.missing(),
            self.settings.max_report_bytes,
            self.options,
            focus,
            frozenset(generated),
            tuple(self.registry.lookalikes().values()),
        )
        edited = self.checkout.written_since(since).intersection(since.ids) if since else frozenset()
        witness = Witness(since.taken_ns, edited) if since else None
        return self._host.measure(job, self.checkout, commit and self.checkout.commit(commit), witness)

    def gather(self, revision: "Revision", files: Sequence["MeasuredFile"], tests: Iterable[str]) -> "Measurement":
        """A measurement of files whose coverage the caller knows to be of their text in `revision`."""
        from .._coverage.measuring import gather

        return gather(self.checkout, revision, files, tests)

    def format_named(self, name: str) -> str | None:
        """The format that a name or an alias means; `None` for `auto`."""
        formats = self.registry.declared(ReportFormat).values()
        names = {alias.lower(): each.name for each in formats for alias in (each.name, *each.aliases)}
        if name.lower() not in ("auto", *names):
            remedy = f"Use one of: {', '.join(('auto', *(each.name for each in formats)))}. {self.registry.missing()}"
            if lookalike := self.registry.lookalikes().get(name.lower()):
                remedy = lookalike.advice(self.registry.missing())
            raise CovledgerError("unknown-format", f"No loaded plugin reads the format {quote(name)}.", remedy.strip())
        return names.get(name.lower())

    def fit(
        self,
        build: Callable[[Window], Out],
        budget: Budget,
        listings: Sequence[Listing[Any]] = (),
        *,
        suite: str | None = None,
        always_page: bool = False,
    ) -> Answer[Out]:
        """The fullest answer within `budget`. `build` makes it from a window on each listing.

        Order a record's fields by importance: when even one item is too much, the last fields are dropped.
        """
        return Fitter(build, listings, budget, self.envelope_context(suite)).fit(suite, always_page)

    def envelope_context(self, suite: str | None) -> dict[str, object]:
        """Host only."""
        selected = self.checkout if self.repo is not None else None
        return {
            "repo_key": selected and selected.key,
            "checkout_path": selected and str(selected.root),
            "suite": suite,
            "schema_revision": SCHEMA_REVISION,
        }
