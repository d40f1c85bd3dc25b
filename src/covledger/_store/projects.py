"""One store for each repository, and the registry of them."""

import contextlib
import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .._errors import CovledgerError
from .._plugins.declarations import Service, Subscriber
from . import schema
from .database import Database
from .ids import Ids, ProjectEntry
from .migrating import migrate, open_store
from .records import SnapshotStored
from .register import Register
from .snapshots import Snapshots

if TYPE_CHECKING:
    from .._host import Host
    from .._operations.context import Context

T = TypeVar("T")
log = logging.getLogger("covledger")
_BUSY = "busy"


class Project:
    def __init__(self, entry: ProjectEntry, database: Database, host: "Host") -> None:
        self.id = entry.id
        self.repo_key = entry.repo_key
        self.database = database
        """For a plugin's own tables."""
        self.ids = Ids(entry, lambda: host.projects.registered())
        self.snapshots = Snapshots(database, self.ids)
        self.folder = database.path.parent
        """The store's folder, for a plugin's own files."""
        self.settings, self.supervisor = host.settings, host.supervisor
        self.resident = host.resident
        """False when the process ends with this call, so that nothing can be left running."""
        self.busy = False
        self._host, self._registry = host, host.registry
        self._services: dict[object, object] = {}
        self._lock = threading.RLock()
        self._unmigrated: dict[str, CovledgerError] = {}
        database.deliver = self._deliver
        for plugin, migrations in self._registry.migrations().items():
            try:
                if migrations:
                    migrate(database, plugin, migrations)
            except CovledgerError as error:
                if error.code not in ("store-newer", "storage-failed"):
                    raise
                cause = f"The plugin {plugin} is set aside for this project. {error.cause}"
                self._unmigrated[plugin] = CovledgerError("plugin-unavailable", cause, f"Upgrade {plugin}.", 500)

    def service(self, protocol: Callable[..., T]) -> T:
        """The loaded plugins' implementation of `protocol`."""
        with self._lock:
            if protocol not in self._services:
                declared = self._registry.declared(Service).values()
                if (service := next((each for each in declared if each.protocol is protocol), None)) is None:
                    cause = f"No loaded plugin provides the service {protocol.__name__}."
                    raise CovledgerError("plugin-unavailable", cause, self._registry.missing() or "Install one.")
                self.require(service)
                self._services[protocol] = service.create(self)
            return cast(T, self._services[protocol])

    def optional(self, protocol: Callable[..., T]) -> T | None:
        """As `service`, for a plugin that can do without it."""
        try:
            return self.service(protocol)
        except CovledgerError as error:
            if error.code != "plugin-unavailable":
                raise
            return None

    def context(self, checkout_path: str) -> "Context":
        """For background work, which has no caller."""
        from .._operations.context import Context

        return Context(self._host, checkout_path, "call")

    def set_busy(self, busy: bool) -> None:
        """While a project is busy its daemon is not idle, and the next daemon resumes its services at once."""
        if busy:
            (self.folder / _BUSY).touch()
        else:
            (self.folder / _BUSY).unlink(missing_ok=True)
        self.busy = busy

    def require(self, record: object) -> None:
        """Refuse if the plugin that declared `record` could not bring its tables here up to date."""
        if self._unmigrated and (error := self._unmigrated.get(self._registry.owner(record))):
            raise error

    def _deliver(self, event: Any) -> None:
        if isinstance(event, SnapshotStored):
            self.snapshots.note_stored(event.snapshot)
        for subscriber in self._registry.declared(Subscriber).values():
            if isinstance(event, subscriber.event):
                try:
                    self.require(subscriber)
                    subscriber.handle(self, event)
                except (Exception, SystemExit):
                    # The write has committed, so its caller must still be told that it did.
                    log.exception("The subscriber %s failed", subscriber.name)

    def close(self) -> None:
        for service in reversed(list(self._services.values())):
            try:
                getattr(service, "close", lambda: None)()
            except Exception:
                log.exception("A service failed to close")
        self.database.close()


class Projects:
    def __init__(self, host: "Host") -> None:
        self._host = host
        settings = self._settings = host.settings
        settings.make_home()
        self.register = Register(settings)
        self._open: dict[str, Project] = {}
        self._opening: dict[str, threading.Lock] = {}

    def registered(self) -> list[ProjectEntry]:
        return list(self.register.entries.values())

    def opened(self) -> list[Project]:
        return list(self._open.values())

    def resume(self) -> None:
        """Take up the work that an earlier daemon left."""
        for entry in self.registered():
            if (self._settings.project_folder(entry.repo_key) / _BUSY).exists():
                for service in self._host.registry.declared(Service).values():
                    try:
                        if service.resumes:
                            self.open(entry.repo_key).service(service.protocol)
                    except (Exception, SystemExit):
                        log.exception("The service %s could not resume in %s", service.name, entry.repo_key)

    def open(self, repo_key: str) -> Project:
        """Create the project's store if it has none. One project's slow opening holds up no other."""
        with self._opening.setdefault(repo_key, threading.Lock()):
            if repo_key not in self._open:
                folder = self._settings.project_folder(repo_key)
                entry, path = ProjectEntry(folder.name, repo_key), folder / "coverage.duckdb"
                with contextlib.ExitStack() as undo:
                    database = open_store(path, schema.PROJECT, self._settings)
                    undo.callback(database.close)
                    project = Project(entry, database, self._host)
                    self.register.add(entry)
                    undo.pop_all()
                self._open[repo_key] = project
            return self._open[repo_key]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
        self.register.close()
