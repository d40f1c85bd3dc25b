"""The daemon's life, through real processes."""

import http.server
import json
import os
import signal
import socket
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import covledger
from covledger.testing import is_alive, wait_until

pytestmark = pytest.mark.usefixtures("quick_daemon")


@pytest.fixture
def serve(cli):
    """Run `covledger serve` in the foreground, as some version."""
    started = []

    def start(*flags, version=covledger.__version__, **env):
        argv, code = (
            cli.argv,
            f"import covledger; covledger.__version__ = {version!r}; import covledger.__main__ as m; m.main()",
        )
        cli.argv = [sys.executable, "-P", "-c", code]
        started.append(cli.start("serve", *flags, **env))
        cli.argv = argv
        assert b"is listening" in started[-1].stderr.readline()
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.communicate()


def test_racing_clients_end_up_with_one_daemon(cli):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: cli.run("daemon", "start", "--json").json(), range(6)))

    assert {answer["pid"] for answer in answers} == {cli.daemon().pid}


def test_the_state_is_private_and_health_gives_no_secret(cli):
    cli.home.chmod(0o755)
    lease, health = cli.daemon(), cli.http("GET", "/health", headers={"Authorization": None})

    modes = [stat.S_IMODE((cli.home / name).stat().st_mode) for name in (".", "token", "daemon.lock")]
    assert modes == [0o700, 0o600, 0o600]
    assert (
        health.json().items()
        >= {"status": "ok", "schema_revision": 16, "pid": lease.pid, "handoff_supported": True}.items()
    )
    assert lease.handoff_token.encode() not in health.body
    assert cli.token.encode() not in health.body


def test_a_second_daemon_is_refused_as_busy(cli):
    lease, second = cli.daemon(), cli.run("serve")

    assert second.code == 2
    assert f"Resource busy: a daemon (pid {lease.pid}" in second.stderr


def test_every_guard_stands_with_every_plugin_disabled(cli):
    cli.env["COVLEDGER_DISABLE"] = ",".join(plugin["name"] for plugin in cli.run("plugins", "--json").json())
    cli.env["COVLEDGER_HTTP_MAX_BODY_BYTES"] = "1024"
    port = cli.daemon().port

    def refusal(body=b"{}", **headers):
        response = cli.http("POST", "/_covledger/call", body, headers)
        return response.status, response.json()["code"]

    assert refusal() == (404, "unknown-operation")
    assert refusal(Authorization=None) == refusal(Authorization="Bearer wrong") == (401, "unauthorized")
    for host in ("evil.example", "127.0.0.1.evil.example", f"localhost:{port}@evil.example"):
        assert refusal(Host=host) == (400, "untrusted-host")
    for origin in ("http://evil.example", "null", f"http://localhost:{port + 1}", f"https://localhost:{port}"):
        assert refusal(Origin=origin) == (403, "untrusted-origin")
    assert refusal(Origin=f"http://localhost:{port}", Host=f"[::1]:{port}") == (404, "unknown-operation")
    assert refusal(b" " * 3_000_000) == (400, "body-too-large")
    assert refusal(**{"x-covledger-plugins": "other"}) == (409, "plugin-mismatch")
    assert cli.http("GET", "/health", headers={"Host": "evil.example"}).status == 400
    assert (
        cli.http("GET", "/health").headers.items()
        >= {"cache-control": "no-store", "x-frame-options": "DENY", "connection": "close"}.items()
    )


def test_a_chunked_body_is_limited_and_a_stalled_one_times_out(cli):
    cli.env |= {
        "COVLEDGER_HTTP_MAX_BODY_BYTES": "1024",
        "COVLEDGER_HTTP_REQUEST_TIMEOUT_SECONDS": "1",
        "COVLEDGER_DB_QUERY_TIMEOUT_MS": "500",
    }
    port = cli.daemon().port
    head = f"POST /api/review HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {cli.token}\r\n"
    head += "Transfer-Encoding: chunked\r\n\r\n"

    for body, code in ((f"800\r\n{'x' * 2048}\r\n0\r\n\r\n", b"body-too-large"), ("1\r\n{\r\n", b"timeout")):
        with socket.create_connection(("127.0.0.1", port), timeout=20) as connection:
            connection.sendall((head + body).encode())
            assert code in connection.makefile("rb").read()


def test_no_auth_opens_the_port_but_still_checks_host_and_origin(cli, serve):
    serve("--no-auth")

    assert cli.http("GET", "/api/projects", headers={"Authorization": None}).status == 200
    assert (
        cli.http("GET", "/api/projects", headers={"Authorization": None, "Origin": "http://evil.example"}).status == 403
    )


