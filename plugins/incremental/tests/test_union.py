import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError

FAMILIES = ("lines", "branches", "functions")


def figures(answer):
    return {key: n for key, n in answer["measurement"].items() if key.startswith(("total_", "covered_"))}


def counts(answer, family="lines"):
    return {name: n for name, n in answer["incremental"]["diff"]["counts"][family].items() if n}


def cobertura(taken):
    line = f'<line number="1" hits="1" branch="true" condition-coverage="{taken * 25}% ({taken}/4)"/>'
    return f'<coverage><packages><package><classes><class filename="a.py"><lines>{line}</lines></class></classes></package></packages></coverage>'  # noqa: E501


def test_the_measurement_is_the_union_and_a_subset_regresses_nothing(store, review):
    base = store({"a.py": {1: 5, 2: 1, 3: 0, 4: 0}, "b.py": {1: 1}}, "full", suite="unit")
    case = store({"a.py": {1: 1, 2: 0, 3: 2, 4: 0}}, suite="case")

    answer = review(base, case)

    found = answer["incremental"]
    assert (answer["claim_status"], answer["baseline"]["id"], found["run"]["id"]) == ("supported", base, case)
    assert (answer["measurement"]["covered_lines"], answer["measurement"]["total_lines"]) == (4, 5)
    assert found["coverage_gain"] == {"lines": {"newly_covered": 1, "lost": 0, "added": 0, "removed": 0}}
    assert (found["metric_deltas"]["covered_lines_delta"], found["metric_deltas"]["line_rate_delta"]) == (1, 0.2)
    assert counts(answer) == {"newly_covered": 1, "not_observed": 2, "hit_count_only": 1}
    assert found["diff"]["regions"] == [{"p": "a.py", "r": [[3, 3, "+"]]}]
    assert (found["diff"]["scope"], found["merge"]["exact"]) == ("selected_subset", True)
    assert found["attribution"]["status"] == "unavailable"


def test_a_complete_snapshot_regresses_only_where_it_measured(store, review):
    base = store({"a.py": {1: 1, 2: 1}, "b.py": {1: 1}}, "full")

    answer = review(base, store({"a.py": {1: 1, 2: 0}}, "full"), representation="audit")

    assert [(r["file_path"], r["start"], r["status"]) for r in answer["incremental"]["diff"]["regions"]] == [
        ("a.py", 2, "regressed"),
        ("b.py", 1, "not_observed"),
    ]
    assert answer["measurement"]["covered_lines"] == 3


def test_only_tests_that_ran_something_new_are_named(store, review):
    base = store("SF:a.py\nBRDA:1,0,0,1\nBRDA:1,0,1,0\nDA:1,1\nDA:2,0\nDA:3,0\nend_of_record\n", "full")
    ran = {"old": "DA:1,1", "arm": "BRDA:1,0,1,1\nDA:1,1", "most": "DA:2,1\nDA:3,1"}
    case = store("".join(f"TN:{name}\nSF:a.py\n{records}\nend_of_record\n" for name, records in ran.items()))

    answer = review(base, case)

    assert answer["incremental"]["attribution"] == {
        "status": "measured",
        "test_count": 2,
        "affected_test_ids": ["most", "arm"],
    }
    assert answer["measurement"]["covered_branches"] == 2


@pytest.mark.parametrize(("was", "now", "exact"), [(2, 1, False), (2, 2, False), (0, 3, True), (4, 1, True)])
def test_branches_without_identities_fall_back_to_the_larger_side(store, review, was, now, exact):
    answer = review(store(cobertura(was), "full"), store(cobertura(now)))

    merge = answer["incremental"]["merge"]
    assert (answer["measurement"]["covered_branches"], merge["exact"]) == (max(was, now), exact)
    assert merge["families"] == {"lines": "exact", "branches": "exact" if exact else "conservative_max_fallback"}


def test_sparse_rows_make_the_lines_inexact(store, review):
    answer = review(store("SF:a.py\nDA:1,1\nLF:5\nLH:4\nend_of_record\n", "full"), store({"a.py": {2: 1}}))

    assert answer["incremental"]["merge"]["families"]["lines"] == "conservative_max_fallback"
    assert answer["claim_status"] == "limited"


def test_edited_moved_and_deleted_sources_are_mapped_and_reported(store, review, repo):
    base = store({"a.py": {1: 1, 2: 1, 3: 0}, "b.py": {1: 1}}, "full")
    text = (repo.path / "a.py").read_text()
    repo.git("rm", "-q", "a.py", "b.py")
    repo.commit({"c.py": "new = 0\n" + text.replace("v2 = 2", "v2 = 22")})

    answer = review(base, store({"c.py": {1: 0, 2: 0, 3: 0, 4: 1}}), representation="review")

    # By line number, the new line 1 would pass for covered.
    assert answer["incremental"]["coverage_gain"]["lines"] == {"newly_covered": 1, "lost": 2, "added": 2, "removed": 2}
    assert (answer["measurement"]["covered_lines"], answer["measurement"]["total_lines"]) == (2, 4)
    assert answer["incremental"]["diff"]["regions"][0] == {
        "path": "c.py",
        "newly_covered": [[4, 4, 1]],
        "added": [[1, 1, 1], [3, 3, 1]],
    }
    assert (answer["claim_status"], "c.py" in answer["reasons"][0]) == ("limited", True)


