"""How a transport calls operations: off the event loop, a bounded number at once, each with a deadline."""

import asyncio
import base64
import contextlib
import contextvars
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .. import __version__
from .._caller import Caller, Environment
from .._cancellation import Cancellation, current_cancellation
from .._errors import CovledgerError, busy, invalid_argument
from .._operations.hosting import Surface
from .._plugins.declarations import Operation
from .._text import decode
from .._wire.replies import Reply
from .._wire.shapes import put, shape_of
from .credentials import read_caller
from .lease import CALLER_HEADER, REPO_HEADER

if TYPE_CHECKING:
    from .._host import Host

_REPO_PATH = {"type": "string", "description": "The absolute path of the checkout or git worktree that you work in."}


class Gateway:
    version = __version__

    def __init__(self, host: "Host", secret: str) -> None:
        """Host only."""
        self.settings = host.settings
        self.roles = host.registry.languages.roles
        self._host, self._secret = host, secret
        self._operators = Environment.here(host.settings)
        self._slots = asyncio.Semaphore(host.settings.http_concurrency)
        self._active: set[Cancellation] = set()
        self.stopping = asyncio.Event()
        """A stream must end when this is set."""

    @property
    def operations(self) -> Mapping[str, Operation[Any, Any]]:
        return self._host.registry.declared(Operation)

    @property
    def idle(self) -> bool:
        """Host only."""
        return not self._active and not any(project.busy for project in self._host.projects.opened())

    def missing_plugins(self) -> str:
        """For an error about something unknown: the plugins that are not loaded, and how to load them."""
        return self._host.registry.missing()

    def input_schema(self, operation: Operation[Any, Any]) -> dict[str, Any]:
        schema = shape_of(operation.input).schema(self._host.registry)
        schema["properties"].setdefault("repo_path", _REPO_PATH)
        return schema

    def arguments_from_text(self, operation: Operation[Any, Any], pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
        """Arguments from a URL's (dotted name, text) pairs. A list's name may repeat."""
        values: dict[str, Any] = {}
        for name, text in pairs:
            try:
                shape = shape_of(operation.input).widened(self._host.registry).at(name)
            except KeyError:
                shape = None
            if shape and shape.item:
                values.setdefault(name, []).append(shape.item.from_text(text))
            elif name in values:
                raise invalid_argument(f"{name} is given twice.", "Give it once.")
            else:
                values[name] = shape.from_text(text) if shape else text
        arguments: dict[str, Any] = {}
        for name in sorted(values):
            put(arguments, name, values[name])
        return arguments

    @staticmethod
    def selected_repo(scope: Mapping[str, Any]) -> str | None:
        """The repository that an ASGI request's header names."""
        value: bytes = dict(scope["headers"]).get(REPO_HEADER.encode(), b"")
        if value.startswith(b"=?base64?"):
            with contextlib.suppress(ValueError):
                value = base64.b64decode(value[9:-2], validate=True)
        return decode(value) or None

    async def call(
        self,
        operation: str,
        arguments: object,
        repo: str | None,
        surface: Surface,
        scope: Mapping[str, Any],
        progress: Callable[[str], Awaitable[object]] | None = None,
    ) -> Reply:
        """`scope` is the ASGI request's. `progress` is told about once a second how a wait is going."""
        loop, seconds = asyncio.get_running_loop(), self.settings.http_request_timeout_seconds
        news: asyncio.Queue[str | Reply | Exception] = asyncio.Queue()

        def tell(item: str | Reply | Exception) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed, so nobody waits.
                loop.call_soon_threadsafe(news.put_nowait, item)

        told = dict(scope["headers"]).get(CALLER_HEADER.encode())
        environment, must_wait = read_caller(told, self._secret) if told else (self._operators, False)
        patience = None if surface == "cli" else min(self.settings.run_wait_seconds, seconds * 0.9)
        caller, call = Caller(environment, patience, must_wait=must_wait, report=tell), Cancellation()
        await self._start(call, caller, lambda: self._host.call(operation, arguments, repo, surface, caller), tell)
        remedy = "Raise COVLEDGER_HTTP_REQUEST_TIMEOUT_SECONDS, or stop the daemon and use --no-daemon."
        late = CovledgerError("timeout", f"{operation} ran past its deadline of {seconds} s.", remedy, 504)
        try:
            while True:
                # A write that committed in the last moment must be reported as done, so a late call gets a second.
                left = 1 if call.cancelled else min(caller.working_since + seconds - time.monotonic(), seconds)
                try:
                    item = await asyncio.wait_for(news.get(), max(left, 0.001))
                except TimeoutError:
                    if call.cancelled:
                        raise late from None
                    if caller.working_since + seconds <= time.monotonic():
                        call.cancel(late)
                    continue
                if isinstance(item, Reply):
                    return item
                if isinstance(item, Exception):
                    raise item
                if progress:
                    await progress(item)
        except BaseException:
            call.cancel(CovledgerError("cancelled", "The caller went away.", "Ask again.", 503))
            raise

    async def _start(
        self, call: Cancellation, caller: Caller, handle: Callable[[], Reply], tell: Callable[[Reply | Exception], None]
    ) -> None:
        try:
            async with asyncio.timeout(self.settings.db_acquire_timeout_ms / 1000):
                await self._slots.acquire()
        except TimeoutError:
            remedy = "Try again shortly, or raise COVLEDGER_HTTP_CONCURRENCY."
            raise busy(f"The daemon is serving its limit of {self.settings.http_concurrency} calls.", remedy) from None
        loop, held = asyncio.get_running_loop(), [self._slots]

        def release() -> None:
            with contextlib.suppress(RuntimeError):
                if held:
                    loop.call_soon_threadsafe(held.pop().release)

        def work() -> None:
            current_cancellation.set(call)
            outcome: Reply | Exception
            try:
                outcome = handle()
            except BaseException as error:  # Whatever happens, the slot must be given back.
                outcome = error if isinstance(error, Exception) else RuntimeError(repr(error))
            self._active.discard(call)
            release()
            tell(outcome)

        # Callers who only wait must not keep out the one who wants to cancel.
        caller.on_wait, caller.working_since = release, time.monotonic()
        self._active.add(call)
        # A daemon thread, so that a plugin which never returns cannot keep the process from exiting.
        threading.Thread(target=contextvars.Context().run, args=(work,), daemon=True).start()

    def interrupt(self) -> None:
        """Host only."""
        for call in list(self._active):
            call.cancel(CovledgerError("cancelled", "The daemon is shutting down.", "Ask again.", 503))
