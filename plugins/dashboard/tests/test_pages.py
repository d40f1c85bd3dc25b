"""Every page in a real browser, against a real daemon, with markup in all that a user can name."""

import sys
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from playwright.sync_api import expect

from covledger.api import Provenance

MARKUP = "<img src=x onerror=alert(1)>"
FILE = f"shop/{MARKUP}.py"
CART = f'''\
from shop import tax


def total(prices, code):
    """{MARKUP} \u202e"""
    if code == "STAFF":
        return 0
    return tax.add(sum(prices))


def refund(paid):
    return paid
'''
TESTS = f"""\
import pytest
from shop import cart, tax

@pytest.mark.parametrize("code", ["{MARKUP}", "B"])
def test_total(code):
    assert cart.total([1], code) == 2

def test_rebate():
    assert tax.rebate(1) == 0
"""
TAX = "def add(n):\n    return n * 2\n\n\ndef rebate(n):\n    return n - 1\n"
APPROVAL = {"human_approved": True, "approved_by": MARKUP, "approval_note": "fine"}


def post(cli, path, **body):
    response = cli.http("POST", path, body)
    assert response.status == 200, response.body
    return response.json()["data"]


def measured_shop(cli, repo):
    files = {"shop/__init__.py": "", "shop/tax.py": TAX, FILE: "x = 1\n", "test_shop.py": TESTS}
    repo.commit(files | {".gitignore": "*.info\n__pycache__\n", "shop/cart.py": CART.partition("\n\ndef refund")[0]})
    post(cli, "/api/verify", python=sys.executable)
    repo.git("checkout", "-qb", "<b>branch</b>")
    repo.write("shop/cart.py", CART)
    repo.write(FILE, "x = 2\n")
    repo.write("test_shop.py", TESTS.replace("def test_rebate", "@pytest.mark.skip\ndef test_rebate"))
    return post(cli, "/api/verify", python=sys.executable)


def test_every_page_shows_its_data_as_text_and_is_accessible(cli, repo, visit):
    verified = measured_shop(cli, repo)
    repo.lcov({"shop/tax.py": {1: 1, 2: 0}}, "tax.info")
    cli.run("inventory", "build", "tax.info", "-o", "inventory.info")
    part = {"component_id": "python", "package_variant": "python", "inventory_artifact": "inventory.info"}
    artifacts = {"tax": {"path": "tax.info", "coverage_format": "lcov", "composite": part}}
    command = f"echo '{MARKUP}'; touch tax.info"
    post(cli, "/api/commands/register", name=MARKUP, command=command, artifact_paths=artifacts, **APPROVAL)
    run = post(cli, "/api/runs/profiled", command_ref=MARKUP, wait=True)
    cli.run("evidence", "index")
    person, id, faults = visit(), verified["snapshot_id"], []

    for page, expected in {
        f"change?snapshot={id}": ["Untested", "The merge base with main", "Lost coverage", "never called", "skipped"],
        f"files?snapshot={id}&path=shop": [f"{MARKUP}.py", "Treemap"],
        f"file?snapshot={id}&path=shop/cart.py&line=6": [f"{MARKUP} \\u202e", f"test_total[{MARKUP}]", "1/2"],
        f"file?snapshot={id}&path={quote(FILE)}": ["x = 2"],
        "history?suite=verify&all=on": ["Coverage over 2 snapshots", "<b>branch</b>"],
        "runs": [MARKUP, "Flaky and thin runs", "test_shop.py::test_rebate"],
        f"run?id={run['id']}&q=img": [f"\u203a {MARKUP}", "tax.info", "imported"],
        f"duplicates?snapshot={id}": ["2 tests", "test_total[B]"],
        f"incremental?snapshot={id}": ["together", "Regressed", "relational"],
        f"production?base={run['composite_snapshot_id']}": ["50.0%", "Test gap 1", "0 regions newly covered"],
        f"graph?snapshot={id}&path=shop": ["refund 0% L 0/1", "never ran", "maps no functions"],
        f"graph?snapshot={id}&mode=imports&wait=1": ["cart.py", "tax.py"],
        "settings": ["Compaction health", "fresh", "graph_impact", "dashboard"],
    }.items():
        text = person.open(page)
        assert [each for each in expected if each not in text] == [], text
        assert person.page.locator("img[src=x], .top b").count() == 0
        faults += person.faults()
    person.open("history?suite=verify&all=on")
    person.follow("text=Compare any two")

    assert "regressed shop/tax.py:6" in person.text
    assert faults + person.faults() == []


