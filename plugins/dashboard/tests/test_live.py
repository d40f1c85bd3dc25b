"""An open page follows its project, and keeps what its reader is doing."""

from playwright.sync_api import expect

APPROVAL = {"human_approved": True, "approved_by": "ann", "approval_note": "ok"}
SOON = {"timeout": 20_000}


def test_an_update_brings_the_branch_and_keeps_files_by_path_and_the_gap_in_the_address(cli, repo, visit):
    repo.commit({"a.py": "x = 1\n", "b.py": "x = 1\n", "c.py": "x = 1\n", ".gitignore": "*.info\n"})

    def measure(*paths):
        for path in paths:
            repo.write(path, "x = 1\ny = 2\n")
        cli.http("POST", "/api/ingest", {"report_path": repo.lcov({path: {1: 1, 2: 0} for path in paths})})

    measure("b.py", "c.py")
    person = visit()
    page = person.page
    page.click("summary:has-text('b.py')")
    page.keyboard.press("j")
    address = page.url

    repo.git("checkout", "-qb", "topic")
    measure("a.py", "b.py", "c.py")

    expect(page.locator(".diff[open] .path")).to_have_text(["a.py", "c.py"], **SOON)
    expect(page.locator("#on-branch")).to_have_text("topic")
    page.goto("about:blank")
    page.goto(address)
    expect(page.locator(".diff:has-text('c.py') .uncovered a")).to_be_focused()

    repo.write("pytest.ini", "[untracked\n")
    assert "[untracked" in person.open("file?path=pytest.ini&working=1")
    assert cli.http("GET", "/api/file-source?file_path=pytest.ini&working=true").status == 404


def test_a_log_follows_its_run(cli, repo, visit, tmp_path):
    repo.commit({"a.py": "x = 1\n"})
    command = f"seq 1200; until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo at a.py:1; sleep 60"
    cli.http("POST", "/api/commands/register", {"name": "slow", "command": command, **APPROVAL})
    id = cli.http("POST", "/api/runs/profiled", {"command_ref": "slow"}).json()["data"]["id"]
    person = visit()
    person.open(f"run?id={id[:8]}")
    last = person.page.locator(".log tr").last
    expect(last).to_contain_text("1200", **SOON)

    (tmp_path / "go").touch()

    expect(last.locator("a")).to_have_text("a.py:1", **SOON)
    person.page.locator("#log footer").scroll_into_view_if_needed()
    expect(last).to_be_in_viewport()
    person.follow("text=First lines")
    expect(person.page.locator(".log .text").first).to_have_text("1")


def test_a_command_that_a_caller_holds_waits_is_never_swapped_and_can_be_rejected(cli, repo, visit):
    repo.commit({"a.py": "x = 1\n"})
    person = visit()
    page, long = person.page, "echo " + "harmless" * 60 + " end"

    def register(command):
        cli.run("commands", "register", "job", command, COVLEDGER_APPROVAL="confirm")

    register(long)
    assert "job is waiting for your approval" in person.open("runs")
    assert page.locator(".held pre").evaluate("(text) => text.scrollWidth <= text.clientWidth")

    register("echo other")
    expect(page.locator(".held h2")).to_have_text("job is no longer waiting", **SOON)
    expect(page.locator(".held pre")).to_have_text(long)
    expect(page.locator("button:text('Approve')")).to_be_disabled()
    person.follow("text=Show it as it is now")
    person.follow("button:text('Reject')")
    expect(page.locator("main")).to_contain_text("Rejected commands")
    assert cli.http("POST", "/api/runs/profiled", {"command_ref": "job"}).status == 403

    cli.http("POST", "/api/commands/register", {"name": "earlier", "command": "true", **APPROVAL})
    vast = dict.fromkeys(("command", "approved_by", "approval_note"), "a " * 2000)
    cli.http("POST", "/api/commands/register", {"name": "vast", **APPROVAL, **vast})
    (cli.home / "config.toml").write_text('approval = "confirm"\n')
    text = person.open("runs")
    assert ("earlier is waiting" in text, "too long to show" in text) == (True, True)
    assert page.locator("button:text('Approve')").count() == 1
