import http.client
import http.server
import json
import threading
from urllib.parse import urlsplit

SIGNED_OUT = {"Authorization": None, "Accept": "text/html"}


def own(link):
    return "{0.path}?{0.query}".format(urlsplit(link))


def test_only_a_fresh_link_signs_in_and_the_browsers_own_works_once(cli, repo, tmp_path):
    (opener := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o700)
    printed = cli.run("dashboard", BROWSER=str(opener)).stdout.strip()
    opened = (tmp_path / "opened").read_text().strip()

    def cookie(link):
        return cli.http("GET", own(link), headers=SIGNED_OUT).headers.get("set-cookie")

    refused = cli.http("GET", "/graph", headers=SIGNED_OUT)
    assert (refused.status, b"covledger dashboard" in refused.body) == (401, True)
    assert cli.http("GET", "/static/base.css", headers=SIGNED_OUT).status == 200
    given = [cookie(each) for each in (opened, opened, printed, printed.replace("code=", "code=9"))]
    assert [bool(each) for each in given] == [True, False, True, False]
    assert cli.token not in printed + opened + given[0]
    assert "HttpOnly; SameSite=Strict" in given[0]
    signed_in = SIGNED_OUT | {"Cookie": given[0].partition(";")[0]}
    assert cli.http("GET", "/api/projects", headers=signed_in).status == 200
    assert cli.http("POST", "/api/review", {}, signed_in).status == 401
    for elsewhere in ("//example.invalid", "/%5Cexample.invalid", "http://example.invalid"):
        assert cli.http("GET", f"/sign-in?next={elsewhere}").headers["location"] == "/"


def test_a_page_on_another_port_can_neither_read_nor_change(cli, repo, visit):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()

    person = visit()
    page, statuses = person.context.new_page(), []
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    page.on("response", lambda response: statuses.append(response.status))
    attempts = """async (base) => {
        const form = {method: "POST", mode: "no-cors", credentials: "include", body: "compaction_after_days=1"};
        await fetch(`${base}/do/policy`, form).catch(() => {});
        await fetch(`${base}/files`, {mode: "no-cors", credentials: "include"}).catch(() => {});
        return fetch(`${base}/files`, {credentials: "include"}).then((reply) => reply.text(), () => "unread");
    }"""

    assert page.evaluate(attempts, person.base) == "unread"
    assert set(statuses) <= {403}
    assert cli.http("GET", "/api/projects/project").json()["data"]["compaction"]["compaction_after_days"] == 30
    assert cli.http("GET", "/api/projects", headers={"Sec-Fetch-Site": "same-site"}).status == 403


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
