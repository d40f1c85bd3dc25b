import pytest

from covledger_evidence_api import EvidenceError

CART = """from tax import rate
def total(prices):
    # WHY: tax is rounded once.
    return sum(prices) * rate()
def refund():
    return -rate()
def receipt():
    return total([])
def brief(): return rate()
"""
SHOP = {
    "tax.py": "def rate():\n    if True:\n        return 2\n    return 3\n",
    "cart.py": CART,
    "report.py": "import tax\ndef yearly():\n    return tax.rate()\n",
    "tests/test_cart.py": """from cart import *
def test_total():
    assert total([len("a")]) == len("aa")
def test_skipped():
    assert refund()
""",
}
REPORT = """TN:
SF:cart.py\nDA:1,1\nDA:2,1\nDA:4,0\nDA:5,1\nDA:6,0\nDA:7,1\nDA:8,0\nDA:9,1\nend_of_record
SF:tax.py\nDA:1,1\nDA:2,0\nDA:3,0\nDA:4,0\nend_of_record
TN:test_total
SF:cart.py\nDA:4,1\nend_of_record
SF:tax.py\nDA:2,1\nDA:3,1\nend_of_record
"""


def labels(nodes):
    return [node["label"] for node in nodes]


def test_the_overview_starts_with_the_core_and_a_search_with_the_closest_match(indexed):
    graph = indexed(SHOP)

    assert labels(graph.ask("graph_query", limit=2)["nodes"]) == ["rate", "total"]
    first = graph.ask("graph_query", query="TOTAL", limit=1)
    second = graph.ask("graph_query", query="TOTAL", limit=1, cursor=first["next_cursor"])
    assert [(hit["node"]["label"], hit["matched_by"]) for hit in first["hits"]] == [("total", "label")]
    assert [(hit["node"]["label"], hit["score"]) for hit in second["hits"]] == [("test_total", 10)]
    tests = graph.ask("graph_query", query="cart total", filter={"node_kinds": ["test"]})["hits"]
    assert [(hit["node"]["label"], hit["score"]) for hit in tests] == [("test_total", 20), ("test_skipped", 25)]


def test_a_node_is_found_by_any_name_and_keeps_its_id_when_it_moves(indexed):
    graph = indexed(SHOP)
    found = graph.ask("graph_get_node", node="total")

    assert found["outgoing_kinds"] == {"calls": 2, "records_decision": 1}
    assert found["node"]["sources"][0]["excerpt"] == "def total(prices):"
    moved = indexed({"cart.py": "\n\n" + CART, "other.py": "def total(): ...\n"})
    assert moved.ask("graph_get_node", node=found["node"]["id"])["node"]["sources"][0]["start_line"] == 4
    assert moved.ask("graph_get_node", node="CART.PY::total")["node"]["id"] == found["node"]["id"]
    for name, code in ("total", "ambiguous"), ("nothing", "not_found"):
        with pytest.raises(EvidenceError) as refusal:
            moved.ask("graph_get_node", node=name)
        assert refusal.value.code == code


def test_neighbours_and_paths_keep_direction_and_filters(indexed):
    graph = indexed(SHOP)

    callers = graph.ask("graph_get_neighbors", node="total", direction="incoming", filter={"edge_kinds": ["calls"]})
    assert sorted(labels(callers["nodes"])) == ["receipt", "test_total", "total"]
    path = graph.ask("graph_path", **{"from": "receipt", "to": "rate"})
    assert labels(path["nodes"]) == ["receipt", "total", "rate"]
    assert path["total_cost"] == pytest.approx(1 + 1.6 + 0.002 * (6 + 5))
    for ends in {"from": "rate", "to": "receipt"}, {"from": "receipt", "to": "rate", "filter": {"trust": ["inferred"]}}:
        with pytest.raises(EvidenceError) as refusal:
            graph.ask("graph_path", **ends)
        assert refusal.value.code == "bounded_no_path"


