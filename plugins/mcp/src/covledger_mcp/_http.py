"""The /mcp/ route."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any, cast

from litestar import asgi
from litestar.types import Receive, Scope, Send
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from covledger.api import Gateway, Mount

from ._server import build_server


def mount(gateway: Gateway) -> Mount:
    server = build_server(gateway)
    # Only a stream carries progress and notices a disconnect, but plain HTTP clients can read only JSON.
    streamed, plain = (
        StreamableHTTPSessionManager(
            server, stateless=True, json_response=as_json, max_request_body_size=gateway.settings.http_max_body_bytes
        )
        for as_json in (False, True)
    )

    @contextlib.asynccontextmanager
    async def lifespan() -> AsyncIterator[None]:
        async with streamed.run(), plain.run():
            yield

    @asgi("/mcp", copy_scope=True)
    async def endpoint(scope: Scope, receive: Receive, send: Send) -> None:
        headers = list(scope["headers"])
        streams = any(name == b"accept" and b"text/event-stream" in value for name, value in headers)
        accept = b"application/json, text/event-stream" if streams else b"application/json"
        request = {**scope, "headers": [*(h for h in headers if h[0] != b"accept"), (b"accept", accept)]}
        await (streamed if streams else plain).handle_request(request, cast(Any, receive), cast(Any, send))

    return Mount([endpoint], lifespan)
