"""A page says no more than its snapshot supports."""

import html
import re
import sys


def test_pages_say_when_their_figures_are_partial_or_stale(cli, repo, make_repo, tmp_path_factory):
    repo.commit({"a.py": "x = 1\n", "b\\c.py": "x = 1\n", "d.py": "x = 1\n"})
    base = cli.http("GET", "/").headers["location"]

    def page(address):
        answer = cli.http("GET", address if address.startswith("/") else base + address)
        assert answer.status == 200
        return answer.body.decode()

    def measure(files, mode="full"):
        cli.http("POST", "/api/ingest", {"report_path": repo.lcov(files), "execution": {"mode": mode}})

    measure({"a.py": {1: 0}}, "incremental")
    link = html.unescape(re.findall(r'class="leaf" href="([^"]+)"', page("files"))[0])
    assert "some tests only" in page(link)
    assert "some tests only" in page("graph")

    measure({"a.py": {1: 0}, "b\\c.py": {1: 1}})
    assert "1 of 1" in page("file?path=b%5Cc.py")
    assert "Stale" not in page("files")

    measure({"a.py": {1: 1}, "d.py": {1: 1}})
    assert "fewer files" in page("history?all=on")
    (repo.path / "d.py").unlink()
    repo.git("checkout", "-qb", "Main")
    measure({"a.py": {1: 1}})
    assert page("history?all=on").count("fewer files") == 1
    assert re.findall(r'<option value="(\w+)"', page("history")) == ["default", "Main", "main"]

    functions = "".join(f"FN:1,f{n}\nFNDA:1,f{n}\n" for n in range(5001))
    repo.write("lcov.info", f"SF:a.py\n{functions}DA:1,1\nend_of_record\n")
    cli.http("POST", "/api/ingest", {"report_path": "lcov.info"})
    assert "All 5,001 functions" in page("graph")
    assert "Only some of its 5,001 functions are shown" in page("graph?file=a.py")

    approval = {"human_approved": True, "approved_by": "me", "approval_note": "fine"}
    cli.http("POST", "/api/commands/register", {"name": "loud", "command": "yes hit | head -n 60", **approval})
    run = cli.http("POST", "/api/runs/profiled", {"command_ref": "loud", "wait": True}).json()["data"]["id"]
    assert "60 matching lines" in page(f"run?id={run}&q=hit")
    assert "Only the first 50 are shown" in page(f"run?id={run}&q=hit")

    (repo.path / "a.py").write_text("x = 22\n")
    for address in ("files", "graph", "graph?mode=imports"):
        assert "Stale: the figures of 1 file" in page(address)
    assert "No code has changed" not in page("change?start=9")

    folder = tmp_path_factory.mktemp("plain")
    (folder / "a.py").write_text("x = 1\n")
    (folder / "lcov.info").write_text("SF:a.py\nDA:1,1\nend_of_record\n")
    without_git = {"x-coverage-mcp-repo": str(folder)}
    cli.http("POST", "/api/ingest", {"report_path": "lcov.info"}, without_git)
    base = cli.http("GET", "/", headers=without_git).headers["location"]
    assert "no lines to measure" not in page("change")
    assert "Treemap" in page("files")

    no_default = make_repo()
    no_default.commit({"a.py": "x = 1\n"})
    no_default.git("branch", "-m", "one")
    no_default.git("branch", "two")
    base = cli.http("GET", "/", headers={"x-coverage-mcp-repo": str(no_default.path)}).headers["location"]
    [link] = re.findall(r'href="([^"]+)">See the files', cli.http("GET", base).body.decode())
    assert "Nothing is measured yet" in page(link)


def test_the_verdict_is_that_of_the_newest_verification_of_a_snapshot(cli, repo):
    test = "import a\n\ndef test_f():\n    assert a.f() == 1\n"
    repo.commit({"a.py": "def f():\n    return 1\n", "test_a.py": test, ".gitignore": "__pycache__\n"})
    repo.write("a.py", "def f():\n    return 2 - 1\n")

    def verified(**asked):
        answer = cli.http("POST", "/api/verify", {"python": sys.executable, **asked}).json()["data"]
        return answer, cli.http("GET", cli.http("GET", "/").headers["location"]).body.decode()

    (first, quick), (again, page) = verified(quick=True), verified()

    assert ("Unconfirmed" in quick, "Unconfirmed" in page) == (True, False)
    assert (again["snapshot_id"], again["run_id"] != first["run_id"]) == (first["snapshot_id"], True)


def test_the_verification_of_this_tree_decides_where_no_line_is_counted(cli, repo):
    test = "import a\n\ndef test_f():\n    assert a.f() == 1\n"
    repo.commit({"a.py": "def f():\n    return 1\n", "test_a.py": test, ".gitignore": "__pycache__\n"})

    def page(*, verify):
        if verify:
            cli.http("POST", "/api/verify", {"python": sys.executable})
        text = cli.http("GET", cli.http("GET", "/").headers["location"]).body.decode()
        return re.search("<h2>(.*?)</h2>", text)[1], text

    repo.write("a.py", "def f():\n    return 2 - 1\n")
    assert page(verify=True)[0] == "Tested"
    repo.write("templates/mail.j2", "Dear {{ name }}\n")
    assert page(verify=False)[0] == "Stale"
    headline, text = page(verify=True)
    assert (headline, "no test loads it" in text) == ("Untested", True)
    repo.write(".covledger.toml", 'untested = { "templates/" = "a person reads it" }')
    headline, text = page(verify=True)
    assert (headline, "1 waived" in text, "a person reads it" in text) == ("Tested", True, True)


def test_without_baselines_there_is_no_change_page(cli, repo):
    repo.commit({"a.py": "x = 1\n"})
    cli.env["COVLEDGER_DISABLE"] += ",baselines"
    cli.http("POST", "/api/ingest", {"report_path": repo.lcov({"a.py": {1: 1}})})
    base = cli.http("GET", "/").headers["location"]

    first = cli.http("GET", base)

    assert (first.status, b"Treemap" in first.body, b">Change</a>" in first.body) == (200, True, False)
    assert cli.http("GET", f"{base}change").status == 404
