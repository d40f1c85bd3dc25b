"""The checks that stand before every route, whichever plugins are loaded."""

import asyncio
import hmac
import json
import re
from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import parse_qsl

from .._errors import CovledgerError
from .._plugins.declarations import Mount
from .._settings import Settings
from .._text import quote
from .browsers import SIGN_IN_PATH, Browsers, opens_document, refuse_other_pages
from .lease import PLUGINS_HEADER, Lease

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_LOOPBACK = rb"(?:127\.0\.0\.1|localhost|\[::1\])"
_HOST = re.compile(rb"(?:%b|testserver)(?::[0-9]{1,5})?|::1" % _LOOPBACK, re.IGNORECASE)
_ORIGIN = re.compile(rb"http://%b(?::([0-9]{1,5}))?" % _LOOPBACK, re.IGNORECASE)
_OWN_PAGE = re.compile(r"/(?!/)[\w./?=&%+~-]*", re.ASCII)
_HTML = b"content-type", b"text/html; charset=utf-8"
_HEADERS = {
    b"cache-control": b"no-store",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    b"content-security-policy": (
        b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
    ),
    b"cross-origin-resource-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
    # With one request for each connection, a refused connection proves that nothing was delivered.
    b"connection": b"close",
}


class Guards:
    """ASGI middleware. `token` is `None` for an open port."""

    def __init__(self, app: Any, settings: Settings, lease: Lease, token: str | None, plugins_digest: str) -> None:
        self._app, self._settings, self._port = app, settings, lease.port
        self._token, self._plugins = token, plugins_digest.encode()
        self._browsers = Browsers(token, lease) if token else None
        self.mounts: list[Mount] = []

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        answered = False

        async def guarded_send(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                own = [(name, value) for name, value in message.get("headers", ()) if name.lower() not in _HEADERS]
                message = {**message, "headers": [*own, *_HEADERS.items()]}
            answered = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        try:
            self._check(scope)
            pending = [{"type": "http.request", "body": await self._read_body(receive), "more_body": False}]
        except CovledgerError as error:
            await self._refuse(error, scope, receive, guarded_send)
            return
        if scope["path"] == SIGN_IN_PATH:
            await self._sign_in(scope, guarded_send)
            return

        async def replay() -> Message:
            return pending.pop() if pending else await asyncio.shield(gone)

        # Nobody reads the answer once the caller has gone, so its work stops.
        gone = asyncio.ensure_future(receive())
        serving = asyncio.ensure_future(self._app(scope, replay, guarded_send))
        try:
            await asyncio.wait((gone, serving), return_when=asyncio.FIRST_COMPLETED)
            if answered:
                await serving
        finally:
            gone.cancel()
            serving.cancel()
        if serving.done():
            serving.result()

    def _check(self, scope: Message) -> None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        if not _HOST.fullmatch(host := headers.get(b"host", b"")):
            remedy = "Address the daemon as 127.0.0.1 or localhost."
            raise CovledgerError("untrusted-host", f"The Host {quote(host)} is not trusted.", remedy)
        if (origin := headers.get(b"origin")) is not None:
            found = _ORIGIN.fullmatch(origin)
            if not found or int(found[1] or 80) != self._port:
                cause = f"A page at {quote(origin)} may not call the daemon."
                raise CovledgerError("untrusted-origin", cause, "Call it from a program, or its own pages.", 403)
        refuse_other_pages(scope["method"], scope["query_string"], headers)
        if not self._is_admitted(scope, headers):
            remedy = "Send `Authorization: Bearer` with the content of the file `token` in COVLEDGER_HOME."
            raise CovledgerError("unauthorized", "The request has no valid token.", remedy, 401)
        if headers.get(PLUGINS_HEADER.encode(), self._plugins) != self._plugins:
            cause = "The daemon has other plugins than this client."
            raise CovledgerError("plugin-mismatch", cause, "Run the command again; /health lists the daemon's.", 409)
        if int(headers.get(b"content-length", b"0")) > self._settings.http_max_body_bytes:
            raise self._too_large()

    def _is_admitted(self, scope: Message, headers: dict[bytes, bytes]) -> bool:
        path = scope["path"]
        if (
            self._browsers is None
            or path in ("/health", SIGN_IN_PATH)
            or any(path in each.public for each in self.mounts)
        ):
            return True
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme:
            return scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), str(self._token).encode())
        return self._signed_out_page(path) is not None and self._browsers.is_signed_in(headers)

    def _signed_out_page(self, path: str) -> Callable[[], str] | None:
        """If that path is one for browsers."""
        for mount in self.mounts:
            if mount.signed_out and any(fnmatchcase(path, pattern) for pattern in mount.pages):
                return mount.signed_out
        return None

    async def _sign_in(self, scope: Message, send: Send) -> None:
        """The link gives a page, whose script posts the code. After a bad code, the next page says what to do."""
        asked = dict(parse_qsl(scope["query_string"].decode(errors="replace")))
        following = asked["next"] if _OWN_PAGE.fullmatch(asked.get("next", "")) else "/"
        if self._browsers and scope["method"] == "POST":
            key = self._browsers.key_for(asked.get("code", ""))
            # Otherwise any page could have its own address opened as if from ours.
            answer = {"key": key, "next": following if key else "/"}
            await _respond(send, 200, json.dumps(answer), (b"content-type", b"application/json"))
        elif self._browsers and (page := self._signed_out_page("/")):
            await _respond(send, 200, page(), _HTML)
        else:
            await _respond(send, 303, "", (b"location", following.encode()))

    async def _read_body(self, receive: Receive) -> bytes:
        body, seconds = bytearray(), self._settings.http_request_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    if len(body) > self._settings.http_max_body_bytes:
                        raise self._too_large()
                    if not message.get("more_body"):
                        return bytes(body)
        except TimeoutError:
            pass
        raise CovledgerError("timeout", f"The request's body did not arrive in {seconds} s.", "Send it again.", 504)

    def _too_large(self) -> CovledgerError:
        cause = f"The request's body is larger than the limit of {self._settings.http_max_body_bytes} bytes."
        return CovledgerError("body-too-large", cause, "Send less, or raise COVLEDGER_HTTP_MAX_BODY_BYTES.")

    async def _refuse(self, error: CovledgerError, scope: Message, receive: Receive, send: Send) -> None:
        asked = dict(scope["headers"])
        status, body, headers = error.status, json.dumps(error.to_json()), [(b"content-type", b"application/json")]
        reads_pages = scope["path"] == "/" or b"text/html" in asked.get(b"accept", b"")
        if status == 401 and reads_pages and (page := self._signed_out_page(scope["path"])):
            body, headers = page(), [_HTML]
            if opens_document(scope["method"], asked):
                # Nothing has been refused yet: no browser can show its key when it opens an address.
                status = 200
        if status == 401:
            headers.append((b"www-authenticate", b"Bearer"))
        await _respond(send, status, body, *headers, more=True)
        # Closing on unread data resets the connection, and the sender would never see the refusal.
        try:
            async with asyncio.timeout(1):
                while (await receive()).get("more_body"):
                    pass
        except TimeoutError:
            pass
        await send({"type": "http.response.body", "body": b""})


async def _respond(send: Send, status: int, text: str, *headers: tuple[bytes, bytes], more: bool = False) -> None:
    body = text.encode()
    length = b"content-length", b"%d" % len(body)
    await send({"type": "http.response.start", "status": status, "headers": [*headers, length]})
    await send({"type": "http.response.body", "body": body, "more_body": more})
