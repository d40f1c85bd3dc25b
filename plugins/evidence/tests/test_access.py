import base64
import contextlib
import itertools
import json
import sqlite3
from types import SimpleNamespace

import psutil
import pytest

from covledger.testing import wait_until
from covledger_evidence_api import EvidenceError


def test_access_is_off_until_enabled_and_revocation_reaches_a_running_server(cli, owner, evidence, serve):
    assert "not-indexed" in cli.run("evidence", "enable").stderr
    owner.index()
    assert "23 read-only tools" in evidence("config").stderr
    server = serve()
    assert server.code("graph_query") == "permission_denied"

    evidence("enable")
    uri = server.call("graph_query", query="discount")["links"][0]["uri"]
    owner.run("audit", clear=True)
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


def test_a_stale_index_answers_and_a_new_one_is_taken_up(cli, shop, owner, serve):
    owner.index()
    owner.run("enable")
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

    owner.index()
    assert (stale(), server.code("graph_get_node", node="tax.py::tax")) == ([False, False], None)
    assert server.code("history_list_releases", cursor=cursor) == "stale_index"


def test_bad_requests_are_refused_and_the_audit_keeps_a_thousand_rows(cli, owner, serve):
    owner.index(commits=1, releases=0)
    repo_id = owner.run("enable")["repo_id"]
    with contextlib.closing(sqlite3.connect(cli.home / "evidence/access.sqlite")) as database, database:
        database.executemany("INSERT INTO audit VALUES (?, '', '', 'earlier', 'ok', 0, 0, 0)", [(repo_id,)] * 995)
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
    server.call("a tool named by the caller")
    newest = ["unknown tool"] + ["resources/read"] * 5 + ["graph_query"] * 7
    assert [row["operation"] for row in owner.run("audit")["rows"]] == newest + ["earlier"] * 987
    assert owner.run("audit", clear=True)["cleared"] == 1000


def test_an_interrupted_index_leaves_the_last_one_serving(cli, shop, owner, evidence):
    owner.index()
    head = shop.git("rev-parse", "HEAD")
    shop.commit({f"m{n}.py": f"def f{n}(x):\n    return x + {n}\n" * 25 for n in range(100)})

    with cli.start("evidence", "index") as indexing:
        wait_until(lambda: list(cli.home.glob("evidence/*/index.draft")))
        indexing.kill()

    assert evidence("ask", "graph_query", "--json").json()["freshness"]["structural"]["indexed_head"] == head
    assert json.loads(evidence("index", "--json").stdout)["structural"]["indexed_files"] == 101
    assert not list(cli.home.glob("evidence/*/index.draft*"))


def test_a_damaged_index_is_refused_and_then_built_afresh(owner, scratch_home):
    owner.index()
    next(scratch_home.glob("evidence/*/index.duckdb")).write_bytes(b"nonsense" * 2000)

    with pytest.raises(EvidenceError, match="damaged"):
        owner.ask("graph_query")
    owner.index()
    assert owner.ask("graph_query", query="discount")["data"]["data"]["hits"]


def test_the_owners_call_has_no_time_limit(owner, monkeypatch):
    owner.index(commits=1, releases=0)
    minutes = itertools.count(step=60)
    monkeypatch.setattr("covledger_evidence._queries.time", SimpleNamespace(monotonic=minutes.__next__))

    assert owner.ask("archaeology_list_rules")["data"]["data"]["total"] == 1


def test_on_a_stale_index_revisions_count_from_the_indexed_head(owner, shop):
    owner.index()
    indexed = shop.git("rev-parse", "HEAD~1", "HEAD").split()
    shop.commit({"tax.py": "rate = 1\n"})

    def compared(tool, field):
        before, after = ({"kind": "revision", field: each} for each in ("HEAD~1", "HEAD"))
        return owner.ask(tool, before=before, after=after)["data"]["data"]

    history, rules = compared("history_compare", "revision"), compared("archaeology_compare_temporal", "revision_sha")

    assert [history["before_revision"], history["after_revision"]] == indexed
    assert [rules["before"]["revision_sha"], rules["after"]["revision_sha"]] == indexed
