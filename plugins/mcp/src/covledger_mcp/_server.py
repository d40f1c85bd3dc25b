"""Operations as MCP tools and resources."""

import hashlib
import itertools
import json
import re
from typing import Any
from urllib.parse import unquote

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from covledger.api import SCHEMA_REVISION, CovledgerError, Gateway, Operation, Reply, quote

_Request = ServerRequestContext[Any]

_OPENING = "covledger says whether a change is tested, and never claims more than it measured."
_WORKTREES = (
    "If you work in a git worktree, or have changed folder since this server started, give every call repo_path: that "
    "checkout's absolute path. Otherwise the answer may be about another checkout."
)
_CLOSING = (
    "When an answer has a next_cursor, items were left out: repeat the call with `cursor`. An error gives its cause, "
    "remedy and [code]; retry unchanged only after busy or timeout."
)


def build_server(gateway: Gateway) -> Server[Any]:
    handlers = _Handlers(gateway)
    server: Server[Any] = Server(
        "covledger",
        version=gateway.version,
        instructions=_OPENING,
        get_tool_input_schema=handlers.input_schema,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
    )
    server.middleware += _add_contract, handlers.add_instructions
    return server


async def _add_contract(ctx: _Request, call_next: CallNext) -> HandlerResult:
    """Lets a client pin the tools that it was written against. The SDK's result type has no place for it."""
    result = await call_next(ctx)
    if ctx.method == "tools/list" and isinstance(result, dict):
        digest = hashlib.sha256(json.dumps(result["tools"], sort_keys=True).encode()).hexdigest()
        result["contract"] = {
            "schema_revision": SCHEMA_REVISION,
            "tool_count": len(result["tools"]),
            "tools_sha256": digest,
        }
    return result


class _Handlers:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def input_schema(self, name: str) -> dict[str, Any] | None:
        operation = self._gateway.operations.get(name)
        return operation and self._gateway.input_schema(operation)

    async def add_instructions(self, ctx: _Request, call_next: CallNext) -> HandlerResult:
        """They name only this client's tools, and first the one that is enough for most work."""
        result = await call_next(ctx)
        if isinstance(result, dict) and "instructions" in result:
            tools = sorted(self._chosen(ctx).values(), key=lambda each: not each.essentials)
            steps = [each.guidance for each in tools if each.guidance]
            result["instructions"] = "\n".join([*steps, _OPENING, _WORKTREES, _CLOSING])
        return result

    def _chosen(self, request: _Request) -> dict[str, Operation[Any, Any]]:
        asked, operations = _toolsets(request), self._gateway.operations.items()
        return {
            name: each
            for name, each in operations
            if each.toolsets and (not asked or asked.intersection(each.toolsets))
        }

    def _tools(self, request: _Request) -> dict[str, Operation[Any, Any]]:
        known = {toolset for each in self._gateway.operations.values() for toolset in each.toolsets}
        if unknown := _toolsets(request) - known:
            problem = (
                f"No loaded plugin has the toolset {quote(min(unknown))}. The toolsets are: {', '.join(sorted(known))}."
            )
            raise MCPError(types.INVALID_PARAMS, f"{problem} {self._gateway.missing_plugins()}".strip())
        return self._chosen(request)

    async def list_tools(self, request: _Request, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[self._tool(each) for each in self._tools(request).values()])

    def _tool(self, operation: Operation[Any, Any]) -> types.Tool:
        reads, executes = operation.effect == "read", operation.effect == "execute"
        return types.Tool(
            name=operation.name,
            description=operation.summary,
            input_schema=self._gateway.input_schema(operation),
            annotations=types.ToolAnnotations(
                read_only_hint=reads, idempotent_hint=reads, destructive_hint=executes, open_world_hint=executes
            ),
        )

    async def call_tool(self, request: _Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in (tools := self._tools(request)):
                remedy = f"The tools are: {', '.join(tools)}. {self._gateway.missing_plugins()}".strip()
                raise CovledgerError("unknown-operation", f"There is no tool {quote(params.name)}.", remedy)
            reply = await self._call(request, params.name, params.arguments or {})
        except CovledgerError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        structured, essentials = reply.envelope, tools[params.name].essentials
        if essentials and "lean" in _http(request).query_params:
            data = {key: value for key, value in structured["data"].items() if key in essentials}
            structured = {"data": data | {"text": reply.text}}
        return types.CallToolResult(content=[types.TextContent(text=reply.text)], structured_content=structured)

    async def _call(self, request: _Request, operation: str, arguments: dict[str, Any]) -> Reply:
        repo = self._gateway.selected_repo(_http(request).scope) or _http(request).query_params.get("repo_path")
        steps = itertools.count(1)

        async def progress(message: str) -> None:
            await request.session.report_progress(next(steps), message=message)

        return await self._gateway.call(operation, arguments, repo, "mcp", _http(request).scope, progress)

    def _resources(self) -> dict[str, Operation[Any, Any]]:
        return {each.resource: each for each in self._gateway.operations.values() if each.resource}

    async def list_resources(self, _: _Request, __: types.PaginatedRequestParams | None) -> types.ListResourcesResult:
        resources = [
            types.Resource(uri=uri, name=each.name, description=each.summary, mime_type="application/json")
            for uri, each in self._resources().items()
            if "{" not in uri
        ]
        return types.ListResourcesResult(resources=resources)

    async def list_templates(
        self, _: _Request, __: types.PaginatedRequestParams | None
    ) -> types.ListResourceTemplatesResult:
        templates = [
            types.ResourceTemplate(
                uri_template=uri, name=each.name, description=each.summary, mime_type="application/json"
            )
            for uri, each in self._resources().items()
            if "{" in uri
        ]
        return types.ListResourceTemplatesResult(resource_templates=templates)

    async def read_resource(
        self, request: _Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        for template, operation in self._resources().items():
            pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(template))
            if found := re.fullmatch(pattern, params.uri):
                pairs = [(name, unquote(text)) for name, text in found.groupdict().items()]
                try:
                    reply = await self._call(
                        request, operation.name, self._gateway.arguments_from_text(operation, pairs)
                    )
                except CovledgerError as error:
                    raise MCPError(types.INVALID_PARAMS, str(error)) from None
                text = json.dumps(reply.envelope, separators=(",", ":"))
                content = types.TextResourceContents(uri=params.uri, mime_type="application/json", text=text)
                return types.ReadResourceResult(contents=[content])
        known = ", ".join(self._resources())
        raise MCPError(
            types.INVALID_PARAMS, f"There is no resource {quote(params.uri, 200)}. The resources are: {known}."
        )


def _toolsets(request: _Request) -> set[str]:
    return {name for given in _http(request).query_params.getlist("toolset") for name in given.split(",")}


def _http(request: _Request) -> Any:
    return request.request
