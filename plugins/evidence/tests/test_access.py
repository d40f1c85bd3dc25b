import base64
import itertools
import json
import os
import signal
import time
from types import SimpleNamespace

import psutil
import pytest

from covledger.api.services import Evidence, EvidenceError
from covledger.testing import wait_until


def test_access_is_off_until_enabled_and_revocation_reaches_a_running_server(cli, shop, evidence, serve):
    assert "not-indexed" in cli.run("evidence", "enable").stderr
    evidence("index")
    assert "23 read-only tools" in evidence("config").stderr
    server = serve()
    assert server.code("graph_query") == "permission_denied"

    evidence("enable")
    uri = server.call("graph_query", query="discount")["links"][0]["uri"]
    evidence("audit", "--clear")
    assert server.code("history_search", query="my private question") is None
    assert psutil.Process(server.process.pid).net_connections("inet") == []

    evidence("disable")
    assert server.code("graph_query") == "permission_denied"
    assert server.request("resources/read", uri=uri)["error"]["data"]["error"]["code"] == "permission_denied"
    assert [(row["operation"], row["status"]) for row in evidence("audit", "--json").json()["rows"]] == [
        ("resources/read", "permission_denied"),
        ("graph_query", "permission_denied"),
        ("history_search", "ok"),
    ]
    assert b"private question" not in (cli.home / "evidence/access.sqlite").read_bytes()


def test_a_stale_index_answers_and_a_new_one_is_taken_up(cli, shop, evidence, serve):
    evidence("index")
    evidence("enable")
    server, index = serve(), next(cli.home.glob("evidence/*/index.duckdb"))
    cursor, stored = server.data("history_list_releases", limit=1)["next_cursor"], index.read_bytes()

    def stale():
        return [each["stale"] for each in server.call("graph_query")["freshness"].values()]

    assert (stale(), server.data("history_list_releases", cursor=cursor)["releases"][0]["tag"]) == (
        [False, False],
        "v1.0",
    )
    assert server.code("history_list_landmarks", cursor=cursor) == "invalid_input"
    shop.git("tag", "anything")
    assert stale() == [False, True]
    shop.commit({"tax.py": "def tax():\n    return 1\n"})
    assert (stale(), server.code("graph_get_node", node="tax.py::tax")) == ([True, True], "not_found")
    assert index.read_bytes() == stored

    evidence("index")
    assert (stale(), server.code("graph_get_node", node="tax.py::tax")) == ([False, False], None)
    assert server.code("history_list_releases", cursor=cursor) == "stale_index"


def test_bad_requests_are_refused_and_the_audit_keeps_a_thousand_rows(shop, evidence, serve):
    evidence("index")
    evidence("enable")
    server = serve()
    wrong = [
        {"limit": 101},
        {"limit": "3"},
        {"query": " "},
        {"query": "é" * 2049},
        {"filter": {"colour": []}},
        {"repo_path": "/"},
    ]
    uri = server.call("graph_query")["links"][0]["uri"]
    other = uri.replace(uri.split("/")[2], "0" * 32)
    absent = uri.rpartition("/")[0] + "/" + base64.urlsafe_b64encode(b"abc").decode()

    assert {server.code("graph_query", **each) for each in wrong} == {"invalid_input"}
    assert [
        server.request("resources/read", uri=each)["error"]["data"]["error"]["code"]
        for each in (f"{uri}/more", f"{uri}?a", f"{uri}/../x", other, absent)
    ] == ["invalid_input"] * 3 + ["permission_denied", "not_found"]
    for _ in range(1000):
        server.call("a tool named by the caller")
    assert [row["operation"] for row in evidence("audit", "--json").json()["rows"]] == ["unknown tool"] * 1000


def test_an_interrupted_index_leaves_the_last_one_serving(cli, make_host, shop, evidence):
    evidence("index")
    head = shop.git("rev-parse", "HEAD")
    shop.commit({f"m{n}.py": f"def f{n}(x):\n    return x + {n}\n" * 50 for n in range(200)})

    with cli.start("evidence", "index") as indexing:
        wait_until(lambda: list(cli.home.glob("evidence/*/index.draft")))
        time.sleep(0.1)
        os.kill(indexing.pid, signal.SIGKILL)

    assert evidence("ask", "graph_query", "--json").json()["freshness"]["structural"]["indexed_head"] == head
    assert json.loads(evidence("index", "--json").stdout)["structural"]["indexed_files"] == 201
    assert not list(cli.home.glob("evidence/*/index.draft*"))


def test_a_damaged_index_is_refused_and_then_built_afresh(make_host, shop, scratch_home):
    host = make_host(shop)
    service = host.context().service(Evidence)
    service.index(host.context())
    next(scratch_home.glob("evidence/*/index.duckdb")).write_bytes(b"nonsense" * 2000)

    with pytest.raises(EvidenceError, match="damaged"):
        service.ask(host.context(), "graph_query", {})
    service.index(host.context())
    assert service.ask(host.context(), "graph_query", {"query": "discount"})["data"]["data"]["hits"]


def test_the_owners_call_has_no_time_limit(make_host, shop, monkeypatch):
    context = make_host(shop).context()
    service = context.service(Evidence)
    service.index(context, commits=1, releases=0)
    minutes = itertools.count(step=60)
    monkeypatch.setattr("covledger_evidence._queries.time", SimpleNamespace(monotonic=minutes.__next__))

    assert service.ask(context, "archaeology_list_rules", {})["data"]["data"]["total"] == 2


def test_on_a_stale_index_revisions_count_from_the_indexed_head(make_host, shop):
    context = make_host(shop).context()
    service, indexed = context.service(Evidence), shop.git("rev-parse", "HEAD~1", "HEAD").split()
    service.index(context)
    shop.commit({"tax.py": "rate = 1\n"})

    def compared(tool, field):
        ends = {"before": {"kind": "revision", field: "HEAD~1"}, "after": {"kind": "revision", field: "HEAD"}}
        return service.ask(context, tool, ends)["data"]["data"]

    history, rules = compared("history_compare", "revision"), compared("archaeology_compare_temporal", "revision_sha")

    assert [history["before_revision"], history["after_revision"]] == indexed
    assert [rules["before"]["revision_sha"], rules["after"]["revision_sha"]] == indexed
