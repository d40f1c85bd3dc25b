import json
import re

import pytest

from covledger_evidence_api import EvidenceError

CART = """
def total(items):
    return sum(item.price for item in items)

def refund(order):
    order.paid = False

def one(): return 1
"""
KINDS = {"release", "commit", "landmark-catalog", "contributor-summary", "episode", "entity-lineage", "causal-thread"}


def at(revision):
    return {"kind": "revision", "revision": revision}


@pytest.fixture
def shas(story):
    first = story.commit("Start", {"cart.py": CART, ".gitignore": "lcov.info\n"}, tag="v1.0")
    fix = story.commit("Skip free items (#12)", {"cart.py": CART.replace("items)\n", "items if item.price)\n")})
    note = story.commit("Note it\n\nFor #12", {"CHANGELOG.md": "Free items\n", ".env": "A=1\n"}, tag="v1.1")
    undo = story.commit(f"Undo\n\nThis reverts commit {fix[:10]}.", {"cart.py": CART})
    story.commit("Mail ada@example.com about /home/ada/notes")
    story.index()
    return first, fix, note, undo


def test_an_episode_joins_only_what_names_each_other(story, shas):
    first, fix, note, undo = shas
    rejected = story.annotate(1, "It was not free items", "reject", revision_sha=fix)

    (episode,) = story.ask("trace", selector={"kind": "episode_key", "key": "issue:12"})["episodes"]

    assert [each["revision_sha"] for each in episode["events"] if each["event_kind"] == "commit"] == [fix, note, undo]
    assert episode["stages_present"] == ["intent", "implementation", "release", "regression", "follow_up"]
    assert [each.partition(":")[0] for each in episode["gaps"]] == ["no_verification", "no_outcome"]
    assert {each["relation"] for each in episode["links"]} == {"shared_episode_key", "references_event"}
    assert rejected in episode["contradictions"][0]
    for selector in ({"kind": "event", "event_id": rejected}, {"kind": "release", "tag": "v1.1"}, at(undo)):
        assert [each["id"] for each in story.ask("trace", selector=selector)["episodes"]] == [episode["id"]]
    entity = story.ask("trace", selector={"kind": "entity", "entity_id": "total"})["episodes"]
    assert [each["episode_keys"][0] for each in entity] == ["issue:12", f"commit:{first}"]
    facets = story.facets("total", note)
    assert "Skip free items" in facets["why"]["summary"]
    assert "v1.1" in facets["outcome"]["summary"]
    assert "revert" not in facets["outcome"]["summary"]
    assert rejected in facets["contradictions"][0]
    assert story.facets("total", fix)["outcome"]["status"] == "unknown"


def test_search_states_and_comparison(story, shas):
    first, fix, note, _ = shas
    story.annotate(1, "Free items are gifts")

    def found(query, **wanted):
        return [
            (each["kind"], each["label"]) for each in story.ask("search", query=query, history_filter=wanted)["items"]
        ]

    assert found("FREE item") == [("annotation", "user_annotation"), ("commit", "Skip free items (#12)")]
    assert found("free item", to="2024-01-03T01:00:00+01:00") == found(fix[:7], kinds=["commit"]) == found("#12")
    assert found("refund") == [("entity", "refund")]
    assert found("refund", to="2030-01-01T00:00:00Z") == found("ada@example") == found("/home/ada") == []
    state = story.ask("get_state", reference={"kind": "date", "at": "2024-01-03T23:00:00Z"})
    assert (state["resolved_revision"], state["state"]["path_changes"]) == (
        fix,
        [{"path": "cart.py", "status": "modified"}],
    )
    compared = story.ask("compare", before=at(first), after={"kind": "release", "tag": "v1.1"})
    assert [each["path"] for each in compared["changed_paths"]] == ["[redacted]", "CHANGELOG.md", "cart.py"]
    assert (compared["after_revision"], compared["event_kind_counts"]["commit"]) == (note, 2)
    assert compared["gaps"][0].startswith("sequence_is_not_cause")
    assert story.ask("get_state", reference=at(":/."))["resolved_revision"]
    (event,) = story.ask("get_evidence", ids=story.ask("list_releases")["releases"][0]["evidence_ids"][:1])["items"]
    assert (event["entity_id"], event["related_entity_id"]) == (None, None)
    story.index(commits=1)
    for reference, code in [
        (at(fix), "unavailable"),
        (at("nothing"), "not_found"),
        (at("^HEAD"), "not_found"),
        (at(first) | {"tag": "v1.0"}, "invalid_input"),
        ({"kind": "release"}, "invalid_input"),
        ({"kind": "date", "at": "2024-01-03"}, "invalid_input"),
        ({"kind": "date", "at": "2000-01-03T00:00:00Z"}, "not_found"),
    ]:
        with pytest.raises(EvidenceError) as refusal:
            story.ask("get_state", reference=reference)
        assert refusal.value.code == code