def test_a_path_stops_at_eight_hops(indexed):
    graph = indexed({"a.py": "".join(f"def f{n}():\n    f{n + 1}()\n" for n in range(10))})

    assert len(graph.ask("graph_path", **{"from": "f0", "to": "f8"})["edges"]) == 8
    with pytest.raises(EvidenceError, match="within 8 hops"):
        graph.ask("graph_path", **{"from": "f0", "to": "f9"})


def test_impact_tells_measured_from_linked_and_untested_from_unknown(indexed):
    impact = indexed(SHOP, report=REPORT).ask("graph_impact", node="rate", direction="incoming")

    shown = impact["root"]["coverage"]
    assert (shown["state"], shown["missed_lines"], shown["tests"]) == ("partial", "4", ["test_total"])
    tests = impact["tests_to_run"]
    assert (tests["measured"], tests["static"]) == (["test_total"], ["tests/test_cart.py::test_skipped"])
    assert tests["files"] == ["tests/test_cart.py"]
    # Their `def` lines ran, on import.
    assert {each["qualified_name"] for each in impact["untested"]} == {"cart.py::refund", "cart.py::receipt"}
    unknown = {each["qualified_name"]: each["reason"] for each in impact["coverage_unknown"]}
    assert unknown == {"cart.py::brief": "coverage_unjudged", "report.py::yearly": "coverage_missing"}
    assert any(gap.startswith("coverage_unknown:") for gap in impact["gaps"])


def test_defining_a_function_does_not_cover_it(indexed):
    files = {"a.py": "def brief(): return 1\n", "b.js": "const arrow = (x) =>\n  x + 1;\n"}
    files["c.js"] = "const idle = () => {\n  work();\n};\n"
    # As coverage.py and c8 report them, when none is called.
    report = """SF:a.py\nFN:1,1,brief\nFNDA:1,brief\nDA:1,1\nend_of_record
SF:b.js\nFN:1,arrow\nFNDA:0,arrow\nDA:1,1\nDA:2,1\nend_of_record
SF:c.js\nDA:1,1\nDA:2,0\nDA:3,1\nend_of_record
"""
    graph = indexed(files, report=report)

    states = [
        graph.ask("graph_get_node", node=name)["node"]["coverage"]["state"] for name in ("brief", "arrow", "idle")
    ]
    assert states == ["unknown", "uncovered", "uncovered"]


def test_coverage_of_other_text_is_a_gap(indexed, repo):
    graph = indexed(SHOP, report=REPORT)
    repo.commit({"cart.py": CART + "limit = 1\n"})
    graph.index()

    found = graph.ask("graph_get_node", node="total")

    assert found["node"]["coverage"] == {"state": "unknown", "reason": "coverage_stale"}
    assert found["gaps"][0].startswith("coverage_stale:")


def test_resources_agree_with_the_tools(indexed):
    graph = indexed(SHOP)
    figures = graph.envelope("graph_query")["freshness"]["structural"]

    snapshot = graph.read("snapshot", figures["snapshot_id"])
    community = snapshot["analysis"]["communities"][0]

    assert figures["node_count"] == len(graph.ask("graph_query", limit=100)["nodes"])
    assert snapshot["analysis"]["hubs"][0]["qualified_name"] == "tax.py::rate"
    assert graph.read("community", community["id"])["community"] == community
    assert graph.read("graph", "overview")["nodes"] == graph.ask("graph_query")["nodes"]
    for kind in "graph", "snapshot", "community":
        with pytest.raises(EvidenceError):
            graph.read(kind, "other")


def test_impact_says_when_it_leaves_members_out(indexed, monkeypatch):
    monkeypatch.setattr("covledger_graph._queries.impact._MOST_MEMBERS", 2)

    impact = indexed({"a.py": "class Cart:\n    def total(self): ...\n"}).ask("graph_impact", node="a.py")

    assert impact["truncated"]
    assert impact["gaps"][0].startswith("members_cut")
