import http.client
import json


def test_the_stream_refreshes_only_on_a_change_and_does_not_hold_up_a_stop(cli, repo):
    cli.env["COVLEDGER_DASHBOARD_REFRESH_SECONDS"] = "1"
    repo.commit({"a.py": "x = 1\n"})
    connection = http.client.HTTPConnection("127.0.0.1", cli.daemon().port, timeout=8)
    headers = {"Authorization": f"Bearer {cli.token}", "x-coverage-mcp-repo": str(repo.path)}
    connection.request("GET", "/api/dashboard/events", headers=headers)
    with connection.getresponse() as stream:
        lines = (line.decode().strip() for line in stream if line.strip())

        assert next(lines) == "event: ready"
        assert json.loads(next(lines)[6:])["refresh_interval_seconds"] == 1
        assert next(lines) == ": heartbeat"
        cli.http("POST", "/api/ingest", {"report_path": repo.lcov({"a.py": {1: 1}})})
        assert next(line for line in lines if line != ": heartbeat") == "event: refresh"
        cli.run("daemon", "stop")
        assert not [line for line in lines if line.startswith("event")]


def test_a_page_fetched_with_the_token_shows_the_end_of_a_log_or_why_its_address_is_wrong(cli, repo):
    repo.commit({"a.py": "x = 1\n"})
    approval = {"human_approved": True, "approved_by": "ann", "approval_note": "ok"}
    base = cli.http("GET", "/").headers["location"]
    cli.http("POST", "/api/commands/register", {"name": "sum", "command": "echo sum=$((40 + 2))", **approval})
    run = cli.http("POST", "/api/runs/profiled", {"command_ref": "sum", "wait": True}).json()["data"]["id"]

    assert b'<td class="text">sum=42</td>' in cli.http("GET", f"{base}run?id={run}").body
    assert cli.http("GET", f"/api/runs/{run}/logs/search").status == 400

    for page in ("file?path=../x", "file", "files?snapshot=none", "change?base=none", "run?id=1", "other"):
        answer = cli.http("GET", base + page)
        assert (page, answer.status in (400, 404), b"This cannot be shown" in answer.body) == (page, True, True)
