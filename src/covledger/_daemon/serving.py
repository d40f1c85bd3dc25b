"""The daemon's life: lease, port, stores, serving, and the same in reverse."""

import contextlib
import importlib
import logging
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .. import __version__
from .._errors import CovledgerError
from .._faults import storage_failed
from .._plugins.declarations import Service
from .._plugins.discovery import Installed, fingerprint
from .._plugins.owners import CommandOwners
from .._plugins.registry import Registry
from .._settings import Settings
from .._wire.replies import to_json
from .launching import listen
from .lease import Lease, ensure_token, lease_lock, plugins_digest, read_lease, read_token, take_lease
from .logfile import rotate

if TYPE_CHECKING:
    from .._host import Host

log = logging.getLogger("covledger")
_GRACE_SECONDS, _TRIM_SECONDS = 10, 10


def serve(settings: Settings, plugins: Sequence[Installed], *, auth: bool, on_demand: bool) -> None:
    try:
        _serve(settings, plugins, auth, on_demand)
    except OSError as error:
        raise storage_failed(Path(error.filename or settings.home), error) from error


def _serve(settings: Settings, plugins: Sequence[Installed], auth: bool, on_demand: bool) -> None:
    """Heavy imports come after the lease, so that a daemon which lost a race leaves at once."""
    settings.make_home()
    if (lock := take_lease(settings.home, wait=0.3)) is None:
        owner = read_lease(settings.home)
        who = f"a daemon (pid {owner.pid}, port {owner.port})" if owner else "another covledger process"
        remedy = "Use it, or run `covledger daemon stop` first."
        raise CovledgerError("daemon-running", f"Resource busy: {who} owns {settings.home}.", remedy, 503)
    with contextlib.ExitStack() as held:
        held.callback(lock.release)
        listener = held.enter_context(listen(settings))
        token = ensure_token(settings.home)
        lease = Lease(
            pid=os.getpid(),
            instance_id=os.urandom(16).hex(),
            version=__version__,
            daemon_path=sys.executable,
            common_db_path=str(settings.common_db),
            host=settings.host,
            port=listener.getsockname()[1],
            handoff_token=os.urandom(32).hex(),
        )
        lock.write(lease.encode())
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
        log.setLevel(logging.INFO)

        import asyncio

        from .._host import Host
        from .._platform.memory import share_arenas

        share_arenas()
        host = held.enter_context(contextlib.closing(Host(settings, Registry(plugins, settings), resident=True)))
        host.readers.keep_spare()
        CommandOwners(settings, plugins).remember(host.registry)
        asyncio.run(_run(host, listener, lease, fingerprint(plugins, settings), token if auth else None, on_demand))
    log.info("covledger has stopped")


async def _run(
    host: "Host", listener: socket.socket, lease: Lease, plugins: tuple[str, ...], token: str | None, on_demand: bool
) -> None:
    import asyncio
    import gc
    import signal

    import uvicorn

    from .._platform.memory import give_back
    from .app import build_app, mount_transports
    from .gateway import Gateway
    from .guards import Guards

    class Server(uvicorn.Server):
        @contextlib.contextmanager
        def capture_signals(self) -> Iterator[None]:
            """uvicorn's own handlers raise the signal again at the end, before the stores are closed."""
            yield

    def stop(*, interrupt: bool = False) -> None:
        server.should_exit = True
        host.supervisor.closing.set()
        gateway.stopping.set()
        loop.call_later(0 if interrupt else _GRACE_SECONDS, gateway.interrupt)

    def check_home() -> None:
        """A daemon whose lease or token has been removed can no longer be found, stopped or called."""
        if on_demand:
            rotate(host.settings.home, host.settings.log_max_bytes)
        with contextlib.suppress(OSError):
            if lease_lock(host.settings.home).is_held() and token in (None, read_token(host.settings.home)):
                loop.call_later(1, check_home)
                return
        log.info("Stopping, because its lease or token has been changed or removed")
        stop(interrupt=True)

    def trim() -> None:
        loop.run_in_executor(None, give_back)
        loop.call_later(_TRIM_SECONDS, trim)

    def preload(modules: list[str]) -> None:
        """One at a time, and between calls. A module that fails to load will do so again for its caller."""
        if modules and gateway.idle:
            with contextlib.suppress(Exception):
                importlib.import_module(modules.pop())
        if modules:
            loop.call_later(0.05, preload, modules)

    loop, gateway = asyncio.get_running_loop(), Gateway(host, lease.handoff_token)
    app = build_app(host, gateway, lease, plugins, stop, auth=bool(token))
    guarded = Guards(app, host.settings, lease, token, plugins_digest(plugins))
    config = uvicorn.Config(
        guarded,
        interface="asgi3",
        lifespan="off",
        ws="none",
        # A caller's whole environment may come in a header.
        http="h11",
        h11_max_incomplete_event_size=32 << 20,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS + 3,
    )
    server = Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, lambda: stop(interrupt=True))
    async with contextlib.AsyncExitStack() as running:
        guarded.mounts = await mount_transports(app, host, gateway, running)
        to_json(None)  # Its imports would otherwise delay the first call.
        # What start-up made lives as long as the process, so collections need not walk it.
        gc.freeze()
        # Parsing a source makes objects by the hundred thousand, and hardly a cycle.
        gc.set_threshold(50_000)
        # A short call gives up the interpreter dozens of times, and beside a long one waits this long to get it back.
        sys.setswitchinterval(0.0001)
        name = f"[{lease.host}]" if ":" in lease.host else lease.host
        log.info(
            "covledger %s is listening on http://%s:%d%s",
            lease.version,
            name,
            lease.port,
            "" if token else ", with no token",
        )
        if missing := host.registry.missing():
            log.info("%s", missing)
        loop.call_later(1, check_home)
        loop.call_later(_TRIM_SECONDS, trim)
        modules = [name for each in host.registry.declared(Service).values() for name in each.preload]
        loop.call_later(0.3, preload, modules + [name for each in gateway.operations.values() for name in each.preload])
        await server.serve([listener])