def test_keys_sorting_filtering_and_zoom(cli, repo, visit):
    repo.commit({"a.py": "import b\n" + "x = 1\n" * 8, "b.py": "y = 1\n" * 3})
    lines = {"a.py": {1: 1, 2: 0, 3: 0, 4: 1, 7: 0}, "b.py": {1: 1}}
    post(cli, "/api/ingest", report_path=repo.lcov(lines))
    person = visit()
    page, names = person.page, person.page.locator("#tree td.name")

    person.open("files")
    page.click("th >> text=Missed")
    expect(names).to_have_text(["b.py", "a.py"])
    page.goto(page.url)
    expect(names).to_have_text(["b.py", "a.py"])
    page.fill("#filter", "a.")
    expect(names).to_have_text(["a.py"])
    expect(page.locator("#filter")).to_be_focused()
    assert page.url.endswith("files?q=a.&sort=missed")
    names.locator("a").click()
    page.wait_for_selector("#L1")
    for key, line in (("j", 2), ("j", 7), ("j", 7), ("k", 2), ("n", 3)):
        page.keyboard.press(key)
        expect(page.locator(f"#L{line} a")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".detail")).to_contain_text("Tests that ran line 3")
    assert page.url.endswith("line=3#L3")

    page.goto(f"{person.base.partition('/p/')[0]}/graph?mode=imports")
    expect(page.locator('.arrow[data-from="a.py"][data-to="b.py"]')).to_have_count(1)
    widths = []
    for zoom in ("50", "200"):
        page.fill("#zoom", zoom)
        widths.append(page.locator(".imports").bounding_box()["width"])
    assert round(widths[1] / widths[0]) == 4


def test_a_held_command_is_approved_appears_live_and_is_cancelled(cli, repo, visit):
    cli.env["COVLEDGER_APPROVAL"] = "confirm"
    repo.commit({"a.py": "x = 1\n"})
    person = visit()
    page = person.page
    assert "covledger verify" in person.open("runs")

    id = post(cli, "/api/commands/register", name="slow", command="sleep 60", **APPROVAL)["id"]
    project = person.base.partition("/p/")[2]
    by_an_agent = cli.http("POST", f"/p/{project}/do/approve", f"command_ref={id}&approving={id}".encode())
    assert by_an_agent.status == 403
    expect(page.locator(".held")).to_contain_text("sleep 60", timeout=20_000)
    assert person.faults() == []
    person.follow("button:text('Approve')")
    expect(page.locator("#live")).to_have_text("Live")
    post(cli, "/api/runs/profiled", command_ref="slow")
    page.click("#queue button:text('Cancel')")
    expect(page.locator("main")).to_contain_text("cancelled", timeout=20_000)

    hide = "(hidden) => { Object.defineProperty(document, 'hidden', {value: hidden, configurable: true});"
    hide += "document.dispatchEvent(new Event('visibilitychange')); }"
    expect(page.locator("#live")).to_have_text("Live")
    with page.expect_event("requestfailed", lambda request: "/events" in request.url):
        page.evaluate(hide, True)
    post(cli, "/api/commands/register", name="later", command="true", **APPROVAL)
    page.evaluate(hide, False)
    expect(page.locator("main")).to_contain_text("later is waiting")