def test_every_cited_id_hydrates_and_every_link_reads(story, shas):
    story.host.call("coverage_import", report_path=story.repo.lcov({"cart.py": {1: 1, 2: 1}}))
    story.index()
    story.annotate(1, "Sums prices", entity_id=story.lineage("total")["entity_id"])
    envelopes = [
        story.envelope("list_releases"),
        story.envelope("list_landmarks"),
        story.envelope("list_contributors", contributor_scope={"kind": "release_cycle_through", "tag": "v1.1"}),
        story.envelope("search", query="e", limit=100),
        story.envelope("get_state", reference=at("HEAD")),
        story.envelope("lineage", entity="total", reference=at("HEAD")),
        story.envelope("explain", entity="total", reference=at("HEAD")),
        story.envelope("trace", selector={"kind": "entity", "entity_id": "total"}),
        story.envelope("compare", before=at("v1.0"), after=at("HEAD")),
    ]

    text = json.dumps(envelopes)
    ids = sorted(set(re.findall(r"(?:event|annotation):[0-9a-f]{16}", text)))
    answer = story.ask("get_evidence", ids=[*ids, "event:0"])
    assert ([each["id"] for each in answer["items"]], answer["missing"]) == (ids, ["event:0"])
    assert len(ids) > 15
    assert not re.search(r"example\.com|/home/ada|\.env", text + json.dumps(answer))
    uris = {link["uri"] for each in envelopes for link in each["links"]}
    read = {story.read(uri)["data"]["resource"]["kind"] for uri in uris}
    assert read >= KINDS | {"annotation", "evidence"}


def test_only_a_measurement_of_this_text_is_verification(story):
    first = story.commit(
        "Start", {"cart.py": CART, "test_cart.py": "def test_total(): pass\n", ".gitignore": "*.info\n"}
    )
    story.index()
    assert story.facets("total")["verification"]["status"] == "qualified_lead"
    report = "TN:test_total\nSF:cart.py\nDA:1,1\nDA:2,3\nDA:4,1\nDA:5,0\nDA:7,1\nend_of_record\n"
    story.host.call("coverage_import", report_path=story.repo.write("lcov.info", report))
    story.index()

    ran, never = story.facets("total")["verification"], story.facets("refund")["verification"]

    assert (ran["status"], never["status"]) == ("evidenced", "unknown")
    assert re.fullmatch(
        r"Imported snapshot .* executed 1 of the 1 line of its body, in 1 test: test_total\.", ran["summary"]
    )
    assert "never ran" in never["summary"]
    assert story.facets("one")["verification"]["status"] != "evidenced"
    story.commit("Edit", {"cart.py": CART.replace("sum", "max")})
    story.index()
    edited = story.facets("total")
    assert edited["verification"]["status"] == "qualified_lead"
    assert any(each.startswith("coverage_stale") for each in edited["gaps"])
    assert story.facets("total", first)["verification"]["status"] == "evidenced"


def test_a_real_run_is_cited_and_a_failed_one_is_only_a_lead(story):
    test = (
        "import os, cart\n\ndef test_total():\n    assert cart.total([]) == 0\n    assert os.path.exists('ok.flag')\n"
    )
    files = {"cart.py": CART, "test_cart.py": test, "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n"}
    story.commit("Start", files | {".gitignore": "*.flag\n"})
    failed = story.host.call("coverage_summary")["run_id"]
    story.index()

    facet = story.facets("total")["verification"]
    assert (facet["status"], failed in facet["summary"], "ended as failed" in facet["summary"]) == (
        "qualified_lead",
        True,
        True,
    )
    story.repo.write("ok.flag", "")
    passed = story.host.call("coverage_summary")["run_id"]
    story.index()
    facet = story.facets("total")["verification"]
    assert (facet["status"], passed in facet["summary"]) == ("evidenced", True)
    assert story.ask("get_evidence", ids=facet["event_ids"])["items"][0]["source_id"] == passed
    (episode,) = story.ask("trace", selector=at("HEAD"))["episodes"]
    assert "test_total" in episode["contradictions"][0]


def test_verification_agrees_with_the_graphs_coverage(story):
    script = "const noop = () => {\n};\nconst wrapped =\n  (x) =>\n    x + 1;\n"
    story.commit("Start", {"a.js": script, "a.go": "package a\nfunc Brief() int { return 1 }\n"})
    # V8 counts each of these lines as run on loading.
    lines = "".join(f"DA:{line},1\n" for line in range(1, 6))
    report = f"SF:a.js\nFN:4,wrapped\nFNDA:0,wrapped\n{lines}end_of_record\nSF:a.go\nDA:2,1\nend_of_record\n"
    story.host.call("coverage_import", report_path=story.repo.write("lcov.info", report))
    story.index()

    def said(name):
        node = story.evidence.ask(story.host.context(), "graph_get_node", {"node": name})["data"]["data"]["node"]
        return story.facets(name)["verification"]["status"], node["coverage"]["state"]

    assert [said(name) for name in ("noop", "wrapped", "Brief")] == [
        ("unknown", "unknown"),
        ("unknown", "uncovered"),
        ("evidenced", "covered"),
    ]
