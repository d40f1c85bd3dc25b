"""The stdio bridge: each line of standard input becomes one request to /mcp/. It never imports the SDK."""

import contextlib
import http.client
import json
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from covledger.api import Client, CovledgerError

from ._places import Workplace
from ._roots import INPUT_REQUIRED, QUESTION, Roots, folders, has_roots

REPO_HEADER = "x-coverage-mcp-repo"
_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_PARSE_ERROR, _INVALID_REQUEST, _SERVER_ERROR = -32700, -32600, -32000
_MOST_AT_ONCE = 64


def path_for(toolsets: Sequence[str], *, lean: bool) -> str:
    query = {"toolset": ",".join(toolsets), "lean": "true" * lean}
    return f"/mcp/?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?")


class _Exchange:
    """One request in flight. The server is stateless, so closing the connection is how it is cancelled."""

    def __init__(self) -> None:
        self.cancelled = False
        self._socket: socket.socket | None = None

    def sent(self, connection: http.client.HTTPConnection) -> None:
        self._socket = connection.sock
        if self.cancelled:
            self.cancel()

    def cancel(self) -> None:
        self.cancelled = True
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


class Bridge:
    def __init__(self, client: Client, toolsets: Sequence[str], *, lean: bool) -> None:
        self._client = client
        self._path = path_for(toolsets, lean=lean)
        self._version: str | None = None
        self._pending: dict[str, _Exchange] = {}
        self._slots = threading.Semaphore(_MOST_AT_ONCE)
        self._output = threading.Lock()
        self._roots = Roots(self._write)
        self._workplace = Workplace(client.repo, pinned=client.repo_is_named)

    def run(self) -> int:
        self._client.attach()
        for line in sys.stdin.buffer:
            if line.strip():
                self._accept(line)
        self._roots.close()
        # A script that pipes its requests in still gets every answer.
        for _ in range(_MOST_AT_ONCE):
            self._slots.acquire()
        return 0

    def _accept(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError) as error:
            self._fail(None, _PARSE_ERROR, f"The line is not JSON: {error}.")
            return
        if not isinstance(message, dict) or not isinstance(message.get("method"), str):
            if isinstance(message, dict) and message.keys() & {"result", "error"}:
                self._roots.hear(message)
            else:
                id = message.get("id") if isinstance(message, dict) else None
                self._fail(id, _INVALID_REQUEST, "A message must be one JSON object with a string `method`.")
            return
        params = _member(message, "params")
        if "id" not in message:
            # The server keeps no session, so no notification goes to it.
            if message["method"] == "notifications/roots/list_changed":
                self._roots.changed()
            cancels = message["method"] == "notifications/cancelled"
            if cancels and (exchange := self._pending.get(json.dumps(params.get("requestId")))):
                exchange.cancel()
            return
        exchange = self._pending[json.dumps(message["id"])] = _Exchange()
        self._slots.acquire()
        forward = threading.Thread(target=self._forward, args=(line, message, params, exchange), daemon=True)
        forward.start()
        if message["method"] == "initialize":
            self._roots.offered = has_roots(params.get("capabilities"))
            # Later requests carry the version that this one settles.
            forward.join()

    def _forward(self, line: bytes, message: dict[str, Any], params: dict[str, Any], exchange: _Exchange) -> None:
        try:
            if (roots := self._roots_for(message["method"], params)) is None:
                self._write({"jsonrpc": "2.0", "id": message["id"], "result": INPUT_REQUIRED})
                return
            if exchange.cancelled:
                return
            headers = self._headers(message["method"], params) | {REPO_HEADER: self._workplace.folder(roots)}
            with contextlib.closing(self._client.send(self._path, line, headers)) as connection:
                exchange.sent(connection)
                try:
                    self._relay(connection.getresponse(), message)
                except (OSError, ValueError, http.client.HTTPException) as error:
                    if not exchange.cancelled:
                        raise self._client.lost(error) from None
        except CovledgerError as error:
            self._fail(message["id"], _SERVER_ERROR, str(error))
        finally:
            self._pending.pop(json.dumps(message["id"]), None)
            self._slots.release()

    def _roots_for(self, method: str, params: dict[str, Any]) -> list[Path] | None:
        """`None` if the client must repeat the request with its roots."""
        if method not in ("tools/call", "resources/read") or _member(params, "arguments").get("repo_path"):
            return []
        if not has_roots(_member(params, "_meta").get(_CAPABILITIES_KEY)):
            return self._roots.current()
        return folders(_member(params, "inputResponses").get(QUESTION)) if "inputResponses" in params else None

    def _headers(self, method: str, params: dict[str, Any]) -> dict[str, str]:
        meta = _member(params, "_meta")
        wanted = {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": meta.get(_VERSION_KEY, None if method == "initialize" else self._version),
            "Mcp-Method": method,
            "Mcp-Name": params.get("name", params.get("uri")),
        }
        return {name: value[:2000] for name, value in wanted.items() if isinstance(value, str)}

    def _relay(self, response: http.client.HTTPResponse, request: dict[str, Any]) -> None:
        if response.status == 202:
            self._fail(None, _INVALID_REQUEST, "A request's id must be a string or an integer.")
            return
        for data in _payloads(response):
            reply = json.loads(data)
            if "jsonrpc" not in reply:
                # One of the daemon's guards refused.
                self._fail(request["id"], _SERVER_ERROR, reply.get("detail", f"HTTP status {response.status}"))
                return
            if "method" in reply:
                self._write(reply)
                continue
            if request["method"] == "initialize":
                self._version = reply.get("result", {}).get("protocolVersion")
            self._write(reply | {"id": request["id"]})
            return
        raise ConnectionError("the reply ended early")

    def _fail(self, id: object, code: int, text: str) -> None:
        self._write({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text}})

    def _write(self, message: object) -> None:
        with self._output, contextlib.suppress(BrokenPipeError):
            sys.stdout.buffer.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
            sys.stdout.buffer.flush()


def _member(parent: dict[str, Any], name: str) -> dict[str, Any]:
    return found if isinstance(found := parent.get(name), dict) else {}


def _payloads(response: http.client.HTTPResponse) -> Iterator[bytes]:
    if not response.getheader("Content-Type", "").startswith("text/event-stream"):
        yield response.read()
        return
    for line in response:
        if line.startswith(b"data:") and line[5:].strip():
            yield line[5:]
