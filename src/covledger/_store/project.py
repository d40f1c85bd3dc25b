"""One repository's open store, with the plugins' services for it."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from .._errors import CovledgerError
from .._faults import store_damaged
from .._operations.hosting import Hosting
from .._plugins.declarations import Service, Subscriber
from .caches import Caches
from .database import Database
from .ids import Ids, ProjectEntry
from .migrating import migrate
from .moves import RepositoryMoved
from .records import SnapshotStored
from .snapshots import Snapshots

if TYPE_CHECKING:
    from .._caller import Environment
    from .._operations.context import Context
    from .._supervisor import Supervisor

T = TypeVar("T")
log = logging.getLogger("covledger")
BUSY = "busy"


class Home(Hosting, Protocol):
    """A host that keeps stores."""

    supervisor: "Supervisor"
    resident: bool


class Project:
    def __init__(self, entry: ProjectEntry, database: Database, host: Home) -> None:
        """Host only."""
        self.id = entry.id
        self.repo_key = entry.repo_key
        self.database: Database = database
        """For a plugin's own tables."""
        self.ids = Ids(entry, lambda: host.projects.registered())
        self.snapshots = Snapshots(database, self.ids)
        self.folder = database.path.parent
        """The store's folder, for a plugin's own files. A backup has them all, but for those under `cache`."""
        self.caches = Caches(self.folder / "cache")
        self.settings = host.settings
        self.roles = host.registry.languages.roles
        self.supervisor: Supervisor = host.supervisor
        self.resident = host.resident
        """False when the process ends with this call, so that nothing can be left running."""
        self.busy = False
        self.was_busy = (self.folder / BUSY).exists()
        """The last process left work here. After a restore it is false, whatever the tables say."""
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

    def context(self, checkout_path: str, environment: "Environment | None" = None) -> "Context":
        """For background work, which has no caller. `environment` is that of whoever ordered it."""
        from .._caller import Caller
        from .._operations.context import Context

        caller = Caller(environment, self._host.settings.run_wait_seconds) if environment else None
        return Context(self._host, checkout_path, "call", caller)

    def set_busy(self, busy: bool) -> None:
        """While a project is busy its daemon is not idle, and the next daemon resumes its services at once."""
        if busy:
            (self.folder / BUSY).touch()
        else:
            (self.folder / BUSY).unlink(missing_ok=True)
        self.busy = busy

    def files(self) -> Iterator[Path]:
        """The plugins' own files that are worth keeping."""
        for folder, folders, names in os.walk(self.folder):
            if folder == str(self.folder):
                folders[:] = set(folders) - {"cache"}
                names = [name for name in names if name != BUSY and not name.startswith(self.database.path.name)]
            yield from (file for name in names if (file := Path(folder, name)).is_file() and not file.is_symlink())

    def note_move(self, old: str) -> None:
        """Host only."""
        moved = RepositoryMoved(old, self.repo_key)
        with self.database.write() as session:
            moved.rewrite(session, "snapshots", "checkout_path")
            session.publish(moved)

    def problems(self) -> list[CovledgerError]:
        """Reads the whole store. A file that cannot be read raises."""
        self.database.read_whole()
        broken = [store_damaged(self.database.path, each) for each in self.snapshots.repacker.problems()]
        return [*broken, *self._unmigrated.values()]

    def require(self, record: object) -> None:
        """Host only. Refuse if the plugin that declared `record` could not bring its tables here up to date."""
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
        """Host only."""
        for service in reversed(list(self._services.values())):
            try:
                getattr(service, "close", lambda: None)()
            except Exception:
                log.exception("A service failed to close")
        self.database.close()
