"""The rules of the score."""

import pytest

TWO_OF_THREE = (0.333, "2/3 changed lines covered (67%)")
NO_TEST = (0.7, "code changed with no test in the changeset")


def test_each_kind_of_file_has_its_risk(repo, scored):
    repo.commit({"gone.py": "gone = True\n", "noted.py": "x = 1\n", "shrunk.py": "x = 1\ny = 2\n"})
    (repo.path / "gone.py").unlink()
    tests = ["tests/a.py", "a_spec.rb", "FooTest.java", "HttpTests.kt", "conftest.py"]
    documents, settings = ["a.MD", "LICENSE", "b.txt"], ["ci.yml", "setup.py", "vite.config.ts", "rows.csv"]
    for name in [*tests, *documents, *settings, "latest.py", "inspect.py", "shrunk.py"]:
        repo.write(name, "x = 1\n")
    repo.write("noted.py", "x = 1\n# a comment\n\n")
    repo.write("logo.png", b"\x89PNG\0")
    repo.write("eighth.py", "x = 1\n" * 8)
    repo.lcov({"noted.py": {1: 1}, "eighth.py": {n: int(n == 1) for n in range(1, 9)}})

    assert scored()["by_path"] == {
        **dict.fromkeys(tests, (0, "file is a test")),
        **dict.fromkeys(documents, (0, "documentation, not unit-testable")),
        **dict.fromkeys(settings, (0, "configuration or data, not unit-testable")),
        **dict.fromkeys(["latest.py", "inspect.py", "shrunk.py"], (0.7, "not in coverage report")),
        "logo.png": (0.1, "binary asset, not unit-testable"),
        "gone.py": (0, "file deleted"),
        "noted.py": (0, "nothing to run"),
        "eighth.py": (0.875, "1/8 changed lines covered (13%)"),
    }


def test_the_json_has_its_shape_and_nothing_is_stored(checked, change, scratch_home):
    found = checked()

    assert (found["schemaVersion"], found["scope"], found["verdict"]) == (1, "working-tree", "proceed")
    assert (found["riskScore"], found["thresholds"]) == (33.3333, {"block": 65, "review": 35})
    assert set(found["calibration"]) == {"confidence", "totalCommits", "incidentCommits"}
    [signal] = found["files"][0]["signals"]
    assert (signal["name"], signal["weight"], found["by_path"]) == ("test-gap", 0.1656, {"src/cart.py": TWO_OF_THREE})
    assert found["files"][0]["coverage"]["uncoveredLines"] == [5]
    assert list(scratch_home.iterdir()) == []


def test_without_a_report_it_asks_whether_tests_changed(repo, scored, change):
    alone = scored(no_coverage=True, exclude=["*.info"])
    repo.write("test_unrelated.py", "")
    beside = scored(no_coverage=True, exclude=["*.info"])

    assert (alone["by_path"], alone["riskScore"], alone["verdict"]) == ({"src/cart.py": NO_TEST}, 70, "block")
    assert beside["by_path"]["src/cart.py"] == (0.15, "tests changed alongside")
    assert beside["riskScore"] == pytest.approx(0.65 * 15 + 0.35 * 7.5 + 1)
    assert scored(no_coverage=True, coverage=[str(repo.path / change)])["by_path"]["src/cart.py"] == TWO_OF_THREE


def test_what_a_test_run_leaves_behind_is_no_changed_test(repo, scored, change):
    for name in ("test-results.xml", "tests/__pycache__/test_cart.pyc", "tests/rows.json"):
        repo.write(name, "left behind\n")
    assert scored(no_coverage=True)["by_path"]["src/cart.py"] == NO_TEST

    repo.git("add", "tests/rows.json")
    assert scored(no_coverage=True)["by_path"]["src/cart.py"] == (0.15, "tests changed alongside")


def test_one_file_at_80_blocks_and_thresholds_can_be_configured(repo, checked):
    repo.commit({".covledger.toml": "thresholds = { review = 90, block = 99 }\n"})
    repo.write("a.py", "x = 1\n" * 5)
    repo.lcov({"a.py": {n: int(n == 1) for n in range(1, 6)}})
    assert checked()["verdict"] == "block"

    repo.lcov({"a.py": {n: int(n < 3) for n in range(1, 6)}})
    assert (checked()["verdict"], checked("--no-config")["verdict"]) == ("proceed", "review")


@pytest.mark.parametrize(("name", "head", "end"), [("a.py", "def f():", ""), ("a.ts", "function f() {", "}")])
def test_an_edit_inside_a_statement_counts_once_for_it(repo, scored, name, head, end):
    repo.commit({name: f"{head}\n    return g(\n        1,\n        2,\n    )\n{end}\n"})
    repo.write(name, f"{head}\n    return g(\n        3,\n        4,\n    )\n{end}\n")
    repo.lcov({name: {1: 1, 2: 0}})

    found = scored()

    assert found["by_path"] == {name: (1, "0/1 changed lines covered (0%)")}
    assert found["files"][0]["coverage"]["uncoveredLines"] == [2]


def test_a_half_taken_branch_counts_as_asked(repo, checked):
    repo.write("a.py", "if x: pass\n")
    repo.write("lcov.info", "SF:a.py\nDA:1,1\nBRDA:1,0,0,1\nBRDA:1,0,1,0\nend_of_record\n")

    ways = [], ["--partial", "half"], ["--partial", "uncovered"], ["--branch-coverage"]

    assert [checked(*flags)["riskScore"] for flags in ways] == [0, 50, 100, 100]


def test_the_review_task_gives_the_same_score(make_host, repo, checked, change):
    host = make_host(repo)
    assert host.call("coverage_review", task="risk")["claim_status"] == "not_measured"
    host.call("coverage_import", report_path=change)

    review = host.call("coverage_review", task="risk")

    assert (review["claim_status"], review["risk"]["risk_score"]) == ("supported", checked()["riskScore"])
    assert [(file["detail"], file["uncovered"]) for file in review["risk"]["files"]] == [(TWO_OF_THREE[1], [[5, 5]])]
    repo.write("src/cart.py", "z = 1\n")
    assert host.call("coverage_review", task="risk")["claim_status"] == "stale"
