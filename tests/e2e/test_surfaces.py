"""MCP, REST and the command line, with every standard plugin and the official clients."""

import hmac
import json
import os
import re
import shutil
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from covledger.api import Operation
from covledger.testing import need

NODE = Path(__file__).with_name("node")
TOOLS = Path(__file__).with_name("tools.json")
CONFORMANCE = Path(__file__).with_name("conformance.json")


@pytest.fixture
def change(repo):
    repo.commit({"a.py": "x = 1\n"})
    repo.write("a.py", "x = 1\ny = 2\nz = 3\n")
    repo.lcov({"a.py": {1: 1, 2: 1, 3: 0}})


@pytest.fixture
def node():
    need(shutil.which("node") and (NODE / "node_modules").is_dir(), "Node.js, and `npm install` in tests/e2e/node")
    return lambda *argv: subprocess.run(
        ["node", *argv], cwd=NODE, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )


def ageless(value):
    return re.sub(r'"age(_seconds)?": [^,]+|\d+s ago', "", json.dumps(value))


def test_mcp_rest_and_the_command_line_give_the_same_data_text_and_errors(cli, change, connect):
    cli.run("import")
    bridge = connect()

    tool = bridge.call("coverage_review", task="change", baseline={"kind": "ref", "ref": "main"})["result"]
    others = [
        cli.http("POST", "/api/review", {"baseline": {"ref": "main"}}).json(),
        cli.http("GET", "/api/review?baseline.ref=main&limits.max_files=3").json(),
        cli.run("review", "--base", "main", "--json").json(),
        cli.run("call", "coverage_review", '{"baseline": {"ref": "main"}}').json(),
    ]

    assert tool["structuredContent"]["data"]["change"]["changed_code"]["files"] == [
        {"p": "a.py", "r": [[2, 2, "+"], [3, 3, "!"]]}
    ]
    assert {ageless(each) for each in others} == {ageless(tool["structuredContent"])}
    assert ageless(tool["content"][0]["text"] + "\n") == ageless(cli.run("review", "--base", "main").stdout)
    refusal = bridge.call("coverage_review", baseline={"ref": "nope"})["result"]["content"][0]["text"]
    assert refusal == cli.http("GET", "/api/review?baseline.ref=nope").json()["detail"]
    assert cli.run("review", "--base", "nope").stderr == f"covledger: {refusal}\n"


def test_every_operation_has_a_route_and_a_command_that_starts(cli, make_host, repo):
    operations = make_host(repo).registry.declared(Operation).values()

    assert sorted(each.name for each in operations if not (each.routes or (each.command and each.command.local))) == [
        "command_approve",
        "command_reject",
        "doctor_projects",
        "evidence_access",
        "evidence_intake",
        "project_forget",
        "store_backup",
        "store_restore",
    ]
    groups = {each.command.name.partition(" ")[0] for each in operations if each.command}
    assert [name for name in groups if cli.run(name, "--help").code] == []


def test_the_tool_list_is_the_committed_one_and_plain_enough_for_every_client(connect):
    bridge = connect()
    bridge.send(1, "tools/list")
    listed = bridge.receive()["result"]
    if os.environ.get("UPDATE_SNAPSHOTS"):
        TOOLS.write_text(json.dumps(listed, indent=2) + "\n")

    def check(schema):
        assert schema.keys() <= {
            "type",
            "description",
            "enum",
            "default",
            "properties",
            "required",
            "items",
            "minimum",
            "maximum",
            "minItems",
            "maxItems",
        }
        assert schema["type"] in ("object", "array", "string", "integer", "number", "boolean")
        assert all(isinstance(value, str) for value in schema.get("enum", ()))
        assert ("items" in schema) == (schema["type"] == "array")
        for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
            check(inner)

    assert listed == json.loads(TOOLS.read_text()), "if the change is meant, run this test with UPDATE_SNAPSHOTS=1"
    assert len(listed["tools"]) <= 20
    for tool in listed["tools"]:
        assert re.fullmatch(r"\w{1,40}", tool["name"])
        assert len(tool["description"]) <= 1024
        assert "outputSchema" not in tool
        check(tool["inputSchema"])


