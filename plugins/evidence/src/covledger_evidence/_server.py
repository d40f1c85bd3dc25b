"""MCP on standard input and output. Every request checks the scope, and leaves a row in the audit."""

import contextlib
import gc
import json
import secrets
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
import mcp_types as types
from anyio import to_thread
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from covledger.api import VERSION, Context, CovledgerError, shape_of
from covledger_evidence_api import EvidenceError

from ._access import AuditRow, Scope, now
from ._answering import Answered, Answerer
from ._queries import SECONDS, Call, read_uri, too_slow
from ._redaction import clean

_WORKERS, _JSON = 4, "application/json"
_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, idempotent_hint=True, destructive_hint=False, open_world_hint=False
)
_INSTRUCTIONS = """\
Read-only evidence about one repository: its code graph, history, reviews and business rules, with measured coverage.
- Start with graph_query (an overview, with no arguments), history_search or archaeology_list_rules.
- Follow the ids that results give. history_explain and archaeology_get_rule say why code exists.
- Before an edit, graph_impact with direction incoming lists what depends on the code, and the tests to run.
- An answer is brief, most important first. Give `limit` for more items, and whole records.
- Its `gaps` name what is unknown: report them, and never fill one with a guess.
- When freshness says stale, the answer is of the indexed commit. `covledger evidence index` refreshes it.
- When next_cursor is set, repeat the call with it as `cursor`."""


class _Handlers:
    def __init__(self, context: Context, scope: Scope) -> None:
        self._context, self._scope, self._answerer = context, scope, Answerer(context, scope)
        self._session = secrets.token_hex(8)
        # A thread holds its place until it really ends, even when its caller has been told of a timeout.
        self._workers = threading.Semaphore(_WORKERS)

    def _root(self) -> Path:
        try:
            root, enabled = self._scope.state()
        except CovledgerError:
            raise EvidenceError(
                "unavailable", "The access database cannot be read. Copy `covledger evidence config` again."
            ) from None
        if root is None or not enabled:
            raise EvidenceError(
                "permission_denied", "Access to this repository is off. Its owner can run `covledger evidence enable`."
            )
        return root

    def warm(self) -> None:
        with contextlib.suppress(EvidenceError):
            self._answerer.warm(self._root())

    async def _serve(self, operation: str, work: Callable[[Call, Path], Answered]) -> Answered:
        call, started, status, size = Call(), time.monotonic(), "cancelled", 0

        def run() -> Answered:
            self._root()
            with self._workers:
                answered = work(call, root := self._root())
            if self._answerer.is_cold:
                threading.Thread(target=self._answerer.warm, args=(root,), daemon=True).start()
            self._root()  # Access may have been revoked meanwhile.
            return answered

        try:
            with anyio.move_on_after(SECONDS):
                answered = await to_thread.run_sync(run, abandon_on_cancel=True)
                status, size = "ok", answered.size
                return answered
            raise too_slow()
        except EvidenceError as error:
            status = error.code
            raise
        finally:
            call.cancelled = True
            took, count = round((time.monotonic() - started) * 1000), call.result_count * (status == "ok")
            with anyio.CancelScope(shield=True), contextlib.suppress(CovledgerError):
                await to_thread.run_sync(
                    self._audit, AuditRow(now(), self._session, operation, status, took, count, size)
                )

    def _audit(self, row: AuditRow) -> None:
        if self._scope.state()[0]:
            self._scope.record(row)

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        """The same for every repository, so it needs no access."""
        tools = [
            types.Tool(
                name=name,
                description=tool.summary,
                input_schema=shape_of(tool.input).schema(self._context.registry),
                annotations=_READ_ONLY,
            )
            for name, (_, tool) in self._answerer.tools.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(self, _: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        name, arguments = params.name, params.arguments or {}
        try:
            known = name if name in self._answerer.tools else "unknown tool"
            answered = await self._serve(known, lambda call, root: self._answerer.tool(call, root, name, arguments))
        except EvidenceError as error:
            body = refusal(error)
            text = types.TextContent(text=f"{body['error']['message']} [{error.code}]")
            return types.CallToolResult(content=[text], structured_content=body, is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=answered.text)], structured_content=answered.envelope
        )

    async def _serve_resource(self, operation: str, work: Callable[[Call, Path], Answered]) -> dict[str, Any]:
        try:
            return (await self._serve(operation, work)).envelope
        except EvidenceError as error:
            body = refusal(error)
            raise MCPError(types.INVALID_PARAMS, f"{body['error']['message']} [{error.code}]", body) from None

    async def list_resources(self, *_: object) -> types.ListResourcesResult:
        def work(call: Call, root: Path) -> Answered:
            call.result_count = len(found := list(self._answerer.listed(root)))
            return Answered({"found": found}, "", len(json.dumps(found)))

        found = (await self._serve_resource("resources/list", work))["found"]
        listed = [
            types.Resource(uri=uri, name=title, description=about, mime_type=_JSON) for uri, title, about in found
        ]
        return types.ListResourcesResult(resources=listed)

    async def list_templates(self, *_: object) -> types.ListResourceTemplatesResult:
        templates = [
            types.ResourceTemplate(
                uri_template=f"covledger://{self._scope.repo_id}/{kind}/{{id}}",
                name=kind,
                description=f"{resource.summary} The id is in unpadded base64url.",
                mime_type=_JSON,
            )
            for kind, (_, resource) in self._answerer.resources.items()
            if not resource.listed
        ]
        return types.ListResourceTemplatesResult(resource_templates=templates)

    async def read_resource(self, _: object, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        def work(call: Call, root: Path) -> Answered:
            return self._answerer.resource(call, root, *read_uri(params.uri, self._scope.repo_id))

        text = json.dumps(await self._serve_resource("resources/read", work), ensure_ascii=False, separators=(",", ":"))
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type=_JSON, text=text)]
        )


def refusal(error: EvidenceError) -> dict[str, Any]:
    return {"schemaVersion": 1, "error": {"code": error.code, "message": clean(str(error), "detail")}}


def serve(context: Context, scope: Scope) -> None:
    handlers = _Handlers(context, scope)
    server: Server[Any] = Server(
        "covledger",
        version=VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
    )

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    handlers.warm()
    gc.set_threshold(100_000, 20, 100)
    gc.enable()
    anyio.run(run)
