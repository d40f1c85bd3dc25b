"""Serving a `local` command in its own process, with no daemon, lease or store, and few imports."""

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from .._caller import Caller
from .._errors import CovledgerError
from .._git.checkout import Checkout
from .._git.places import find_place
from .._operations.context import Context
from .._operations.hosting import Surface
from .._plugins.declarations import Operation
from .._plugins.discovery import Installed
from .._plugins.registry import PluginState, Registry
from .._settings import Settings
from .._wire.replies import Reply, Styled, printable_lines
from .._wire.shapes import shape_of

if TYPE_CHECKING:
    from .._coverage.freshness import Witness
    from .._coverage.measuring import Measurement
    from .._coverage.reading import Job

R = TypeVar("R")


class _OnDemand(Registry):
    """Calls a hook only when its records are asked for."""

    def __init__(self, plugins: Sequence[Installed], settings: Settings) -> None:
        super().__init__((), settings, ())
        self._given = plugins, settings

    def declared(self, kind: type[R]) -> Mapping[str, R]:
        if kind not in self._index:
            loaded = Registry(*self._given, (kind,))
            self._index[kind] = dict(loaded.declared(kind))
            self._states = loaded._states | {p: each for p, each in self._states.items() if each.state != "loaded"}
        return self._index[kind]

    def plugins(self) -> list[PluginState]:
        return Registry(*self._given).plugins()


class _Storeless:
    """Serves a `Context` with no project."""

    def __init__(self, settings: Settings, plugins: Sequence[Installed]) -> None:
        self.settings, self.closing = settings, threading.Event()
        self.registry: Registry = _OnDemand(plugins, settings)

    @property
    def projects(self) -> NoReturn:
        remedy = self.registry.missing() or "Install the plugin that provides it."
        raise CovledgerError("plugin-unavailable", "No loaded plugin has a service that this command needs.", remedy)

    def checkout(self, repo: str) -> Checkout:
        return Checkout(find_place(repo), self.registry.languages.roles)

    def measure(self, job: "Job", checkout: Checkout, commit: str | None, witness: "Witness | None") -> "Measurement":
        """The process ends with its call, so a report needs no worker."""
        from .._coverage.measuring import measure

        return measure(job, checkout, commit, witness)

    def call(self, name: str, arguments: object, repo: str | None, surface: Surface, caller: Caller) -> Reply:
        """By the daemon if one is up, and else in this process under its lease."""
        from .session import Session

        session = Session()
        session.settings, session.repo, session.in_process = self.settings, self.checkout(repo or ".").root, True
        return session.call(name, arguments, own_command=False, progress=lambda text: None)


def serve_locally(
    operation: Operation[Any, Any], arguments: object, settings: Settings, plugins: Sequence[Installed], repo: str
) -> tuple[Sequence[Styled], int]:
    """The lines to print, and the exit status."""
    request = shape_of(operation.input).parse(arguments)
    try:
        answer = operation.handler(Context(_Storeless(settings, plugins), repo, "cli"), request)
        return printable_lines(operation.render(answer.data)), answer.exit_code
    except (CovledgerError, OSError):
        raise
    except Exception as error:
        # The interpreter's own status for a traceback is 1, which would pass for a failed gate.
        cause = f"{operation.name} failed: {type(error).__name__}: {error}."
        raise CovledgerError("internal", cause, "Please report it.", 500) from error
