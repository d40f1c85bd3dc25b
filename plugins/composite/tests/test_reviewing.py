import json

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError
from covledger_composite._records import count, union


@pytest.fixture
def base(shop):
    shop.inventory(shop.entry("a.py"))
    shop.register()
    return shop.run(cpython={"a.py": [1, 1, 0, 0]})["composite_snapshot_id"]


def refusal(call, *arguments, **named):
    with pytest.raises(CovledgerError) as caught:
        call(*arguments, **named)
    return caught.value.code


def test_a_subset_adds_to_its_base_and_never_regresses(shop, base):
    report = "TN:adds\nSF:a.py\nDA:3,1\nend_of_record\nTN:old\nSF:a.py\nDA:1,0\nDA:2,5\nDA:4,0\nend_of_record\n"

    review = shop.run(base, cpython=report)["incremental_review"]

    diff = review["incremental"]["diff"]
    assert (review["status"], review["claim_status"]) == ("measured", "supported")
    assert (review["measurement"]["covered_regions"], review["measurement"]["total_regions"]) == (3, 4)
    assert [
        diff["counts"]["regions"][name] for name in ("newly_covered", "not_observed", "hit_count_only", "regressed")
    ] == [1, 1, 1, 0]
    assert [(first, diff["legend"][symbol]) for first, _, symbol in diff["regions"][0]["r"]] == [
        (3, "newly_covered"),
        (1, "not_observed"),
        (2, "hit_count_only"),
    ]
    assert review["incremental"]["component_deltas"]["python"]["covered_regions_delta"] == 1
    assert review["incremental"]["attribution"] == {
        "status": "measured",
        "test_count": 1,
        "affected_test_ids": ["adds"],
    }


def test_a_case_without_evidence_is_not_measured(shop, base):
    assert shop.run(base)["incremental_review"]["status"] == "not_measured"


def test_a_whole_run_can_regress_but_lost_evidence_is_no_regression(shop, base):
    newer = shop.run(cpython="SF:a.py\nDA:1,0\nDA:3,1\nDA:4,0\nend_of_record\n")["composite_snapshot_id"]

    review, swapped = shop.review("incremental", newer, base), shop.review("incremental", base, newer)
    sides = {"composite_snapshot_id": newer, "baseline_composite_snapshot_id": base}
    compared = shop.host.call("snapshot_compare", only_regressions=True, **sides)

    assert review["measurement"]["components"] == swapped["measurement"]["components"]
    assert (review["claim_status"], review["incremental"]["attribution"]["status"]) == ("limited", "unavailable")
    counts = compared["counts"]["regions"]
    assert (counts["regressed"], counts["removed"], compared["overall"]["covered_regions_delta"]) == (1, 1, -1)
    assert [(row["start_line"], row["baseline_hits"]) for row in compared["regions"]] == [(1, 1)]
    assert (
        shop.review("audit", newer, base)["counts"]
        == shop.host.call("composite_compare", **sides)["counts"]
        == compared["counts"]
    )


def test_only_the_inventorys_meaning_decides_what_compares(shop, base):
    def against_base():
        return shop.review("incremental", shop.run(cpython={"a.py": [0] * 4})["composite_snapshot_id"], base)

    respelled = shop.entry("a.py", regions=[{"line": 4}, [3, 3], 2, {"start": {"line": 1}}], note="kept")
    shop.repo.write("inventory.json", json.dumps(shop.document(respelled), indent=4, sort_keys=True))
    assert against_base()["claim_status"] == "supported"
    shop.inventory(shop.entry("a.py", regions=[1]))
    assert refusal(against_base) == "inventory-mismatch"
    shop.inventory(shop.entry("a.py"), mapping_version=2)
    assert refusal(against_base) == "mapping-version-mismatch"


def test_wrong_selectors_get_their_own_errors(shop, base, make_repo, make_host):
    child = shop.host.call("composite_show", composite_snapshot_id=base)["evidence"][0]["snapshot_id"]

    assert refusal(shop.review, "history", base) == refusal(shop.review, "incremental", base) == "invalid-argument"
    assert refusal(shop.review, "audit", child) == "mixed-selectors"
    assert refusal(shop.review, "audit", "nothing") == "snapshot-not-found"
    assert refusal(make_host(make_repo()).call, "composite_show", composite_snapshot_id=base) == "foreign-snapshot"


def test_old_regions_are_never_shown_on_changed_text(shop, base):
    def source():
        found = shop.review("source", base, source={"ranges": [{"file_path": "a.py", "start": 2, "end": 5}]})
        lines = found["source"][0]["ranges"][0]["lines"]
        return found["claim_status"], [(line["status"], "regions" in line) for line in lines]

    assert source() == ("supported", [("covered", True), *[("uncovered", True)] * 2, ("non_executable", False)])
    assert shop.review("insight", base)["insight"]["items"][0]["regions"] == [[3, 4, 2]]
    shop.repo.write("a.py", "new\n" + shop.text)
    assert source() == ("stale", [("unmeasured", False)] * 4)
    assert shop.review("insight", base)["claim_status"] == "stale"


def test_pages_hold_every_region_once_with_gaps_first(shop):
    shop.inventory(shop.entry("a.py"), shop.entry("b.py"))
    shop.register()
    id = shop.run(cpython={"a.py": [1, 0, 1, 0], "b.py": [0, 0, 0, 1]})["composite_snapshot_id"]
    rows, cursor = [], None

    while cursor or not rows:
        page = shop.host.reply("composite_regions", composite_snapshot_id=id, max_words=100, cursor=cursor).envelope
        rows += [f"{row['file_path'][0]}{row['start_line']}" for row in page["data"]["regions"]]
        cursor = page["page"]["next_cursor"]

    assert rows == ["a2", "a4", "b1", "b2", "b3", "a1", "a3", "b4"]
    assert len(shop.review("audit", id)["audit"]["regions"]) == 5


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.integers(-4, 3)] * 3), min_size=1, max_size=20))
def test_the_union_is_a_join_that_never_lowers_coverage(rows):
    a, b, c = map(list, zip(*rows, strict=True))

    assert union(a, b) == union(b, a)
    assert union(union(a, b), c) == union(a, union(b, c))
    assert union(a, a) == a
    assert count(union(a, b))[0] == sum(x > 0 or y > 0 for x, y, _ in rows) >= max(count(a)[0], count(b)[0])
    assert sum(count(union(a, b))) == len(rows)


def test_a_failed_run_on_either_side_limits_the_claim(shop):
    shop.inventory(shop.entry("a.py"))
    shop.register()
    passed = shop.composite(cpython={"a.py": [1, 1, 0, 0]})["id"]
    shop.register("false")
    failed = shop.composite(cpython={"a.py": [1, 0, 0, 0]})["id"]

    for new, old in ((failed, passed), (passed, failed)):
        answer = shop.review("incremental", new, old)
        assert (answer["claim_status"], "failed" in answer["reasons"][0]) == ("limited", True)