def test_a_crashed_daemon_is_replaced_and_its_children_go(cli, repo):
    repo.commit({"a.py": "x = 1\n"})
    snapshot = cli.run("import", repo.lcov({"a.py": {1: 1}}), "--json").json()["data"]["id"]
    crashed = cli.daemon().pid
    children = [child.pid for child in psutil.Process(crashed).children()]
    os.kill(crashed, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, (crashed, *children))))

    assert cli.run("daemon", "status").code == 1
    assert cli.run("snapshots", "latest", "--json").json()["data"]["id"] == snapshot
    assert cli.daemon().pid != crashed


def test_a_bridge_outlives_a_crash_and_sends_an_undelivered_request_once(cli, slow_plugin, connect):
    bridge, crashed = connect(), cli.daemon().pid
    os.kill(crashed, signal.SIGKILL)

    assert bridge.call("slow")["result"]["content"][0]["text"] == "done"
    assert slow_plugin.read_text() == "start\nend\n"


def test_a_request_that_may_have_been_delivered_is_never_replayed(cli, slow_plugin, connect):
    bridge = connect()
    bridge.send(7, "tools/call", name="slow", arguments={"seconds": 60})
    wait_until(slow_plugin.read_text)
    os.kill(cli.daemon().pid, signal.SIGKILL)

    reply = bridge.receive()

    assert reply["id"] == 7
    assert "[daemon-interrupted]" in reply["error"]["message"]
    assert cli.run("daemon", "status").code == 0
    assert "result" in bridge.call("project_context")
    assert slow_plugin.read_text() == "start\n"


def test_pings_are_answered_and_cancellation_is_honoured_during_a_call(slow_plugin, connect):
    bridge = connect()
    bridge.send("long", "tools/call", name="slow", arguments={"query": True})
    wait_until(slow_plugin.read_text)

    bridge.send(2, "ping")
    assert bridge.receive()["id"] == 2
    bridge.send(None, "notifications/cancelled", requestId="long")

    wait_until(lambda: slow_plugin.read_text() == "start\nend\n", seconds=15)
    bridge.process.stdin.close()
    assert bridge.process.stdout.read() == b""


def test_an_older_daemon_hands_over(cli, serve):
    older = serve(version="0.0.1")

    assert cli.run("daemon", "start", "--json").json()["version"] == covledger.__version__
    assert older.wait(10) == 0


def test_a_newer_daemon_is_never_replaced(cli, serve):
    newer, refused = serve(version="99.0.0"), cli.run("context")

    assert "99.0.0" in refused.stderr
    assert "[daemon-incompatible]" in refused.stderr
    assert newer.poll() is None


def test_a_daemon_that_does_not_match_its_lease_is_left_alone(cli, serve):
    older, lock = serve(version="0.0.1"), cli.home / "daemon.lock"
    written = lock.read_text()
    lock.write_text(json.dumps(json.loads(written) | {"instance_id": "another"}))

    assert "instance_id differs" in cli.run("context").stderr
    assert older.poll() is None
    lock.write_text(written)


def test_handoff_needs_the_capability(cli):
    lease = cli.daemon()

    assert cli.http("POST", "/_coverage-mcp/handoff", {"token": "guess"}).status == 403
    assert cli.http("POST", "/_coverage-mcp/handoff", {"token": lease.handoff_token}).status == 202
    wait_until(lambda: not is_alive(lease.pid))


