"""An enabled index takes up what `verify` and `mutate` find."""

import json
import time

import pytest

FEES = """\
def fee(days):
    if days > 9:
        return 5
    return 1


def label(days):
    if days > 1:
        text = "days"
    else:
        text = "day"
    return text


def bonus(points):
    if points > 100:
        return points * 2
    return points
"""
TESTS = """\
import fees
def test_fee(): assert (fees.fee(10), fees.fee(9)) == (5, 1)
def test_label(): assert fees.label(2) == "days"
def test_bonus(): fees.bonus(101), fees.bonus(1)
"""


@pytest.fixture
def shop(repo):
    repo.commit(
        {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n", "fees.py": FEES, "test_fees.py": TESTS}
    )
    return repo


def finish(host, operation, **arguments):
    answer = host.call(operation, **arguments)
    while answer.get("pending"):
        answer = host.call(operation, run_id=answer["run_id"])


def test_results_arrive_unasked_and_say_what_is_checked(owner):
    def rules(**filter):
        return {
            each["owner"]: each["checked"]
            for each in owner.ask("archaeology_list_rules", filter=filter)["data"]["data"]["items"]
        }

    def coverage(name):
        return owner.ask("graph_get_node", node=name)["data"]["data"]["node"]["coverage"]

    owner.index()
    finish(owner.host, "verify_change", base="HEAD")
    assert coverage("fee")["state"] == "unknown"

    owner.run("enable")
    finish(owner.host, "verify_change", base="HEAD")
    assert (coverage("fee")["state"], coverage("fee")["checked"]) == ("covered", "not_judged")
    assert rules(checked=["not_run", "not_checked"]) == {"label": "not_run"}

    finish(owner.host, "mutate", paths=["fees.py"])
    assert rules() == {"fee": "checked", "label": "not_run", "bonus": "not_checked"}
    assert [coverage(name)["checked"] for name in ("fee", "label", "bonus")] == [
        "checked",
        "partly_checked",
        "not_checked",
    ]

    owner.host.repo.commit({"test_fees.py": TESTS + "def test_more(): assert fees.bonus(1) == 1\n"})
    owner.index()
    assert "checked_outdated" in json.dumps(owner.ask("graph_get_node", node="bonus"))


def test_the_daemon_indexes_new_commits_after_a_verification(cli, evidence, shop):
    def ask(name):
        return cli.run("evidence", "ask", "graph_get_node", json.dumps({"node": name}))

    evidence("index")
    evidence("enable")
    shop.commit(
        {
            "fees.py": FEES + "def new():\n    return 7\n",
            "test_new.py": "import fees\ndef test_new(): assert fees.new() == 7\n",
        }
    )
    cli.daemon()
    assert cli.run("verify").code == 0

    deadline = time.monotonic() + 60
    while (done := ask("new")).code and time.monotonic() < deadline:
        pass

    assert json.loads(done.stdout)["node"]["coverage"]["checked"] == "checked"
