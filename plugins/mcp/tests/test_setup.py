import json
import os
import subprocess
import sys
import tomllib
import urllib.parse
from pathlib import Path

import pytest

from covledger.testing import need

ODD = """it's a "shop" \\ é🛒"""
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}},
}


@pytest.mark.parametrize(
    ("client", "file", "table", "kind"),
    [
        ("claude", ".mcp.json", "mcpServers", "stdio"),
        ("cursor", ".cursor/mcp.json", "mcpServers", None),
        ("codex", ".codex/config.toml", "mcp_servers", None),
        ("vscode", ".vscode/mcp.json", "servers", "stdio"),
    ],
)
def test_each_client_gets_its_format_and_nothing_is_written(cli, make_repo, tmp_path, client, file, table, kind):
    folder, home = make_repo(ODD, init=False).path, tmp_path / "unmade"
    flags = "--toolset=coverage", "--allow-env=A", "--withhold-env=B"

    done = cli.run("setup", client, "-C", str(folder), *flags, COVLEDGER_HOME=str(home))

    server = (tomllib if client == "codex" else json).loads(done.stdout)[table]["covledger"]
    named = ["--repo", "${workspaceFolder}"] if client in ("cursor", "vscode") else []
    arguments = ["connect", *named, "--toolset", "coverage", "--lean", "--allow-env", "A", "--withhold-env", "B"]
    assert [server["command"], *server["args"]] == [*cli.argv, *arguments]
    assert (done.code, server.get("type"), server["env"]["COVLEDGER_HOME"]) == (0, kind, str(home))
    assert str(folder / file) in done.stderr
    assert (home.exists(), list(folder.iterdir())) == (False, [])


@pytest.mark.parametrize(
    ("client", "project"), [("claude", "${CLAUDE_PROJECT_DIR:-.}"), ("cursor", "${workspaceFolder}"), ("codex", ".")]
)
def test_a_program_or_a_limit_inside_the_checkout_is_named_from_the_open_folder(cli, repo, client, project):
    script = Path(sys.executable).with_name("covledger")
    need(script.exists(), "the covledger script")
    (repo.path / "bin").mkdir()
    (repo.path / "bin/covledger").symlink_to(script)
    cli.argv = [str(repo.path / "bin/covledger")]

    printed = cli.run("setup", client, "--dir", ".").stdout

    assert str(repo.path) not in printed
    assert (f'"{project}/bin/covledger"' in printed, f'"--dir", "{project}"' in " ".join(printed.split())) == (
        True,
        True,
    )


def test_the_printed_command_serves_from_anywhere(cli):
    script = Path(sys.executable).with_name("covledger")
    need(script.exists(), "the covledger script")
    cli.argv = [os.path.relpath(script, cli.folder)]
    server = cli.run("setup", "claude").json()["mcpServers"]["covledger"]
    argv, env = [server["command"], *server["args"]], {"PATH": os.environ["PATH"], **server["env"]}

    done = subprocess.run(argv, cwd="/", env=env, input=json.dumps(HELLO) + "\n", capture_output=True, text=True)

    assert json.loads(done.stdout)["result"]["serverInfo"]["name"] == "covledger"
    assert Path(server["command"]).samefile(script)


def test_the_http_form_is_accepted_by_the_daemon(cli, make_repo):
    folder, port = make_repo(ODD).path, cli.daemon().port
    printed = cli.run("setup", "codex", "--http", "--toolset", "coverage", "-C", str(folder))
    server = tomllib.loads(printed.stdout)["mcp_servers"]["covledger"]
    url = urllib.parse.urlsplit(server["url"])
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "project_context"}}
    call["params"]["arguments"] = {"repo_path": str(folder)}

    answer = cli.http("POST", f"{url.path}?{url.query}", call, server["http_headers"]).json()
    editors = cli.run("setup", "vscode", "--http").json()["servers"]["covledger"]["headers"]

    assert server["url"] == f"http://127.0.0.1:{port}/mcp/?toolset=coverage&lean=true"
    assert answer["result"]["structuredContent"]["context"]["checkout_path"] == str(folder)
    assert cli.token not in printed.stderr
    assert (list(server["http_headers"]), editors["x-coverage-mcp-repo"]) == (["Authorization"], "${workspaceFolder}")


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [(["claude", "--http"], "daemon start"), (["claude", "--toolset", "all"], "coverage"), (["emacs"], "vscode")],
)
def test_what_cannot_work_is_refused_with_its_remedy(cli, arguments, remedy):
    done = cli.run("setup", *arguments)

    assert (done.code, done.stdout, (cli.home / "token").exists()) == (2, "", False)
    assert remedy in done.stderr