def test_a_stranger_on_the_port_is_sent_nothing_even_with_a_leftover_lease(cli):
    seen = []

    class Stranger(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            seen.append(self.raw_requestline)

    lease = cli.daemon()
    cli.run("daemon", "stop")
    with http.server.HTTPServer(("127.0.0.1", lease.port), Stranger) as stranger:
        threading.Thread(target=stranger.serve_forever).start()
        refused = cli.run("context", COVLEDGER_PORT=str(lease.port))
        stranger.shutdown()

    assert "[port-taken]" in refused.stderr
    assert seen == []


def test_other_plugins_replace_an_idle_daemon_but_not_one_with_a_client(cli, connect):
    first = cli.daemon().pid
    assert cli.run("context", COVLEDGER_DISABLE="jacoco").code == 0
    assert cli.daemon().pid != first

    bridge = connect()
    refused = cli.run("context", COVLEDGER_DISABLE="jacoco")

    assert "only the daemon has jacoco" in refused.stderr
    assert "covledger daemon stop" in refused.stderr
    assert "result" in bridge.call("project_context")


def test_other_plugins_do_not_replace_a_daemon_that_is_serving(cli, slow_plugin):
    pid = cli.daemon().pid
    with ThreadPoolExecutor() as pool:
        pool.submit(cli.http, "POST", "/api/slow", {"query": True})
        wait_until(slow_plugin.read_text)

        assert "[plugin-mismatch]" in cli.run("context", COVLEDGER_DISABLE="jacoco").stderr
        os.kill(pid, signal.SIGTERM)


def test_queries_and_requests_have_deadlines(cli, slow_plugin):
    cli.env |= {"COVLEDGER_HTTP_REQUEST_TIMEOUT_SECONDS": "2", "COVLEDGER_DB_QUERY_TIMEOUT_MS": "500"}

    query, request = (cli.http("POST", "/api/slow", body) for body in ({"query": True}, {"seconds": 6}))

    assert (query.status, request.status) == (504, 504)
    assert "500 ms" in query.json()["cause"]
    assert "2 s" in request.json()["cause"]
    assert cli.http("GET", "/api/context").status == 200


@pytest.mark.parametrize("limit", ["COVLEDGER_DB_POOL_SIZE", "COVLEDGER_HTTP_CONCURRENCY"])
def test_past_the_pool_or_the_concurrency_limit_a_call_is_busy(cli, slow_plugin, limit):
    cli.env |= {limit: "1", "COVLEDGER_DB_ACQUIRE_TIMEOUT_MS": "100"}
    cli.http("GET", "/api/context")
    with ThreadPoolExecutor() as pool:
        holder = pool.submit(cli.http, "POST", "/api/slow", {"seconds": 3})
        wait_until(slow_plugin.read_text)
        refused = cli.http("POST", "/api/slow", {})

    assert (refused.status, refused.json()["code"], holder.result().status) == (503, "busy", 200)
    assert limit in refused.json()["remedy"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_interrupts_queries_and_closes_the_stores(cli, slow_plugin, serve, number):
    daemon = serve()
    cli.http("GET", "/api/context")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(cli.http, "POST", "/api/slow", {"query": True})
        wait_until(lambda: slow_plugin.read_text())
        daemon.send_signal(number)

        assert call.result().json()["code"] == "cancelled"
    assert daemon.wait(20) == 0
    assert not list(cli.home.rglob("*.wal"))
    assert (cli.home / "daemon.lock").exists()


@pytest.mark.second_tier
def test_stop_ends_a_daemon_that_hangs(cli):
    pid = cli.daemon().pid
    os.kill(pid, signal.SIGSTOP)

    try:
        assert cli.run("daemon", "stop", COVLEDGER_PORT="nonsense").code == 0
        assert not is_alive(pid)
    finally:
        if is_alive(pid):
            os.kill(pid, signal.SIGKILL)


def test_under_ci_commands_start_no_daemon_and_take_turns(cli, repo):
    repo.commit({"a.py": "x = 1\n"})
    report = repo.lcov({"a.py": {1: 1}})
    with ThreadPoolExecutor(3) as pool:
        codes = list(pool.map(lambda _: cli.run("import", report, CI="true").code, range(3)))

    assert codes == [0, 0, 0]
    assert cli.run("daemon", "status").code == 1
    cli.daemon()
    assert len(cli.run("snapshots", "list", "--no-daemon", "--json").json()["data"]) == 3


def test_a_transport_that_cannot_mount_is_set_aside(cli, install_plugin):
    source = """
        from covledger.api import Transport, hookimpl

        @hookimpl
        def covledger_transports():
            yield Transport("broken", "", lambda gateway: 1 / 0)
    """
    install_plugin("broken", source)

    assert cli.http("GET", "/health").json()["set_aside"] == ["broken"]
    assert cli.http("GET", "/api/context").status == 200
    assert "set aside  covledger_extra_broken 1.0: in the running daemon" in cli.run("plugins").stdout


def test_a_plugin_on_a_relative_path_that_prints_is_served_cleanly(cli, install_plugin, connect):
    install_plugin("noisy", "print('hello')")

    assert "result" in connect(PYTHONPATH="../site").call("project_context")
    assert "noisy" in [plugin["name"] for plugin in cli.run("plugins", "--json").json()]


def test_a_command_that_is_killed_stops_its_work(cli, slow_plugin):
    with cli.start("call", "slow", '{"query": true}') as command:
        wait_until(slow_plugin.read_text)
        command.kill()

    wait_until(lambda: slow_plugin.read_text() == "start\nend\n", seconds=15)


def test_removing_the_token_stops_the_daemon_and_so_rotates_it(cli):
    pid, token = cli.daemon().pid, cli.token
    (cli.home / "token").unlink()
    wait_until(lambda: not is_alive(pid))

    assert cli.run("context").code == 0
    assert cli.token != token
