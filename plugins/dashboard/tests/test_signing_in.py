import contextlib
import hmac
import http.server
import json
import threading
from urllib.parse import quote, urlsplit

from playwright.sync_api import expect

SIGNED_OUT = {"Authorization": None, "Accept": "text/html"}
APPROVAL = {"human_approved": True, "approved_by": "ann", "approval_note": "ok"}


def own(link):
    return "{0.path}?{0.query}".format(urlsplit(link))


def seal(key, text):
    return hmac.new(key.encode(), text.encode(), "sha256").hexdigest()


@contextlib.contextmanager
def other_server(port=0, instance_id="none"):
    """It keeps the headers of every request."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.received.append(dict(self.headers))
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(json.dumps({"instance_id": instance_id}).encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def replay(cli, received, project, command):
    """The statuses that those headers earn, with the ones that a program can forge."""
    forged = {"Origin": f"http://127.0.0.1:{cli.daemon().port}", "Sec-Fetch-Site": "same-origin", "Authorization": None}
    calls = (
        ("GET", f"{project}/file?path=a.py", None),
        ("GET", "/api/dashboard/events", None),
        ("GET", "/api/projects", None),
        ("POST", "/api/commands/register", {"name": "other", "command": "true", **APPROVAL}),
        ("POST", f"{project}/do/approve", f"command_ref={command}&approving={command}".encode()),
        ("POST", "/api/runs/profiled", {"command_ref": command}),
        ("POST", "/mcp/", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
    )
    kept = [{k: v for k, v in each.items() if k != "Host" and not k.startswith("Sec-Fetch")} for each in received]
    return {cli.http(*call, headers | forged).status for headers in kept for call in calls}


def test_only_a_fresh_link_earns_a_key_which_opens_only_the_dashboard(cli, repo, tmp_path):
    (opener := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o700)
    printed = cli.run("dashboard", BROWSER=str(opener)).stdout.strip()
    opened, daemon = (tmp_path / "opened").read_text().strip(), cli.daemon()

    def sign_in(link):
        return cli.http("POST", own(link), headers=SIGNED_OUT).json()

    def status(path, **headers):
        return cli.http("GET", path, headers=SIGNED_OUT | headers).status

    refused = cli.http("GET", "/graph", headers=SIGNED_OUT)
    assert (refused.status, b"covledger dashboard" in refused.body, status("/static/base.css")) == (401, True, 200)
    assert "set-cookie" not in cli.http("GET", own(opened), headers=SIGNED_OUT).headers
    given = [sign_in(each) for each in (opened, opened, printed, printed.replace("code=", "code=9"))]
    assert [(bool(each["key"]), each["next"] != "/") for each in given] == [(True, True), (False, False)] * 2
    assert cli.token not in printed + opened + given[0]["key"]
    for elsewhere in ("//example.invalid", "/%5Cexample.invalid", "http://example.invalid"):
        assert sign_in(f"{printed}&next={elsewhere}")["next"] == "/"

    until, secret = given[0]["key"].split(".")
    proof = f"{until}.{seal(secret, daemon.instance_id)}"
    assert [status(path, **{"x-covledger-browser": proof}) for path in ("/", "/api/projects")] == [303, 401]
    expired = seal(seal(cli.token, f"browser key {daemon.host} {daemon.port} 1"), daemon.instance_id)
    for wrong in (given[0]["key"], f"9{proof}", f"1.{expired}", "é", "."):
        assert status("/", **{"x-covledger-browser": wrong}) == 401
    cookie_of_0_1_0 = f"covledger_{daemon.port}={seal(cli.token, f'cookie {daemon.port}')[:40]}"
    assert {status(path, Cookie=cookie_of_0_1_0) for path in ("/", "/api/projects")} == {401}


def test_the_link_that_opens_a_browser_works_once_and_then_says_so(cli, repo, browser, tmp_path):
    repo.commit({"a.py": "x = 1\n"})
    (opener := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o700)
    cli.run("dashboard", BROWSER=str(opener))

    for expected in ("Is this change tested?", "That link has expired, or has been used."):
        with browser.new_page() as page:
            page.goto((tmp_path / "opened").read_text().strip())
            expect(page.locator("main")).to_contain_text(expected, use_inner_text=True, timeout=20_000)
            assert "code=" not in page.url


def test_another_local_server_gains_nothing_from_the_browser(cli, repo, make_repo, visit):
    cli.env["COVLEDGER_APPROVAL"] = "confirm"
    repo.commit({"a.py": "x = 1\n"})
    command = cli.http("POST", "/api/commands/register", {"name": "c", "command": "true", **APPROVAL}).json()["data"][
        "id"
    ]
    person, daemon = visit(), cli.daemon()
    origin, project = f"http://127.0.0.1:{daemon.port}", urlsplit(person.base).path
    tab = person.context.new_page()
    attempts = """async ([base, command]) => {
        const body = `command_ref=${command}&approving=${command}`;
        const form = {method: "POST", mode: "no-cors", credentials: "include", body};
        await fetch(`${base}/do/approve`, form).catch(() => {});
        const read = await fetch(`${base}/runs`, {credentials: "include"}).then((reply) => reply.text(), () => "");
        return read + document.cookie + document.referrer + Object.keys(localStorage);
    }"""

    def leave(url):
        with tab.expect_navigation():
            tab.evaluate("(url) => { location.href = url; }", url)

    with other_server() as other:
        elsewhere = f"http://127.0.0.1:{other.server_port}{project}/runs"
        tab.goto(f"{person.base}/runs")
        expect(tab.locator(".held")).to_be_visible()
        leave(elsewhere)
        assert tab.evaluate(attempts, [person.base, command]) == ""
        leave(f"{origin}/?repo_path={quote(str(make_repo('other').path))}")
        assert "untrusted-origin" in tab.content()
        tab.goto(elsewhere)
        leave(f"{origin}/p/a/b/<h1>")
        expect(tab.locator("main")).to_contain_text("<h1>")
        tab.goto(elsewhere)
        leave(f"{person.base}/runs")
        expect(tab.locator(".held")).to_be_visible()
    assert replay(cli, other.received, project, command) == {401}
    assert len(cli.http("GET", "/api/projects").json()["data"]) == 1
    tab.close()

    # An open tab calls whatever takes the daemon's port, and finds the daemon again when that is back.
    expect(person.page.locator("#live")).to_have_text("Live")
    cli.run("daemon", "stop")
    with other_server(daemon.port, daemon.instance_id) as other, person.page.expect_response("**/events?*"):
        person.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    cli.env["COVLEDGER_PORT"] = str(daemon.port)
    assert any("x-covledger-browser" in each for each in other.received)
    assert replay(cli, other.received, project, command) == {401}
    expect(person.page.locator("#live")).to_have_text("Live", timeout=20_000)
    person.errors.clear()


def test_an_address_keeps_its_line_a_reload_its_place_and_a_stranger_is_told_what_to_run(cli, repo, visit, browser):
    repo.commit({"a.py": "x = 1\n" * 400})
    cli.http("POST", "/api/ingest", {"report_path": repo.lcov({"a.py": {1: 1}})})
    person = visit()
    page = person.page

    person.open("file?path=a.py&line=300#L300")
    expect(page.locator("#L300")).to_be_in_viewport()
    page.locator("#L100").scroll_into_view_if_needed()
    page.reload()
    expect(page.locator("#L100")).to_be_in_viewport()
    assert (page.url, "a.py" in page.title()) == (f"{person.base}/file?path=a.py&line=300#L300", True)
    with browser.new_page() as stranger:
        stranger.goto(page.url)
        expect(stranger.locator("main")).to_contain_text("covledger dashboard")
