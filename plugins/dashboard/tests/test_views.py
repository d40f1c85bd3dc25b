"""The operations that the pages are made of."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


def test_the_overview_never_takes_a_subset_for_its_base(make_host, repo):
    repo.commit({"a.py": "x = 1\n" * 3})
    host = make_host(repo)
    assert host.call("dashboard_overview")["current"] is None

    full, _, case = (
        host.call("coverage_import", report_path=repo.lcov({"a.py": lines}), execution={"mode": mode})["id"]
        for mode, lines in (("full", {1: 1, 2: 0, 3: 0}), ("incremental", {2: 1}), ("incremental", {3: 1}))
    )

    found = host.call("dashboard_overview", history_limit=2)
    assert (found["current"]["id"], found["baseline"]["id"], [each["id"] for each in found["history"]]) == (
        case,
        full,
        [full],
    )
    assert found["incremental"]["measurement"]["covered_lines"] == 2
    assert found["compaction"]["relational_snapshots"] == 3


def test_a_tree_sums_folders_and_skips_those_with_one_child(make_host, repo):
    paths = ["src/app/a.py", "src/app/b.py", "src/app.py", "lib/deep/er/c.py", "lib/deep/er/d.py", "one/e.py"]
    repo.commit(dict.fromkeys(paths, "x = 1\ny = 2\n"))
    host = make_host(repo)
    id = host.call("coverage_import", report_path=repo.lcov({path: {1: 1, 2: 0} for path in paths}))["id"]

    def entries(**asked):
        return [
            (e["name"], e["is_folder"], e["total_lines"])
            for e in host.call("dashboard_tree", snapshot_id=id, **asked)["entries"]
        ]

    assert entries() == [("lib/deep/er", True, 4), ("src", True, 6), ("one/e.py", False, 2)]
    assert entries(path="src") == [("app", True, 4), ("app.py", False, 2)]
    assert entries(path="src", query="/B") == [("app/b.py", False, 2)]


def test_a_function_has_the_counts_of_its_own_lines_or_none(make_host, repo):
    repo.commit({"a.c": "x\n" * 9, "b.c": "x\n"})
    report = (
        "SF:a.c\nFN:1,3,f\nFNDA:7,f\nFN:5,g\nFNDA:2,g\nBRDA:2,0,0,1\nBRDA:2,0,1,0\nDA:1,7\nDA:2,7\nDA:3,0\nDA:5,2\n"
    )
    host = make_host(repo)
    id = host.call(
        "coverage_import", report_path=repo.write("c.info", f"{report}end_of_record\nSF:b.c\nDA:1,1\nend_of_record\n")
    )["id"]

    first, rest = (host.call("snapshot_functions", snapshot_id=id, start=start, limit=1) for start in (0, 1))

    assert list(first["functions"][0].values()) == ["a.c", "f", 1, 3, 7, 2, 3, None, None, 1, 2, 0.5]
    assert list(rest["functions"][0].values()) == ["a.c", "g", 5, None, 2, *[None] * 7]
    assert (first["next_start"], rest["next_start"], first["files_without_functions"]) == (1, None, ["b.c"])


texts = st.lists(st.sampled_from([f"{name} = 1" for name in "abcdefgh"]), max_size=24)


@settings(max_examples=20, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(texts, texts)
def test_each_row_of_a_diff_is_that_line_of_its_side(make_host, repo, old, new):
    repo.commit({"a.py": "".join(f"{line}\n" for line in old)})
    repo.write("a.py", "".join(f"{line}\n" for line in new))

    files = make_host(repo, ["baselines", "review"]).call("change_diff", ref="HEAD")["files"]

    rows = [row for file in files for hunk in file["hunks"] for row in hunk]
    assert all(
        row["text"] == side[row[key] - 1] for row in rows for key, side in (("old", old), ("new", new)) if key in row
    )
    gone, added = (
        {row[key] for row in rows if row["kind"] == kind} for key, kind in (("old", "removed"), ("new", "added"))
    )
    assert [line for n, line in enumerate(old, 1) if n not in gone] == [
        line for n, line in enumerate(new, 1) if n not in added
    ]
