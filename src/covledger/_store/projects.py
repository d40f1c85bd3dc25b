"""One store for each repository: opening, replacing and deleting them."""

import contextlib
import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from .._errors import CovledgerError, busy
from .._faults import store_damaged
from .._plugins.declarations import Service
from .._text import quote
from . import schema
from .database import sync
from .identity import Mark, identify, mark_of, read_identity
from .ids import ProjectEntry
from .migrating import open_store
from .project import BUSY, Home, Project
from .register import Register

log = logging.getLogger("covledger")
_STORE = "coverage.duckdb"
# Beside a project's folder: one being filled, one that is whole and takes its place, and one being deleted.
_DRAFT, _NEXT, _GONE = ".draft", ".next", ".gone"


class Projects:
    def __init__(self, host: Home) -> None:
        self._host = host
        settings = self._settings = host.settings
        settings.make_home()
        self._register = Register(settings)
        self.damage = self._register.damage
        """Why `registered` has only the projects that this process has opened."""
        self._open: dict[str, Project] = {}
        self._marks: dict[str, Mark | None] = {}
        self._opening: dict[str, threading.Lock] = {}
        self._replacing = threading.Lock()

    def registered(self) -> list[ProjectEntry]:
        """Every project that has a store, but for `unlisted`."""
        return list(self._register.entries.values())

    def unlisted(self) -> dict[str, CovledgerError]:
        """By id, the stores whose repository is not known, as after the list of projects was lost."""
        stores = sorted((self._settings.home / "projects").glob(f"*/{_STORE}"))
        # A store that is being opened for the first time is on disk just before it is listed.
        known = {self.entry(key).id for key, turn in list(self._opening.items()) if turn.locked()}
        known |= set(self._register.entries)
        remedy = "Run `covledger context` in its repository, which lists it again; or delete its folder."
        return {
            folder.name: CovledgerError(
                "project-not-found", f"The store in {folder} is not in the list of projects.", remedy, 404
            )
            for folder in (store.parent for store in stores)
            if not folder.suffix and folder.name not in known and folder.exists()
        }

    def entry(self, repo_key: str) -> ProjectEntry:
        """Whether or not it has a store."""
        return ProjectEntry(self._settings.project_folder(repo_key).name, repo_key)

    def find(self, id: str) -> ProjectEntry:
        if entry := self._register.entries.get(id):
            return entry
        cause = f"{quote(id)} is neither a project's id nor an absolute path."
        unknown = CovledgerError("project-not-found", cause, "`covledger projects list` has the ids.", 404)
        raise (self.damage or unknown).with_traceback(None)

    def opened(self) -> list[Project]:
        """Host only."""
        return list(self._open.values())

    def resume(self) -> None:
        """Host only. Take up the work that an earlier daemon left."""
        for entry in self.registered():
            if (self._settings.project_folder(entry.repo_key) / BUSY).exists():
                for service in self._host.registry.declared(Service).values():
                    try:
                        if service.resumes:
                            self.open(entry.repo_key).service(service.protocol)
                    except (Exception, SystemExit):
                        log.exception("The service %s could not resume in %s", service.name, entry.repo_key)

    def open(self, repo_key: str) -> Project:
        """Host only. Create the project's store if it has none. One project's slow opening holds up no other."""
        with self._turn(repo_key):
            mark = mark_of(repo_key)
            if repo_key not in self._open or self._marks.get(repo_key) != mark:
                self._open_for(repo_key)
                self._marks[repo_key] = mark
            return self._open[repo_key]

    def _open_for(self, repo_key: str) -> None:
        """The store of the repository that is at this path now."""
        folder = self._folder(repo_key)
        if (known := read_identity(folder)) and Path(repo_key).is_dir() and not known.is_at(repo_key):
            self._rename(repo_key, f"{repo_key} (until {datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f})")
        if not folder.exists() and (left := self._left_behind(repo_key)):
            with self._turn(left):
                self._rename(left, repo_key)
        if repo_key not in self._open:
            project = self._load(self.entry(repo_key), folder)
            with contextlib.ExitStack() as undo:
                undo.callback(project.close)
                self._register.add(self.entry(repo_key))
                undo.pop_all()
            self._open[repo_key] = project
        if (known := read_identity(folder)) and known.path != repo_key:
            self._open[repo_key].note_move(known.path)
        if Path(repo_key).is_dir() and (now := identify(repo_key, known)) != known:
            now.write(folder)

    def _left_behind(self, repo_key: str) -> str | None:
        """The key of a store whose repository has been moved to this path."""
        for entry in self.registered():
            known = read_identity(self._settings.project_folder(entry.repo_key))
            if known and known.has_moved(entry.repo_key, repo_key):
                return entry.repo_key
        return None

    def _rename(self, old: str, new: str) -> None:
        self._shut(old)
        self._register.add(self.entry(new))
        self._folder(old).rename(self._settings.project_folder(new))
        self._register.remove(self.entry(old))

    @contextlib.contextmanager
    def visit(self, entry: ProjectEntry) -> Iterator[Project]:
        """Any project, even of a deleted repository. It makes no store, and leaves none open that was not."""
        with self._turn(entry.repo_key):
            if (project := self._open.get(entry.repo_key)) is None:
                if not ((folder := self._folder(entry.repo_key)) / _STORE).exists():
                    raise store_damaged(folder / _STORE, "it is gone")
                with contextlib.closing(self._load(entry, folder)) as visited:
                    yield visited
                return
        yield project

    def replace(self, repo_key: str, fill: Callable[[Path], None]) -> Path | None:
        """Give a project the folder that `fill` writes, if that holds a sound store. Returns where the old one is."""
        entry, folder = self.entry(repo_key), self._settings.project_folder(repo_key)
        with self._replacing:
            shutil.rmtree(draft := folder.with_suffix(_DRAFT), ignore_errors=True)
            draft.mkdir(mode=0o700, parents=True)
            try:
                fill(draft)
                self._check(entry, draft)
                with self._turn(repo_key):
                    self._shut(repo_key)
                    stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
                    kept = self._replaced / f"{entry.id}-{stamp}" if self._folder(repo_key).exists() else None
                    self._register.add(entry)
                    draft.rename(folder.with_suffix(_NEXT))
                    if kept:
                        kept.parent.mkdir(mode=0o700, exist_ok=True)
                        folder.rename(kept)
                    sync(self._folder(repo_key).parent)
                    return kept
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def forget(self, entry: ProjectEntry) -> None:
        """Delete a project's folder, and those that `replace` kept."""
        with self._replacing, self._turn(entry.repo_key):
            self._shut(entry.repo_key)
            gone = (folder := self._folder(entry.repo_key)).with_suffix(_GONE)
            shutil.rmtree(gone, ignore_errors=True)
            if folder.exists():
                # In one step, so that a kill cannot leave half a store to be opened.
                folder.rename(gone)
            for each in (*folder.parent.glob(f"{entry.id}.*"), *self._replaced.glob(f"{entry.id}-*")):
                shutil.rmtree(each)
            self._register.remove(entry)

    def close(self) -> None:
        """Host only."""
        while self._open:
            self._open.popitem()[1].close()
        self._register.close()

    @property
    def _replaced(self) -> Path:
        return self._settings.home / "replaced"

    def _turn(self, repo_key: str) -> threading.Lock:
        return self._opening.setdefault(repo_key, threading.Lock())

    def _folder(self, repo_key: str) -> Path:
        """In its turn. A `replace` that was killed is completed if it had moved the old folder, and else undone."""
        folder = self._settings.project_folder(repo_key)
        if (ready := folder.with_suffix(_NEXT)).exists():
            if folder.exists():
                shutil.rmtree(ready)
            else:
                ready.rename(folder)
        return folder

    def _load(self, entry: ProjectEntry, folder: Path) -> Project:
        database = open_store(folder / _STORE, schema.PROJECT, self._settings)
        try:
            return Project(entry, database, self._host)
        except BaseException:
            database.close()
            raise

    def _check(self, entry: ProjectEntry, folder: Path) -> None:
        remedy = "Use another backup. The project was left as it was."
        try:
            if not (folder / _STORE).is_file():
                raise store_damaged(folder / _STORE, "it is gone")
            with contextlib.closing(self._load(entry, folder)) as project:
                if problems := project.problems():
                    raise problems[0]
        except CovledgerError as error:
            cause = error.cause.replace(str(folder / _STORE), "in the backup")
            remedy = remedy if error.code in ("store-damaged", "store-foreign") else error.remedy
            raise CovledgerError(error.code, cause, remedy, error.status) from None

    def _shut(self, repo_key: str) -> None:
        """In its turn. A call that still holds the project is told that it is busy."""
        if project := self._open.get(repo_key):
            if project.busy:
                raise busy(f"{repo_key} has a run that is queued or going on.", "Wait for it, or cancel it.")
            self._open.pop(repo_key).close()
