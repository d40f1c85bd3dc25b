"""A page says no more than its snapshot supports."""

import html
import re


def test_pages_say_when_their_figures_are_partial_or_stale(cli, repo, tmp_path_factory):
    repo.commit({"a.py": "x = 1\n", "b\\c.py": "x = 1\n"})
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

    measure({"a.py": {1: 1}})
    assert "fewer files" in page("history")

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


def test_a_first_page_that_is_refused_leads_on_to_the_files(cli, repo):
    repo.commit({"a.py": "x = 1\n"})
    cli.env["COVLEDGER_DISABLE"] += ",baselines"
    cli.http("POST", "/api/ingest", {"report_path": repo.lcov({"a.py": {1: 1}})})
    base = cli.http("GET", "/").headers["location"]

    [link] = re.findall(r'href="([^"]+)">See the files', cli.http("GET", base).body.decode())

    assert b"Treemap" in cli.http("GET", link).body
