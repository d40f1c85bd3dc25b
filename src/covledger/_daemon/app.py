"""The web application: the host's three routes, and whatever the transports mount."""

import contextlib
import hmac
import json
import logging
from collections.abc import Callable
from typing import Any, cast

from litestar import Litestar, Request, Response, asgi, get, post
from litestar.exceptions import HTTPException
from litestar.types import Receive, Scope, Send

from .._errors import CovledgerError, invalid_argument
from .._host import Host
from .._plugins.declarations import Mount, Transport
from .._settings import Setting
from .._text import quote
from .._wire.replies import SCHEMA_REVISION
from .gateway import Gateway
from .lease import CALL_PATH, HANDOFF_PATH, Lease

log = logging.getLogger("covledger")
_Request = Request[Any, Any, Any]


def build_app(
    host: Host, gateway: Gateway, lease: Lease, plugins: tuple[str, ...], stop: Callable[[], None], *, auth: bool
) -> Litestar:
    @get("/health")
    async def health() -> dict[str, object]:
        return {
            "status": "ok",
            "version": lease.version,
            "schema_revision": SCHEMA_REVISION,
            "pid": lease.pid,
            "instance_id": lease.instance_id,
            "daemon_path": lease.daemon_path,
            "common_db_path": lease.common_db_path,
            "repository_count": len(host.projects.registered()),
            "handoff_supported": True,
            **host.settings.numbers(host.registry.declared(Setting).values()),
            "port": lease.port,
            "auth": auth,
            "plugins": plugins,
            "set_aside": sorted(plugin.name for plugin in host.registry.plugins() if plugin.state == "set_aside"),
        }

    @post(HANDOFF_PATH, status_code=202)
    async def handoff(request: _Request) -> dict[str, object]:
        body = _json_object(await request.body())
        if not hmac.compare_digest(ascii(body.get("token")), ascii(lease.handoff_token)):
            raise CovledgerError("unauthorized", "The handoff token is wrong.", "Use `covledger daemon stop`.", 403)
        if body.get("only_if_idle") and not gateway.idle:
            raise CovledgerError("busy", "The daemon is serving a call or a run.", "Try again shortly.", 503)
        why = "a client has other plugins" if body.get("only_if_idle") else "a newer covledger or `daemon stop` asked"
        log.info("Stopping, because %s", why)
        stop()
        return {"status": "stopping"}

    @asgi(CALL_PATH, copy_scope=True)
    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        """The command line's way in, which works with every transport disabled. It answers in lines of JSON."""
        body, repo = _json_object(cast(bytes, (await receive()).get("body"))), gateway.selected_repo(scope)
        name, surface = str(body.get("operation")), body.get("surface")
        started = False

        async def say(more: bool = True, status: int = 200, /, **line: object) -> None:
            nonlocal started
            if not started:
                headers, started = [(b"content-type", b"application/jsonl")], True
                await send({"type": "http.response.start", "status": status, "headers": headers})
            await send({"type": "http.response.body", "body": json.dumps(line).encode() + b"\n", "more_body": more})

        try:
            arguments = body.get("arguments", {})
            reply = await gateway.call(
                name, arguments, repo, "cli" if surface == "cli" else "call", scope, lambda text: say(progress=text)
            )
        except CovledgerError as error:
            await say(False, error.status, status=error.status, **error.to_json())
        else:
            lines = [(line.tone, line.text) for line in reply.lines]
            await say(False, envelope=reply.envelope, lines=lines, exit_code=reply.exit_code)

    def refuse(request: _Request, error: Exception) -> Response[bytes]:
        if isinstance(error, HTTPException) and error.status_code in (404, 405):
            cause = f"There is no route {request.method} {quote(request.scope['path'], 200)}."
            error = CovledgerError("unknown-route", cause, host.registry.missing() or "See /openapi.json.", 404)
        elif isinstance(error, HTTPException) and error.status_code < 500:
            error = invalid_argument(f"{error.detail}.", "See /openapi.json.")
        elif not isinstance(error, CovledgerError):
            log.error("%s failed", request.scope["path"], exc_info=error)
            cause = f"The request failed: {type(error).__name__}: {error}."
            error = CovledgerError("internal", cause, "Please report it, with daemon.log from COVLEDGER_HOME.", 500)
        return Response(json.dumps(error.to_json()).encode(), status_code=error.status, media_type="application/json")

    return Litestar(
        [health, handoff, call],
        exception_handlers={Exception: refuse},
        openapi_config=None,
        logging_config=None,
        request_max_body_size=host.settings.http_max_body_bytes,
    )


async def mount_transports(
    app: Litestar, host: Host, gateway: Gateway, running: contextlib.AsyncExitStack
) -> list[Mount]:
    mounts = []
    for transport in list(host.registry.declared(Transport).values()):
        if transport.name not in host.registry.declared(Transport):
            continue
        try:
            mount = transport.mount(gateway)
            if mount.lifespan:
                await running.enter_async_context(mount.lifespan())
            for handler in mount.handlers:
                app.register(handler)
            mounts.append(mount)
        except Exception as error:
            log.exception("The transport %s could not be mounted", transport.name)
            host.registry.set_aside(host.registry.owner(transport), f"{type(error).__name__}: {error}")
    return mounts


def _json_object(text: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(body := json.loads(text), dict):
            return body
    raise invalid_argument("The body is not a JSON object.", "Send one.")
