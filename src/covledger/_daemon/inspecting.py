"""What state the daemon is in, learnt without starting, replacing or stopping it."""

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import frozen

from .. import __version__
from .._errors import CovledgerError, busy
from .._operations.context import Context
from .._plugins.discovery import fingerprint, installed_plugins
from .._settings import Setting
from .._text import some
from .launching import difference, listen, verified_health
from .lease import lease_lock, read_lease

_ANSWER_SECONDS = 10


@frozen
class DaemonState:
    pid: int | None
    """`None` if none is running."""
    port: int
    """The daemon's, or the one that it would take."""
    problem: CovledgerError | None = None
    """Why it does not answer, or could not start."""
    usable: bool = True
    """A call would be served now, and would replace no daemon."""
    differences: tuple[str, ...] = ()
    """From one that this client would start: its version, plugins and settings, a sentence each."""
    set_aside: tuple[str, ...] = ()
    open_to_all: bool = False
    """It asks for no token."""


def inspect_daemon(context: Context) -> DaemonState:
    """For a local command."""
    settings = context.settings
    try:
        lease, held = read_lease(settings.home), lease_lock(settings.home).is_held()
    except OSError:
        lease, held = None, False
    if lease is None and held:
        problem = busy(f"A command run with --no-daemon holds {settings.home}.", "Let it finish.")
        return DaemonState(None, settings.port, problem, usable=False)
    try:
        if lease is None:
            if settings.daemon:
                listen(settings).close()
            return DaemonState(None, settings.port)
        if (health := verified_health(lease, _ANSWER_SECONDS)) is None:
            raise CovledgerError(
                "daemon-failed",
                f"The daemon (pid {lease.pid}) does not answer.",
                "`covledger daemon stop` ends it.",
                503,
            )
    except CovledgerError as error:
        return DaemonState(lease.pid if lease else None, (lease or settings).port, error, usable=lease is None)
    foreign = [f"The daemon is covledger {lease.version}, and this is {__version__}."] * (lease.version != __version__)
    if not foreign and (plugins := difference(health, fingerprint(installed_plugins(), settings))):
        foreign = [f"The daemon has other plugins: {plugins}."]
    return DaemonState(
        pid=lease.pid,
        port=lease.port,
        usable=not foreign,
        differences=(*foreign, *_older_settings(context, health)),
        set_aside=tuple(health.get("set_aside", ())),
        open_to_all=health.get("auth") is False,
    )


def _older_settings(context: Context, health: Mapping[str, Any]) -> Iterator[str]:
    wanted = context.settings.numbers(context.registry.declared(Setting).values())
    if not wanted["port"]:
        del wanted["port"]
    if names := [f"{name} is {health[name]}" for name, value in wanted.items() if health.get(name, value) != value]:
        yield f"The daemon started with other settings: {some(names)}."
