"""Pages list what `verify` has found, and cut no list without leading to the rest."""

import html
import re
import sys

import pytest

from covledger.testing import wait_until

APPROVAL = {"human_approved": True, "approved_by": "ann", "approval_note": "ok"}
CODE = "def f(n):\n    return n + 1\n"
TESTS = "import a\n\ndef test_f():\n    a.f(1)\n"


class Page:
    def __init__(self, cli, address):
        answer = cli.http("GET", address if address[0] == "/" else cli.http("GET", "/").headers["location"] + address)
        assert answer.status == 200, answer.body
        self._cli, self._markup = cli, answer.body.decode()
        self.text = " ".join(html.unescape(re.sub("<[^>]*>", " ", self._markup)).split())

    def follow(self, label):
        address = re.search(f'href="([^"#]*)[^"]*">{re.escape(label)}</a>', self._markup)[1]
        return Page(self._cli, html.unescape(address))

    def lacks(self, *texts):
        return [each for each in texts if each not in self.text]


@pytest.fixture
def post(cli):
    def send(path, **body):
        answer = cli.http("POST", path, body)
        assert answer.status == 200, answer.body
        return answer.json()["data"]

    return send


def test_the_change_page_has_the_reasons_survivors_and_failures_of_this_tree_and_base(cli, repo, post):
    cli.env["COVLEDGER_DISABLE"] = cli.env["COVLEDGER_DISABLE"].replace("mutation,", "")
    repo.commit({"a.py": CODE, "test_a.py": TESTS, ".gitignore": "__pycache__\n"})
    repo.git("checkout", "-qb", "topic")

    def latest():
        return cli.http("GET", "/api/verify/latest").json()["data"]

    assert (latest()["verification"], latest()["is_edited"]) == (None, False)
    repo.write("a.py", "def f(n):\n    if n > 5:\n        return 0\n    return n + 1\n")
    post("/api/verify", python=sys.executable)
    page, reason = Page(cli, "change"), "in f: branch not taken; nearest test_a.py::test_f"
    assert page.lacks(reason) == page.follow("a.py:2-3").lacks(reason) == []
    assert Page(cli, "runs").lacks("! untested") == []

    repo.commit({"a.py": CODE.replace("1", "2")})
    assert (latest()["verification"], latest()["is_edited"]) == (None, True)
    assert "import again" not in cli.http("GET", "/api/review").body.decode() + Page(cli, "change").text
    run = post("/api/verify", python=sys.executable, base="main")["run_id"]
    assert (latest()["verification"]["run_id"], latest()["asked_base"]) == (run, "main")
    assert Page(cli, "change").lacks("no test notices a fault", "n + 2 →", "1 not checked") == []
    assert Page(cli, "runs").lacks("--base main") == []
    repo.git("branch", "-f", "main", "HEAD")
    assert latest()["verification"] is None

    repo.write("a.py", "\n\ndef f(n):\n    raise KeyError('Give run_id')\n")
    repo.write("test_a.py", TESTS + "".join(f"\ndef test_{n}():\n    a.f({n})\n" for n in range(24)))
    post("/api/verify", python=sys.executable, full=True)
    page = Page(cli, "change?base=main~1")
    assert page.lacks("Failing", "25 failures", "KeyError: 'Give run_id'", "17 more", "Only the first 20") == []
    assert page.follow("The run's log").lacks("test_23") == []

    repo.write("a.py", "# Edited since.\n" + CODE)
    assert page.follow("a.py:4").lacks("This is its text now", "Edited since") == []


def test_the_change_page_says_that_verify_is_running(cli, repo):
    repo.commit({"test_a.py": "import time\n\ndef test_slow():\n    time.sleep(60)\n"})
    cli.daemon()
    with cli.start("verify", "--python", sys.executable) as command:
        wait_until(lambda: "Verifying" in Page(cli, "change").text)
        assert Page(cli, "change").follow("Follow the run").lacks("covledger verify", "Cancel") == []
        command.terminate()


def test_every_failure_of_a_test_run_can_be_reached_and_no_tool_is_named(cli, repo, post):
    repo.commit({"test_a.py": "".join(f"def test_{n}():\n    assert {n} < 0\n" for n in range(25))})
    page = Page(cli, f"run?id={post('/api/tests/run', python=sys.executable)['run_id']}")

    assert page.lacks("25 failures", "covledger test failed") == []
    assert page.follow("Next failures").follow("test_a.py:50").lacks("This is a test file") == []
    assert not re.search("rerun_failed|explain_failure|cursor", page.text)


def test_long_lists_lead_to_their_rest(cli, repo, post):
    repo.commit({"a.py": "x = 0\n", ".gitignore": "*.info\n"})
    first = post("/api/ingest", report_path=repo.lcov({"a.py": {1: 1}}))["id"]
    repo.write("a.py", "".join(f"x = {n}\n" for n in range(700)))
    second = post("/api/ingest", report_path=repo.lcov({"a.py": {n: int(n != 650) for n in range(1, 701)}}))["id"]

    assert Page(cli, "change").follow("650").lacks("Tests that ran line 650") == []
    compared = Page(cli, f"compare?old={first[:8]}&new={second[:8]}")
    assert compared.lacks("new, covered a.py:2-649", "new, untested a.py:650") == []
    history = Page(cli, "history")
    assert (first[:8] in history.text, second[:8] in history.text) == (True, False)
    assert history.follow("Show 1 other snapshot too").lacks(second[:8]) == []

    tests = [(f"t{line}_{n}", line) for line in range(1, 61) for n in range(12 if line == 1 else 2)]
    repo.write("named.info", "".join(f"TN:{name}\nSF:a.py\nDA:{line},1\nend_of_record\n" for name, line in tests))
    post("/api/ingest", report_path="named.info")
    page = Page(cli, "duplicates")
    every = page.follow("and 2 more").text + " " + page.follow("Next page").text
    assert [name for name, _ in tests if name not in every.split()] == []


def test_incremental_takes_the_base_of_its_run_and_pages_its_lines(cli, repo, post):
    repo.commit({"a.py": "x = 1\n" * 300, ".gitignore": "*.info\n"})
    own, _ = (
        post("/api/ingest", report_path=repo.lcov({"a.py": dict.fromkeys(range(1, 301), hits)}))["id"]
        for hits in (0, 1)
    )
    repo.lcov({"a.py": {n: n % 2 for n in range(1, 301)}}, "odd.info")
    report = {"odd": {"path": "odd.info", "coverage_format": "lcov", "suite": "default"}}
    post("/api/commands/register", name="odd", command="touch odd.info; true", artifact_paths=report, **APPROVAL)
    case = {"arguments": ["--only-odd"], "baseline": {"kind": "explicit", "snapshot_id": own}}
    run = post("/api/runs/profiled", command_ref="odd", wait=True, **case)["id"]

    page = Page(cli, "incremental")

    assert page.lacks("150 lines", f"Base {own[:8]} default") == []
    assert page.follow("Next files, tests and lines").lacks("a.py:299") == []
    assert Page(cli, "runs").lacks("--only-odd") == []
    assert "coverage_review" not in Page(cli, f"run?id={run}").text
