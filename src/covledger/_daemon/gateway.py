"""How a transport calls operations: off the event loop, a bounded number at once, each with a deadline."""

import asyncio
import base64
import contextlib
import contextvars
import threading
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .. import __version__
from .._errors import CovledgerError, busy, invalid_argument
from .._operations.context import Surface
from .._operations.replies import Reply
from .._operations.shapes import put, shape_of
from .._plugins.declarations import Operation
from .._processes import Cancellation, current_cancellation
from .._text import decode
from .lease import REPO_HEADER

if TYPE_CHECKING:
    from .._host import Host

_REPO_PATH = {"type": "string", "description": "Another checkout's absolute path."}


class Gateway:
    version = __version__

    def __init__(self, host: "Host") -> None:
        self.settings = host.settings
        self._host = host
        self._slots = asyncio.Semaphore(host.settings.http_concurrency)
        self._active: set[Cancellation] = set()

    @property
    def operations(self) -> Mapping[str, Operation[Any, Any]]:
        return self._host.registry.declared(Operation)

    @property
    def idle(self) -> bool:
        return not self._active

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
                shape = shape_of(operation.input).at(name)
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

    async def call(self, operation: str, arguments: object, repo: str | None, surface: Surface) -> Reply:
        try:
            async with asyncio.timeout(self.settings.db_acquire_timeout_ms / 1000):
                await self._slots.acquire()
        except TimeoutError:
            remedy = "Try again shortly, or raise COVLEDGER_HTTP_CONCURRENCY."
            raise busy(f"The daemon is serving its limit of {self.settings.http_concurrency} calls.", remedy) from None
        call = Cancellation()
        done = self._start(call, operation, arguments, repo, surface)
        seconds = self.settings.http_request_timeout_seconds
        try:
            await asyncio.wait([done], timeout=seconds)
            if not done.done():
                remedy = "Raise COVLEDGER_HTTP_REQUEST_TIMEOUT_SECONDS, or stop the daemon and use --no-daemon."
                late = CovledgerError("timeout", f"{operation} ran past its deadline of {seconds} s.", remedy, 504)
                call.cancel(late)
                # A write that committed in the last moment must be reported as done.
                await asyncio.wait([done], timeout=1)
                if not done.done():
                    raise late
        except asyncio.CancelledError:
            call.cancel(CovledgerError("cancelled", "The caller went away.", "Ask again.", 503))
            raise
        if isinstance(outcome := done.result(), BaseException):
            raise outcome
        return outcome

    def _start(
        self, call: Cancellation, operation: str, arguments: object, repo: str | None, surface: Surface
    ) -> "asyncio.Future[Reply | Exception]":
        loop = asyncio.get_running_loop()
        done: asyncio.Future[Reply | Exception] = loop.create_future()

        def finish(outcome: Reply | Exception) -> None:
            self._active.discard(call)
            self._slots.release()
            done.set_result(outcome)

        def work() -> None:
            current_cancellation.set(call)
            outcome: Reply | Exception
            try:
                outcome = self._host.call(operation, arguments, repo, surface)
            except BaseException as error:  # Whatever happens, the slot must be given back.
                outcome = error if isinstance(error, Exception) else RuntimeError(repr(error))
            with contextlib.suppress(RuntimeError):  # The loop has closed, so nobody waits.
                loop.call_soon_threadsafe(finish, outcome)

        self._active.add(call)
        # A daemon thread, so that a plugin which never returns cannot keep the process from exiting.
        threading.Thread(target=contextvars.Context().run, args=(work,), daemon=True).start()
        return done

    def interrupt(self) -> None:
        for call in list(self._active):
            call.cancel(CovledgerError("cancelled", "The daemon is shutting down.", "Ask again.", 503))
