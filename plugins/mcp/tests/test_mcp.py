import asyncio
import contextlib
import itertools
import json

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS


def request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def hello(version="2025-11-25"):
    return request(
        "hello", "initialize", protocolVersion=version, capabilities={}, clientInfo={"name": "t", "version": "1"}
    )


def bridge(cli, *messages, command=("connect",)):
    lines = "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in messages)
    done = cli.run(*command, stdin=lines)
    assert (done.code, done.stderr) == (0, "")
    return {reply["id"]: reply for reply in map(json.loads, done.stdout.split("\n")[:-1])}


@contextlib.asynccontextmanager
async def client(cli, transport, mode):
    async with contextlib.AsyncExitStack() as stack:
        server = StdioServerParameters(
            command=cli.argv[0], args=[*cli.argv[1:], "connect", "--repo", str(cli.folder)], env=cli.env, cwd="/"
        )
        if transport == "http":
            url = f"http://127.0.0.1:{cli.daemon().port}/mcp/"
            headers = {"Authorization": f"Bearer {cli.token}", "x-coverage-mcp-repo": str(cli.folder)}
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, trust_env=False))
            server = streamable_http_client(url, http_client=http)
        yield await stack.enter_async_context(Client(server, mode=mode))


def test_the_python_client_uses_tools_and_resources_in_both_eras(cli, repo):
    repo.commit({"é.py": "x = 1\n"})

    async def session(transport, mode):
        async with client(cli, transport, mode) as mcp:
            assert mcp.protocol_version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
            assert "coverage_import" in mcp.instructions
            assert [tool.name for tool in (await mcp.list_tools()).tools] == ["project_context", "coverage_import"]

            stored = await mcp.call_tool(
                "coverage_import", {"report_path": repo.lcov({"é.py": {1: 1}, "gone.py": {1: 1}})}
            )
            snapshot = stored.structured_content["data"]
            assert stored.structured_content["context"]["checkout_path"] == str(repo.path)
            assert all(said in stored.content[0].text for said in (snapshot["id"], "lines 1/1", *snapshot["warnings"]))

            refused = await mcp.call_tool("coverage_import", {"report_path": 7})
            assert (refused.is_error, refused.structured_content) == (True, None)
            assert "report_path must be a string" in refused.content[0].text

            [context], [template] = (
                (await mcp.list_resources()).resources,
                (await mcp.list_resource_templates()).resource_templates,
            )
            for uri in (context.uri, template.uri_template.format(snapshot_id=snapshot["id"])):
                assert snapshot["id"] in (await mcp.read_resource(uri)).contents[0].text

    # HTTP starts the daemon first, since the client takes a slow first answer for a server of the older era.
    for transport, mode in itertools.product(("http", "stdio"), ("auto", "legacy")):
        asyncio.run(session(transport, mode))


def the_bridge_speaks_every_handshake_version(cli):
    for version in HANDSHAKE_PROTOCOL_VERSIONS:
        initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        replies = bridge(
            cli, hello(version), initialized, request(1, "tools/call", name="project_context"), command=["stdio"]
        )

        assert replies.keys() == {"hello", 1}
        assert (replies["hello"]["result"]["protocolVersion"], replies["hello"]["result"]["serverInfo"]["name"]) == (
            version,
            "covledger",
        )
        assert replies[1]["result"]["structuredContent"]["context"]["schema_revision"] == 16


def the_bridge_answers_every_bad_message_and_goes_on(cli):
    replies = bridge(
        cli,
        "not json",
        {"jsonrpc": "2.0", "id": 1},
        request(2, "no/such"),
        request(3, "tools/call", name="snapshot_list"),
        request(4, "tools/call", name="é\r\nX-Injected: 1"),
        request(5, "resources/read", uri="coverage://snapshot/nope/summary"),
        request(6, "resources/read", uri="file:///etc/passwd"),
        request(7, "tools/call", name="project_context", arguments={"cursor": "x" * 2_000_000}),
        request(8, "ping"),
    )

    assert [replies[id]["error"]["code"] for id in (None, 1, 2, 5, 6)] == [-32700, -32600, -32601, -32602, -32602]
    assert all("There is no tool" in replies[id]["result"]["content"][0]["text"] for id in (3, 4))
    assert "[body-too-large]" in replies[7]["error"]["message"]
    assert replies[8]["result"] == {}


def a_toolset_narrows_the_tools(cli):
    [listed] = bridge(cli, request(1, "tools/list"), command=["connect", "--toolset", "coverage"]).values()
    [unknown] = bridge(cli, request(1, "tools/list"), command=["connect", "--toolset", "nope"]).values()

    assert listed["result"]["contract"]["tool_count"] == len(listed["result"]["tools"]) == 2
    assert "The toolsets are: coverage" in unknown["error"]["message"]


def plain_http_clients_get_json(cli):
    for path in ("/mcp", "/mcp/"):
        assert cli.http("POST", path, request(1, "ping"), {"Accept": None}).json()["result"] == {}
    assert cli.http("POST", "/mcp/", {"jsonrpc": "2.0", "method": "notifications/initialized"}).status == 202
    assert [
        cli.http(*asked).status for asked in (("GET", "/mcp/"), ("POST", "/mcp/", b"{"), ("POST", "/mcpx", {}))
    ] == [405, 400, 404]
    assert cli.http("POST", "/mcp/", hello(), {"Authorization": None}).status == 401


def test_the_protocol_against_one_daemon(cli):
    the_bridge_speaks_every_handshake_version(cli)
    the_bridge_answers_every_bad_message_and_goes_on(cli)
    a_toolset_narrows_the_tools(cli)
    plain_http_clients_get_json(cli)


def test_disabling_the_plugin_removes_the_route_and_the_command_until_it_is_enabled(cli):
    cli.daemon()
    cli.run("plugins", "disable", "mcp")
    refused = cli.run("connect")

    assert cli.http("POST", "/mcp/", hello()).status == 404
    assert (refused.code, refused.stdout) == (2, "")
    assert "run `covledger plugins enable mcp`" in refused.stderr
    cli.run("plugins", "enable", "mcp")
    assert cli.http("POST", "/mcp/", hello()).status == 200
    assert "result" in bridge(cli, hello())["hello"]
