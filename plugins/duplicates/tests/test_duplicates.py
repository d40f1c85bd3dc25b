import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError

TEXT = "x = 1\n" * 9


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.py": TEXT, "b.py": TEXT, "tests/test_a.py": TEXT})
    return make_host(repo)


def load(host, *sections):
    text = "".join(
        f"TN:{name}\nSF:{path}\n{records.replace(' ', chr(10))}\nend_of_record\n" for name, path, records in sections
    )
    return host.call("coverage_import", report_path=host.repo.write("lcov.info", text))["id"]


def find(host, **asked):
    return host.call("find_duplicate_coverage_tests", **asked)


def groups(found):
    return [(group["tests"], group["coverage_observation_count"]) for group in found["duplicate_test_groups"]]


def test_a_signature_is_every_line_branch_and_function_but_no_count(host):
    load(
        host,
        ("", "a.py", "DA:9,1"),
        ("one", "a.py", "BRDA:1,0,0,1 DA:1,1 DA:2,1"),
        ("twin", "a.py", "BRDA:1,0,0,7 BRDA:1,0,1,0 DA:2,9 DA:3,0"),
        ("other arm", "a.py", "BRDA:1,0,1,1 DA:1,1 DA:2,1"),
        ("function too", "a.py", "FN:1,f FNDA:1,f BRDA:1,0,0,1 DA:1,1 DA:2,1"),
        ("other file", "b.py", "BRDA:1,0,0,1 DA:1,1 DA:2,1"),
        ("twin", "a.py", "DA:1,4"),
        ("idle", "a.py", "DA:1,0"),
        ("idle too", "b.py", "DA:1,0"),
    )

    reply = host.reply("find_duplicate_coverage_tests")

    found = reply.envelope["data"]
    assert groups(found) == [(["one", "twin"], 3), (["idle", "idle too"], 0)]
    assert list(found["summary"].values()) == [7, 5, 2, 4, 2]
    assert found["observation_kinds"] == ["line", "branch", "function"]
    assert "not equal logic" in reply.text


def test_contexts_are_tests_and_their_own_files_can_be_left_out(host, repo):
    def file(contexts):
        return {"executed_lines": list(contexts), "missing_lines": [], "contexts": contexts}

    files = {"a.py": file({1: [""], 2: ["t1|run", "t2|run"]}), "tests/test_a.py": file({1: ["t1|run"], 2: ["t2|run"]})}
    host.call("coverage_import", report_path=repo.write("c.json", json.dumps({"meta": {"format": 3}, "files": files})))

    exact = find(host)

    assert (groups(exact), "ignore_test_files" in exact["notes"][1]) == ([], True)
    assert groups(find(host, ignore_test_files=True)) == [(["t1", "t2"], 1)]


def test_without_named_tests_nothing_is_claimed(host):
    with pytest.raises(CovledgerError, match="snapshot-not-found"):
        find(host)
    id = load(host, ("", "a.py", "DA:1,1"))

    assert (find(host)["status"], find(host)["summary"]) == ("unavailable", None)
    with pytest.raises(CovledgerError, match="invalid-argument"):
        find(host, snapshot_id=id, suite="other")


def test_a_large_import_pages_through_every_group_after_a_restart(make_host, host, repo):
    load(host, *((f"t{n:04}", "a.py", f"DA:{n % 9 + 1},1") for n in range(5004)))
    host, cursor, seen = make_host(repo), None, []

    while not seen or cursor:
        reply = host.reply("find_duplicate_coverage_tests", max_groups=4, max_tests_per_group=2, cursor=cursor).envelope
        seen, cursor = seen + reply["data"]["duplicate_test_groups"], reply["page"]["next_cursor"]

    assert [(each["tests"], each["test_count"], each["tests_truncated"]) for each in seen] == [
        ([f"t{n:04}", f"t{n + 9:04}"], 556, True) for n in range(9)
    ]


places = st.frozensets(st.tuples(st.sampled_from(["a.py", "b.py"]), st.integers(1, 4)), min_size=1)


@settings(max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(places, min_size=1, max_size=12))
def test_every_view_agrees_with_plain_sets(host, drawn):
    ran = {f"t{n:02}": each for n, each in enumerate(drawn)}
    id = load(host, *((name, path, f"DA:{line},1") for name, each in ran.items() for path, line in each))
    asked = {"snapshot_id": id, "max_groups": 100, "max_tests_per_group": 100}

    equal = {tuple(name for name in ran if ran[name] == each) for each in drawn}
    assert {tuple(tests) for tests, _ in groups(find(host, **asked))} == {tests for tests in equal if len(tests) > 1}
    inside = {each["test"]: each["contained_in"] for each in find(host, view="contained", **asked)["contained_tests"]}
    assert inside.keys() == {name for name in ran if any(ran[name] < other for other in drawn)}
    assert all(ran[name] < ran[other] and other not in inside for name, other in inside.items())
    kept = [ran[each["test"]] for each in find(host, view="minimal", **asked)["minimal_tests"]]
    assert set().union(*kept) == set().union(*drawn)
    assert all(each - set().union(*kept[:at], *kept[at + 1 :]) for at, each in enumerate(kept))