def test_settings_compact_by_the_policy_and_change_evidence_access(cli, repo, make_host, visit):
    repo.commit({"a.py": "x = 1\n"})
    context = (host := make_host(repo)).context()
    measured = context.measure([repo.path / repo.lcov({"a.py": {1: 1}})])
    for days in (10, 0):
        then = datetime.now(UTC) - timedelta(days)
        context.project.snapshots.add(measured, context.checkout, Provenance(), created_at=then)
    old = context.project.snapshots.all()[-1].id
    host.close()
    cli.run("evidence", "index")
    person = visit()
    person.context.grant_permissions(["clipboard-read", "clipboard-write"])
    person.open("settings")

    person.page.fill("[name=compaction_after_days]", "7")
    person.page.select_option("[name=compaction_enabled]", "Off")
    person.follow("text=Save policy")
    expect(person.page.locator("main")).to_contain_text("Eligible1")
    person.follow("text=Compact now")
    expect(person.page.locator("main")).to_contain_text("Compacted1")
    assert "100% 1 of 1" in person.open(f"files?snapshot={old[:8]}")
    person.open("settings")
    person.follow("button:text('Enable')")
    person.page.click("text=Copy configuration")

    assert cli.http("GET", "/api/projects/project").json()["data"]["compaction"]["compaction_after_days"] == 7
    printed = cli.run("evidence", "config")
    assert "Access is enabled" in printed.stderr
    assert person.page.evaluate("navigator.clipboard.readText()") == printed.stdout
    cli.run("evidence", "disable")
    expect(person.page.locator("button:text('Enable')")).to_be_visible(timeout=20_000)
    assert "access is enabled" not in person.text
    person.follow("button:text('Enable')")
    person.follow("button:text('Disable')")
    assert "Access is off" in cli.run("evidence", "config").stderr


def test_a_composite_of_several_variants_is_shown_and_another_project_is_a_click_away(cli, repo, make_repo, visit):
    repo.commit({"a.py": "x = 1\n" * 4, ".gitignore": "*.info\n*.json\n"})
    for variant, hits in (("cpython", (1, 0, 0, 0)), ("pypy", (0, 1, 0, 0))):
        repo.lcov({"a.py": dict(enumerate(hits, 1))}, f"{variant}.info")
    cli.run("inventory", "build", "python/cpython=cpython.info", "python/pypy=pypy.info", "-o", "all.json")
    runs = []
    for command in ("touch cpython.info pypy.info", "touch cpython.info"):
        post(cli, "/api/commands/register", name="all", command=command, inventory="all.json", **APPROVAL)
        runs.append(post(cli, "/api/runs/profiled", command_ref="all", wait=True)["composite_snapshot_id"])
    assert cli.http("GET", "/", headers={"x-coverage-mcp-repo": str(make_repo("other").path)}).status == 303
    person = visit()

    assert "stale python / pypy" in person.open("production")
    whole = person.open(f"production?composite={runs[0][:8]}")
    assert all(each in whole for each in ("50.0% 2 of 4", "fresh python / cpython", "fresh python / pypy")), whole
    person.follow("a:text('a.py:3-4')")
    assert "Tests that ran line 3" in person.text
    person.page.click(".switcher summary")
    person.follow(".switcher a:text('other')")
    expect(person.page.locator(".project")).to_have_text("other")
    assert ("covledger verify" in person.text, "import" in person.text) == (True, False)


def test_disabled_plugins_leave_no_trace_and_empty_pages_say_what_to_run(cli, repo, visit):
    repo.commit({"a.py": "x = 1\n"})
    cli.env["COVLEDGER_DISABLE"] += ",runs,duplicates,composite,compaction,evidence,graph,rest"
    person = visit()

    tabs = person.page.locator(".tabs a").all_inner_texts()
    texts = [person.open(tab.lower()) for tab in tabs]

    assert tabs == ["Change", "Files", "History", "Incremental", "Graph", "Settings"]
    assert all("covledger import" in text and "covledger verify" not in text for text in texts[:-1])
    assert ("Compaction" in texts[-1], "Evidence" in texts[-1], "disabled rest" in texts[-1]) == (False, False, True)