def test_a_branch_named_by_its_target_is_not_counted_twice_after_a_move(store, review, repo):
    arms = "SF:a.py\nBRDA:{0},0,jump to line {1},{3}\nBRDA:{0},0,jump to line {2},{4}\nDA:{0},1\nend_of_record\n"
    base = store(arms.format(1, 2, 3, 1, 0), "full")
    repo.commit({"a.py": "new = 0\n" + (repo.path / "a.py").read_text()})

    answer = review(base, store(arms.format(2, 3, 4, 1, 0)))

    assert (answer["measurement"]["covered_branches"], answer["measurement"]["total_branches"]) == (1, 2)


def test_a_stale_side_is_never_merged_by_line_number(host, store, review, repo):
    base = store({"a.py": {1: 1, 2: 0}}, "full")
    report = repo.lcov({"a.py": {1: 0, 2: 1}})
    repo.write("a.py", "x = 1\ny = 2\n")

    answer = review(base, host.call("coverage_import", report_path=report)["id"])

    assert (answer["claim_status"], answer["measurement"]["covered_lines"], counts(answer)) == ("limited", 1, {})
    assert (answer["incremental"]["merge"]["exact"], answer["incremental"]["merge"]["unmapped_files"]) == (False, 1)


def test_each_kind_of_bad_selection_has_its_own_error(host, store, make_repo):
    base, other = store({"a.py": {1: 1}}, "full"), make_repo()
    other.commit({"a.py": "x = 1\n"})
    foreign = host.call("coverage_import", repo_path=str(other.path), report_path=other.lcov({"a.py": {1: 1}}))["id"]

    def code(**asked):
        with pytest.raises(CovledgerError) as refusal:
            host.call("incremental_review", **asked)
        return refusal.value.code

    assert code(snapshot_id=base) == code(baseline_snapshot_id=base) == "invalid-argument"
    assert code(snapshot_id=base, baseline_snapshot_id=foreign) == "foreign-snapshot"
    assert code(snapshot_id=base, baseline_snapshot_id="nothing") == "snapshot-not-found"
    assert code(snapshot_id=base, baseline_composite_snapshot_id="any") == "mixed-selectors"
    assert code(snapshot_id=store(cobertura(1)), baseline_snapshot_id=base) == "snapshot-format-mismatch"


def test_the_route_pages_through_every_range(host, store):
    base, case = store({"a.py": dict.fromkeys(range(1, 9), 0)}, "full"), store({"a.py": dict.fromkeys((1, 3, 5), 1)})
    asked = {"snapshot_id": case, "baseline_snapshot_id": base, "max_regions": 2}

    first = host.reply("incremental_review", **asked).envelope
    second = host.call("incremental_review", **asked, cursor=first["page"]["next_cursor"])

    assert [r[0] for each in (first["data"], second) for r in each["incremental"]["diff"]["regions"][0]["r"]] == [
        1,
        3,
        5,
    ]


hits = st.dictionaries(st.integers(1, 5), st.integers(0, 2), min_size=1)
reports = st.dictionaries(st.sampled_from(["a.py", "b.py"]), st.tuples(hits, hits, hits), min_size=1)


def as_lcov(report):
    return "".join(
        f"SF:{path}\n"
        + "".join(f"FN:{n},f{n}\nFNDA:{h},f{n}\n" for n, h in functions.items())
        + "".join(f"BRDA:{n // 2 + 1},0,{n},{h}\n" for n, h in branches.items())
        + "".join(f"DA:{n},{h}\n" for n, h in lines.items())
        + "end_of_record\n"
        for path, (lines, branches, functions) in report.items()
    )


@settings(max_examples=12, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(st.tuples(reports, reports, reports))
def test_the_union_is_commutative_associative_idempotent_and_never_lowers_coverage(store, review, three):
    a, b, c = (store(as_lcov(each)) for each in three)
    whole = figures(review(a, b, c))

    assert whole == figures(review(c, a, b)) == figures(review(b, c, a)) == figures(review(a, c, b, a, b))
    assert figures(review(a, b)) == figures(review(b, a))
    alone = review(a, a)
    assert figures(alone) == {key: alone["baseline"][key] for key in whole}
    for index, family in enumerate(FAMILIES):
        covered = {(path, n) for each in three for path, kinds in each.items() for n, h in kinds[index].items() if h}
        assert whole[f"covered_{family}"] == len(covered) >= figures(alone)[f"covered_{family}"]


def test_a_deleted_file_does_not_lower_the_union_silently(store, review, repo):
    base = store({"a.py": {1: 1}, "b.py": {1: 1}}, "full")
    repo.git("rm", "-q", "b.py")
    repo.commit({"notes.txt": "gone"})

    answer = review(base, store({"a.py": {1: 1}}))

    assert (answer["claim_status"], "b.py" in answer["reasons"][0]) == ("limited", True)


def test_a_gain_from_a_report_without_names_is_not_put_down_to_no_test(store, review):
    base, unnamed = store({"a.py": {1: 1, 2: 0}}, "full"), store({"a.py": {2: 1}})

    found = review(base, store("TN:old\nSF:a.py\nDA:1,1\nend_of_record\n"), unnamed)["incremental"]["attribution"]

    assert (found["status"], found["test_count"], found["without_named_tests"]) == ("unavailable", None, [unnamed])


def test_a_stale_report_s_gain_is_no_lower_bound(host, store, repo):
    base, report = store({"a.py": {1: 1, 2: 0}}, "full"), repo.lcov({"a.py": {1: 1, 2: 1}})
    repo.write("a.py", "x = 1\ny = 2\n")
    case = host.call("coverage_import", report_path=report)["id"]

    reply = host.reply("incremental_review", snapshot_id=case, baseline_snapshot_id=base)

    assert "Adds perhaps 2 lines" in str(reply.lines)
