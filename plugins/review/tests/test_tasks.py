import pytest

from covledger.api import CovledgerError

LONG = "".join(f"value_{n} = {n}\n" for n in range(1, 61))


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.py": LONG, "b.py": LONG, "c.py": LONG, "d.py": LONG})
    return make_host(repo)


def measure(host, files, **arguments):
    report = host.repo.write("lcov.info", files) if isinstance(files, str) else host.repo.lcov(files)
    return host.call("coverage_import", report_path=report, **arguments)["id"]


def missing(*lines):
    return {line: int(line not in lines) for line in range(1, 61)}


def asking(task, path, start, end):
    return {"task": task, "source": {"ranges": [{"file_path": path, "start": start, "end": end}]}}


def test_history_shows_two_points_until_asked_for_more(host):
    ids = [measure(host, {"a.py": missing(*range(gaps)), "b.py": missing()}) for gaps in (31, 1, 13, 13)]
    measure(host, {"a.py": missing()}, execution={"mode": "incremental"})

    short = host.call("coverage_review", task="history")["history"]
    wide = host.call(
        "coverage_review", task="history", history={"summary_window": 10}, measurement={"file_path": "a.py"}
    )

    assert [point["id"] for point in short["detail"]] == [ids[3], ids[2]]
    assert (short["summary"]["line_rate"]["trend"], short["summary"]["branch_rate"]) == ("unchanged", None)
    summary = wide["history"]["summary"]
    assert summary["line_rate"] == {"first": 0.5, "last": 0.8, "min": 0.5, "max": 1.0, "trend": "improving"}
    assert [summary[f"{kind}_runs"] for kind in ("improvement", "regression", "unchanged")] == [1, 1, 1]
    assert [point["line_rate"] for point in host.call("snapshot_trend", file_path="a.py", limit=3)] == [0.8, 0.8, 1.0]


def test_history_does_not_call_a_missing_shard_a_regression(host):
    measure(host, {"a.py": missing(1), "b.py": missing()})
    measure(host, {"a.py": missing(1), "c.py": missing(2, 3)})

    review = host.call("coverage_review", task="history")

    summary = review["history"]["summary"]
    assert (review["claim_status"], summary["regression_runs"], summary["line_rate"]["trend"]) == (
        "limited",
        0,
        "scopes_differ",
    )


def test_insight_ranks_gaps_in_and_near_the_change_before_larger_ones(host, repo):
    for path in ("b.py", "c.py", "d.py"):
        repo.write(path, LONG.replace("= 50", "= 0"))
    measure(
        host,
        {
            "a.py": missing(*range(40)),
            "b.py": missing(1, 2, 3),
            "c.py": missing(1, 2, 45),
            "d.py": missing(1, 2, 4, 6, 50),
        },
    )

    reply = host.reply("coverage_review", task="insight", limits={"max_files": 4})

    items = reply.envelope["data"]["insight"]["items"]
    assert [(item["file_path"], item["category"], item["priority"]) for item in items] == [
        ("d.py", "in_change", 500),
        ("c.py", "near_change", 300),
        ("b.py", "changed_file", 300),
        ("a.py", "existing_gap", 3900),
    ]
    assert (
        items[0].items()
        >= {"regions": [[50, 50, 1], [1, 2, 2], [4, 4, 1]], "region_count": 4, "regions_truncated": True}.items()
    )
    [exact, *_] = host.call("coverage_review", task="insight", representation="audit")["insight"]["items"]
    assert (len(exact["regions"]), exact["regions"][0], "region_count" in exact) == (
        4,
        {"start": 50, "end": 50, "line_count": 1},
        False,
    )


def test_insight_leaves_out_stale_files(host, repo):
    measure(host, {"a.py": missing(1), "b.py": missing(1)})
    repo.write("a.py", "x = 1\n")

    review = host.call("coverage_review", task="insight")

    assert (review["claim_status"], [item["file_path"] for item in review["insight"]["items"]]) == ("stale", ["b.py"])


def test_all_has_three_parts_under_the_default_budget(host, repo):
    repo.write("a.py", LONG + "x = 1\n")
    measure(host, {"a.py": missing(61) | {61: 0}})

    review = host.call("coverage_review", task="all")

    assert [review[part]["status"] for part in ("change", "history", "insight")] == ["measured"] * 3


def test_source_shows_the_measured_text_even_after_an_edit(host, repo):
    repo.write("a.py", "if x:\n    y = 1\n# z\n")
    measure(host, "SF:a.py\nDA:1,1\nDA:2,0\nBRDA:1,0,0,0\nBRDA:1,0,1,1\nend_of_record\n")
    repo.write("a.py", "other = 1\n")

    review = host.call("coverage_review", **asking("source", "a.py", 1, 9))

    [file] = review["source"]
    assert (review["claim_status"], file["source_resolution"]) == ("stale", "snapshot_text")
    assert file["ranges"][0]["red_regions"] == [{"start": 2, "end": 2, "line_count": 1}]
    assert file["ranges"][0]["lines"] == [
        {"line_number": 1, "text": "if x:", "status": "branch_gap", "marker": "yellow", "uncovered_branches": 1},
        {"line_number": 2, "text": "    y = 1", "status": "uncovered", "marker": "red"},
        {"line_number": 3, "text": "# z", "status": "non_executable", "marker": "gray"},
    ]


