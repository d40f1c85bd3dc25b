"""Runs through a real daemon: callers' environments, waiting, and crashes."""

import base64
import http.client
import json
import os
import random
import signal
import socket
import threading
import time
from collections import Counter

import anyio
import pytest
from mcp import Client, StdioServerParameters

from covledger.testing import is_alive, wait_until

APPROVAL = {"human_approved": True, "approved_by": "me", "approval_note": "ok"}


def register(cli, command, name="job"):
    assert cli.http("POST", "/api/commands/register", {"name": name, "command": command, **APPROVAL}).status == 200


def data(response):
    return response["result"]["structuredContent"]["data"]


def latest(cli):
    return cli.http("GET", "/api/runs/latest").json()["data"]


def test_each_caller_gets_its_own_environment_and_no_secret(cli, repo, connect, tmp_path):
    seen, path = tmp_path / "seen", os.environ["PATH"]
    repo.commit(
        {"test_a.py": f"import json, os\ndef test_a(): json.dump(dict(os.environ), open({str(seen)!r}, 'w'))\n"}
    )
    cli.run("daemon", "start", PATH=f"/starter:{path}", API_KEY="the starter's", COVLEDGER_INHERIT_ENV="1")
    secrets = {"API_KEY": "the caller's", "DB_URL": "pg://somewhere"}
    callers = {
        "/one": connect(PATH=f"/one:{path}", **secrets),
        "/two": connect("--allow-env", "DB_URL", PATH=f"/two:{path}", **secrets),
        "/three": connect("--inherit-env", PATH=f"/three:{path}", LARGE="x" * 100_000, **secrets),
    }

    def reached(outcome):
        assert outcome == "passed"
        env = json.loads(seen.read_text())
        return env["PATH"].partition(":")[0], env.get("API_KEY"), env.get("DB_URL")

    assert [reached(data(each.call("run_tests"))["outcome"]) for each in callers.values()] == [
        ("/one", None, None),
        ("/two", None, "pg://somewhere"),
        ("/three", "the caller's", "pg://somewhere"),
    ]
    assert reached(cli.http("POST", "/api/tests/run").json()["data"]["outcome"]) == ("/starter", None, None)


@pytest.mark.usefixtures("quick_daemon")
def test_direct_callers_get_what_the_operator_configured_and_cannot_widen_it(cli, repo, make_repo, tmp_path):
    (cli.home / "config.toml").write_text(f'allow_env = ["WANTED"]\ndir = ["{repo.path}"]\n')
    cli.run("daemon", "start", WANTED="yes", OTHER_TOKEN="no")
    register(cli, f"echo $WANTED$OTHER_TOKEN > {tmp_path}/seen")
    forged = base64.b64encode(json.dumps(["guess", False, {"basics": {}}]).encode()).decode()
    elsewhere = {"path": str(make_repo().path)}

    cli.http("POST", "/api/runs/profiled", {"command_ref": "job", "wait": True})

    assert (tmp_path / "seen").read_text() == "yes\n"
    assert cli.http("POST", "/api/tests/run", elsewhere).json()["code"] == "outside-sandbox"
    assert (
        cli.http("POST", "/api/tests/run", elsewhere, {"x-covledger-caller": forged}).json()["code"] == "unauthorized"
    )
    assert "outside-sandbox" in cli.run("commands", "run", "job", "--dir", elsewhere["path"]).stderr


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_waiting_call_sends_progress_and_hands_back_the_id_in_time(cli, repo, tmp_path, mode):
    cli.env["COVLEDGER_RUN_WAIT_SECONDS"] = "2"
    register(cli, f"until [ -e {tmp_path}/go ]; do sleep 0.01; done")
    server = StdioServerParameters(command=cli.argv[0], args=[*cli.argv[1:], "connect"], env=cli.env, cwd=repo.path)
    heard = []

    async def hear(progress, total, message):
        heard.append(message)

    async def session():
        async with Client(server, mode=mode) as client:
            first = await client.call_tool("run_test", {"command_ref": "job", "wait": True}, progress_callback=hear)
            (tmp_path / "go").touch()
            run = first.structured_content["data"]
            last = await client.call_tool("run_review", {"run_id": run["id"], "wait": True})
            return run, last.structured_content["data"]

    pending, ended = anyio.run(session)

    assert (pending["status"], ended["status"]) == ("running", "passed")
    assert heard[0].startswith(f"Run {pending['id']} is running")


def test_waiting_calls_hold_no_slot_and_a_cancelled_one_cancels_its_run(cli, connect, tmp_path):
    cli.env["COVLEDGER_HTTP_CONCURRENCY"] = "1"
    register(cli, f"echo $$ > {tmp_path}/pid; sleep 100")
    bridge = connect()
    bridge.send(7, "tools/call", name="run_test", arguments={"command_ref": "job", "wait": True})
    wait_until(lambda: (tmp_path / "pid").exists() and latest(cli)["status"] == "running")

    bridge.send(8, "ping")
    assert bridge.receive()["id"] == 8
    bridge.send(None, "notifications/cancelled", requestId=7)

    wait_until(lambda: latest(cli)["status"] == "cancelled")
    assert not is_alive(int((tmp_path / "pid").read_text()))