def test_the_typescript_client_works_over_stdio_and_http(cli, repo, change, node):
    stdio = {"command": cli.argv[0], "args": [*cli.argv[1:], "connect"], "env": cli.env, "cwd": str(repo.path)}
    url = f"http://127.0.0.1:{cli.daemon().port}/mcp/"
    headers = {"Authorization": f"Bearer {cli.token}", "x-coverage-mcp-repo": str(repo.path)}

    for transport in ({"stdio": stdio}, {"url": url, "headers": headers}):
        done = node("client.js", json.dumps(transport))

        assert done.returncode == 0, done.stderr
        seen = json.loads(done.stdout)
        assert sorted(seen["tools"]) == sorted(tool["name"] for tool in json.loads(TOOLS.read_text())["tools"])
        assert "a.py:3 untested" in seen["review"]["content"][0]["text"]
        assert (
            seen["review"]["structuredContent"]["data"]["measurement"]["id"] in seen["context"]["contents"][0]["text"]
        )


def test_the_conformance_suite_passes(cli, node, tmp_path):
    scenarios = ("server-initialize", "ping", "tools-list", "dns-rebinding-protection")
    # The suite cannot send a token.
    with cli.start("serve", "--no-auth") as daemon:
        try:
            url = re.search(rb"http://[\d.:]+", daemon.stderr.readline())[0].decode()
            for scenario in scenarios:
                done = node(
                    "node_modules/.bin/conformance",
                    "server",
                    "--url",
                    f"{url}/mcp/",
                    "--scenario",
                    scenario,
                    "-o",
                    str(tmp_path),
                )

                [checks] = tmp_path.glob(f"server-{scenario}-*/checks.json")
                assert done.returncode == 0, done.stdout + done.stderr
                assert {check["status"] for check in json.loads(checks.read_text())} - {"INFO"} == {"SUCCESS"}
        finally:
            daemon.terminate()

    inputs = ("--results", str(tmp_path), "--manifest", str(CONFORMANCE))
    if os.environ.get("UPDATE_SNAPSHOTS"):
        cli.run("checks", "record", *inputs, "--source", "covledger")
    counted = cli.run("checks", "report", *inputs, "--fail-on-missing")
    assert (counted.code, counted.stderr) == (0, ""), counted.stdout
    assert counted.stdout.count("expected checks emitted.") == len(scenarios)


def test_a_disabled_format_says_how_to_enable_it(cli, change):
    for arguments in (["lcov.info"], ["lcov.info", "--format", "lcov"], []):
        refused = cli.run("import", *arguments, COVLEDGER_DISABLE="lcov", CI="true")

        assert refused.code == 2
        assert "The plugin lcov is disabled: to enable it, remove lcov from COVLEDGER_DISABLE" in refused.stderr


def test_a_large_answer_stays_small_by_default(cli, repo, connect):
    paths = [f"package/module_{n}.py" for n in range(300)]
    repo.commit(dict.fromkeys(paths, "x = 1\n" * 50))
    cli.run("import", repo.lcov({path: {n: n % 2 for n in range(1, 51)} for path in paths}))

    result = connect().call("coverage_review", task="all")["result"]

    assert len(json.dumps(result)) < 8000
    assert result["structuredContent"]["page"]["left_out"] == {
        "gaps": 7495,
        "covered_or_blank_ranges": 7500,
        "targets": 297,
    }
    assert "Left out: gaps 7495" in result["content"][0]["text"]


def signed_in_page(link):
    """What the dashboard's script does with the link."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def read(address, data=None):
        with opener.open(urllib.parse.urljoin(link, address), data) as response:
            return response.read().decode()

    given, instance = json.loads(read(link, b"")), json.loads(read("/health"))["instance_id"]
    until, secret = given["key"].encode().split(b".")
    opener.addheaders = [
        ("x-covledger-browser", f"{until.decode()}.{hmac.digest(secret, instance.encode(), 'sha256').hex()}")
    ]
    return read(given["next"])


def test_the_demo_opens_a_dashboard_and_leaves_nothing_behind(cli, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()

    with cli.start("demo", "--dashboard", BROWSER="true", TMPDIR=str(scratch)) as demo:
        try:
            link = next(line for line in demo.stdout if line.startswith(b"http")).decode().strip()
            text = signed_in_page(link)
        finally:
            demo.terminate()
            demo.communicate()

    assert ("<h2>Failing</h2>" in text, "shop/cart.py" in text) == (True, True)
    assert (demo.returncode, list(scratch.iterdir())) == (0, [])
