"""An agent that `setup` has set up, with a real MCP client and the input that its hooks get."""

import asyncio
import json
import os
import subprocess

import pytest
from mcp import Client, StdioServerParameters

CODE = "def fee(n):\n    return n * 2\n"
TEST = "from fee import *\ndef test_fee():\n    assert fee(2) == 4\n"
UNTESTED = CODE + "def tax(n):\n    return n + 1\n"


@pytest.fixture
def project(repo):
    ini = "[pytest]\naddopts = --disable-plugin-autoload\n"
    repo.commit({"fee.py": CODE, "test_fee.py": TEST, "pytest.ini": ini, ".gitignore": "__pycache__\n"})
    return repo


def desktop(cli):
    """What a client that was started from the desktop has."""
    return {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"]}


def hook(cli, client, moment, **event):
    """Runs the command that `setup` has written."""
    file = {"claude": ".claude/settings.json", "cursor": ".cursor/hooks.json"}[client]
    [entry] = json.loads((cli.folder / file).read_text())["hooks"][moment]
    command = (entry["hooks"][0] if client == "claude" else entry)["command"]
    own = {"session_id": "s", "cwd": str(cli.folder)} if client == "claude" else {"workspace_roots": [str(cli.folder)]}
    stdin = json.dumps({"hook_event_name": moment, **own, **event})
    done = subprocess.run(command, shell=True, cwd=cli.folder, env=desktop(cli), input=stdin, text=True, stdout=-1)
    assert done.returncode == 0
    return json.loads(done.stdout)


def test_a_client_with_a_bare_path_gets_a_short_list_and_a_lean_answer(cli, project):
    assert cli.run("setup", "claude", "--write").code == 0
    entry = json.loads((project.path / ".mcp.json").read_text())["mcpServers"]["covledger"]
    project.write("fee.py", UNTESTED)
    cli.daemon()

    async def session():
        env = desktop(cli) | entry["env"]
        server = StdioServerParameters(command=entry["command"], args=entry["args"], env=env, cwd=project.path)
        async with Client(server) as mcp:
            return mcp.instructions, (await mcp.list_tools()).tools, await mcp.call_tool("verify_change", {})

    instructions, tools, answer = asyncio.run(session())

    assert "/" not in "".join(entry["args"][2:])
    assert cli.argv[0] not in entry["args"][1]
    assert instructions.startswith("Call verify_change")
    assert "coverage_import" not in instructions
    # A token is more than three characters of such text.
    assert len("".join(each.model_dump_json(exclude_none=True) for each in tools)) < 3 * 1500
    data = answer.structured_content["data"]
    assert (data["verdict"], data["text"]) == ("untested", answer.content[0].text)
    assert data.keys() <= {"verdict", "text", "run_id", "pending"}


def test_the_stop_hook_shows_an_untested_change_once_even_if_it_was_committed(cli, project):
    cli.run("setup", "claude", "--hooks")
    project.commit({})
    assert hook(cli, "claude", "SessionStart", source="startup") == {}
    cli.run("daemon", "stop")

    assert hook(cli, "claude", "Stop", stop_hook_active=False) == {}
    assert "not running" in cli.run("daemon", "status").stdout.lower()

    project.commit({"fee.py": UNTESTED})
    hook(cli, "claude", "SessionStart", source="compact")
    held = hook(cli, "claude", "Stop", stop_hook_active=False)
    assert held["decision"] == "block"
    assert "UNTESTED fee.py:4" in held["reason"]
    assert hook(cli, "claude", "Stop", stop_hook_active=True) == {}

    project.write("test_fee.py", TEST + "def test_tax():\n    assert tax(1) == 2\n")
    assert hook(cli, "claude", "Stop", stop_hook_active=False) == {}


def test_the_stop_hook_names_its_base_and_blames_the_agent_for_no_pulled_commit(cli, project, tmp_path):
    cli.run("setup", "claude", "--hooks")
    project.commit({})
    project.git("clone", "-q", ".", str(mate := tmp_path / "mate"))
    project.git("remote", "add", "origin", str(mate))
    hook(cli, "claude", "SessionStart")

    def pull(name):
        (mate / name).write_text("def late():\n    return 1\n")
        project.git("-C", str(mate), "add", "-A")
        project.git("-C", str(mate), "-c", "user.name=m", "-c", "user.email=m@example.test", "commit", "-qm", name)
        project.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
        return project.git("rev-parse", "origin/main").strip()

    pull("first.py")
    assert hook(cli, "claude", "Stop") == {}

    project.commit({"fee.py": UNTESTED})
    base = pull("second.py")
    reason = hook(cli, "claude", "Stop")["reason"]
    assert ("UNTESTED fee.py:4" in reason, "first.py" in reason, "second.py" in reason) == (True, False, False)
    assert f'{{"base": "{base}"}}' in reason


def test_the_stop_hook_follows_the_agent_into_a_worktree_and_out_of_the_repository(cli, project, tmp_path):
    cli.run("setup", "claude", "--hooks")
    project.commit({})
    hook(cli, "claude", "SessionStart")
    project.git("worktree", "add", "-q", "-b", "tax", str(other := tmp_path / "other"))
    assert hook(cli, "claude", "Stop", cwd=str(other)) == {}

    (other / "fee.py").write_text(UNTESTED)
    project.git("-C", str(other), "commit", "-qam", "Add tax")
    assert "UNTESTED fee.py:4" in hook(cli, "claude", "Stop", cwd=str(other))["reason"]

    project.write("fee.py", CODE + "def tax(n):  # covledger: ignore too plain\n    return n + 1\n")
    assert "fee.py:3 (too plain)" in hook(cli, "claude", "Stop", cwd=str(tmp_path))["systemMessage"]


def test_the_stop_hook_names_once_a_branch_that_was_committed_to_and_left(cli, project):
    cli.run("setup", "claude", "--hooks")
    project.commit({})
    project.commit({"README.md": "Fees\n"})
    hook(cli, "claude", "SessionStart")
    project.git("branch", "older", "HEAD~1")
    assert hook(cli, "claude", "Stop") == {}

    project.git("switch", "-qc", "tax")
    project.commit({"fee.py": UNTESTED})
    project.git("switch", "-q", "main")

    assert "the branch tax has new commits" in hook(cli, "claude", "Stop")["reason"]
    assert hook(cli, "claude", "Stop") == {}


def test_a_session_that_makes_the_first_commit_answers_for_it(cli, repo):
    cli.run("setup", "claude", "--hooks")
    hook(cli, "claude", "SessionStart")
    repo.commit({"fee.py": UNTESTED, "test_fee.py": TEST, "pytest.ini": "[pytest]\n", ".gitignore": "__pycache__\n"})
    repo.commit({"README.md": "Fees\n"})

    assert "UNTESTED fee.py:4" in hook(cli, "claude", "Stop")["reason"]


def test_an_agent_that_edits_without_end_is_let_go(cli, project):
    cli.run("setup", "cursor", "--hooks")
    answers = []

    for turn in range(4):
        project.write("fee.py", f"{UNTESTED}# {turn}\n")
        assert turn or hook(cli, "cursor", "stop", status="aborted") == {}
        answers.append(hook(cli, "cursor", "stop", status="completed", loop_count=turn))

    assert ["UNTESTED fee.py:4" in each.get("followup_message", "") for each in answers] == [True, True, True, False]
