"""The host: loaded plugins, open stores, and the dispatch of operations."""

import logging
import os
import threading
from pathlib import Path

from ._caller import Caller
from ._coverage.freshness import Witness
from ._coverage.measuring import Measurement
from ._coverage.reading import Job
from ._coverage.worker import Readers
from ._errors import CovledgerError
from ._faults import disk_full
from ._git.checkout import Checkout
from ._git.places import find_place
from ._git.watching import Watchers
from ._operations.context import Context
from ._operations.hosting import Surface
from ._plugins.declarations import Operation, Worker
from ._plugins.registry import Registry
from ._settings import Setting, Settings
from ._store.projects import Projects
from ._supervisor import Supervisor
from ._text import quote
from ._wire.replies import Line, Page, Reply, Styled, printable_lines, to_json
from ._wire.shapes import Shape, shape_of

log = logging.getLogger("covledger")


class Host:
    """A `resident` host outlives its calls, so it runs workers and watches checkouts."""

    def __init__(self, settings: Settings, registry: Registry, *, resident: bool = False) -> None:
        for setting in registry.declared(Setting).values():
            settings.of(setting)
        self.settings = settings
        self.registry = registry
        self.resident = resident
        self.supervisor = Supervisor(settings.run_concurrency)
        self.projects = Projects(self)
        self.readers = Readers()
        self._watchers = Watchers() if resident else None
        self.closing = self.supervisor.closing
        workers = registry.declared(Worker).values() if resident else ()
        self._threads = [threading.Thread(target=self._work, args=(worker,), daemon=True) for worker in workers]
        self._threads += [threading.Thread(target=self.projects.resume, daemon=True)] if resident else []
        for thread in self._threads:
            thread.start()

    def call(
        self, name: str, arguments: object, repo: str | None, surface: Surface, caller: Caller | None = None
    ) -> Reply:
        """Validate, run and render one operation. `repo_path` among the arguments overrides `repo`."""
        operations = self.registry.declared(Operation)
        if (operation := operations.get(name)) is None:
            remedy = f"The operations are: {', '.join(sorted(operations))}. {self.registry.missing()}".strip()
            raise CovledgerError("unknown-operation", f"There is no operation {quote(name)}.", remedy, 404)
        if operation.command and operation.command.local:
            remedy = f"Run `covledger {operation.command.name}`."
            raise CovledgerError("unknown-operation", f"{name} is a command only.", remedy, 404)
        self.readers.note_call()
        shape = shape_of(operation.input).widened(self.registry)
        if isinstance(arguments, dict) and arguments.get("repo_path") is not None:
            repo = Shape("string").parse(arguments["repo_path"], "repo_path")
        if isinstance(arguments, dict) and "repo_path" not in shape.fields:
            arguments = {key: value for key, value in arguments.items() if key != "repo_path"}
        request, context = shape.parse(arguments), Context(self, repo, surface, caller)
        try:
            if repo is not None and self.registry.migrations().get(self.registry.owner(operation)):
                context.project.require(operation)
            answer = operation.handler(context, request)
            lines = [*operation.render(answer.data), *_left_out(answer.page)]
            data = to_json(answer.data) if answer.trimmed is None else answer.trimmed
            envelope = {"context": context.envelope_context(answer.suite), "data": data, "page": to_json(answer.page)}
        except CovledgerError:
            raise
        except (Exception, SystemExit) as error:
            if full := disk_full(error):
                raise full from error
            log.exception("The operation %s failed", name)
            plugin = self.registry.culprit(error, operation)
            cause = f"{name} failed in the plugin {plugin}: {type(error).__name__}: {error}."
            raise CovledgerError(
                "internal", cause, "Please report it, with daemon.log from COVLEDGER_HOME.", 500
            ) from error
        return Reply(envelope, printable_lines(lines), answer.exit_code)

    def checkout(self, repo: str) -> Checkout:
        """By a folder's absolute path, or by a project's id."""
        if not Path(repo).is_absolute():
            repo = self.projects.find(repo).repo_key
        if not os.path.isdir(repo) and (entry := self.projects.entry(repo)) in self.projects.registered():  # noqa: PTH112
            cause = f"The repository {repo} has been deleted or moved. Its history is kept."
            remedy = f"Run covledger at its new path, or give the history up with `covledger forget {entry.id}`."
            raise CovledgerError("no-repository", cause, remedy)
        place = find_place(repo)
        return Checkout(place, self.registry.languages.roles, self._watchers.memo(place) if self._watchers else None)

    def measure(self, job: Job, checkout: Checkout, commit: str | None, witness: Witness | None) -> Measurement:
        return self.readers.measure(job, checkout, commit, witness)

    def _work(self, worker: Worker) -> None:
        while not self.closing.wait(worker.interval_seconds):
            for project in self.projects.opened():
                try:
                    project.require(worker)
                    worker.run(project)
                except (Exception, SystemExit):
                    log.exception("The worker %s failed on %s", worker.name, project.repo_key)

    def close(self) -> None:
        self.supervisor.close()
        for thread in self._threads:
            thread.join(5)
        if self._watchers:
            self._watchers.close()
        self.readers.close()
        self.projects.close()


def _left_out(page: Page | None) -> list[Line]:
    if page is None or not page.left_out:
        return []
    counts = ", ".join(f"{name} {count}" for name, count in page.left_out.items())
    return [Styled("warn", f"Left out: {counts}. Repeat with cursor {page.next_cursor}, or raise the limits.")]