@pytest.mark.usefixtures("quick_daemon")
def test_a_command_waits_past_the_deadline_and_its_end_cancels_its_run(cli):
    cli.env |= {"COVLEDGER_HTTP_REQUEST_TIMEOUT_SECONDS": "2", "COVLEDGER_DB_QUERY_TIMEOUT_MS": "1900"}
    register(cli, "sleep {{args}}")

    assert "passed" in cli.run("commands", "run", "job", "2.5").stdout
    with cli.start("commands", "run", "job", "100") as command:
        wait_until(lambda: latest(cli)["status"] == "running")
        # A daemon with a run is not idle, so other plugins do not replace it.
        assert "plugin-mismatch" in cli.run("context", COVLEDGER_DISABLE="lcov").stderr
        command.terminate()

    wait_until(lambda: latest(cli)["status"] == "cancelled")


def test_no_daemon_always_waits(cli):
    cli.run("commands", "register", "job", "sleep 0.2; exit 3", CI="true")
    asked = "call", "run_test", '{"command_ref": "job", "wait": false}', "--no-daemon"

    alone = cli.run(*asked).json()["data"]
    assert cli.run("daemon", "status").code == 1
    cli.daemon()

    assert (alone["exit_code"], cli.run(*asked).json()["data"]["exit_code"]) == (3, 3)


@pytest.mark.usefixtures("quick_daemon")
def test_killing_the_daemon_kills_its_runs_and_the_next_one_starts_the_queue(cli, tmp_path):
    cli.env["COVLEDGER_RUN_CONCURRENCY"] = "1"
    register(cli, f"setsid sleep 100 & echo $! $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pids; sleep 100")
    register(cli, f"touch {tmp_path}/ran", "next")
    first, _ = (cli.http("POST", "/api/runs/profiled", {"command_ref": n}).json()["data"] for n in ("job", "next"))
    wait_until((tmp_path / "pids").exists)

    os.kill(cli.daemon().pid, signal.SIGKILL)

    wait_until(lambda: not any(is_alive(int(pid)) for pid in (tmp_path / "pids").read_text().split()), 5)
    assert cli.run("runs", "show", first["id"], "--json", CI="true").json()["data"]["status"] == "interrupted"
    assert not (tmp_path / "ran").exists()
    cli.run("daemon", "start")
    wait_until((tmp_path / "ran").exists)


@pytest.mark.usefixtures("quick_daemon")
@pytest.mark.second_tier
def test_twenty_kills_of_a_busy_queue_lose_no_run_and_repeat_none(cli, tmp_path):
    cli.env |= {"COVLEDGER_RUN_CONCURRENCY": "2", "COVLEDGER_RUN_RETENTION": "10000"}
    log, moments, acknowledged = tmp_path / "log", random.Random(3), {}
    register(cli, f"echo {{{{args}}}} >> {log}; sleep 0.05")

    def submit(port, round):
        for word in (f"{round}-{n}" for n in range(8)):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            body = json.dumps({"command_ref": "job", "arguments": [word], "repo_path": str(cli.folder)})
            try:
                connection.request("POST", "/api/runs/profiled", body, {"Authorization": f"Bearer {cli.token}"})
                acknowledged[word] = json.loads(connection.getresponse().read())["data"]["id"]
            except (OSError, http.client.HTTPException):
                return
            finally:
                connection.close()

    def has_gone(daemon):
        """A child that it had just forked holds its socket and its lease until that starts a program."""
        with socket.socket() as probe:
            return not is_alive(daemon.pid) and probe.connect_ex(("127.0.0.1", daemon.port)) != 0

    for round in range(20):
        daemon = cli.daemon()
        client = threading.Thread(target=submit, args=(daemon.port, round))
        client.start()
        time.sleep(moments.uniform(0.02, 0.5))
        os.kill(daemon.pid, signal.SIGKILL)
        client.join()
        wait_until(lambda daemon=daemon: has_gone(daemon))

    wait_until(lambda: cli.http("GET", "/api/runs/queue").json()["data"] == [], 60)
    ran = Counter(log.read_text().split())
    ended = {word: cli.http("GET", f"/api/runs/{id}").json()["data"]["status"] for word, id in acknowledged.items()}
    assert max(ran.values()) == 1
    assert set(ended.values()) == {"passed", "interrupted"}
    assert [word for word, status in ended.items() if status == "passed" and word not in ran] == []
    assert Counter(ended.values())["interrupted"] <= 2 * 20