def test_source_is_paged_and_says_when_a_file_is_not_measured(host):
    snapshot = measure(host, {"a.py": missing()})

    paged = host.reply("coverage_review", **asking("source", "a.py", 1, 30), limits={"max_source_lines": 10})
    absent = host.call("source_lines", snapshot_id=snapshot, file_path="b.py", start=1, end=1)

    assert paged.envelope["page"]["left_out"] == {"lines": 20}
    assert paged.envelope["data"]["source"][0]["source_resolution"] == "snapshot_commit"
    assert (absent["claim_status"], absent["source"][0]["ranges"][0]["lines"][0]["status"]) == ("limited", "unmeasured")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"task": "source"}, "needs source.ranges"),
        (asking("source", "a.py", 5, 4), "before its start"),
        (asking("source", "a.py", 1, 201), "Over 200 lines"),
        (asking("source", "../outside.py", 1, 1), "path-outside-repository"),
        (asking("source", "/etc/passwd", 1, 1), "path-outside-repository"),
        (asking("source", "link.py", 1, 1), "file-not-found"),
        (asking("source", ".env", 1, 1), "file-not-found"),
        (asking("source", ".git/config", 1, 1), "file-not-found"),
    ],
)
def test_source_reads_nothing_but_the_repositorys_sources(host, repo, tmp_path, arguments, said):
    (tmp_path / "outside.py").write_text("secret = 1\n")
    (repo.path / "link.py").symlink_to(tmp_path / "outside.py")
    repo.write(".env", "SECRET=1\n")
    measure(host, {"a.py": missing(), "link.py": {1: 1}})

    with pytest.raises(CovledgerError, match=said):
        host.call("coverage_review", **arguments)


def test_tests_names_those_that_ran_the_lines_most_first(host, repo):
    repo.write("a.py", "import os\nx = f(\n    1)\ny = 2\n")
    sections = (("", "DA:1,1"), ("both", "DA:2,1\nDA:4,1"), ("also", "DA:2,1\nDA:4,0"), ("idle", "DA:2,0"))
    measure(host, "".join(f"TN:{name}\nSF:a.py\n{lines}\nend_of_record\n" for name, lines in sections))

    def found(start, end, **more):
        return host.call("coverage_review", **asking("tests", "a.py", start, end), **more)["tests"]["ranges"][0]

    assert found(1, 4).items() >= {"tests": ["both", "also"], "test_count": 2, "unattributed": [[1, 1]]}.items()
    assert found(3, 3)["tests"] == ["also", "both"]
    assert found(1, 4, limits={"max_test_ids": 1}).items() >= {"tests": ["both"], "test_count": 2}.items()
    repo.write("a.py", "moved\n")
    assert found(1, 4).items() >= {"status": "stale", "test_count": None}.items()


def test_tests_does_not_say_none_when_the_report_names_none(host):
    measure(host, {"a.py": missing()})

    review = host.call("coverage_review", **asking("tests", "a.py", 1, 1))

    assert (review["claim_status"], review["tests"]["status"]) == ("not_measured", "unavailable")


def test_stored_snapshots_are_compared_and_a_line_is_followed_as_it_moves(host, repo):
    old = measure(host, {"a.py": {1: 4, 2: 1}})
    repo.write("a.py", "import os\n" + LONG)
    new = measure(host, {"a.py": {1: 1, 2: 0, 3: 1}})
    pair = {"snapshot_id": new, "baseline_snapshot_id": old}

    assert host.call("snapshot_compare", **pair)["overall"]["line_rate_delta"] == -0.333333
    assert host.call("snapshot_changed_lines", **pair, only_regressions=True)["lines"] == [
        {"file_path": "a.py", "line_number": 2, "status": "regressed"}
    ]
    assert [(p["line_number"], p["hits"]) for p in host.call("line_history", file_path="a.py", line_number=2)] == [
        (2, 0),
        (1, 4),
    ]
    assert len(host.call("line_history", file_path="a.py", line_number=1)) == 1
    assert host.call("snapshot_insights", **pair)["insight"]["items"][0]["category"] == "near_change"


@pytest.mark.parametrize(("name", "asked"), [("a\\b.py", "a\\b.py"), ("\\d/b.py", "./\\d/b.py"), ("a/b.py", "a\\b.py")])
def test_a_backslash_is_a_separator_unless_a_source_has_it(host, repo, name, asked):
    repo.commit({name: LONG})
    old, new = (measure(host, f"TN:t\nSF:{name}\nDA:1,1\nDA:2,{hits}\nend_of_record\n") for hits in (1, 0))
    pair = {"snapshot_id": new, "baseline_snapshot_id": old}

    assert host.call("coverage_review", **asking("tests", asked, 1, 1))["tests"]["ranges"][0]["test_count"] == 1
    assert host.call("coverage_review", **asking("source", asked, 1, 1))["source"][0]["file_path"] == name
    assert host.call("coverage_review", task="insight", measurement={"file_path": asked})["insight"]["items"]
    assert host.call("file_source", file_path=asked)["file_path"] == name
    assert host.call("snapshot_files", snapshot_id=new, file_path=asked)["file"]["file_path"] == name
    assert host.call("snapshot_functions", snapshot_id=new, file_path=[asked])["files_without_functions"] == [name]
    assert len(host.call("snapshot_changed_lines", **pair, file_path=asked)["lines"]) == 1
    (repo.path / name).unlink()
    assert [each["hits"] for each in host.call("line_history", file_path=asked, line_number=2)] == [0, 1]
    assert len(host.call("snapshot_trend", file_path=asked)) == 2


def test_a_lines_history_is_of_the_newest_suite_that_measures_its_file(host):
    measure(host, {"a.py": missing()}, suite="unit")
    measure(host, {"b.py": missing()}, suite="web")

    assert [each["hits"] for each in host.call("line_history", file_path="a.py", line_number=2)] == [1]
    with pytest.raises(CovledgerError, match=r"does not measure .a.py.*choose unit"):
        host.call("line_history", file_path="a.py", line_number=2, suite="web")
